// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is compared with what. docs/performance.md describes each row. */
#include "rows.h"

#include "fabric.h"
#include "ours.h"
#include "verbs.h"

#define KIB (1UL << 10)
#define MIB (1UL << 20)

const char *const side_names[SIDES] = { "ours", "other" };
const char *const kernel_names[KERNELS] = { "6.1", "6.12" };

/* clang-format off */
const struct row rows[] = {
	{ "put8",    8,   TO_TARGET,    { { &ours, ours_put },    { &verbs, verbs_write } },  { 1.15, 1.3 } },
	{ "get8",    8,   TO_INITIATOR, { { &ours, ours_get },    { &verbs, verbs_read } },   { 1.0,  1.3 } },
	{ "notify8", 8,   PING_PONG,    { { &ours, ours_notify }, { &verbs, verbs_notify } }, { 1.3,  REPORT } },
	{ "put1m",   MIB, TO_TARGET,    { { &ours, ours_put },    { &verbs, verbs_write } },  { 1.05, 1.1 } },
	{ "get1m",   MIB, TO_INITIATOR, { { &ours, ours_get },    { &verbs, verbs_read } },   { 1.05, 1.1 } },
	{ "fadd",    8,   ADDS,         { { &ours, ours_add },    { &verbs, verbs_add } },    { 2.6,  REPORT } },
	{ "fadd64",  512, ADDS,         { { &ours, ours_add },    { &verbs, verbs_add } },    { 0.25, 0.5 } },
	{ "lock8",   8,   CONTENDED,    { { &ours, ours_lock },   { &verbs, verbs_lock } },   { 0.75, REPORT } },

	{ "tag8",     8,   PING_PONG, { { &ours_bare, ours_tagged },      { &fabric, fabric_tagged } },  { 1.0, 1.2 } },
	{ "tag1m",    MIB, PING_PONG, { { &ours_bare, ours_tagged },      { &fabric, fabric_tagged } },  { 1.0, 1.2 } },
	{ "match10k", 8,   PING_PONG, { { &ours_cluttered, ours_tagged }, { &ours_bare, ours_tagged } }, { 1.2, 1.5 } },

	{ "putv",    CELL_BYTES * PIECES, SCATTERED, { { &ours, ours_scatter },                { &verbs_deep, verbs_scatter } },    { 0.25, 0.5 } },
	{ "channel", 4 * KIB * SLOTS,     EXCHANGE,  { { &ours_channels, ours_exchange },      { &fabric, fabric_exchange } },      { 1.0,  1.2 } },
	{ "idle10k", 4 * KIB * SLOTS,     EXCHANGE,  { { &ours_idle_channels, ours_exchange }, { &ours_channels, ours_exchange } }, { 1.1,  1.3 } },
	{ 0 },
};

#define STEP(prefix, kib, work) \
	{ #prefix #kib "k", (kib) * KIB, PING_PONG, { { &ours_pulled, work }, { &ours_eager, work } }, { REPORT, REPORT } }
#define SWEEP(prefix, work) \
	STEP(prefix, 1, work),  STEP(prefix, 2, work),  STEP(prefix, 4, work),  STEP(prefix, 8, work), \
	STEP(prefix, 12, work), STEP(prefix, 16, work), STEP(prefix, 24, work), STEP(prefix, 32, work)

const struct row sweep_rows[] = {
	SWEEP(reg, ours_tagged_registered),
	SWEEP(unreg, ours_tagged),
	{ 0 },
};
/* clang-format on */
