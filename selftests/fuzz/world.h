/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What surrounds the module while a script runs. Each part is made anew for each script. */
#ifndef FUZZ_WORLD_H
#define FUZZ_WORLD_H

#include "base/call.h"
#include "cm/admit.h"
#include "script.h"
#include "support/wire.h"

#define DEADLINE_MS 5000

/* stand_ins.c */
struct os_context *context_open(void);
/* All that used the context has ended. */
void context_free(struct os_context *ctx);

/* memory.c */
#define BUFFERS 8
#define BUFFER_START 104
#define BUFFER_MAX 12000
/* The handle of the region that a buffer is in. Those of keys are their values. */
#define BUFFER_REGION(buffer) (KEYS + 1 + (buffer))

void memory_open(struct os_context *ctx);
void memory_close(struct os_context *ctx);
void memory_revoke(struct os_context *ctx, enum key key);
/* Guards each key whose revocation has ended, as it must by the deadline. */
void memory_check(void);
/* Takes the guard off the first @length bytes, and returns their address. */
void *buffer_lend(unsigned int buffer, size_t length);
void buffer_guard(unsigned int buffer);
/* Ends the run unless a peer may have these bytes with those rights. */
void check_open(struct os_span span, unsigned int rights);

/* link.c */
struct end {
	struct link *link; /* NULL while it has no connection */
	bool stalled, withholds_credits;
	unsigned int room; /* while it is stalled */
	/* What the module has sent, and how much of it has been credited. */
	u16 frames, notifications;
	struct os_wire_frame credited;
};

void end_greet(struct end *end, struct os_listener *listener, const void *greeting, size_t length);
/* These do nothing to an end with no connection. */
void end_send(struct end *end, const void *frame, size_t length);
void end_wake(struct end *end);
void end_break(struct end *end);
void end_check(const struct end *end);
struct os_peer *end_peer(const struct end *end);

/* process.c */
void process_open(struct os_context *ctx);
void process_submit(u32 peer, const struct order *order);
void process_cancel(unsigned int buffer);
void process_read_ring(void);
/* No peer is left, so every operation must have ended. */
void process_close(void);

#endif
