// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/kthread.h>
#include <linux/poll.h>

#include "core/context.h"

/* Wakes a helper, or queues the worker. Each listed item holds ctx->busy, which keeps mm_wq. */
static void call_runner(struct os_ring *ring)
{
	struct os_mm_queue *mm_queue = &ring->mm_queue;

	lockdep_assert_held(&ring->lock);
	if (!atomic_read(&mm_queue->helpers)) {
		/* Not too late: mm_worker() takes the ring's lock before it drops these. */
		if (queue_delayed_work(ring->ctx->mm_wq, &mm_queue->work,
				       READ_ONCE(mm_queue->process_polls) ? 1 : 0)) {
			kref_get(&ring->ref);
			refcount_inc(&ring->ctx->busy);
		}
	} else if (wq_has_sleeper(&ring->waiters)) {
		/* EPOLLMSG wakes os_wait(), but not poll() or epoll, which cannot help. */
		wake_up_interruptible_poll(&ring->waiters, EPOLLMSG);
	}
}

void os_mm_work_add(struct os_ring *ring, struct os_mm_work *mm_work,
		    void (*run)(struct os_mm_work *mm_work, int err))
{
	struct os_mm_queue *mm_queue = &ring->mm_queue;

	refcount_inc(&ring->ctx->busy);
	mm_work->run = run;
	spin_lock(&ring->lock);
	list_add_tail(&mm_work->link, &mm_queue->list);
	if (!mm_queue->running && !mm_queue->due) {
		/* Pairs with os_mm_work_leave(). */
		smp_store_mb(mm_queue->due, true);
		call_runner(ring);
	}
	spin_unlock(&ring->lock);
}

void os_mm_work_enter(struct os_ring *ring)
{
	atomic_inc(&ring->mm_queue.helpers);
}

void os_mm_work_leave(struct os_ring *ring)
{
	atomic_dec(&ring->mm_queue.helpers);
	/* Either this thread sees a new item, or os_mm_work_add() sees that it has left. */
	smp_mb__after_atomic();
	if (likely(!os_mm_work_due(ring)))
		return;
	spin_lock_bh(&ring->lock);
	if (ring->mm_queue.due)
		call_runner(ring);
	spin_unlock_bh(&ring->lock);
}

/* Runs only the items that are queued now, so that a stream cannot keep a thread for ever. */
void os_mm_work_run(struct os_ring *ring, int err)
{
	struct os_mm_queue *mm_queue = &ring->mm_queue;
	struct os_mm_work *mm_work, *next;
	LIST_HEAD(batch);

	spin_lock_bh(&ring->lock);
	if (mm_queue->due) {
		list_splice_init(&mm_queue->list, &batch);
		mm_queue->running = true;
		WRITE_ONCE(mm_queue->due, false);
	}
	spin_unlock_bh(&ring->lock);
	if (list_empty(&batch))
		return;

	list_for_each_entry_safe(mm_work, next, &batch, link) {
		mm_work->run(mm_work, err);
		os_context_leave(ring->ctx);
		cond_resched();
	}

	spin_lock_bh(&ring->lock);
	mm_queue->running = false;
	WRITE_ONCE(mm_queue->due, !list_empty(&mm_queue->list));
	spin_unlock_bh(&ring->lock);
}

void os_mm_work_start_helping(struct os_ring *ring)
{
	WRITE_ONCE(ring->mm_queue.process_polls, true);
}

void os_mm_work_stop_helping(struct os_ring *ring)
{
	if (likely(!READ_ONCE(ring->mm_queue.process_polls)))
		return;
	spin_lock_bh(&ring->lock);
	WRITE_ONCE(ring->mm_queue.process_polls, false);
	/* The requeued work keeps the references that call_runner() took for it. */
	if (cancel_delayed_work(&ring->mm_queue.work))
		queue_delayed_work(ring->ctx->mm_wq, &ring->mm_queue.work, 0);
	spin_unlock_bh(&ring->lock);
}

static void run_for_owner(struct os_ring *ring)
{
	struct mem_cgroup *old = set_active_memcg(ring->ctx->mem.memcg);
	struct mm_struct *mm = ring->ctx->mem.mm;
	bool alive = mmget_not_zero(mm);

	if (alive)
		kthread_use_mm(mm);
	os_mm_work_enter(ring);
	os_mm_work_run(ring, alive ? 0 : -ECONNRESET);
	os_mm_work_leave(ring);
	if (alive) {
		kthread_unuse_mm(mm);
		mmput(mm);
	}
	set_active_memcg(old);
}

static void mm_worker(struct work_struct *work)
{
	struct os_ring *ring = container_of(work, struct os_ring, mm_queue.work.work);
	bool due;

	spin_lock_bh(&ring->lock);
	due = ring->mm_queue.due;
	spin_unlock_bh(&ring->lock);
	if (due) {
		WRITE_ONCE(ring->mm_queue.process_polls, false);
		run_for_owner(ring);
	}
	os_context_leave(ring->ctx);
	os_ring_put(ring);
}

void os_mm_queue_init(struct os_mm_queue *mm_queue)
{
	INIT_LIST_HEAD(&mm_queue->list);
	INIT_DELAYED_WORK(&mm_queue->work, mm_worker);
}
