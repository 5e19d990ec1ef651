// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/kthread.h>
#include <linux/poll.h>

#include "core/context.h"

/* A chore on the list holds off the context's end, and so keeps its workqueue. */
static void call_runner(struct os_ring *ring)
{
	struct os_chores *chores = &ring->chores;

	lockdep_assert_held(&ring->lock);
	if (!atomic_read(&chores->helpers)) {
		/* The work takes the ring's lock before it drops these. */
		if (queue_delayed_work(ring->ctx->chore_wq, &chores->work,
				       READ_ONCE(chores->polled) ? 1 : 0)) {
			kref_get(&ring->ref);
			refcount_inc(&ring->ctx->busy);
		}
	} else if (wq_has_sleeper(&ring->waiters)) {
		/* A key that poll and epoll do not wait for. */
		wake_up_interruptible_poll(&ring->waiters, EPOLLMSG);
	}
}

void os_chore_add(struct os_ring *ring, struct os_chore *chore,
		  void (*run)(struct os_chore *chore, int err))
{
	struct os_chores *chores = &ring->chores;

	refcount_inc(&ring->ctx->busy);
	chore->run = run;
	spin_lock(&ring->lock);
	list_add_tail(&chore->link, &chores->list);
	if (!chores->running && !chores->due) {
		/* Pairs with os_chores_leave(). */
		smp_store_mb(chores->due, true);
		call_runner(ring);
	}
	spin_unlock(&ring->lock);
}

void os_chores_enter(struct os_ring *ring)
{
	atomic_inc(&ring->chores.helpers);
}

void os_chores_leave(struct os_ring *ring)
{
	atomic_dec(&ring->chores.helpers);
	/* Either this sees a new chore, or its adder sees that this has left. */
	smp_mb__after_atomic();
	if (likely(!os_chores_due(ring)))
		return;
	spin_lock_bh(&ring->lock);
	if (ring->chores.due)
		call_runner(ring);
	spin_unlock_bh(&ring->lock);
}

/* Only those that are there now, so that a stream cannot keep a thread for ever. */
void os_chores_run(struct os_ring *ring, int err)
{
	struct os_chores *chores = &ring->chores;
	struct os_chore *chore, *next;
	LIST_HEAD(batch);

	spin_lock_bh(&ring->lock);
	if (chores->due) {
		list_splice_init(&chores->list, &batch);
		chores->running = true;
		WRITE_ONCE(chores->due, false);
	}
	spin_unlock_bh(&ring->lock);
	if (list_empty(&batch))
		return;

	list_for_each_entry_safe(chore, next, &batch, link) {
		chore->run(chore, err);
		os_context_leave(ring->ctx);
		cond_resched();
	}

	spin_lock_bh(&ring->lock);
	chores->running = false;
	WRITE_ONCE(chores->due, !list_empty(&chores->list));
	spin_unlock_bh(&ring->lock);
}

void os_chores_start_helping(struct os_ring *ring)
{
	WRITE_ONCE(ring->chores.polled, true);
}

void os_chores_stop_helping(struct os_ring *ring)
{
	if (likely(!READ_ONCE(ring->chores.polled)))
		return;
	spin_lock_bh(&ring->lock);
	WRITE_ONCE(ring->chores.polled, false);
	/* Work that was waiting keeps what call_runner() took for it. */
	if (cancel_delayed_work(&ring->chores.work))
		queue_delayed_work(ring->ctx->chore_wq, &ring->chores.work, 0);
	spin_unlock_bh(&ring->lock);
}

static void run_for_owner(struct os_ring *ring)
{
	struct mem_cgroup *old = set_active_memcg(ring->ctx->memcg);
	struct mm_struct *mm = ring->ctx->mm;
	bool alive = mmget_not_zero(mm);

	if (alive)
		kthread_use_mm(mm);
	os_chores_enter(ring);
	os_chores_run(ring, alive ? 0 : -ECONNRESET);
	os_chores_leave(ring);
	if (alive) {
		kthread_unuse_mm(mm);
		mmput(mm);
	}
	set_active_memcg(old);
}

static void chores_work(struct work_struct *work)
{
	struct os_ring *ring = container_of(work, struct os_ring, chores.work.work);
	bool due;

	spin_lock_bh(&ring->lock);
	due = ring->chores.due;
	spin_unlock_bh(&ring->lock);
	if (due) {
		WRITE_ONCE(ring->chores.polled, false);
		run_for_owner(ring);
	}
	os_context_leave(ring->ctx);
	os_ring_put(ring);
}

void os_chores_init(struct os_chores *chores)
{
	INIT_LIST_HEAD(&chores->list);
	INIT_DELAYED_WORK(&chores->work, chores_work);
}
