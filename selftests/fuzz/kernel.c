// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What kernel.h declares. Each part also checks that it is used by the kernel's rules. */
#include <stdio.h>
#include <stdlib.h>

/* More than any one event calls for: work that keeps queueing itself is a livelock. */
#define MAX_WORK 100000

struct xa_slot {
	unsigned long index;
	void *entry;
};

u64 last_random;
long live_allocations;
unsigned int failure_countdown;
unsigned long jiffies;

static unsigned int spinlocks_held;
static LIST_HEAD(pending_work);

void broken(const char *file, int line, const char *rule)
{
	fprintf(stderr, "%s:%d: broken rule: %s\n", file, line, rule);
	abort();
}

int PTR_ERR_OR_ZERO(const void *pointer)
{
	return IS_ERR(pointer) ? PTR_ERR(pointer) : 0;
}

void spin_lock(spinlock_t *lock)
{
	REQUIRE(!lock->held);
	lock->held = true;
	spinlocks_held++;
}

void spin_unlock(spinlock_t *lock)
{
	REQUIRE(lock->held);
	lock->held = false;
	spinlocks_held--;
}

void might_sleep(void)
{
	REQUIRE(!spinlocks_held);
}

void mutex_lock(struct mutex *mutex)
{
	might_sleep();
	REQUIRE(!mutex->held);
	mutex->held = true;
}

void mutex_unlock(struct mutex *mutex)
{
	REQUIRE(mutex->held);
	mutex->held = false;
}

void fill_private(void *memory, size_t size)
{
	const u64 word = PRIVATE_WORD;
	size_t done = min(size, sizeof(word));

	memcpy(memory, &word, done);
	for (; done < size; done *= 2)
		memcpy(memory + done, memory, min(done, size - done));
}

static bool refuses(gfp_t flags)
{
	if (flags & GFP_ATOMIC)
		return failure_countdown && !--failure_countdown;
	might_sleep();
	return false;
}

static void *hand_out(void *memory, size_t size, gfp_t flags)
{
	REQUIRE(memory);
	if (flags & __GFP_ZERO)
		memset(memory, 0, size);
	else
		fill_private(memory, size);
	live_allocations++;
	return memory;
}

void *kmalloc(size_t size, gfp_t flags)
{
	return refuses(flags) ? NULL : hand_out(malloc(size), size, flags);
}

void *kmemdup(const void *bytes, size_t size, gfp_t flags)
{
	void *copy = kmalloc(size, flags);

	return copy ? memcpy(copy, bytes, size) : NULL;
}

void kfree(const void *memory)
{
	live_allocations -= !!memory;
	free((void *)memory);
}

const void *memchr_inv(const void *memory, int byte, size_t size)
{
	for (const u8 *at = memory; size--; at++)
		if (*at != byte)
			return at;
	return NULL;
}

struct page *alloc_page(gfp_t flags)
{
	return refuses(flags) ? NULL :
				hand_out(aligned_alloc(PAGE_SIZE, PAGE_SIZE), PAGE_SIZE, flags);
}

void release_pages(struct page **pages, int count)
{
	while (count--)
		kfree(pages[count]);
}

int pin_user_pages_fast(unsigned long address, int count, unsigned int flags, struct page **pages)
{
	might_sleep();
	for (int i = 0; i < count; i++)
		pages[i] = (struct page *)address + i;
	return count;
}

void memcpy_from_page(void *to, struct page *page, size_t offset, size_t length)
{
	REQUIRE(offset + length <= PAGE_SIZE);
	memcpy(to, page->bytes + offset, length);
}

void memcpy_to_page(struct page *page, size_t offset, const void *from, size_t length)
{
	REQUIRE(offset + length <= PAGE_SIZE);
	memcpy(page->bytes + offset, from, length);
}

unsigned long copy_from_user(void *to, const void *from, size_t length)
{
	might_sleep();
	if (length)
		memcpy(to, from, length);
	return 0;
}

static struct xa_slot *find_slot(struct xarray *array, unsigned long index)
{
	for (size_t i = 0; i < array->count; i++)
		if (array->slots[i].index == index)
			return &array->slots[i];
	return NULL;
}

void *xa_load(struct xarray *array, unsigned long index)
{
	struct xa_slot *slot = find_slot(array, index);

	return slot ? slot->entry : NULL;
}

int xa_insert(struct xarray *array, unsigned long index, void *entry, gfp_t flags)
{
	if (find_slot(array, index))
		return -EBUSY;
	if (refuses(flags))
		return -ENOMEM;
	live_allocations += !array->slots;
	array->slots = realloc(array->slots, (array->count + 1) * sizeof(*array->slots));
	REQUIRE(array->slots);
	array->slots[array->count++] = (struct xa_slot){ index, entry };
	return 0;
}

void *xa_store(struct xarray *array, unsigned long index, void *entry, gfp_t flags)
{
	struct xa_slot *slot = find_slot(array, index);

	if (!slot)
		return ERR_PTR(xa_insert(array, index, entry, flags));
	swap(slot->entry, entry);
	return entry;
}

int xa_alloc(struct xarray *array, u32 *index, void *entry, struct xa_limit limit, gfp_t flags)
{
	for (*index = limit.min; find_slot(array, *index); ++*index)
		if (*index == limit.max)
			return -EBUSY;
	return xa_insert(array, *index, entry, flags);
}

int xa_alloc_cyclic(struct xarray *array, u32 *index, void *entry, struct xa_limit limit, u32 *next,
		    gfp_t flags)
{
	int err = xa_alloc(array, index, entry, XA_LIMIT(max(limit.min, *next), limit.max), flags);

	*next = *index + 1;
	return err;
}

void xa_erase(struct xarray *array, unsigned long index)
{
	struct xa_slot *slot = find_slot(array, index);

	if (slot)
		*slot = array->slots[--array->count];
}

void xa_destroy(struct xarray *array)
{
	kfree(array->slots);
	*array = (struct xarray){};
}

void *xa_seek(struct xarray *array, unsigned long *index)
{
	const struct xa_slot *first = NULL;

	for (size_t i = 0; i < array->count; i++) {
		const struct xa_slot *slot = &array->slots[i];

		if (slot->entry && slot->index >= *index && (!first || slot->index < first->index))
			first = slot;
	}
	if (!first)
		return NULL;
	*index = first->index;
	return first->entry;
}

bool schedule_in(struct work_struct *work, unsigned long delay)
{
	if (work->pending)
		return false;
	work->pending = true;
	work->due = jiffies + delay;
	list_add_tail(&work->link, &pending_work);
	return true;
}

void cancel_work_sync(struct work_struct *work)
{
	if (work->pending)
		list_del(&work->link);
	work->pending = false;
}

void run_hrtimer(struct work_struct *work)
{
	struct hrtimer *timer = container_of(work, struct hrtimer, work);

	timer->function(timer);
}

static struct work_struct *first_due(void)
{
	struct work_struct *work;

	list_for_each_entry(work, &pending_work,
			    link) if (time_after_eq(jiffies, work->due)) return work;
	return NULL;
}

void run_work(void)
{
	struct work_struct *work;

	for (int turns = 0; (work = first_due()); turns++) {
		REQUIRE(turns < MAX_WORK);
		cancel_work_sync(work);
		work->run(work);
		might_sleep();
	}
}

static void run_poll(struct work_struct *work)
{
	struct irq_poll *poll = container_of(work, struct irq_poll, work);

	poll->poll(poll, INT_MAX);
}

void irq_poll_init(struct irq_poll *poll, int weight, int (*run)(struct irq_poll *, int))
{
	INIT_WORK(&poll->work, run_poll);
	poll->poll = run;
}
