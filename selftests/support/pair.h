/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fixture of most tests: two connected nodes in the test's process. */
#ifndef SUPPORT_PAIR_H
#define SUPPORT_PAIR_H

#include "harness.h"

/* Each test is a fork, so each has its own. */
static struct node here, there;

FIXTURE(pair){};

FIXTURE_SETUP(pair)
{
	node_open(&here);
	node_open(&there);
	node_join(&here, &there);
}

FIXTURE_TEARDOWN(pair)
{
	node_close(&here);
	node_close(&there);
}

#endif
