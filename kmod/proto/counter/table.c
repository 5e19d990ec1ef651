// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counting, and waking the requests that wait for a count; see table.h. */
#include <linux/hash.h>

#include "core/progress.h"
#include "proto/counter/table.h"

u64 os_counter_take(struct os_request *req)
{
	/* Whoever sees the count may submit again at once, and must find room. */
	os_request_return_slot(req);
	req->before_entry = NULL;
	return os_counter_place(req->regions[OS_REGION_COUNTER], req->op.counter.offset);
}

static struct onesided_counter *map(u64 place)
{
	return kmap_local_page(pfn_to_page(place >> PAGE_SHIFT)) + offset_in_page(place);
}

/* Fully ordered: the count follows the data that it counts, and precedes the check for waiters. */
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

	/* Read the errors first, so that a value reached before an error is seen with it. */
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
	return os_counter_place(req->regions[OS_REGION_GATE], req->op.gate.offset);
}

/* How many errors in the counter fail the request. A wait tolerates op.data of them. */
static u64 fatal_errors(const struct os_request *req)
{
	return req->op.opcode == ONESIDED_OP_WAIT ? min_t(u64, req->op.data, U32_MAX) + 1 : 1;
}

static bool is_open(const struct os_request *req, const struct onesided_counter *seen, int *status)
{
	if (seen->value >= req->op.gate_value)
		*status = 0;
	else if (seen->errors >= fatal_errors(req))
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

static struct os_request *request_of(const struct os_node *node, enum os_waiter_order order)
{
	return os_request_of(container_of(node - order, struct os_waiter, nodes[0]));
}

static struct rb_root *trees_of(struct os_counters *counters, u64 place)
{
	return counters->waiters[hash_64(place, OS_COUNTER_BITS)];
}

void os_gate_leave(struct os_counters *counters, struct os_request *req)
{
	struct os_node *nodes = os_waiter_of(req)->nodes;
	unsigned int i;

	for (i = 0; os_waiter_of(req)->waiting && i < OS_WAITER_ORDERS; i++)
		rb_erase(&nodes[i].rb, &trees_of(counters, nodes[i].key)[i]);
	os_waiter_of(req)->waiting = false;
	list_del_init(&os_waiter_of(req)->link);
}

static void wake(struct os_counters *counters, struct os_request *req, int status,
		 struct list_head *waits)
{
	os_gate_leave(counters, req);
	os_waiter_of(req)->status = status;
	if (req->op.opcode == ONESIDED_OP_WAIT) {
		list_add_tail(&os_waiter_of(req)->link, waits);
	} else {
		list_add_tail(&os_waiter_of(req)->link, &os_gates_of(req->flow->peer)->opened);
		os_peer_kick(req->flow->peer);
	}
}

static void wake_at(struct os_counters *counters, u64 place, struct list_head *waits)
{
	const struct onesided_counter seen = look(place);
	struct rb_root *trees = trees_of(counters, place);
	struct os_node *node;
	unsigned int i;
	int status;

	for (i = 0; i < (seen.errors ? OS_WAITER_ORDERS : OS_BY_ERRORS); i++)
		while ((node = os_tree_find(&trees[i], place)) &&
		       is_open(request_of(node, i), &seen, &status))
			wake(counters, request_of(node, i), status, waits);
}

/* Ending a wait may count, and so wake more waits. They join @waits, so nothing recurses. */
static void end_waits(struct os_counters *counters, struct list_head *waits)
{
	while (!list_empty(waits)) {
		struct os_request *req = os_first_waiter(waits);

		list_del(&os_waiter_of(req)->link);
		req->status = os_waiter_of(req)->status;
		req->op.data = os_gate_value(req);
		if (req->regions[OS_REGION_COUNTER]) {
			u64 place = os_counter_take(req);

			add(place, req->status);
			wake_at(counters, place, waits);
		}
		os_request_end(req);
	}
}

void os_counter_count(struct os_counters *counters, u64 place, int status)
{
	LIST_HEAD(waits);

	add(place, status);
	if (RB_EMPTY_ROOT(&trees_of(counters, place)[OS_BY_VALUE]))
		return;
	spin_lock(&counters->lock);
	wake_at(counters, place, &waits);
	end_waits(counters, &waits);
	spin_unlock(&counters->lock);
}

void os_gate_wake(struct os_counters *counters, struct os_request *req, int status)
{
	LIST_HEAD(waits);

	wake(counters, req, status, &waits);
	end_waits(counters, &waits);
}

void os_gate_await(struct os_counters *counters, struct os_request *req, struct os_gates *gates)
{
	const u64 least[OS_WAITER_ORDERS] = { req->op.gate_value, fatal_errors(req) };
	struct os_waiter *waiter = os_waiter_of(req);
	u64 place = gate_of(req);
	LIST_HEAD(waits);
	unsigned int i;

	for (i = 0; i < OS_WAITER_ORDERS; i++)
		os_tree_add(&trees_of(counters, place)[i], &waiter->nodes[i], place, least[i]);
	waiter->waiting = true;
	INIT_LIST_HEAD(&waiter->link);
	if (gates)
		list_add_tail(&waiter->link, &gates->waiting);
	/* Pairs with add(): this sees the count, or the adder sees the waiter. */
	smp_mb();
	wake_at(counters, place, &waits);
	end_waits(counters, &waits);
}
