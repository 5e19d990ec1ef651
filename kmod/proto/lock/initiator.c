// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The initiator's end of a lock. A lock handle stands for a lock that this end holds or waits for,
 * and outlives the request that made it. If that request is cancelled while it waits, it ends at
 * once, and the handle stays to send a RELEASE. That undoes the lock request whether or not the
 * target has granted it meanwhile, so a cancellation has one outcome, and needs no answer.
 */
#include <linux/slab.h>

#include "core/import.h"
#include "core/progress.h"
#include "proto/counter/counter.h"
#include "proto/lock/lock.h"

struct handle_name {
	const struct os_flow *flow;
	u64 key, offset;
};

struct os_lock_handle {
	struct handle_name name;
	struct rb_node node;		/* in by_name, until the handle is given up */
	u32 id;
	u8 release_flags;
	struct os_control release;

	/* Only while the handle waits for its lock reply. */
	struct os_request *req;
	struct os_key_waiter key_waiter;
	struct list_head waiting;
	unsigned long expires;
};

/* The private area of a lock. */
struct lock_request {
	struct os_lock_handle *handle;	/* while the request waits for its lock reply */
};

static struct lock_request *private_of(const struct os_request *req)
{
	return os_request_private(req, struct lock_request);
}

static int compare_names(const void *name, const struct rb_node *node)
{
	const struct handle_name *a = name;
	const struct handle_name *b = &rb_entry(node, struct os_lock_handle, node)->name;

	if (a->flow != b->flow)
		return a->flow < b->flow ? -1 : 1;
	return os_compare(a->key, b->key) ?: os_compare(a->offset, b->offset);
}

static bool handle_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_names(&rb_entry(a, struct os_lock_handle, node)->name, b) < 0;
}

static struct handle_name name_of(const struct os_request *req)
{
	return (struct handle_name){ req->flow, req->op.key, req->op.offset };
}

static struct os_lock_handle *find_handle(struct os_peer *peer, const struct os_request *req)
{
	const struct handle_name name = name_of(req);

	return rb_entry_safe(rb_find(&name, &os_lock_peer(peer)->handles.by_name, compare_names),
			     struct os_lock_handle, node);
}

static void unname(struct os_peer *peer, struct os_lock_handle *handle)
{
	rb_erase(&handle->node, &os_lock_peer(peer)->handles.by_name);
	handle->name.flow = NULL;
}

static void free_handle(struct os_peer *peer, struct os_lock_handle *handle)
{
	xa_erase(&os_lock_peer(peer)->handles.by_slot, handle->id % OS_WIRE_LOCK_SLOTS);
	kfree(handle);
}

static bool send_release(struct os_peer *peer, struct os_control *control)
{
	struct os_lock_handle *handle = container_of(control, struct os_lock_handle, release);
	struct os_record *record = os_frame_add(peer, OS_RECORD_RELEASE, handle->id,
						sizeof(*record));

	if (!record)
		return false;
	record->flags = handle->release_flags;
	free_handle(peer, handle);
	return true;
}

static void give_up(struct os_peer *peer, struct os_lock_handle *handle, u8 flags)
{
	unname(peer, handle);
	handle->release_flags = flags;
	os_control_queue(peer, &handle->release);
}

static struct os_lock_handle *new_handle(struct os_peer *peer)
{
	struct mem_cgroup *old = set_active_memcg(peer->ctx->mem.memcg);
	struct os_lock_handle *handle = kzalloc(sizeof(*handle), os_overdraft_gfp(&peer->ctx->mem));
	struct os_lock_handles *handles = &os_lock_peer(peer)->handles;
	int err = -ENOMEM;

	if (handle)
		err = xa_alloc(&handles->by_slot, &handle->id, handle,
			       XA_LIMIT(0, OS_WIRE_LOCK_SLOTS - 1), OS_GFP_ATOMIC);
	set_active_memcg(old);
	if (err) {
		kfree(handle);
		return ERR_PTR(err == -EBUSY ? -ENOLCK : -ENOMEM);
	}
	handle->id += handles->uses++ * OS_WIRE_LOCK_SLOTS;
	os_control_init(&handle->release, send_release);
	return handle;
}

static void time_handle(struct os_lock_handles *handles, const struct os_lock_handle *handle)
{
	if (delayed_work_pending(&handles->timer) &&
	    time_before_eq(handles->timer_at, handle->expires))
		return;
	handles->timer_at = handle->expires;
	mod_delayed_work(os_tick_wq, &handles->timer, max_t(long, handle->expires - jiffies, 0));
}

static void timer_work(struct work_struct *work)
{
	struct os_lock_handles *handles = container_of(work, struct os_lock_handles, timer.work);
	struct os_peer *peer = handles->peer;
	struct os_lock_handle *handle, *next;

	spin_lock_bh(&peer->lock);
	list_for_each_entry_safe(handle, next, &handles->waiting, waiting) {
		if (!handle->req->op.timeout_ns)
			continue;
		if (time_after_eq(jiffies, handle->expires))
			os_flow_abort(handle->req, -ETIME);
		else
			time_handle(handles, handle);
	}
	os_progress_push(peer);
	spin_unlock_bh(&peer->lock);
}

static void key_revoked(struct os_key_waiter *waiter, int status)
{
	os_flow_abort(container_of(waiter, struct os_lock_handle, key_waiter)->req, status);
}

static void start_waiting(struct os_peer *peer, struct os_lock_handle *handle,
			  struct os_request *req, struct os_import *import)
{
	struct os_lock_handles *handles = &os_lock_peer(peer)->handles;

	handle->name = name_of(req);
	rb_add(&handle->node, &handles->by_name, handle_less);
	handle->req = req;
	private_of(req)->handle = handle;
	handle->key_waiter.revoked = key_revoked;
	list_add_tail(&handle->key_waiter.link, &import->waiters);
	list_add_tail(&handle->waiting, &handles->waiting);
	handle->expires = jiffies + peer->timeout;
	if (req->op.timeout_ns) {
		/* The present jiffy is partly gone, and the division rounds down. */
		handle->expires = jiffies + 2 +
				min_t(u64, div_u64(req->op.timeout_ns, TICK_NSEC),
				      INT_MAX / 2);
		time_handle(handles, handle);
	}
}

static void stop_waiting(struct os_lock_handle *handle)
{
	list_del(&handle->waiting);
	list_del(&handle->key_waiter.link);
	private_of(handle->req)->handle = NULL;
	handle->req = NULL;
}

static int await_reply(struct os_peer *peer, struct os_request *req)
{
	return OS_STEP_WAIT;
}

static int request_step(struct os_peer *peer, struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_record_lock *record;
	struct os_import *import;
	struct os_lock_handle *handle;

	import = os_import_get(req, op->key, op->offset, 1, ONESIDED_LOCK);
	if (IS_ERR(import))
		return os_step_error(import);
	if (find_handle(peer, req))
		return -EDEADLK;
	handle = new_handle(peer);
	if (IS_ERR(handle))
		return PTR_ERR(handle);
	record = os_frame_add(peer, OS_RECORD_LOCK, import->slot, sizeof(*record));
	if (!record) {
		free_handle(peer, handle);
		return OS_STEP_WAIT;
	}
	record->head.flags =
		(op->opcode == ONESIDED_OP_LOCK_SHARED ? OS_LOCK_SHARED : 0) |
		(op->flags & ONESIDED_F_TRY ? OS_LOCK_TRY : 0);
	record->offset = cpu_to_le64(op->offset);
	record->id = cpu_to_le32(handle->id);
	record->reserved = 0;
	start_waiting(peer, handle, req, import);

	/* A lock with followers stays at the head of its list, which holds them back. */
	req->step = await_reply;
	if (os_chain_follower(req))
		return OS_STEP_WAIT;
	os_flow_move(req, OS_FLOW_TARGET, await_reply);
	return OS_STEP_MOVED;
}

static int lock_step(struct os_peer *peer, struct os_request *req)
{
	if (os_section_try(peer, req))
		return OS_STEP_WAIT;
	req->step = request_step;
	return request_step(peer, req);
}

static void lock_end(struct os_request *req)
{
	struct os_lock_handle *handle = private_of(req)->handle;

	if (handle) {
		stop_waiting(handle);
		give_up(req->flow->peer, handle, 0);
	}
}

int os_lock_execute_reply(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_lock_reply *reply = os_record_as(lock_reply, head);
	int status = os_wire_errno(le32_to_cpu(head->status));
	bool granted = !status || status == -EOWNERDEAD;
	u32 id = le32_to_cpu(reply->id);
	struct os_request *req;
	struct os_lock_handle *handle;

	if (!granted && status != -EBUSY && status != -ENOLCK && status != -ENOMEM)
		return -EPROTO;
	/* The reply may have crossed a RELEASE that withdrew the lock request. */
	handle = xa_load(&os_lock_peer(peer)->handles.by_slot, id % OS_WIRE_LOCK_SLOTS);
	if (!handle || handle->id != id || !handle->req)
		return 0;

	req = handle->req;
	stop_waiting(handle);
	if (granted) {
		/* Set directly, so that -EOWNERDEAD does not fail the requests behind the lock. */
		req->status = status;
		req->op.data = le64_to_cpu(reply->token);
		os_flow_finish(req);
	} else {
		unname(peer, handle);
		free_handle(peer, handle);
		os_flow_abort(req, status);
	}
	return 0;
}

/* An unlock needs no resolved key, so a holder can unlock after a revoke. */
static int unlock_step(struct os_peer *peer, struct os_request *req)
{
	struct os_lock_handle *handle = find_handle(peer, req);
	struct os_record *record;

	if (!handle || handle->req)
		return -EPERM;
	record = os_flow_post_flush(peer, req, OS_RECORD_RELEASE, handle->id);
	if (!record)
		return OS_STEP_WAIT;
	record->flags = OS_RELEASE_ANSWER;
	if (req->op.flags & ONESIDED_F_CONSISTENT)
		record->flags |= OS_RELEASE_CONSISTENT;
	unname(peer, handle);
	free_handle(peer, handle);
	req->flags |= OS_REQ_EFFECT;
	/* Wait for the frame's completion too, so that earlier work gets its entries first. */
	os_request_in_frame(peer, req);
	return OS_STEP_DONE;
}

static int lock_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (op->length || op->local || op->region || op->data || op->atomic ||
	    op->type || op->space || op->result || op->result_region)
		return -EINVAL;
	if (op->timeout_ns && (op->flags & ONESIDED_F_TRY || op->opcode == ONESIDED_OP_UNLOCK))
		return -EINVAL;
	private_of(req)->handle = NULL;
	return os_counter_prepare(req);
}

const struct os_op_def os_lock_def = {
	.flags = ONESIDED_F_TRY,
	.leads = true,
	.prepare = lock_prepare,
	.step = lock_step,
	.end = lock_end,
};

const struct os_op_def os_unlock_def = {
	.flags = ONESIDED_F_CONSISTENT,
	.reports = true,
	.prepare = lock_prepare,
	.step = unlock_step,
};

/* Releases a closed queue's locks. Its requests have ended, so each RELEASE follows its writes. */
void os_lock_handles_flow_exit(struct os_peer *peer, const struct os_flow *flow)
{
	struct os_lock_handle *handle;
	unsigned long slot;

	xa_for_each(&os_lock_peer(peer)->handles.by_slot, slot, handle)
		if (handle->name.flow == flow)
			give_up(peer, handle, OS_RELEASE_DIED);
}

/* A try waits for no holder, so a late lock reply means that the other module has stalled. */
int os_lock_handles_tick(struct os_peer *peer)
{
	struct os_lock_handle *handle;

	list_for_each_entry(handle, &os_lock_peer(peer)->handles.waiting, waiting)
		if (handle->req->op.flags & ONESIDED_F_TRY && time_after(jiffies, handle->expires))
			return -ETIMEDOUT;
	return 0;
}

void os_lock_handles_init(struct os_peer *peer)
{
	struct os_lock_handles *handles = &os_lock_peer(peer)->handles;

	xa_init_flags(&handles->by_slot, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&handles->waiting);
	INIT_DELAYED_WORK(&handles->timer, timer_work);
	handles->peer = peer;
}

void os_lock_handles_exit(struct os_peer *peer)
{
	struct os_lock_handles *handles = &os_lock_peer(peer)->handles;
	struct os_lock_handle *handle;
	unsigned long slot;

	cancel_delayed_work_sync(&handles->timer);
	xa_for_each(&handles->by_slot, slot, handle)
		kfree(handle);
	xa_destroy(&handles->by_slot);
}
