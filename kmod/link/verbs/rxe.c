// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The data path on rxe, the software RoCE driver. It wraps that of io.c in workarounds for
 * rxe's faults, so that adapters pay for none of them. Most of those show when rxe resends
 * after a lost packet.
 *
 * An adapter takes packets from memory as its wire has room. rxe pushes them into its
 * interface's queue, and a queue pair dies when that refuses one. So the links of one device
 * share a budget of packets in flight. A link with nothing in flight may always send a little.
 * It thus waits only for its own completions, and a dead link cannot stop the others.
 */
#include "link/verbs/verbs.h"

/*
 * An interface queues 1,000 packets by default. Those must cover this budget, the answers
 * to the other host's READs, and the little that each link may always send.
 */
#define BUDGET_PACKETS	384

struct os_rxe_budget {
	atomic_t packets;
	atomic_t senders;	/* links that have some of them */
};

/* By the device's index. Two devices that share one only send less than they might. */
static struct os_rxe_budget budgets[32];
static struct os_link_ops rxe_ops __ro_after_init;

/* How many more bytes a link that has a budget may post now. */
static u32 budget_room(const struct os_verbs *verbs)
{
	const struct os_rxe *rxe = &verbs->rxe;
	/* One share stays free for the next link that has something to send. */
	const int shares = max(atomic_read(&rxe->budget->senders) + !rxe->packets, 1) + 1;
	const int packets = min(BUDGET_PACKETS / shares - (int)rxe->packets,
				BUDGET_PACKETS - atomic_read(&rxe->budget->packets));
	const int bytes = packets * (int)verbs->link.packet_size;

	if (bytes >= OS_FRAME_SIZE)
		return bytes;
	return rxe->packets ? 0 : OS_FRAME_SIZE;
}

/* For the latest work. */
static void spend(struct os_verbs *verbs, u32 bytes)
{
	struct os_verbs_work *work = os_verbs_work_at(verbs, verbs->link.posted);
	struct os_rxe *rxe = &verbs->rxe;

	work->packets = DIV_ROUND_UP(bytes, verbs->link.packet_size);
	if (!rxe->packets)
		atomic_inc(&rxe->budget->senders);
	rxe->packets += work->packets;
	atomic_add(work->packets, &rxe->budget->packets);
}

/* For the work after number @from, up to @to. */
static void refund(struct os_verbs *verbs, u64 from, u64 to)
{
	struct os_rxe *rxe = &verbs->rxe;
	u32 packets = 0;

	while (rxe->packets && from < to) {
		struct os_verbs_work *work = os_verbs_work_at(verbs, ++from);

		packets += work->packets;
		work->packets = 0;
	}
	if (!packets)
		return;
	atomic_sub(packets, &rxe->budget->packets);
	rxe->packets -= packets;
	if (!rxe->packets)
		atomic_dec(&rxe->budget->senders);
}

static bool is_draining(const struct os_verbs *verbs)
{
	return verbs->rxe.draining && verbs->link.completed != verbs->link.posted;
}

/*
 * After a lost packet rxe runs all later work again, and fails a registration that it
 * has already done. So nothing may be in flight before one, and other work waits for that.
 */
static bool rxe_reg_mr(struct os_link *link, struct os_link_mr *mr)
{
	struct os_rxe *rxe = &to_verbs(link)->rxe;

	rxe->draining = link->completed != link->posted;
	return !rxe->draining && os_verbs_reg_mr(link, mr);
}

/* One frame at a time is outside the budget, so that bulk never holds back a heartbeat. */
static bool frame_needs_budget(const struct os_verbs *verbs)
{
	return verbs->frames_sent != verbs->frames_completed && verbs->rxe.budget;
}

static void *rxe_open_frame(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);

	if (is_draining(verbs) || (frame_needs_budget(verbs) && !budget_room(verbs)))
		return NULL;
	return os_verbs_open_frame(link);
}

static void rxe_send_frame(struct os_link *link, size_t length)
{
	struct os_verbs *verbs = to_verbs(link);
	const bool spends = frame_needs_budget(verbs);

	os_verbs_send_frame(link, length);
	if (spends)
		spend(verbs, length);
	if (length > link->packet_size)
		verbs->rxe.last_long = link->posted;
}

/*
 * A stray ACK amid a READ's packets makes rxe give the READ up, but report success. So the
 * latest READ is left unsignalled, and a READ of one byte behind it reports for both. An
 * empty WRITE would not do: rxe then fails to resend the READ before it.
 */
static void add_check_read(struct os_verbs *verbs)
{
	struct os_verbs_work *read = os_verbs_work_at(verbs, verbs->link.posted);
	struct os_verbs_work *work = os_verbs_add_work(verbs, OS_VERBS_READ, 0);

	/* rxe's DMA addresses are kernel addresses. */
	work->sge[0] = (struct ib_sge){ (uintptr_t)&verbs->rxe.spare_byte, 1, verbs->lkey };
	work->wr.num_sge = 1;
	work->wr.opcode = IB_WR_RDMA_READ;
	work->wr.send_flags |= read->wr.send_flags;
	work->rdma.rkey = read->rdma.rkey;
	work->rdma.remote_addr = read->rdma.remote_addr;
	read->wr.send_flags = 0;
}

/*
 * When rxe resends a WRITE or SEND of several packets, it can renumber what follows, and
 * take one READ's answer for another's. So a READ is held until such work has completed.
 */
static long rxe_transfer(struct os_link *link, const struct os_span *whole, u32 rkey,
			 u64 address, bool read)
{
	struct os_verbs *verbs = to_verbs(link);
	struct os_rxe *rxe = &verbs->rxe;
	const bool must_hold = read && rxe->awaited != rxe->last_long;
	struct os_span local = *whole;
	long length;

	if (rxe->budget)
		local.length = min_t(u64, local.length, budget_room(verbs));
	/* One hold at a time, since each costs a heartbeat behind it a round trip. */
	if (!local.length || is_draining(verbs) || (must_hold && rxe->awaited > link->completed))
		return 0;
	length = os_verbs_transfer(link, &local, rkey, address, read);
	if (length <= 0)
		return length;
	if (rxe->budget)
		spend(verbs, length);
	if (must_hold) {
		rxe->awaited = rxe->last_long;
		rxe->first_held = link->posted;
	}
	if (length > link->packet_size && read)
		add_check_read(verbs);
	else if (length > link->packet_size)
		rxe->last_long = link->posted;
	return length;
}

/*
 * Each post restarts the resend timer of 6.12's rxe, so heartbeats alone could put a resend
 * off for ever. Nothing is posted behind work that is overdue, unless the other end could
 * give up before the timer fires.
 */
static bool is_overdue(const struct os_verbs *verbs)
{
	return time_after(jiffies, verbs->rxe.moved + verbs->ack_timeout / 4) &&
	       verbs->link.their_deadline >= 3 * verbs->ack_timeout;
}

/* The end of the part of the chain that may leave now, if there is any. */
static struct ib_send_wr *last_ready(struct os_verbs *verbs)
{
	const u64 first = verbs->chain->wr_id >> OS_VERBS_WR_ID_SHIFT;
	struct os_rxe *rxe = &verbs->rxe;

	if (first == verbs->link.completed + 1)
		rxe->moved = jiffies;
	else if (unlikely(is_overdue(verbs)))
		return NULL;
	if (likely(rxe->awaited <= verbs->link.completed))
		return verbs->chain_last;
	return first < rxe->first_held ? &os_verbs_work_at(verbs, rxe->first_held - 1)->wr : NULL;
}

static void rxe_commit(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);
	struct ib_send_wr *last;

	if (!verbs->chain)
		return;
	last = last_ready(verbs);
	link->holding = last != verbs->chain_last;
	if (last)
		os_verbs_post(verbs, last);
}

static bool rxe_poll(struct os_link *link, bool frames)
{
	struct os_verbs *verbs = to_verbs(link);
	const u64 before = link->completed;
	const bool sent = before != link->posted && os_verbs_poll_sends(verbs);

	if (sent) {
		refund(verbs, before, link->completed);
		verbs->rxe.moved = jiffies;
		rxe_commit(link);
	}
	return (frames && os_verbs_poll_receives(verbs)) || sent;
}

void os_rxe_prepare(struct os_verbs *verbs)
{
	struct os_link *link = &verbs->link;

	/* Others may be reading it, but only for members that the two have in common. */
	WRITE_ONCE(link->ops, &rxe_ops);
	link->trusted_length = link->packet_size;
	/* On Linux 6.1. Later kernels use a worker, and then this costs only a lock. */
	link->runs_in_softirq = true;
	/* Packets to the device's own address pass no queue. */
	if (memcmp(link->local.ip, link->remote.ip, sizeof(link->local.ip)))
		verbs->rxe.budget = &budgets[verbs->device->index % ARRAY_SIZE(budgets)];
}

static long run_softirqs(void *unused)
{
	local_bh_disable();
	local_bh_enable();
	return 0;
}

void os_rxe_qp_destroyed(struct os_verbs *verbs)
{
	int cpu;

	refund(verbs, verbs->link.completed, verbs->link.posted);
	/* 6.1's rxe calls a CQ's handler from a tasklet, which it lets outlive the CQ. */
	for_each_online_cpu(cpu)
		work_on_cpu(cpu, run_softirqs, NULL);
}

void __init os_rxe_init(void)
{
	rxe_ops = os_verbs_ops;
	rxe_ops.reg_mr = rxe_reg_mr;
	rxe_ops.open_frame = rxe_open_frame;
	rxe_ops.send_frame = rxe_send_frame;
	rxe_ops.transfer = rxe_transfer;
	rxe_ops.commit = rxe_commit;
	rxe_ops.poll = rxe_poll;
}
