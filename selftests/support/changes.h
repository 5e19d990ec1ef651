/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a process can do to the memory under an area, and whether its region survives. */
#ifndef SUPPORT_CHANGES_H
#define SUPPORT_CHANGES_H

#include <fcntl.h>
#include <malloc.h>

#include "area.h"
#include "target.h"

#define HUGE_PAGE (2 * MIB)

/* What is behind the area, if it is a file's. */
static int file;

static void *file_area(void)
{
	void *memory;

	file = memfd_create("area", MFD_CLOEXEC);
	CHECK(!ftruncate(file, AREA));
	memory = mmap(NULL, AREA, BOTH, MAP_SHARED, file, 0);
	CHECK(memory != MAP_FAILED);
	return memory;
}

static void *heap_area(void)
{
	/* More than the heap has spare, so that it is a mapping of its own. */
	CHECK(mallopt(M_MMAP_THRESHOLD, MIB));
	return malloc(MIB);
}

/* The first bytes of a transparent huge page, where the kernel has one to give. */
static void *huge_area(void)
{
	uint8_t *memory = map_private(2 * HUGE_PAGE);

	memory += -(uintptr_t)memory % HUGE_PAGE;
	CHECK(!madvise(memory, HUGE_PAGE, MADV_HUGEPAGE));
	return memory;
}

static void unmap_first_page(uint8_t *memory)
{
	CHECK(!munmap(memory, PAGE));
}

static void move(uint8_t *memory)
{
	move_away(memory);
}

static void shrink(uint8_t *memory)
{
	CHECK(memory == mremap(memory, AREA, AREA - PAGE, 0));
}

static void drop_a_page(uint8_t *memory)
{
	CHECK(!madvise(memory + LARGE, PAGE, MADV_DONTNEED));
}

static void replace_a_page(uint8_t *memory)
{
	map_over(memory + LARGE, PAGE);
}

static void truncate_and_regrow(uint8_t *memory)
{
	CHECK(!ftruncate(file, AREA - PAGE));
	CHECK(!ftruncate(file, AREA));
}

static void truncate_all(uint8_t *memory)
{
	CHECK(!ftruncate(file, 0));
}

static void punch_a_hole(uint8_t *memory)
{
	CHECK(!fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, LARGE, PAGE));
}

static void write_a_private_copy(uint8_t *memory)
{
	CHECK(memory == mmap(memory, AREA, BOTH, MAP_PRIVATE | MAP_FIXED, file, 0));
	memory[LARGE]++;
}

static void free_and_allocate(uint8_t *memory)
{
	free(memory);
	CHECK(heap_area() == owner.memory);
}

static void protect(uint8_t *memory)
{
	CHECK(!mprotect(memory, AREA, PROT_READ));
	CHECK(!mprotect(memory + PAGE, PAGE, PROT_NONE));
	run(&owner, put_op(&owner, PAGE, 0, SMALL), 0);
	CHECK(!mprotect(memory, AREA, BOTH));
}

/* The comparison runs while the process itself could not read the page. */
static void drop_a_hidden_page(uint8_t *memory)
{
	CHECK(!mprotect(memory, AREA, PROT_NONE));
	drop_a_page(memory);
	run(&owner, put_op(&owner, 0, 0, SMALL), 0);
	CHECK(!mprotect(memory, AREA, BOTH));
}

static void fork_and_write(uint8_t *memory)
{
	pid_t child = fork_child();

	if (!child)
		pause();
	memset(memory, 1, AREA);
	CHECK(!kill(child, SIGKILL));
	CHECK_EQ(-SIGKILL, reap(child));
}

static void compact(uint8_t *memory)
{
	int fd = open("/proc/sys/vm/compact_memory", O_WRONLY | O_CLOEXEC);

	CHECK_EQ(1, write(fd, "1", 1));
	close(fd);
}

static void unmap_next_page(uint8_t *memory)
{
	CHECK(!munmap(memory + AREA, PAGE));
}

static void page_out(uint8_t *memory)
{
	CHECK(!madvise(memory, AREA, MADV_COLD));
	CHECK(!madvise(memory, AREA, MADV_PAGEOUT));
}

static void lock_and_unlock(uint8_t *memory)
{
	CHECK(!mlock(memory, AREA));
	CHECK(!munlock(memory, AREA));
}

static void map_the_same_file(uint8_t *memory)
{
	CHECK(memory == mmap(memory, AREA, BOTH, MAP_SHARED | MAP_FIXED, file, 0));
}

struct change {
	const char *name;
	void *(*make)(void);
	void (*apply)(uint8_t *memory);
};

/* clang-format off */
#define CHANGE(make, apply) { #apply " in " #make, make, apply }

static const struct change fatal[] = {
	CHANGE(private_area, unmap),
	CHANGE(private_area, unmap_first_page),
	CHANGE(private_area, move),
	CHANGE(private_area, shrink),
	CHANGE(private_area, drop_a_page),
	CHANGE(private_area, replace_a_page),
	CHANGE(huge_area, drop_a_page),
	CHANGE(file_area, unmap),
	CHANGE(file_area, truncate_all),
	CHANGE(file_area, truncate_and_regrow),
	CHANGE(file_area, punch_a_hole),
	CHANGE(file_area, write_a_private_copy),
	CHANGE(heap_area, free_and_allocate),
};

static const struct change harmless[] = {
	CHANGE(private_area, protect),
	CHANGE(private_area, fork_and_write),
	CHANGE(private_area, compact),
	CHANGE(private_area, page_out),
	CHANGE(private_area, lock_and_unlock),
	CHANGE(huge_area, protect),
	CHANGE(huge_area, unmap_next_page),
	CHANGE(huge_area, page_out),
	CHANGE(file_area, drop_a_page),
	CHANGE(file_area, drop_a_hidden_page),
	CHANGE(file_area, page_out),
	CHANGE(file_area, map_the_same_file),
};
/* clang-format on */

/* The peer has resolved the key, and has a window, by the time of the change. */
static inline void make_and_apply(const struct change *change)
{
	fprintf(stderr, "# %s\n", change->name);
	open_area(change->make());
	run(&user, get_op(&user, 0, 0, LARGE), 0);
	change->apply(owner.memory);
}

#endif
