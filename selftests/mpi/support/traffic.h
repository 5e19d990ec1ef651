/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include <stdint.h>

/* Bytes in and out, as the module counts them for the peers on each link. */
struct traffic {
	uint64_t local, verbs;
};

/* This process's, so far. */
struct traffic traffic_read(void);

#endif /* TRAFFIC_H */
