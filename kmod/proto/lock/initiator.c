// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The initiator's end of a lock. A hold outlives the request that took it, and
 * one that is given up while it waits outlives its request too: the request
 * ends at once, and a RELEASE undoes the claim whether or not it was granted
 * meanwhile. So a cancellation has one outcome, and needs no answer.
 */
#include <linux/slab.h>

#include "core/import.h"
#include "core/progress.h"
#include "proto/op.h"

struct hold_name {
	const struct os_flow *flow;
	u64 key, offset;
};

struct os_hold {
	struct hold_name name;
	struct rb_node node;		/* until it is given up */
	u32 id;
	u8 release_flags;
	struct os_control release;

	/* While it waits for its verdict. */
	struct os_request *req;
	struct os_import *import;
	struct list_head waiting;
	unsigned long expires;
};

/* Under the peer's lock. */
struct os_holds {
	struct xarray by_slot;
	struct rb_root by_name;
	struct list_head waiting;
	u32 uses;
	struct os_peer *peer;
	struct delayed_work timer;
	unsigned long timer_at;
};

static int compare_names(const void *name, const struct rb_node *node)
{
	const struct hold_name *a = name;
	const struct hold_name *b = &rb_entry(node, struct os_hold, node)->name;

	if (a->flow != b->flow)
		return a->flow < b->flow ? -1 : 1;
	return os_compare(a->key, b->key) ?: os_compare(a->offset, b->offset);
}

static bool hold_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_names(&rb_entry(a, struct os_hold, node)->name, b) < 0;
}

static struct hold_name name_of(const struct os_request *req)
{
	return (struct hold_name){ req->flow, req->op.key, req->op.offset };
}

static struct os_hold *find_hold(struct os_peer *peer, const struct os_request *req)
{
	const struct hold_name name = name_of(req);

	return rb_entry_safe(rb_find(&name, &peer->holds->by_name, compare_names),
			     struct os_hold, node);
}

static void unname(struct os_peer *peer, struct os_hold *hold)
{
	rb_erase(&hold->node, &peer->holds->by_name);
	hold->name.flow = NULL;
}

static void free_hold(struct os_peer *peer, struct os_hold *hold)
{
	xa_erase(&peer->holds->by_slot, hold->id % OS_WIRE_LOCK_SLOTS);
	kfree(hold);
}

static bool send_release(struct os_peer *peer, struct os_control *control)
{
	struct os_hold *hold = container_of(control, struct os_hold, release);
	struct os_record *record = os_frame_add(peer, OS_RECORD_RELEASE, hold->id,
						sizeof(*record));

	if (!record)
		return false;
	record->flags = hold->release_flags;
	free_hold(peer, hold);
	return true;
}

static void give_up(struct os_peer *peer, struct os_hold *hold, u8 flags)
{
	unname(peer, hold);
	hold->release_flags = flags;
	os_control_queue(peer, &hold->release);
}

static struct os_hold *new_hold(struct os_peer *peer)
{
	struct mem_cgroup *old = set_active_memcg(peer->ctx->memcg);
	struct os_hold *hold = kzalloc(sizeof(*hold), os_overdraft_gfp(peer->ctx));
	struct os_holds *holds = peer->holds;
	int err = -ENOMEM;

	if (hold)
		err = xa_alloc(&holds->by_slot, &hold->id, hold,
			       XA_LIMIT(0, OS_WIRE_LOCK_SLOTS - 1), OS_GFP_ATOMIC);
	set_active_memcg(old);
	if (err) {
		kfree(hold);
		return ERR_PTR(err == -EBUSY ? -ENOLCK : -ENOMEM);
	}
	hold->id += holds->uses++ * OS_WIRE_LOCK_SLOTS;
	os_control_init(&hold->release, send_release);
	return hold;
}

static void time_hold(struct os_holds *holds, const struct os_hold *hold)
{
	if (delayed_work_pending(&holds->timer) &&
	    time_before_eq(holds->timer_at, hold->expires))
		return;
	holds->timer_at = hold->expires;
	mod_delayed_work(os_tick_wq, &holds->timer,
			 max_t(long, hold->expires - jiffies, 0));
}

static void timer_work(struct work_struct *work)
{
	struct os_holds *holds = container_of(work, struct os_holds, timer.work);
	struct os_peer *peer = holds->peer;
	struct os_hold *hold, *next;

	spin_lock_bh(&peer->lock);
	list_for_each_entry_safe(hold, next, &holds->waiting, waiting) {
		if (!hold->req->op.timeout_ns)
			continue;
		if (time_after_eq(jiffies, hold->expires))
			os_flow_abort(hold->req, -ETIME);
		else
			time_hold(holds, hold);
	}
	os_progress_push(peer);
	spin_unlock_bh(&peer->lock);
}

static void start_waiting(struct os_peer *peer, struct os_hold *hold,
			  struct os_request *req, struct os_import *import)
{
	struct os_holds *holds = peer->holds;

	hold->name = name_of(req);
	rb_add(&hold->node, &holds->by_name, hold_less);
	hold->req = req;
	req->hold = hold;
	hold->import = import;
	import->pins++;
	list_add_tail(&hold->waiting, &holds->waiting);
	hold->expires = jiffies + peer->patience;
	if (req->op.timeout_ns) {
		/* The present jiffy is partly gone, and the division rounds down. */
		hold->expires = jiffies + 2 +
				min_t(u64, div_u64(req->op.timeout_ns, TICK_NSEC),
				      INT_MAX / 2);
		time_hold(holds, hold);
	}
}

static void stop_waiting(struct os_hold *hold)
{
	list_del(&hold->waiting);
	hold->import->pins--;
	hold->req->hold = NULL;
	hold->req = NULL;
}

static int await_verdict(struct os_peer *peer, struct os_request *req)
{
	return OS_STEP_WAIT;
}

static int claim_step(struct os_peer *peer, struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_record_lock *record;
	struct os_import *import;
	struct os_hold *hold;

	import = os_import_get(req, op->key, op->offset, 1, ONESIDED_LOCK);
	if (IS_ERR(import))
		return os_step_error(import);
	if (find_hold(peer, req))
		return -EDEADLK;
	hold = new_hold(peer);
	if (IS_ERR(hold))
		return PTR_ERR(hold);
	record = os_frame_add(peer, OS_RECORD_LOCK, import->slot, sizeof(*record));
	if (!record) {
		free_hold(peer, hold);
		return OS_STEP_WAIT;
	}
	record->head.flags =
		(op->opcode == ONESIDED_OP_LOCK_SHARED ? OS_LOCK_SHARED : 0) |
		(op->flags & ONESIDED_F_TRY ? OS_LOCK_TRY : 0);
	record->offset = cpu_to_le64(op->offset);
	record->id = cpu_to_le32(hold->id);
	record->reserved = 0;
	start_waiting(peer, hold, req, import);

	/* It holds its followers back by staying where it is. */
	req->step = await_verdict;
	if (os_flow_has_followers(req))
		return OS_STEP_WAIT;
	os_flow_move(req, OS_FLOW_LOCKS, await_verdict);
	return OS_STEP_MOVED;
}

static int lock_step(struct os_peer *peer, struct os_request *req)
{
	if (os_section_try(peer, req))
		return OS_STEP_WAIT;
	req->step = claim_step;
	return claim_step(peer, req);
}

static void lock_end(struct os_request *req)
{
	struct os_hold *hold = req->hold;

	if (hold) {
		stop_waiting(hold);
		give_up(req->flow->peer, hold, 0);
	}
}

int os_lock_execute_verdict(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_verdict *verdict = os_record_as(verdict, head);
	int status = os_wire_errno(le32_to_cpu(head->status));
	bool granted = !status || status == -EOWNERDEAD;
	u32 id = le32_to_cpu(verdict->id);
	struct os_request *req;
	struct os_hold *hold;

	if (!granted && status != -EBUSY && status != -ENOLCK && status != -ENOMEM)
		return -EPROTO;
	/* It may have crossed the withdrawal of its claim. */
	hold = xa_load(&peer->holds->by_slot, id % OS_WIRE_LOCK_SLOTS);
	if (!hold || hold->id != id || !hold->req)
		return 0;

	req = hold->req;
	stop_waiting(hold);
	if (granted) {
		/* A status that fails nothing behind it. */
		req->status = status;
		req->op.data = le64_to_cpu(verdict->token);
		status = 0;
	} else {
		unname(peer, hold);
		free_hold(peer, hold);
	}
	os_flow_abort(req, status);
	return 0;
}

/* It needs no key, so a holder can unlock after a revoke. */
static int unlock_step(struct os_peer *peer, struct os_request *req)
{
	struct os_hold *hold = find_hold(peer, req);
	struct os_record *record;

	if (!hold || hold->req)
		return -EPERM;
	record = os_flow_settle(peer, req, OS_RECORD_RELEASE, hold->id);
	if (!record)
		return OS_STEP_WAIT;
	record->flags = OS_RELEASE_ANSWER;
	if (req->op.flags & ONESIDED_F_CONSISTENT)
		record->flags |= OS_RELEASE_CONSISTENT;
	unname(peer, hold);
	free_hold(peer, hold);
	req->effect = true;
	/* So that the entries of the work before it come first. */
	os_request_rides(peer, req);
	return OS_STEP_DONE;
}

static int lock_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (op->length || op->local || op->region || op->data || op->atomic ||
	    op->type || op->space || op->result || op->result_region)
		return -EINVAL;
	return op->flags & ONESIDED_F_TRY && op->timeout_ns ? -EINVAL : 0;
}

const struct os_op_type os_lock_type = {
	.flags = ONESIDED_F_TRY,
	.extended = true,
	.leads = true,
	.prepare = lock_prepare,
	.step = lock_step,
	.end = lock_end,
};

const struct os_op_type os_unlock_type = {
	.flags = ONESIDED_F_CONSISTENT,
	.flushes = true,
	.prepare = lock_prepare,
	.step = unlock_step,
};

static void holds_recalled(struct os_peer *peer, u64 key, int why)
{
	struct os_hold *hold, *next;

	list_for_each_entry_safe(hold, next, &peer->holds->waiting, waiting)
		if (hold->name.key == key)
			os_flow_abort(hold->req, why);
}

/* The flow's requests have ended, so this follows all that it wrote. */
static void holds_flow_ended(struct os_peer *peer, const struct os_flow *flow)
{
	struct os_hold *hold;
	unsigned long slot;

	xa_for_each(&peer->holds->by_slot, slot, hold)
		if (hold->name.flow == flow)
			give_up(peer, hold, OS_RELEASE_DIED);
}

/* A try waits for no holder, so the other module owes its verdict. */
static int holds_tick(struct os_peer *peer)
{
	struct os_hold *hold;

	list_for_each_entry(hold, &peer->holds->waiting, waiting)
		if (hold->req->op.flags & ONESIDED_F_TRY &&
		    time_after(jiffies, hold->expires))
			return -ETIMEDOUT;
	return 0;
}

static int holds_init(struct os_peer *peer)
{
	struct os_holds *holds = kzalloc(sizeof(*holds), OS_GFP);

	if (!holds)
		return -ENOMEM;
	xa_init_flags(&holds->by_slot, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&holds->waiting);
	INIT_DELAYED_WORK(&holds->timer, timer_work);
	holds->peer = peer;
	peer->holds = holds;
	return 0;
}

static void holds_exit(struct os_peer *peer)
{
	struct os_holds *holds = peer->holds;
	struct os_hold *hold;
	unsigned long slot;

	if (!holds)
		return;
	cancel_delayed_work_sync(&holds->timer);
	xa_for_each(&holds->by_slot, slot, hold)
		kfree(hold);
	xa_destroy(&holds->by_slot);
	kfree(holds);
}

const struct os_service os_hold_service = {
	.init = holds_init,
	.tick = holds_tick,
	.recalled = holds_recalled,
	.flow_ended = holds_flow_ended,
	.exit = holds_exit,
};
