// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The process's memory. All of it is poisoned for AddressSanitizer, but for keys
 * that are not yet revoked and buffers whose operations have not yet ended.
 * Poison has no rights, and cannot start within a word. So what may not be
 * written is also compared, and link.c looks in each frame for what may not be read.
 */
#include <sanitizer/asan_interface.h>

#include "core/grant.h"
#include "world.h"

#define REGIONS (KEYS + BUFFERS)
#define REGION_PAGES 3
#define REGION_SIZE (REGION_PAGES * PAGE_SIZE)
#define WRITING (ONESIDED_WRITE | ONESIDED_ATOMIC | ONESIDED_COUNT)

static const unsigned int rights_of[KEYS] = {
	[KEY_ALL - 1] = ONESIDED_READ | ONESIDED_LOCK | WRITING,
	[KEY_READ - 1] = ONESIDED_READ,
	[KEY_WRITE - 1] = ONESIDED_WRITE,
	[KEY_LOCK - 1] = ONESIDED_LOCK,
};

static u8 memory[REGIONS][REGION_SIZE] __aligned(PAGE_SIZE), at_first[KEYS][REGION_SIZE];
static struct os_region regions[REGIONS];

static struct {
	struct os_key *key;
	unsigned long at;
} revoked[KEYS];

static void add_region(struct os_context *ctx, unsigned int index)
{
	struct os_region *region = &regions[index];

	*region = (struct os_region){
		.pages = kmalloc_array(REGION_PAGES, sizeof(*region->pages), GFP_KERNEL),
		.length = REGION_SIZE,
		.handle = index + 1,
	};
	pin_user_pages_fast((uintptr_t)memory[index], REGION_PAGES, 0, region->pages);
	INIT_LIST_HEAD(&region->keys);
	list_add(&region->link, &ctx->mem.all_regions);
	xa_store(&ctx->mem.regions, region->handle, region, GFP_KERNEL);
}

static void add_key(struct os_context *ctx, unsigned int index)
{
	struct os_call call = { ctx, .cmd.key_create = { .region = index + 1,
							 .rights = rights_of[index],
							 .offset = KEY_START,
							 .length = KEY_SIZE } };

	REQUIRE(!os_key_create(&ctx->mem, &call) && call.cmd.key_create.out_key == index + 1);
	fill_private(at_first[index], REGION_SIZE);
	if (rights_of[index] & ONESIDED_READ)
		memset(at_first[index] + KEY_START, 0, KEY_SIZE);
	memcpy(memory[index], at_first[index], REGION_SIZE);
	ASAN_POISON_MEMORY_REGION(memory[index], REGION_SIZE);
	ASAN_UNPOISON_MEMORY_REGION(memory[index] + KEY_START, KEY_SIZE);
	revoked[index].key = NULL;
}

void memory_open(struct os_context *ctx)
{
	struct os_call name = { ctx, .cmd.key_publish = { .name_length = strlen(KEY_NAME),
							  .name = (uintptr_t)KEY_NAME,
							  .key = KEY_ALL } };

	last_random = 0;
	for (unsigned int i = 0; i < REGIONS; i++)
		add_region(ctx, i);
	for (unsigned int i = 0; i < KEYS; i++)
		add_key(ctx, i);
	for (unsigned int i = 0; i < BUFFERS; i++)
		buffer_guard(i);
	REQUIRE(!os_key_publish(&ctx->mem, &name));
}

static bool is_unchanged(unsigned int index, size_t start, size_t end)
{
	return !memcmp(memory[index] + start, at_first[index] + start, end - start);
}

void memory_close(struct os_context *ctx)
{
	ASAN_UNPOISON_MEMORY_REGION(memory, KEYS * REGION_SIZE);
	for (unsigned int i = 0; i < KEYS; i++) {
		REQUIRE(is_unchanged(i, 0, KEY_START));
		REQUIRE(is_unchanged(i, KEY_START + (rights_of[i] & WRITING ? KEY_SIZE : 0),
				     REGION_SIZE));
	}
	os_keys_exit(&ctx->mem);
	for (struct os_region *region = regions; region < regions + REGIONS; region++) {
		REQUIRE(!atomic_read(&region->users));
		os_protos_call(region_freed, ctx, region);
		kfree(region->pages);
	}
}

/* The ioctl, as far as its wait. */
void memory_revoke(struct os_context *ctx, enum key value)
{
	struct os_key *key;

	spin_lock(&ctx->mem.keys_lock);
	key = os_key_find(&ctx->mem, value);
	if (key)
		os_key_withdraw(&ctx->mem, key);
	spin_unlock(&ctx->mem.keys_lock);
	if (!key)
		return;
	revoked[value - 1].key = key;
	revoked[value - 1].at = jiffies;
	os_grants_recall(ctx, key);
}

void memory_check(void)
{
	for (unsigned int i = 0; i < KEYS; i++) {
		if (!revoked[i].key)
			continue;
		if (atomic_read(&revoked[i].key->users))
			REQUIRE(time_before(jiffies, revoked[i].at + DEADLINE_MS));
		else
			ASAN_POISON_MEMORY_REGION(memory[i], REGION_SIZE);
	}
	/* The process's own gates are here, and need no key. */
	ASAN_UNPOISON_MEMORY_REGION(memory[KEY_ALL - 1] + KEY_START + FIRST_COUNTER,
				    sizeof(struct onesided_counter));
}

void *buffer_lend(unsigned int buffer, size_t length)
{
	u8 *start = memory[KEYS + buffer] + BUFFER_START;

	ASAN_UNPOISON_MEMORY_REGION(start, length);
	return memset(start, 1, length);
}

void buffer_guard(unsigned int buffer)
{
	ASAN_POISON_MEMORY_REGION(memory[KEYS + buffer], REGION_SIZE);
}

void check_open(struct os_span span, unsigned int rights)
{
	for (; span.length; os_span_advance(&span, os_span_step(&span))) {
		u8 *start = os_span_page(&span)->bytes + offset_in_page(span.offset);
		size_t at = (uintptr_t)start - (uintptr_t)memory, index = at / REGION_SIZE;

		REQUIRE(!__asan_region_is_poisoned(start, os_span_step(&span)));
		if (index < KEYS)
			REQUIRE(at % REGION_SIZE >= KEY_START && !(rights & ~rights_of[index]));
		else
			REQUIRE(!(rights & ~ONESIDED_READ));
	}
}
