// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* Direct puts and gets on memory that mixes small and huge pages. */
#include <linux/mman.h>

#include "support/harness.h"
#include "support/hugetlb.h"

#define HUGE_PAGE (2 * MIB)
#define STRETCHES 3
#define AREA (STRETCHES * HUGE_PAGE)

static struct node here, there;

FIXTURE(pages){};

/* What backs each 2 MiB: small pages, a transparent huge page, or one of hugetlb's. */
FIXTURE_VARIANT(pages)
{
	const char *layout;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(pages, transparent) { "ttt" };
FIXTURE_VARIANT_ADD(pages, hugetlb) { "hhh" };
FIXTURE_VARIANT_ADD(pages, small_first) { "sth" };
FIXTURE_VARIANT_ADD(pages, small_between) { "hst" };
/* clang-format on */

static void back_stretch(uint8_t *start, char kind)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | (kind == 'h' ? MAP_HUGETLB : 0);

	CHECK(mmap(start, HUGE_PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == start);
	if (kind != 'h')
		CHECK(!madvise(start, HUGE_PAGE, kind == 't' ? MADV_HUGEPAGE : MADV_NOHUGEPAGE));
	*start = 1;
	/* This succeeds only if the page is huge afterwards. */
	if (kind == 't')
		CHECK(!madvise(start, HUGE_PAGE, MADV_COLLAPSE));
}

static uint8_t *map_layout(const char *layout)
{
	/* Out of order, so that neighbours here are not neighbours in physical memory. */
	static const int order[STRETCHES] = { 0, 2, 1 };
	uint8_t *area = map_private(AREA + HUGE_PAGE);

	area += -(uintptr_t)area % HUGE_PAGE;
	for (size_t i = 0; i < STRETCHES; i++)
		back_stretch(area + order[i] * HUGE_PAGE, layout[order[i]]);
	return area;
}

FIXTURE_SETUP(pages)
{
	allow_hugetlb_pages(16);
	node_open(&here, .size = AREA, .memory = map_layout(variant->layout));
	node_open(&there, .size = AREA, .memory = map_layout(variant->layout));
	node_join(&here, &there);
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_PACK_BYTES, 0));
}

FIXTURE_TEARDOWN_PARENT(pages)
{
	allow_hugetlb_pages(0);
}

/* Where a region and its key start and end in the area. */
static const struct cut {
	size_t region, key, end;
} cuts[] = {
	{ 0, 0, AREA },
	{ 0, 1, AREA - 1 },
	{ 0, HUGE_PAGE, 2 * HUGE_PAGE },
	{ 0, MIB + 3 * PAGE + 5, 2 * HUGE_PAGE + PAGE + 7 },
	{ 5 * PAGE + 9, 5 * PAGE + 9, AREA },
	{ HUGE_PAGE - PAGE - 1, HUGE_PAGE - 3, AREA - MIB },
	{ HUGE_PAGE + 77, HUGE_PAGE + MIB, HUGE_PAGE + MIB + 5 * PAGE },
};

#define REACH (PAGE + 11)

/* The range is given in the area. It is put from across a local boundary, and got back to one. */
static void put_and_get(const struct cut *cut, size_t start, size_t end)
{
	size_t from = HUGE_PAGE - 1000, back = 2 * HUGE_PAGE - 999, length = end - start;
	static uint64_t seed;

	fill(here.memory + from, length, ++seed);
	post(&here, put_op(&here, from, start - cut->key, length));
	post(&here, flagged(get_op(&here, back, start - cut->key, length), ONESIDED_F_FENCE));
	drain(here.ring, 2);
	CHECK(is_filled(there.memory + start, length, seed));
	CHECK(is_filled(here.memory + back, length, seed));
	memset(there.memory + start, 0, length);
}

static void visit(const struct cut *cut, size_t middle)
{
	if (middle >= cut->key && middle <= cut->end)
		put_and_get(cut, middle - cut->key < REACH ? cut->key : middle - REACH,
			    cut->end - middle < REACH ? cut->end : middle + REACH);
}

TEST_F(pages, edges_land_on_the_right_bytes)
{
	for (size_t at = 0; at < AREA; at += HUGE_PAGE)
		there.memory[at] = 0;
	for (const struct cut *cut = cuts; cut < cuts + ARRAY_SIZE(cuts); cut++) {
		there.region = node_register(&there, there.memory + cut->region,
					     cut->end - cut->region, 0);
		here.peer_key =
			node_key(&there, cut->key - cut->region, cut->end - cut->key, READ_WRITE);
		/* A window may end with a huge page, or be counted from the key's first page. */
		for (size_t at = 0; at <= AREA; at += HUGE_PAGE) {
			visit(cut, at);
			visit(cut, at + cut->key / PAGE * PAGE);
		}
		visit(cut, cut->key);
		visit(cut, cut->end);
		MUST(onesided_deregister(there.ctx, there.region));
	}
	EXPECT_TRUE(is_all(there.memory, AREA, 0));
}

TEST_F(pages, one_transfer_spans_them_all)
{
	size_t start = HUGE_PAGE - 3 * PAGE - 1, length = HUGE_PAGE + 7 * PAGE;
	size_t local = HUGE_PAGE - PAGE + 5;

	here.peer_key = node_key(&there, start - 100, AREA - start, READ_WRITE);
	fill(here.memory + local, length, 1);
	run(&here, put_op(&here, local, 100, length), 0);
	settle(&here);
	ASSERT_EQ(0, memcmp(here.memory + local, there.memory + start, length));
	EXPECT_EQ(0, there.memory[start - 1] | there.memory[start + length]);
	run(&here, get_op(&here, local - 2, 100, length), 0);
	EXPECT_EQ(0, memcmp(here.memory + local - 2, there.memory + start, length));
}

TEST_HARNESS_MAIN
