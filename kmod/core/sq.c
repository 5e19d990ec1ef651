// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/sched/mm.h>
#include <linux/vmalloc.h>

#include "core/queue.h"
#include "core/submit.h"

/* A receive sends nothing, so its burst is told by count alone. */
#define RECEIVES_FOR_BURST	3
#define RETRY_JIFFIES		(HZ / 100)

static struct os_queue *queue_of(struct os_sq *sq)
{
	return container_of(sq, struct os_queue, sq);
}

static struct workqueue_struct *wq_of(struct os_sq *sq)
{
	return queue_of(sq)->ctx->mem.owner->wq;
}

/* This runs under mmap_lock, which a submitter's page fault takes inside the queue's mutex. */
int os_sq_mmap(struct os_queue *queue, struct vm_area_struct *vma)
{
	const size_t length = PAGE_ALIGN(sizeof(struct onesided_sq));

	if (!READ_ONCE(queue->sq.shared)) {
		struct onesided_sq *shared = os_vzalloc(length);

		if (!shared)
			return -ENOMEM;
		if (cmpxchg(&queue->sq.shared, NULL, shared))
			vfree(shared);
		else
			atomic_inc(&queue->ctx->nr_sqs);
	}
	return os_map_to_user(vma, READ_ONCE(queue->sq.shared), length);
}

/* How many slots wait. A tail that is out of range says that none do. */
static u32 count_posted(const struct os_sq *sq)
{
	/* Pairs with the process's release, which follows its slots. */
	const u32 count = smp_load_acquire(&sq->shared->tail) - READ_ONCE(sq->head);

	return count <= ONESIDED_SQ_SLOTS ? count : 0;
}

static void withdraw(struct os_ring *ring, struct os_sq *sq)
{
	lockdep_assert_held(&ring->lock);
	WRITE_ONCE(ring->gather.invited, NULL);
	/*
	 * The process stores its tail, and then reads the limit again. So either our next
	 * look finds its slot, or it sees that it must make a call.
	 */
	smp_store_mb(sq->shared->limit, READ_ONCE(sq->head));
}

u32 os_sq_hand_over(struct os_ring *ring)
{
	struct os_sq *sq = ring->gather.invited;
	u32 count;

	withdraw(ring, sq);
	count = count_posted(sq);
	if (count)
		mod_delayed_work(wq_of(sq), &sq->work, 0);
	return sq->sends ? count : 0;
}

int os_sq_accept(struct os_queue *queue)
{
	struct os_sq *sq = &queue->sq;
	u32 count, taken;
	int err = 0;

	lockdep_assert_held(&queue->mutex);
	if (sq->ring) {
		spin_lock_bh(&sq->ring->lock);
		if (sq->ring->gather.invited == sq)
			withdraw(sq->ring, sq);
		spin_unlock_bh(&sq->ring->lock);
		sq->ring = NULL;
	}
	if (list_empty(&queue->deferred))
		queue->deferred_leader = false;
	count = count_posted(sq);
	for (taken = 0; taken < count; taken++) {
		err = os_submit_slot(queue, &sq->shared->slots[sq->head % ONESIDED_SQ_SLOTS]);
		if (err) {
			queue_delayed_work(wq_of(sq), &sq->work, RETRY_JIFFIES);
			break;
		}
		WRITE_ONCE(sq->head, sq->head + 1);
	}
	if (taken && sq->sends && queue->last_flow)
		os_burst_extend(&queue->last_flow->burst, taken);
	return err;
}

int os_sq_flush(struct os_queue *queue)
{
	const struct list_head *before = queue->deferred.prev;
	struct mem_cgroup *old;
	int err;

	if (likely(!os_sq_is_active(&queue->sq)) || queue->shut)
		return 0;
	old = set_active_memcg(queue->ctx->mem.memcg);
	err = os_sq_accept(queue);
	if (queue->deferred.prev != before)
		os_queue_start(queue, list_last_entry(&queue->deferred, struct os_request, link),
			       OS_START_AND_LEAVE);
	os_sq_mark_started(&queue->sq);
	os_index_trim(&queue->index, OS_MAX_RECENT);
	set_active_memcg(old);
	return err;
}

static void sq_work(struct work_struct *work)
{
	struct os_queue *queue = container_of(work, struct os_queue, sq.work.work);

	/* The holder may be in a page fault, and this workqueue serves all the user's contexts. */
	if (!mutex_trylock(&queue->mutex)) {
		queue_delayed_work(wq_of(&queue->sq), &queue->sq.work, 1);
		return;
	}
	os_sq_flush(queue);
	mutex_unlock(&queue->mutex);
}

void os_sq_flush_invited(struct os_ring *ring)
{
	struct os_queue *queue = NULL;

	/* A queue withdraws its invitation when it is shut, before its file lets go of it. */
	spin_lock_bh(&ring->lock);
	if (ring->gather.invited) {
		queue = queue_of(ring->gather.invited);
		atomic_inc(&queue->refs);
	}
	spin_unlock_bh(&ring->lock);
	if (!queue)
		return;
	/* The mutex's holder may be in a page fault. The caller then hands the SQ to a worker. */
	if (mutex_trylock(&queue->mutex)) {
		os_sq_flush(queue);
		mutex_unlock(&queue->mutex);
	}
	os_queue_put(queue);
}

int os_sqs_flush(struct os_context *ctx)
{
	struct os_queue *queue;
	int err = 0;

	if (!atomic_read(&ctx->nr_sqs))
		return 0;
	if (mutex_lock_killable(&ctx->queues_lock))
		return -EINTR;
	list_for_each_entry(queue, &ctx->queues, link) {
		const struct onesided_sq *shared = READ_ONCE(queue->sq.shared);

		/* Pairs with os_sq_mark_started(). What a worker has only taken is not safe yet. */
		if (!shared || READ_ONCE(shared->tail) == smp_load_acquire(&queue->sq.started))
			continue;
		err = mutex_lock_killable(&queue->mutex);
		if (err)
			break;
		os_sq_flush(queue);
		mutex_unlock(&queue->mutex);
	}
	mutex_unlock(&ctx->queues_lock);
	return err;
}

bool os_sq_model_of(const struct os_request *req, struct os_sq_model *model)
{
	const struct onesided_op *op = &req->op;

	if (!os_submit_may_post(op) || req->status)
		return false;
	*model = (struct os_sq_model){
		{ op->opcode, op->flags, op->peer, op->region, 0,
		  req->region ? req->region->length : 0 },
		req->lane, req->flow,
	};
	return true;
}

/* A process that takes entries between its receives is replacing each as it ends. */
static bool is_burst_of_receives(struct os_sq *sq, const struct os_sq_model *model)
{
	const u32 head = os_ring_user_head(model->lane->ring);

	if (head != sq->receives.head || model->invitation.peer != sq->receives.peer)
		sq->receives.calls = 0;
	sq->receives.head = head;
	sq->receives.peer = model->invitation.peer;
	sq->receives.calls = min(sq->receives.calls + 1, (u32)RECEIVES_FOR_BURST);
	return sq->receives.calls == RECEIVES_FOR_BURST;
}

void os_sq_invite(struct os_queue *queue, const struct os_sq_model *model)
{
	const struct os_share *share = &model->lane->share;
	struct os_ring *ring = model->lane->ring;
	struct os_sq *sq = &queue->sq;
	u32 stock;

	lockdep_assert_held(&queue->mutex);
	if (model->flow ? !os_burst_gathers(&model->flow->burst) : !is_burst_of_receives(sq, model))
		return;
	if (READ_ONCE(ring->gather.invited) || !os_option(queue->ctx, ONESIDED_OPT_GATHER_US))
		return;
	/* The process is promised only what cannot fail for want of memory. */
	stock = os_queue_stock(queue, model->lane, ONESIDED_SQ_SLOTS);

	spin_lock_bh(&ring->lock);
	if (!ring->gather.invited && os_gather_set_timer(ring, model->flow)) {
		WRITE_ONCE(ring->gather.invited, sq);
		sq->ring = ring;
		sq->sends = model->flow;
		os_ring_reap(ring);
		sq->shared->invitation = model->invitation;
		/* Pairs with the process's acquire: we have finished with the slots before. */
		smp_store_release(&sq->shared->limit,
				  sq->head + min(share->size - os_share_used(share), stock));
	}
	spin_unlock_bh(&ring->lock);
}

void os_sq_init(struct os_sq *sq)
{
	INIT_DELAYED_WORK(&sq->work, sq_work);
}

/* The queue is shut, or has never been used. */
void os_sq_exit(struct os_queue *queue)
{
	if (!queue->sq.shared)
		return;
	cancel_delayed_work_sync(&queue->sq.work);
	vfree(queue->sq.shared);
	atomic_dec(&queue->ctx->nr_sqs);
}
