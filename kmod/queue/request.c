// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "context.h"
#include "queue/request.h"

int os_request_copy_in(struct os_request *req, const u64 *addresses,
		       unsigned int count)
{
	u64 length = req->op.length;
	unsigned int i;

	if (req->op.region)
		return -EINVAL;
	if (length > ONESIDED_INLINE_MAX || length * count > ONESIDED_INLINE_MAX)
		return -EMSGSIZE;
	req->bytes = req->small;
	if (length * count > OS_REQUEST_SMALL) {
		if (!req->large)
			req->large = kmalloc(ONESIDED_INLINE_MAX,
					     GFP_KERNEL_ACCOUNT);
		req->bytes = req->large;
		if (!req->bytes)
			return -ENOMEM;
	}
	for (i = 0; i < count; i++)
		if (copy_from_user(req->bytes + i * length,
				   u64_to_user_ptr(addresses[i]), length))
			return -EFAULT;
	return 0;
}

/*
 * Takes no reference, which threads would fight over. Deregistration takes the
 * queue's mutex instead, and finds the request: see os_queues_leave_region().
 */
int os_request_use_region(struct os_context *ctx, struct os_request *req,
			  struct os_region **out, u32 handle, u64 offset,
			  bool write)
{
	struct os_region *region;

	if (!handle && !req->op.length)
		return 0;
	region = xa_load(&ctx->regions, handle);
	if (!region)
		return -ENOENT;
	if (!os_range_fits(offset, req->op.length, region->length))
		return -ERANGE;
	if (write && region->read_only)
		return -EACCES;
	if (unlikely(!READ_ONCE(region->used)))
		WRITE_ONCE(region->used, true);
	*out = region;
	return 0;
}

void os_request_hold_region(struct os_request *req,
			    const struct os_region *region)
{
	if (!region)
		return;
	if (req->region == region) {
		atomic_inc(&req->region->users);
		req->holds_region = true;
	} else {
		atomic_inc(&req->result_region->users);
		req->holds_result_region = true;
	}
}

static void write_entry(struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_lane *lane = req->lane;

	*os_ring_next(lane->ring) = (struct onesided_entry){
		.kind = op->opcode,
		.flags = req->status && req->effect ? ONESIDED_ENTRY_MAYBE : 0,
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
	os_ring_publish(lane->ring, &lane->share, op->peer,
			!(op->flags & ONESIDED_F_NO_WAKE));
}

static void finish(struct os_request *req, bool silent)
{
	struct os_lane *lane = req->lane;
	struct os_ring *ring = lane->ring;

	if (unlikely(req->holds_region))
		os_region_unuse(req->region);
	if (unlikely(req->holds_result_region))
		os_region_unuse(req->result_region);
	if (unlikely(req->scratch))
		kvfree(req->scratch);
	/* Pairs with cancel_matching(): the region is not touched after this. */
	smp_store_release(&req->live, false);

	/* Once this lock is dropped, the queue may be gone. */
	spin_lock(&ring->lock);
	if (silent)
		WRITE_ONCE(lane->share.returned, lane->share.returned + 1);
	else if (!req->parent)
		write_entry(req);
	os_request_push(&lane->ended, req);
	lane->nr_ended++;
	if (unlikely(lane->drained) && lane->nr_ended == lane->nr_started)
		lane->drained(lane);
	spin_unlock(&ring->lock);
}

static void finish_buffers(struct os_request *req, int status, bool silent)
{
	while (req) {
		struct os_request *next = req->next_buffer;

		req->status = status;
		finish(req, silent);
		req = next;
	}
}

static void conclude(struct os_request *req)
{
	if (likely(!req->next_buffer)) {
		finish(req, req->op.flags & ONESIDED_F_INJECT && !req->status);
	} else if (req->type->receives) {
		/* All of its room is back by the time its one entry is read. */
		finish_buffers(req->next_buffer, 0, true);
		finish(req, false);
	} else {
		finish_buffers(req, req->status, false);
	}
}

void os_request_put_parent(struct os_request *parent)
{
	if (atomic_dec_and_test(&parent->children))
		conclude(parent);
}

void os_request_end(struct os_request *req)
{
	struct os_request *parent = req->parent;

	if (req->type->end)
		req->type->end(req);
	if (unlikely(parent) && req->status)
		cmpxchg(&parent->status, 0, req->status);
	conclude(req);
	if (unlikely(parent))
		os_request_put_parent(parent);
}
