/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Threads that share a few contexts make calls that are valid but for a spoilt
 * member, while another scribbles on the rings and counters. The seed fixes each
 * thread's dice, but not how the threads interleave.
 */
#ifndef SUPPORT_IOCTL_FUZZER_H
#define SUPPORT_IOCTL_FUZZER_H

#include <stdbool.h>
#include <stdint.h>

struct fuzz_plan {
	uint64_t seed;
	/* Each thread stops at whichever comes first. */
	unsigned long steps;
	int ms;
	/* Go on until every ioctl and opcode has succeeded, or the test times out. */
	bool thorough;
};

/* A whole test. Afterwards fresh contexts must work, and all pins be back. */
void fuzz_ioctls(struct fuzz_plan plan);

#endif
