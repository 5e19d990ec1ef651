/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of doctor. Each check reports what it finds. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include <net/if.h>
#include <onesided.h>
#include <stdbool.h>

/* doctor.c */

/* Prints one line. FAIL makes the command fail, and a FIX or a TRY follows it. */
void report(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define OK "ok"
#define NOTE "note"
#define FAIL "FAIL"
#define FIX "  fix"
/* Where no command is sure to help, one that tells more. */
#define TRY "  try"

/* device.c */

/* Returns the device's minor number, or -1 if the module is not loaded. */
int check_module(void);
bool check_node(int minor);

/* load.c */

/* Reports a module that is not loaded, and what would make the kernel refuse it. */
void explain_not_loaded(void);

/* ports.c */

#define PORT_NAME_SIZE 80

struct port {
	/* As in "rxe0/1". */
	char name[PORT_NAME_SIZE];
	/* Empty on InfiniBand, or if it is in another network namespace. */
	char interface[IF_NAMESIZE];
	bool infiniband, active, awaits_manager;
	/* Its queue pair for connection management has failed, so nothing can connect. */
	bool cannot_connect;
};

/* Loads ib_core if that is missing. The caller frees the array. */
size_t list_ports(struct port **ports);

/* Gives the commands that make a software device anew. Says whether it is one. */
bool advise_new_device(const struct port *port);

/* transfer.c */

/* Two contexts, and memory for a transfer between them. */
struct ends {
	struct end {
		struct onesided *ctx;
		uint64_t *memory;
		uint32_t region;
	} source, target;
	char secret[ONESIDED_SECRET_SIZE];
	bool pinned;
};

void ends_open(struct ends *ends);
void ends_close(struct ends *ends);
void check_memlock(struct ends *ends);
/* Dials the target's listener. */
void check_transfer(struct ends *ends, const char *address, const char *interface);

/* network.c */

/* Gives an active port, if there is one. */
bool check_ports(bool module_loaded, struct port *active);
/* For each interface that the module can use: its address, its MTU and a transfer. */
void check_interfaces(struct ends *ends, const struct port *active);

#endif /* DOCTOR_H */
