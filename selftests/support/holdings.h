/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the kernel holds for this process, to compare before and after. */
#ifndef SUPPORT_HOLDINGS_H
#define SUPPORT_HOLDINGS_H

#include <stdint.h>

/* Makes the process a user of its own, whose pins are charged. It comes before the others. */
void holdings_start(void);
/* For the kernel's settings, which that user could not change. */
void write_as_root(const char *path, const char *text);

/* Against the user's RLIMIT_MEMLOCK. */
int64_t bytes_charged(int context_fd);
/* The first few that are free, which leaves out one that is reserved but not open. */
uint64_t free_descriptors(void);
/* With every context closed: no pin, charge or descriptor has been added since the start. */
void check_all_returned(void);

#endif
