/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fixture of tests in two guests that may impair the link: one node in each. */
#ifndef SUPPORT_GUEST_NODE_H
#define SUPPORT_GUEST_NODE_H

#include <sys/socket.h>

#include "guests.h"
#include "harness.h"

static struct node node;

FIXTURE(guests){};

FIXTURE_SETUP(guests)
{
	guests_meet();
}

/* In the parent, so that the link is whole again however a test ended. */
FIXTURE_TEARDOWN_PARENT(guests)
{
	link_mend();
}

#endif
