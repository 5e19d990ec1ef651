/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The debug kernel's fault injection. */
#ifndef SUPPORT_INJECTION_H
#define SUPPORT_INJECTION_H

#include <stdbool.h>

/* One fault at a time: an allocation or a user copy of the calling thread. Needs root. */
void faults_choose_own(void);
void fault_arm(unsigned int nth);
/* Whether the thread got that far. */
bool fault_disarm(void);

/* Many faults, wherever in the guest the kernel allocates like this. */
struct storm {
	enum {
		/* Softirqs, and whatever else cannot sleep. */
		STORM_ATOMIC,
		STORM_WORKERS,
	} place;
	/* Not only the charged memory that the module takes, but the drivers' too. */
	bool everywhere;
	/* Of every @interval allocations, the last fails with this chance. */
	unsigned int interval, percent;
};

/* Needs root. */
void faults_choose_storm(struct storm storm);
void storm_start(void);
void storm_stop(void);
/* How many allocations the storm has failed. Ask once. */
long storm_faults(void);

/* Leaves the guest as it booted. Needs root. */
void faults_end(void);

#endif
