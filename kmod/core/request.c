// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/trace.h"
#include "core/barrier.h"
#include "core/chain.h"
#include "core/context.h"

/* A deep queue has many requests, and kmalloc()'s rounding would nearly double each. */
static struct kmem_cache *request_cache;

int os_requests_init(void)
{
	request_cache = kmem_cache_create_usercopy("onesided_request",
						   sizeof(struct os_request), 0,
						   SLAB_ACCOUNT | SLAB_HWCACHE_ALIGN, 0,
						   offsetofend(struct os_request, copy.small),
						   NULL);
	return request_cache ? 0 : -ENOMEM;
}

void os_requests_exit(void)
{
	kmem_cache_destroy(request_cache);
}

struct os_request *os_request_alloc(void)
{
	struct os_request *req = kmem_cache_zalloc(request_cache, OS_GFP);

	if (req)
		INIT_LIST_HEAD(&req->sent);
	return req;
}

void os_request_free(struct os_request *req)
{
	kfree(req->copy.large);
	kmem_cache_free(request_cache, req);
}

void os_request_free_scratch(struct os_request *req)
{
	if (req->scratch_charge)
		atomic_sub(req->scratch_charge, &req->lane->scratch_charge);
	kvfree(req->scratch);
}

int os_request_copy_in(struct os_request *req, const u64 *addresses, unsigned int count)
{
	u64 length = req->op.length;
	unsigned int i;

	if (req->op.region)
		return -EINVAL;
	if (length > ONESIDED_INLINE_MAX || length * count > ONESIDED_INLINE_MAX)
		return -EMSGSIZE;
	req->copy.bytes = req->copy.small;
	if (req->flags & OS_REQ_POSTED)
		return count == 1 && length <= OS_REQUEST_SMALL ? 0 : -EINVAL;
	if (length * count > OS_REQUEST_SMALL) {
		if (!req->copy.large)
			req->copy.large = kmalloc(ONESIDED_INLINE_MAX, OS_GFP);
		req->copy.bytes = req->copy.large;
		if (!req->copy.bytes)
			return -ENOMEM;
	}
	for (i = 0; i < count; i++)
		if (copy_from_user(req->copy.bytes + i * length,
				   u64_to_user_ptr(addresses[i]), length))
			return -EFAULT;
	return 0;
}

/*
 * Takes no reference on the region, since threads would contend for the count. Instead a
 * deregistration takes the queue's mutex and finds the request: see os_queues_leave_region().
 */
struct os_region *os_lane_find_region(struct os_lane *lane, u32 handle)
{
	struct os_region *region = xa_load(&lane->ring->ctx->mem.regions, handle);

	if (!region)
		return NULL;
	if (unlikely(!READ_ONCE(region->used)))
		WRITE_ONCE(region->used, true);
	lane->last_region = region;
	lane->last_handle = handle;
	return region;
}

/*
 * The check can wait for a page fault, under the queue's mutex. Only a thread that a kill
 * would free may do that, so a worker or an exiting task leaves it to the region's own check.
 */
int os_request_verify_region(struct os_region *region)
{
	if (current->flags & (PF_KTHREAD | PF_EXITING))
		return READ_ONCE(region->stale) ? -ESTALE : -EAGAIN;
	return os_region_verify(region);
}

int os_request_region_slot(const struct os_request *req, const struct os_region *region)
{
	int i;

	for (i = 0; i < OS_REQUEST_REGIONS; i++)
		if (req->regions[i] == region)
			return i;
	return -ENOENT;
}

void os_request_hold_region(struct os_request *req, const struct os_region *region)
{
	int i = region ? os_request_region_slot(req, region) : -ENOENT;

	/* This is called twice for a region that goes stale and is then deregistered. */
	if (i >= 0 && !(req->region_refs & BIT(i))) {
		atomic_inc(&req->regions[i]->users);
		req->region_refs |= BIT(i);
	}
}

/* A read into a stale region fails, since its bytes are in pages that the process cannot see. */
int os_request_check_stale(const struct os_request *req, int status)
{
	bool landed = !status && req->def->reads;
	int i;

	for (i = 0; i < OS_REQUEST_REGIONS; i++)
		if (req->region_refs & BIT(i) && READ_ONCE(req->regions[i]->stale) &&
		    (status == -ECANCELED ||
		     (landed && req->regions[i] == req->regions[req->def->landing])))
			return -ESTALE;
	return status;
}

static void release_regions(const struct os_request *req)
{
	int i;

	for (i = 0; i < OS_REQUEST_REGIONS; i++)
		if (req->region_refs & BIT(i))
			os_region_unuse(req->regions[i]);
}

static u16 failure_flags(const struct os_request *req)
{
	if (req->flags & OS_REQ_REPORTS)
		return ONESIDED_ENTRY_EARLIER;
	return req->flags & OS_REQ_EFFECT ? ONESIDED_ENTRY_MAYBE : 0;
}

static __always_inline void write_entry(struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_lane *lane = req->lane;

	*os_ring_next(lane->ring) = (struct onesided_entry){
		.kind = op->opcode,
		.flags = unlikely(req->status) ? failure_flags(req) : 0,
		.status = req->status,
		.peer = op->peer,
		.buffers = req->buffers,
		.user_data = op->user_data,
		.queue_data = lane->queue_data,
		.data = op->data,
		.key = op->key,
		.offset = op->offset,
		.length = req->status && req->status != -EOVERFLOW ? 0 : op->length,
	};
	os_ring_publish(lane->ring, &lane->share, op->peer, !(op->flags & ONESIDED_F_NO_WAKE));
}

static bool is_silent(const struct os_request *req)
{
	return req->op.flags & ONESIDED_F_QUIET ||
	       (req->op.flags & ONESIDED_F_INJECT && !req->status) ||
	       (req->chain.head && req->def->receives);
}

static void return_slot(struct os_request *req)
{
	struct os_share *share = &req->lane->share;

	WRITE_ONCE(share->returned, share->returned + 1);
	req->flags |= OS_REQ_NO_SLOT;
}

void os_request_return_slot(struct os_request *req)
{
	if (is_silent(req)) {
		spin_lock(&req->lane->ring->lock);
		return_slot(req);
		spin_unlock(&req->lane->ring->lock);
	}
}

/* Writes any entry, and frees the request. The queue may be gone once the ring is unlocked. */
static __always_inline void end_locked(struct os_request *req)
{
	struct os_lane *lane = req->lane;

	lockdep_assert_held(&lane->ring->lock);
	/* Pairs with os_request_is_live(): no region is touched after this. */
	smp_store_release(&req->state, OS_REQUEST_FREE);
	if (likely(!(req->flags & OS_REQ_NO_SLOT))) {
		if (is_silent(req))
			return_slot(req);
		else
			write_entry(req);
	}
	os_request_push(&lane->ended, req);
	WRITE_ONCE(lane->nr_ended, lane->nr_ended + 1);
	if (unlikely(lane->drained) && lane->nr_ended == lane->nr_started)
		lane->drained(lane);
}

void os_lane_lose_inject(struct os_lane *lane)
{
	lane->lost_inject = true;
	if (os_context_closed(lane->ring->ctx))
		WRITE_ONCE(lane->ring->ctx->lost_inject, true);
}

static __always_inline void finish(struct os_request *req)
{
	struct os_ring *ring = req->lane->ring;

	if (unlikely(req->region_refs)) {
		req->status = os_request_check_stale(req, req->status);
		if (req->status && req->flow)
			os_failure_begin(req, req->status);
	}
	/* A flush of all peers may be cancelled after a child has handed it a failure to report. */
	if (unlikely(req->barrier.inherited) && req->def->reports &&
	    (!req->status || (req->status == -ECANCELED && !req->flow))) {
		req->status = req->barrier.inherited;
		req->flags |= OS_REQ_REPORTS;
	}
	if (likely(!(req->flags & OS_REQ_CHILD)))
		trace_onesided_complete(ring->ctx->id, &req->op, req->status);
	if (req->before_entry)
		req->before_entry(req);
	if (unlikely(req->region_refs))
		release_regions(req);
	if (unlikely(req->scratch))
		os_request_free_scratch(req);
	spin_lock(&ring->lock);
	if (unlikely(req->status) && req->op.flags & OS_LINGER_FLAGS)
		os_lane_lose_inject(req->lane);
	if (unlikely(req->flags & OS_REQ_FAILING))
		os_failure_end(req, is_silent(req));
	end_locked(req);
	spin_unlock(&ring->lock);
}

static void finish_parts(struct os_request *req, int status)
{
	while (req) {
		struct os_request *next = os_chain_next_part(req);

		req->status = status;
		finish(req);
		req = next;
	}
}

static __always_inline void finish_whole(struct os_request *req)
{
	struct os_request *part;

	if (unlikely(req->chain.next)) {
		if (!req->def->receives)
			return finish_parts(req, req->status);
		for (part = req->chain.next; part; part = os_chain_next_part(part))
			req->status = os_request_check_stale(part, req->status);
		/* End the parts first, so all their room is back when the one entry is read. */
		finish_parts(req->chain.next, 0);
	}
	finish(req);
}

void os_request_put_parent(struct os_request *parent)
{
	if (atomic_dec_and_test(&parent->chain.pending))
		finish_whole(parent);
}

static noinline void end_fully(struct os_request *req)
{
	struct os_request *parent = req->flags & OS_REQ_CHILD ? req->chain.head : NULL;

	if (req->def->end)
		req->def->end(req);
	if (req->flags & OS_REQ_BARRIER)
		os_barrier_end(req);
	/* Children end under different peers' locks, and the first failure wins. */
	if (unlikely(parent) && req->barrier.inherited)
		cmpxchg(&parent->barrier.inherited, 0, req->barrier.inherited);
	if (unlikely(parent) && req->status)
		cmpxchg(&parent->status, 0, req->status);
	finish_whole(req);
	if (unlikely(parent))
		os_request_put_parent(parent);
}

/* Whether ending the request takes nothing but writing its entry. */
static __always_inline bool is_plain(const struct os_request *req)
{
	return !(req->def->end || req->flags & (OS_REQ_CHILD | OS_REQ_BARRIER) ||
		 req->chain.next || req->before_entry || req->region_refs || req->scratch ||
		 req->status);
}

void os_requests_end(struct os_request *req)
{
	while (req) {
		struct os_ring *ring = req->lane->ring;
		struct os_request *next = req->next_free;

		if (!is_plain(req)) {
			end_fully(req);
			req = next;
			continue;
		}
		spin_lock(&ring->lock);
		do {
			next = req->next_free;
			trace_onesided_complete(ring->ctx->id, &req->op, req->status);
			end_locked(req);
			req = next;
		} while (req && req->lane->ring == ring && is_plain(req));
		spin_unlock(&ring->lock);
	}
}

void os_request_end_now(struct os_request *req, int status)
{
	req->status = status;
	local_bh_disable();
	os_request_end(req);
	local_bh_enable();
}
