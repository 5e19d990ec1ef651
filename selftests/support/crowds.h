/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Jobs with many of one thing. Each checks its data, prints its times, and gives
 * the bytes of kernel memory that it held at its largest.
 */
#ifndef SUPPORT_CROWDS_H
#define SUPPORT_CROWDS_H

#include <stdint.h>

#define IDLE_PEER_MAX ((int64_t)256 * 1024)

#define MANY_PEERS 256
#define MANY_KEYS 100000
#define MANY_THREADS 64
#define TENTH(count) (((count) + 5) / 10)

/* Also holds each end of an idle connection, before its work, to the bound. */
int64_t crowd_of_peers(unsigned int count);
/* Each key has a region of its own. */
int64_t crowd_of_keys(unsigned int count);
/* Each thread has a ring and a queue of its own, and all share one peer. */
int64_t crowd_of_threads(unsigned int count);

#endif
