/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A guest has no hugetlb pages until a test asks. */
#ifndef SUPPORT_HUGETLB_H
#define SUPPORT_HUGETLB_H

#include <stdio.h>

#include "check.h"

#define HUGETLB_POOL "/proc/sys/vm/nr_overcommit_hugepages"

/* Pages that are in use stay when this is lowered. */
static inline void allow_hugetlb_pages(unsigned int pages)
{
	FILE *pool = fopen(HUGETLB_POOL, "we");

	CHECK(pool);
	fprintf(pool, "%u", pages);
	CHECK(!fclose(pool));
}

#endif
