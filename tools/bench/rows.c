// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is compared with what. docs/reference/performance.md describes each row. */
#include "rows.h"

#include <string.h>

#include "copy.h"
#include "fabric.h"
#include "job.h"
#include "ours.h"
#include "verbs.h"

#define KIB (1UL << 10)
#define MIB (1UL << 20)

/* clang-format off */
#define WHOLE(bytes) { bytes, { 0, 0 } }
#define SCATTERED(count, bytes, cell) { (size_t)(count) * (cell), { count, bytes } }

static const struct row main_rows[] = {
	{ "put8",    WHOLE(8),   TO_TARGET,    { { &ours, ours_put },    { &verbs, verbs_write } },  { 1.0,  1.2 } },
	{ "get8",    WHOLE(8),   TO_INITIATOR, { { &ours, ours_get },    { &verbs, verbs_read } },   { 0.8,  1.2 } },
	{ "notify8", WHOLE(8),   PING_PONG,    { { &ours, ours_notify }, { &verbs, verbs_notify } }, { 1.25, 1.3 } },
	{ "put1m",   WHOLE(MIB), TO_TARGET,    { { &ours, ours_put },    { &verbs, verbs_write } },  { 1.05, 1.1 } },
	{ "get1m",   WHOLE(MIB), TO_INITIATOR, { { &ours, ours_get },    { &verbs, verbs_read } },   { 1.05, 1.1 } },
	{ "fadd",    WHOLE(8),   ADDS,         { { &ours, ours_add },    { &verbs, verbs_add } },    { 2.0,  REPORT } },
	{ "fadd64",  WHOLE(512), ADDS,         { { &ours, ours_add },    { &verbs, verbs_add } },    { 0.25, 0.5 } },
	{ "lock8",   WHOLE(8),   CONTENDED,    { { &ours, ours_lock },   { &verbs, verbs_lock } },   { 0.75, REPORT } },

	{ "tag8",     WHOLE(8),   PING_PONG, { { &ours_bare, ours_tagged },      { &fabric, fabric_tagged } },  { 1.0, 1.1 } },
	{ "tag1m",    WHOLE(MIB), PING_PONG, { { &ours_bare, ours_tagged },      { &fabric, fabric_tagged } },  { 1.0, 1.2 } },
	{ "match10k", WHOLE(8),   PING_PONG, { { &ours_cluttered, ours_tagged }, { &ours_bare, ours_tagged } }, { 1.2, 1.5 } },

	{ "mpi8",  WHOLE(8),       PING_PONG | SAME_HOST, { { &job_ours, NULL }, { &job_rxm, NULL } }, { 1.0, 1.1 } },
	{ "mpi4k", WHOLE(4 * KIB), PING_PONG | SAME_HOST, { { &job_ours, NULL }, { &job_rxm, NULL } }, { 1.0, 1.1 } },
	{ "mpi1m", WHOLE(MIB),     PING_PONG | SAME_HOST, { { &job_ours, NULL }, { &job_rxm, NULL } }, { 1.0, 1.2 } },

	{ "hostmpi8",   WHOLE(8),        PING_PONG | SAME_HOST, { { &job_local, NULL }, { &job_shared, NULL } }, { 3.0, 3.0 } },
	{ "hostmpi64k", WHOLE(64 * KIB), PING_PONG | SAME_HOST, { { &job_local, NULL }, { &job_shared, NULL } }, { 1.1, 1.1 } },

	{ "putstream",    SCATTERED(STREAM, 8, 4 * KIB), TO_TARGET, { { &ours, ours_put_stream },    { &verbs, verbs_write_stream } },  { 0.15, 0.3 } },
	{ "notifystream", SCATTERED(STREAM, 8, 4 * KIB), STREAMED,  { { &ours, ours_notify_stream }, { &verbs, verbs_notify_stream } }, { 0.2,  0.3 } },

	{ "tagstream",   WHOLE(STREAM * 8UL), STREAMED,             { { &ours_deep, ours_tagged_stream }, { &fabric, fabric_tagged_stream } }, { 0.15, 0.3 } },
	{ "mpistream",   WHOLE(STREAM * 8UL), STREAMED | SAME_HOST, { { &job_ours, NULL },                { &job_rxm, NULL } },                { 0.2,  0.3 } },
	{ "mpistream1k", WHOLE(STREAM * KIB), STREAMED | SAME_HOST, { { &job_ours, NULL },                { &job_rxm, NULL } },                { 0.6,  0.7 } },
	{ "pair",        WHOLE(16),           PING_PONG,            { { &ours_counted, ours_pair },       { &ours_ungathered, ours_pair } },   { 1.1,  1.2 } },

	{ "putv",    SCATTERED(PIECES_MAX, 64, 256), TO_TARGET, { { &ours, ours_scatter },                { &verbs_deep, verbs_scatter } },    { 0.25, 0.5 } },
	{ "channel", WHOLE(4 * KIB * SLOTS),         EXCHANGE,  { { &ours_channels, ours_exchange },      { &fabric, fabric_exchange } },      { 1.0,  1.1 } },
	{ "idle10k", WHOLE(4 * KIB * SLOTS),         EXCHANGE,  { { &ours_idle_channels, ours_exchange }, { &ours_channels, ours_exchange } }, { 1.1,  1.3 } },

	{ "put8x64", SCATTERED(BATCH_MAX, 8, 4 * KIB), TO_TARGET,    { { &ours, ours_put_batch }, { &verbs, verbs_scatter } }, { 0.07, 0.2 } },
	{ "get8x64", SCATTERED(BATCH_MAX, 8, 4 * KIB), TO_INITIATOR, { { &ours, ours_get_batch }, { &verbs, verbs_gather } },  { 0.15, 0.3 } },

	{ "local8",  WHOLE(8),   TO_TARGET | SAME_HOST, { { &ours_local, ours_put },  { &verbs, verbs_write } }, { 0.2,  0.2 } },
	{ "local1m", WHOLE(MIB), TO_TARGET | SAME_HOST, { { &ours_local, ours_put },  { &copy, copy_write } },   { 1.0,  1.0 } },
	{ "scale",   WHOLE(8),   TO_TARGET | APART,     { { &ours_scaled, ours_put }, { &ours, ours_put } },     { 1.15, 1.3 } },
	{ 0 },
};

#define STEP(prefix, kib, work) \
	{ #prefix #kib "k", WHOLE((kib) * KIB), PING_PONG, { { &ours_pulled, work }, { &ours_eager, work } }, { REPORT, REPORT } }
#define SWEEP(prefix, work) \
	STEP(prefix, 1, work),  STEP(prefix, 2, work),  STEP(prefix, 4, work),  STEP(prefix, 8, work), \
	STEP(prefix, 12, work), STEP(prefix, 16, work), STEP(prefix, 24, work), STEP(prefix, 32, work)

static const struct row eager_rows[] = {
	SWEEP(reg, ours_tagged_registered),
	SWEEP(unreg, ours_tagged),
	{ 0 },
};

#define PACK(prefix, bytes, flags, link) \
	{ #prefix #bytes, SCATTERED(BATCH_MAX, bytes, 8 * KIB), flags, \
	  { { &link##_packed, ours_put_batch }, { &link##_direct, ours_put_batch } }, { REPORT, REPORT } }
#define PACKS(prefix, ...) \
	PACK(prefix, 64, __VA_ARGS__),   PACK(prefix, 256, __VA_ARGS__),  PACK(prefix, 512, __VA_ARGS__), \
	PACK(prefix, 1024, __VA_ARGS__), PACK(prefix, 1536, __VA_ARGS__), PACK(prefix, 2000, __VA_ARGS__), \
	PACK(prefix, 3072, __VA_ARGS__), PACK(prefix, 4032, __VA_ARGS__)

static const struct row pack_rows[] = {
	PACKS(pack, TO_TARGET, ours),
	PACKS(lpack, TO_TARGET | SAME_HOST, ours_local),
	{ 0 },
};

/* tools/bench/plot.awk reads the link and the size from these names. */
#define SIZE(name, bytes) \
	{ "wire" name, WHOLE(bytes), TO_TARGET,             { { &ours, ours_put },       { &verbs, verbs_write } }, { REPORT, REPORT } }, \
	{ "host" name, WHOLE(bytes), TO_TARGET | SAME_HOST, { { &ours_local, ours_put }, { &copy, copy_write } },   { REPORT, REPORT } }

static const struct row size_rows[] = {
	SIZE("8", 8),          SIZE("64", 64),          SIZE("512", 512), SIZE("4k", 4 * KIB),
	SIZE("32k", 32 * KIB), SIZE("256k", 256 * KIB), SIZE("1m", MIB),  SIZE("4m", 4 * MIB),
	{ 0 },
};

const struct table tables[TABLES] = {
	[MAIN_TABLE]  = { main_rows,  NULL,      NULL },
	[EAGER_TABLE] = { eager_rows, "--sweep", "ours is pulled and other is eager: below a ratio of 1, pulling wins" },
	[PACK_TABLE]  = { pack_rows,  "--pack",  "ours is packed and other is direct: below a ratio of 1, packing wins" },
	[SIZE_TABLE]  = { size_rows,  "--sizes", "other is libibverbs for wire, and process_vm_writev for host" },
};
/* clang-format on */

const struct row *table_find(const struct table *table, const char *name)
{
	for (const struct row *row = table->rows; row->name; row++)
		if (!strcmp(name, row->name))
			return row;
	return NULL;
}
