// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Receives, probes and claims. They belong to the context and join no flow. Once a
 * receive is matched, op.length of each of its buffers is how much will land there,
 * and os_request.done is the length of the whole message.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "proto/msg/msg.h"

static struct os_label label_of(const struct onesided_op *op)
{
	return (struct os_label){ op->tag, op->ignore, op->peer, .space = op->space };
}

static int check_selection(struct os_context *ctx, const struct onesided_op *op)
{
	u32 home = os_named_home(op->peer);

	if (op->flags & ONESIDED_F_FENCE || op->data ||
	    (op->claim && (op->tag || op->ignore || op->peer || op->space)))
		return -EINVAL;
	/* A home that has closed may still have messages. */
	if (home && os_listener_is_known(ctx, home))
		return 0;
	return os_peer_check_handle(ctx, op->peer);
}

static struct os_unexpected *find_matching(struct os_store *store, const struct onesided_op *op)
{
	const struct os_departed *predecessor = NULL;
	struct os_label label = label_of(op);

	while (unlikely(!RB_EMPTY_ROOT(&store->departed.by_successor)) &&
	       (predecessor = os_departed_next(&store->departed, op->peer, predecessor))) {
		struct os_unexpected *unexpected;

		label.peer = predecessor->handle;
		unexpected = os_match_find_message(&store->match, &label);
		if (unexpected)
			return unexpected;
	}
	label.peer = op->peer;
	return os_match_find_message(&store->match, &label);
}

static struct os_message *find(struct os_store *store, const struct onesided_op *op)
{
	struct os_unexpected *unexpected = op->claim ?
		os_match_find_claim(&store->match, op->claim) : find_matching(store, op);

	return unexpected ? container_of(unexpected, struct os_message, unexpected) : NULL;
}

/*
 * The list for receives that wait for @handle, or NULL if no more messages can come from it.
 * Needs the store's lock, which a dying peer or closing home also takes to fail its receives.
 */
static struct list_head *waiting_list(struct os_context *ctx, u32 handle)
{
	struct list_head *list = NULL;
	struct os_peer *peer;

	if (handle == ONESIDED_PEER_ANY)
		return &os_store_of(ctx)->undirected;
	if (os_named_home(handle))
		return os_home_is_open(ctx, os_named_home(handle)) ?
		       &os_store_of(ctx)->undirected : NULL;
	rcu_read_lock();
	peer = xa_load(&ctx->peers, handle);
	if (peer && os_msg_peer(peer)->source)
		list = &os_msg_peer(peer)->source->receives;
	rcu_read_unlock();
	return list;
}

/*
 * A search with a mask may scan every stored message, so a batch of them must
 * reschedule, and notice a kill. Returns true if a fatal signal has ended the request.
 */
static bool ends_unsearched(struct os_request *req)
{
	if (!req->op.ignore)
		return false;
	cond_resched();
	if (!fatal_signal_pending(current))
		return false;
	os_request_end_now(req, -ECANCELED);
	return true;
}

static void describe(struct os_request *req, const struct os_label *label,
		     const struct os_envelope *envelope)
{
	req->op.peer = label->peer;
	req->op.tag = label->tag;
	req->op.data = envelope->data;
	req->buffers = envelope->buffers;
}

/* Fits the receive's buffers to the message's. @message may be NULL if it has only one. */
static void bind(struct os_request *req, const struct os_label *label,
		 const struct os_envelope *envelope, const struct os_message *message)
{
	struct os_request *dest;
	unsigned int i = 0;
	u64 room = 0;

	for (dest = req; dest; dest = os_chain_next_part(dest), i++) {
		u64 size = message && i < envelope->buffers ? os_message_size(message, i) :
			   i ? 0 : envelope->length;

		dest->op.length = min(dest->op.length, size);
		room += dest->op.length;
	}
	describe(req, label, envelope);
	req->done = envelope->length;
	os_msg_of(req)->truncated = room < envelope->length;
	req->flags |= OS_REQ_EFFECT;
}

static void end_matched(struct os_request *req, int status)
{
	req->status = status ?: os_msg_of(req)->truncated ? -EOVERFLOW : 0;
	req->op.length = req->done;
	os_request_end(req);
}

void os_receive_end(struct os_message *message, int status)
{
	struct os_request *req = message->req;

	os_message_finish(message, status);
	end_matched(req, status);
}

static int copy_out(const struct os_request *req)
{
	void __user *to = u64_to_user_ptr(req->op.local);
	u32 done, step;

	for (done = 0; done < req->op.length; done += step) {
		const void *bytes = req->copy.small;

		step = req->op.length - done;
		if (os_msg_of(req)->message)
			bytes = os_message_bytes(os_msg_of(req)->message, done, &step);
		if (copy_to_user(to + done, bytes, step))
			return os_fault_status();
	}
	return 0;
}

/* The mm work that copies an eager message to an unregistered buffer. */
static void land(struct os_mm_work *mm_work, int err)
{
	struct os_request *req = os_request_of(container_of(mm_work, struct os_msg_request,
							    mm_work));
	struct os_store *store = os_store_of(req->lane->ring->ctx);

	err = err ?: copy_out(req);
	spin_lock_bh(&store->lock);
	if (os_msg_of(req)->message)
		os_receive_end(os_msg_of(req)->message, err);
	else
		end_matched(req, err);
	spin_unlock_bh(&store->lock);
}

static void write_region(const struct os_request *req, const struct os_message *message)
{
	u32 done, step;

	for (done = 0; done < req->op.length; done += step) {
		const void *bytes;

		step = req->op.length - done;
		bytes = os_message_bytes(message, done, &step);
		os_span_write(os_region_span(req->region, req->op.local + done, step), bytes);
	}
}

static void deliver(struct os_request *req, struct os_message *message)
{
	bind(req, &message->unexpected.label, &message->envelope, message);
	os_msg_of(req)->message = message;
	message->req = req;
	message->state = OS_MESSAGE_MATCHED;
	if (message->flags & OS_SEND_OFFER) {
		os_pull_start(message);
	} else if (!req->region && req->op.length) {
		os_mm_work_add(req->lane->ring, &os_msg_of(req)->mm_work, land);
	} else {
		write_region(req, message);
		os_receive_end(message, 0);
	}
}

static struct os_request *request_of(const struct os_posted *posted)
{
	return os_request_of(container_of(posted, struct os_msg_request, posted));
}

static struct os_request *first_posted(struct os_store *store, const struct os_label *label)
{
	struct os_posted *posted = os_match_find_receive(&store->match, label);

	return posted ? request_of(posted) : NULL;
}

static void unpost(struct os_store *store, struct os_request *req)
{
	os_match_unpost(&store->match, &os_msg_of(req)->posted);
	os_msg_of(req)->is_posted = false;
}

bool os_receive_message(struct os_message *message)
{
	struct os_store *store = message->source->store;
	struct os_request *req = first_posted(store, &message->unexpected.label);

	if (req) {
		unpost(store, req);
		deliver(req, message);
	}
	return req;
}

bool os_receive_directly(struct os_store *store, const struct os_label *label,
			 const struct os_envelope *envelope, const void *bytes)
{
	struct os_request *req = first_posted(store, label);

	if (!req || (!req->region && envelope->length > sizeof(req->copy.small)))
		return false;
	unpost(store, req);
	bind(req, label, envelope, NULL);
	if (!req->region && req->op.length) {
		memcpy(req->copy.small, bytes, req->op.length);
		os_mm_work_add(req->lane->ring, &os_msg_of(req)->mm_work, land);
		return true;
	}
	if (req->region)
		os_span_write(os_region_span(req->region, req->op.local, req->op.length), bytes);
	end_matched(req, 0);
	return true;
}

static void fail_posted(struct os_store *store, struct os_request *req, int status)
{
	unpost(store, req);
	req->status = status;
	os_request_end(req);
}

void os_receives_fail(struct os_store *store, struct list_head *indexed, u32 peer, int cause)
{
	struct list_head *lists[] = { indexed, &store->match.masked };
	struct os_posted *posted, *next;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lists); i++)
		list_for_each_entry_safe(posted, next, lists[i], link)
			if (request_of(posted)->op.peer == peer)
				fail_posted(store, request_of(posted), cause);
}

static int recv_prepare(struct os_context *ctx, struct os_request *req)
{
	if (!req->op.region)
		os_msg_of(req)->pin_limit = os_user_buf_limit(req->op.length);
	return check_selection(ctx, &req->op) ?: os_message_prepare(req);
}

static void recv_start(struct os_context *ctx, struct os_request *req)
{
	struct os_store *store = os_store_of(ctx);
	struct os_message *message;
	bool gone = false;
	int err = 0;

	if (ends_unsearched(req))
		return;
	spin_lock_bh(&store->lock);
	message = find(store, &req->op);
	if (message) {
		os_match_remove(&store->match, &message->unexpected);
		deliver(req, message);
	} else if (req->op.claim) {
		err = -ENOMSG;
	} else {
		struct list_head *list = waiting_list(ctx, req->op.peer);

		gone = !list;
		if (list) {
			os_msg_of(req)->posted.label = label_of(&req->op);
			err = os_match_post(&store->match, &os_msg_of(req)->posted, list);
			os_msg_of(req)->is_posted = !err;
		}
	}
	spin_unlock_bh(&store->lock);
	if (err || gone)
		os_request_end_now(req, err ?: os_peer_cause(ctx, req->op.peer));
}

static void recv_cancel(struct os_context *ctx, struct os_request *req, struct os_cancel *cancel)
{
	struct os_store *store = os_store_of(ctx);

	spin_lock_bh(&store->lock);
	if (os_request_is_live(req)) {
		os_request_hold_region(req, cancel->region);
		req = os_chain_whole(req);
		if (os_msg_of(req)->is_posted) {
			fail_posted(store, req, -ECANCELED);
			cancel->stopped++;
		} else if (!cancel->by_user && os_msg_of(req)->message &&
			   os_msg_of(req)->message->flags & OS_SEND_OFFER) {
			os_pull_fail(os_msg_of(req)->message, -ECANCELED);
			cancel->stopped++;
		} else {
			cancel->unstoppable++;
		}
	}
	spin_unlock_bh(&store->lock);
}

/* For operations that receive no data. @claim says if op.claim is required or forbidden. */
static int check_bare(struct os_context *ctx, struct os_request *req, bool claim)
{
	if (!req->op.claim == claim || req->op.region)
		return -EINVAL;
	return check_selection(ctx, &req->op) ?: os_message_prepare(req);
}

static int probe_prepare(struct os_context *ctx, struct os_request *req)
{
	if (req->op.local || req->op.length)
		return -EINVAL;
	return check_bare(ctx, req, req->op.opcode == ONESIDED_OP_DISCARD);
}

static void probe_start(struct os_context *ctx, struct os_request *req)
{
	struct os_store *store = os_store_of(ctx);
	struct os_message *message;
	bool alive;

	if (ends_unsearched(req))
		return;
	spin_lock_bh(&store->lock);
	message = find(store, &req->op);
	alive = waiting_list(ctx, req->op.peer);
	if (message) {
		describe(req, &message->unexpected.label, &message->envelope);
		req->op.length = message->envelope.length;
	}
	if (message && req->op.opcode == ONESIDED_OP_CLAIM) {
		os_match_claim(&store->match, &message->unexpected);
		req->op.claim = message->unexpected.claim;
	} else if (message && req->op.opcode == ONESIDED_OP_DISCARD) {
		os_match_remove(&store->match, &message->unexpected);
		os_message_finish(message, message->envelope.buffers > 1 ? -ENOMSG : 0);
	}
	spin_unlock_bh(&store->lock);
	os_request_end_now(req, message ? 0 : alive ? -ENOMSG :
				os_peer_cause(ctx, req->op.peer));
}

static u32 sizes_room(const struct os_request *req)
{
	return min_t(u64, req->op.length / sizeof(u64), ONESIDED_BUFFERS_MAX);
}

static int sizes_prepare(struct os_context *ctx, struct os_request *req)
{
	int err = check_bare(ctx, req, true);

	if (err)
		return err;
	req->scratch = kvmalloc_array(sizes_room(req), sizeof(u64), OS_GFP);
	return req->scratch ? 0 : -ENOMEM;
}

static void sizes_start(struct os_context *ctx, struct os_request *req)
{
	struct os_store *store = os_store_of(ctx);
	struct os_message *message;
	u64 *sizes = req->scratch;
	u32 count = 0;

	spin_lock_bh(&store->lock);
	message = find(store, &req->op);
	if (message)
		describe(req, &message->unexpected.label, &message->envelope);
	for (; count < min_t(u32, req->buffers, sizes_room(req)); count++)
		sizes[count] = os_message_size(message, count);
	spin_unlock_bh(&store->lock);

	req->op.length = req->buffers * sizeof(u64);
	os_request_set_effect(req, count);
	if (!message)
		os_request_end_now(req, -ENOMSG);
	else if (copy_to_user(u64_to_user_ptr(req->op.local), sizes, count * sizeof(u64)))
		os_request_end_now(req, -EFAULT);
	else
		os_request_end_now(req, count < req->buffers ? -EOVERFLOW : 0);
}

const struct os_op_def os_recv_def = {
	.flags = ONESIDED_F_MORE,
	.reads = true,
	.receives = true,
	.posts = true,
	.prepare = recv_prepare,
	.start = recv_start,
	.cancel = recv_cancel,
};

const struct os_op_def os_probe_def = {
	.receives = true,
	.prepare = probe_prepare,
	.start = probe_start,
};

const struct os_op_def os_sizes_def = {
	.receives = true,
	.prepare = sizes_prepare,
	.start = sizes_start,
};
