/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fixture of most tests of the provider: two ends, each with a domain, aimed at each other. */
#ifndef SUPPORT_FABRIC_ENDS_H
#define SUPPORT_FABRIC_ENDS_H

#include "fabric.h"
#include "harness.h"

#define ANY FI_ADDR_UNSPEC

/* The third is for a test to open. */
static struct end a, b, c;

/* Gives the first end other options. */
#define reopen_a(...) (end_close(&a), end_open(&a, __VA_ARGS__), end_join(&a, &b))

FIXTURE(ends){};

FIXTURE_SETUP(ends)
{
	end_open(&a);
	end_open(&b);
	end_join(&a, &b);
}

FIXTURE_TEARDOWN(ends)
{
	end_close(&c);
	end_close(&b);
	end_close(&a);
}

#endif
