// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/hash.h>
#include <linux/slab.h>

#include "peer/flow.h"
#include "peer/progress.h"

struct os_counters *os_counters_alloc(void)
{
	struct os_counters *counters = kvzalloc(sizeof(*counters), GFP_KERNEL_ACCOUNT);

	if (counters)
		spin_lock_init(&counters->lock);
	return counters;
}

static struct onesided_counter *map(u64 place)
{
	return kmap_local_page(pfn_to_page(place >> PAGE_SHIFT)) + offset_in_page(place);
}

/* Fully ordered: after the data that it counts, and before a look for waiters. */
static void add(u64 place, int status)
{
	struct onesided_counter *counter = map(place);

	if (status) {
		WRITE_ONCE(counter->status, status);
		atomic_inc_return((atomic_t *)&counter->errors);
	} else {
		atomic64_inc_return((atomic64_t *)&counter->value);
	}
	kunmap_local(counter);
}

static struct onesided_counter look(u64 place)
{
	struct onesided_counter *counter = map(place), seen;

	/* The errors first, so that a value reached before an error is seen. */
	seen.errors = atomic_read_acquire((atomic_t *)&counter->errors);
	seen.status = READ_ONCE(counter->status);
	seen.value = atomic64_read_acquire((atomic64_t *)&counter->value);
	kunmap_local(counter);
	/* The process can write anything there. */
	if (seen.status >= 0 || seen.status < -MAX_ERRNO)
		seen.status = -EIO;
	return seen;
}

static u64 gate_of(const struct os_request *req)
{
	return os_counter_place(req->gate_region, req->op.gate.offset);
}

static bool is_open(const struct os_request *req, const struct onesided_counter *seen,
		    int *status)
{
	if (seen->value >= req->op.gate_value)
		*status = 0;
	else if (seen->errors > (req->type->waits ? req->op.data : 0))
		*status = seen->status;
	else
		return false;
	return true;
}

bool os_gate_is_open(const struct os_request *req, int *status)
{
	const struct onesided_counter seen = look(gate_of(req));

	return is_open(req, &seen, status);
}

u64 os_gate_value(const struct os_request *req)
{
	return look(gate_of(req)).value;
}

static struct os_request *request_of(const struct rb_node *node)
{
	return rb_entry(node, struct os_request, waiter.node);
}

static struct rb_root *tree_of(struct os_counters *counters, u64 place)
{
	return &counters->waiters[hash_64(place, OS_COUNTER_BITS)];
}

static int compare_places(const void *place, const struct rb_node *node)
{
	return os_compare(*(const u64 *)place, request_of(node)->waiter.place);
}

/* Equal ones stay in the order of their coming. */
static bool less(struct rb_node *a, const struct rb_node *b)
{
	return (compare_places(&request_of(a)->waiter.place, b) ?:
		os_compare(request_of(a)->op.gate_value, request_of(b)->op.gate_value)) < 0;
}

void os_gate_leave(struct os_counters *counters, struct os_request *req)
{
	if (req->waiting)
		rb_erase(&req->waiter.node, tree_of(counters, req->waiter.place));
	req->waiting = false;
	list_del_init(&req->waiter.link);
}

static void wake(struct os_counters *counters, struct os_request *req, int status,
		 struct list_head *waits)
{
	os_gate_leave(counters, req);
	req->waiter.status = status;
	if (req->type->waits) {
		list_add_tail(&req->waiter.link, waits);
	} else {
		list_add_tail(&req->waiter.link, &req->flow->peer->gates.opened);
		os_progress_summon(req->flow->peer);
	}
}

/* A success can wake only those with the lowest values, and an error any. */
static void wake_at(struct os_counters *counters, u64 place, bool error,
		    struct list_head *waits)
{
	struct rb_node *node = rb_find_first(&place, tree_of(counters, place),
					     compare_places);
	const struct onesided_counter seen = look(place);

	while (node) {
		struct os_request *req = request_of(node);
		int status;

		node = rb_next_match(&place, node, compare_places);
		if (is_open(req, &seen, &status))
			wake(counters, req, status, waits);
		else if (!error)
			break;
	}
}

/* A wait's own count may wake more. They join the list, so nothing recurses. */
static void end_waits(struct os_counters *counters, struct list_head *waits)
{
	while (!list_empty(waits)) {
		struct os_request *req = list_first_entry(waits, typeof(*req), waiter.link);

		list_del(&req->waiter.link);
		req->status = req->waiter.status;
		req->op.data = os_gate_value(req);
		if (req->counter_region) {
			u64 place = os_request_take_counter(req);

			add(place, req->status);
			wake_at(counters, place, req->status, waits);
		}
		os_request_end(req);
	}
}

void os_counter_count(struct os_counters *counters, u64 place, int status)
{
	LIST_HEAD(waits);

	add(place, status);
	if (RB_EMPTY_ROOT(tree_of(counters, place)))
		return;
	spin_lock(&counters->lock);
	wake_at(counters, place, status, &waits);
	end_waits(counters, &waits);
	spin_unlock(&counters->lock);
}

void os_gate_wake(struct os_counters *counters, struct os_request *req, int status)
{
	LIST_HEAD(waits);

	wake(counters, req, status, &waits);
	end_waits(counters, &waits);
}

void os_gate_await(struct os_counters *counters, struct os_request *req,
		   struct os_gates *gates)
{
	struct os_waiter *waiter = &req->waiter;
	LIST_HEAD(waits);
	int status;

	waiter->place = gate_of(req);
	rb_add(&waiter->node, tree_of(counters, waiter->place), less);
	req->waiting = true;
	INIT_LIST_HEAD(&waiter->link);
	if (gates)
		list_add_tail(&waiter->link, &gates->waiting);
	/* Pairs with add(): this sees the count, or the adder sees the waiter. */
	smp_mb();
	if (!os_gate_is_open(req, &status))
		return;
	/* Those with lower values, whose adder has yet to get the lock, go first. */
	wake_at(counters, waiter->place, false, &waits);
	if (req->waiting)
		wake(counters, req, status, &waits);
	end_waits(counters, &waits);
}
