// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The verbs link's data path. Local memory is mapped for DMA piece by piece
 * and reached through the domain's own lkey, so a region needs no state on any
 * device.
 */
#include "link/verbs/verbs.h"

/* Slots that only frames may take, so that bulk never shuts them out. */
#define FRAME_RESERVE	8
/* Keeps a wr_id even: bnxt_re takes 0x46454e43 for its own, and hides its completion. */
#define WR_ID_SHIFT	1
/* siw copies the answer to a read of up to this many bytes into its header. */
#define SIW_SHORT_READ	32
/* It answers a read of at least its page size from the pages themselves. */
#define SIW_LENT_READ	SZ_4K
/* The number of a read that only confirms others. It has no slot, and those start at 1. */
#define CONFIRMATION	0

static struct os_verbs_work *work_at(struct os_verbs *verbs, u64 number)
{
	return &verbs->works[number % OS_VERBS_SLOTS];
}

static unsigned int free_slots(const struct os_verbs *verbs)
{
	unsigned int used = verbs->link.posted - verbs->link.completed;

	return unlikely(verbs->draining) && used ? 0 : OS_VERBS_SLOTS - 1 - used;
}

bool os_verbs_has_room(const struct os_verbs *verbs, unsigned int works)
{
	return free_slots(verbs) >= works + FRAME_RESERVE;
}

static void fail(struct os_verbs *verbs, int cause)
{
	if (!verbs->link.error)
		verbs->link.error = cause;
}

/* Chains the next slot. The caller fills in what its opcode needs. */
struct os_verbs_work *os_verbs_add_work(struct os_verbs *verbs,
					enum os_verbs_kind kind, u32 bytes)
{
	struct os_verbs_work *work = work_at(verbs, ++verbs->link.posted);

	work->kind = kind;
	work->bytes = bytes;
	work->done = false;
	work->wr.next = NULL;
	work->wr.wr_id = verbs->link.posted << WR_ID_SHIFT;
	work->wr.sg_list = work->sge;
	work->wr.num_sge = 0;
	work->wr.send_flags = 0;
	verbs->link.bytes_posted += bytes;

	/*
	 * A long chain is signalled on the way, so that it is refilled before
	 * it runs dry. siw completes a write ahead of an earlier read, and
	 * lends unsignalled buffers to TCP, so there all work is signalled.
	 */
	verbs->quiet_bytes += bytes;
	if (verbs->iwarp || ++verbs->quiet_works >= OS_VERBS_SLOTS / 4 ||
	    verbs->quiet_bytes >= OS_VERBS_PIECE / 2) {
		work->wr.send_flags = IB_SEND_SIGNALED;
		verbs->quiet_works = 0;
		verbs->quiet_bytes = 0;
	}

	if (verbs->chain)
		verbs->chain_last->next = &work->wr;
	else
		verbs->chain = &work->wr;
	verbs->chain_last = &work->wr;
	return work;
}

/*
 * Each post restarts the resend timer of 6.12's rxe, so heartbeats alone could
 * put a resend off for ever. Nothing is posted behind work that is overdue,
 * unless the other end could give up before the timer fires.
 */
static bool is_overdue(const struct os_verbs *verbs)
{
	return time_after(jiffies, verbs->moved + verbs->ack_timeout / 4) &&
	       verbs->limits.replays && verbs->link.their_deadline >= 3 * verbs->ack_timeout;
}

/* The end of the part of the chain that may leave now, if there is any. */
static struct ib_send_wr *last_ready(struct os_verbs *verbs)
{
	const u64 first = verbs->chain->wr_id >> WR_ID_SHIFT;

	if (first == verbs->link.completed + 1)
		verbs->moved = jiffies;
	else if (unlikely(is_overdue(verbs)))
		return NULL;
	if (likely(verbs->awaited <= verbs->link.completed))
		return verbs->chain_last;
	return first < verbs->first_held ? &work_at(verbs, verbs->first_held - 1)->wr : NULL;
}

void os_verbs_commit(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);
	struct ib_send_wr *first = verbs->chain, *last;

	if (!first)
		return;
	last = last_ready(verbs);
	link->holding = last != verbs->chain_last;
	if (!last)
		return;
	verbs->chain = last->next;
	last->next = NULL;
	last->send_flags |= IB_SEND_SIGNALED;
	verbs->quiet_works = 0;
	verbs->quiet_bytes = 0;
	if (!link->error && ib_post_send(verbs->qp, first, NULL))
		fail(verbs, -ECONNRESET);
}

/* One frame at a time is outside the budget, so that bulk never holds back a heartbeat. */
static bool frame_needs_budget(const struct os_verbs *verbs)
{
	return verbs->frames_sent != verbs->frames_completed && verbs->budget;
}

void *os_verbs_open_frame(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);
	struct os_verbs_buffer *buffer;

	if (!free_slots(verbs) ||
	    verbs->frames_sent - verbs->frames_completed == OS_VERBS_TX ||
	    (frame_needs_budget(verbs) && !os_verbs_budget_room(verbs)))
		return NULL;
	buffer = &verbs->tx[verbs->frames_sent % OS_VERBS_TX];
	ib_dma_sync_single_for_cpu(verbs->device, buffer->dma, OS_FRAME_SIZE,
				   DMA_TO_DEVICE);
	return buffer->data;
}

void os_verbs_send_frame(struct os_link *link, size_t length)
{
	struct os_verbs *verbs = to_verbs(link);
	struct os_verbs_work *work = os_verbs_add_work(verbs, OS_VERBS_FRAME, 0);
	const struct os_verbs_buffer *buffer = &verbs->tx[verbs->frames_sent % OS_VERBS_TX];

	if (frame_needs_budget(verbs))
		os_verbs_spend(verbs, work, length);
	verbs->frames_sent++;
	if (length > link->trusted_length)
		verbs->last_long = link->posted;
	work->wr.opcode = IB_WR_SEND;
	work->wr.num_sge = 1;
	work->sge[0].length = length;
	work->sge[0].lkey = verbs->lkey;
	if (length <= verbs->limits.inline_bytes) {
		/* Inline data is named by its kernel address. */
		work->wr.send_flags |= IB_SEND_INLINE;
		work->sge[0].addr = (uintptr_t)buffer->data;
	} else {
		work->sge[0].addr = buffer->dma;
		ib_dma_sync_single_for_device(verbs->device, buffer->dma,
					      length, DMA_TO_DEVICE);
	}
}

static void unmap_sges(struct os_verbs *verbs, struct os_verbs_work *work,
		       enum dma_data_direction direction)
{
	while (work->mapped) {
		const struct ib_sge *sge = &work->sge[--work->mapped];

		ib_dma_unmap_page(verbs->device, sge->addr, sge->length,
				  direction);
	}
}

void os_verbs_unmap_work(struct os_verbs *verbs, struct os_verbs_work *work)
{
	unmap_sges(verbs, work, work->kind == OS_VERBS_READ ? DMA_FROM_DEVICE :
							      DMA_TO_DEVICE);
}

/* Maps up to @max_sges contiguous runs of @span; returns their length. */
static long gather(struct os_verbs *verbs, struct os_verbs_work *work,
		   struct os_span span, unsigned int max_sges,
		   enum dma_data_direction direction)
{
	long total = 0;

	span.length = min_t(u64, span.length, OS_VERBS_PIECE);
	while (span.length && work->mapped < max_sges) {
		struct ib_sge *sge = &work->sge[work->mapped];
		unsigned int offset = offset_in_page(span.offset);
		struct page *first = os_span_page(&span);
		unsigned long pfn = page_to_pfn(first);

		sge->length = 0;
		do {
			size_t step = os_span_step(&span);

			sge->length += step;
			os_span_advance(&span, step);
		} while (span.length &&
			 page_to_pfn(os_span_page(&span)) == ++pfn);

		sge->lkey = verbs->lkey;
		sge->addr = ib_dma_map_page(verbs->device, first, offset,
					    sge->length, direction);
		if (ib_dma_mapping_error(verbs->device, sge->addr))
			return total ?: -ENOMEM;
		work->mapped++;
		total += sge->length;
	}
	return total;
}

/* Points @mr at @count runs of DMA addresses, under a new key. */
static bool map_sink(struct os_verbs *verbs, struct ib_mr *mr, const struct ib_sge *runs,
		     int count, u64 length)
{
	int i;

	for (i = 0; i < count; i++) {
		sg_dma_address(&verbs->sink_list[i]) = runs[i].addr;
		sg_dma_len(&verbs->sink_list[i]) = runs[i].length;
	}
	if (ib_map_mr_sg(mr, verbs->sink_list, count, NULL, verbs->limits.mr_page_size) != count ||
	    mr->length != length)
		return false;
	/* The peer sees the iova, which must not be an address of ours. */
	mr->iova = offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	return true;
}

/* Fills in the work that registers @mr, and the @sink of the read behind it. */
static void register_sink(struct ib_reg_wr *reg, struct ib_sge *sink, struct ib_mr *mr)
{
	reg->wr.opcode = IB_WR_REG_MR;
	reg->mr = mr;
	reg->key = mr->rkey;
	reg->access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	*sink = (struct ib_sge){ mr->iova, mr->length, mr->lkey };
}

/*
 * On iWARP the answer to a read is a write by the peer, so it needs an MR. That
 * covers this one piece, and is invalidated before the read completes.
 */
static long add_sink(struct os_verbs *verbs, struct os_verbs_work *read,
		     struct os_span local)
{
	const struct os_verbs_limits *limits = &verbs->limits;
	const unsigned int index = verbs->sinks_taken % OS_VERBS_SINKS;
	struct ib_mr *mr = verbs->sinks[index];
	long length;

	local.length = min(local.length, (u64)limits->mr_pages * limits->mr_page_size -
					 (local.offset & (limits->mr_page_size - 1)));
	length = gather(verbs, read, local, OS_VERBS_SGES, DMA_FROM_DEVICE);
	if (length <= 0)
		return length;
	if (!map_sink(verbs, mr, read->sge, read->mapped, length)) {
		unmap_sges(verbs, read, DMA_FROM_DEVICE);
		return -ENOMEM;
	}
	verbs->sinks_taken++;
	read->sink_index = index;
	register_sink(&os_verbs_add_work(verbs, OS_VERBS_REGISTER, 0)->reg, &read->sink, mr);
	return length;
}

static long add_read(struct os_verbs *verbs, const struct os_span *local)
{
	/* The read's slot follows that of its sink's registration. */
	struct os_verbs_work *work =
		work_at(verbs, verbs->link.posted + 1 + verbs->iwarp);
	long length;

	/* One hold at a time, since each costs a heartbeat behind it a round trip. */
	if (verbs->awaited > verbs->link.completed && verbs->awaited != verbs->last_long)
		return 0;
	length = verbs->iwarp ? add_sink(verbs, work, *local) :
		 gather(verbs, work, *local, verbs->limits.read_sges, DMA_FROM_DEVICE);
	if (length < 0)
		return length;

	os_verbs_add_work(verbs, OS_VERBS_READ, length);
	if (verbs->iwarp) {
		work->wr.opcode = IB_WR_RDMA_READ_WITH_INV;
		work->wr.ex.invalidate_rkey = work->sink.lkey;
		work->wr.sg_list = &work->sink;
		work->wr.num_sge = 1;
	} else {
		work->wr.opcode = IB_WR_RDMA_READ;
		work->wr.num_sge = work->mapped;
	}
	/*
	 * Resending a write or a frame of several packets, rxe can renumber what
	 * follows it, and then take one read's answer for another's.
	 */
	if (verbs->awaited != verbs->last_long) {
		verbs->awaited = verbs->last_long;
		verbs->first_held = verbs->link.posted;
	}
	return length;
}

static long add_write(struct os_verbs *verbs, const struct os_span *local)
{
	struct os_verbs_work *work = work_at(verbs, verbs->link.posted + 1);
	long length = local->length;

	if (local->length <= verbs->limits.inline_bytes &&
	    os_span_step(local) == local->length) {
		os_verbs_add_work(verbs, OS_VERBS_WRITE, length);
		work->wr.send_flags |= IB_SEND_INLINE;
		work->wr.num_sge = 1;
		work->sge[0].length = length;
		work->sge[0].addr = (uintptr_t)page_address(os_span_page(local)) +
				    offset_in_page(local->offset);
	} else {
		length = gather(verbs, work, *local, verbs->limits.write_sges,
				DMA_TO_DEVICE);
		if (length < 0)
			return length;
		os_verbs_add_work(verbs, OS_VERBS_WRITE, length);
		work->wr.num_sge = work->mapped;
	}
	work->wr.opcode = IB_WR_RDMA_WRITE;
	if (length > verbs->link.trusted_length)
		verbs->last_long = verbs->link.posted;
	return length;
}

/*
 * A stray ACK amid a read's packets makes rxe give it up, but report
 * success. So such a read reports nothing, and a read of one byte behind it does.
 * An empty write would not do: rxe then fails to replay the read before it.
 */
static void vouch_for(struct os_verbs *verbs, struct os_verbs_work *read)
{
	struct os_verbs_work *work = os_verbs_add_work(verbs, OS_VERBS_READ, 0);

	/* rxe's DMA addresses are kernel addresses. */
	work->sge[0] = (struct ib_sge){ (uintptr_t)&verbs->spare_byte, 1, verbs->lkey };
	work->wr.num_sge = 1;
	work->wr.opcode = IB_WR_RDMA_READ;
	work->wr.send_flags |= read->wr.send_flags;
	work->rdma.rkey = read->rdma.rkey;
	work->rdma.remote_addr = read->rdma.remote_addr;
	read->wr.send_flags = 0;
}

static long add_transfer(struct os_verbs *verbs, const struct os_span *local,
			 u32 rkey, u64 address, bool read)
{
	struct os_link *link = &verbs->link;
	long length = read ? add_read(verbs, local) : add_write(verbs, local);

	if (length > 0) {
		struct os_verbs_work *work = work_at(verbs, link->posted);

		work->rdma.rkey = rkey;
		work->rdma.remote_addr = address;
		if (verbs->budget)
			os_verbs_spend(verbs, work, length);
		if (read && length > link->trusted_length)
			vouch_for(verbs, work);
	}
	return length;
}

/* Reads the @first bytes and the rest apart, each with its own sink. */
static long add_split_read(struct os_verbs *verbs, const struct os_span *local,
			   u32 rkey, u64 address, u32 first)
{
	struct os_span head = *local, tail = *local;
	long length;

	head.length = first;
	length = add_transfer(verbs, &head, rkey, address, true);
	if (length != first)
		return length;
	os_span_advance(&tail, first);
	/* The head is posted, so a failure is left for the caller's next piece to meet. */
	length = add_transfer(verbs, &tail, rkey, address + first, true);
	return first + max(length, 0L);
}

static long add_within_budget(struct os_verbs *verbs, struct os_span local, u32 rkey,
			      u64 address, bool read)
{
	local.length = min_t(u64, local.length, os_verbs_budget_room(verbs));
	return local.length ? add_transfer(verbs, &local, rkey, address, read) : 0;
}

long os_verbs_transfer(struct os_link *link, const struct os_span *local,
		       u32 rkey, u64 address, bool read)
{
	struct os_verbs *verbs = to_verbs(link);
	u32 in_page = SZ_4K - (address & (SZ_4K - 1));

	/*
	 * A read takes two slots. All work waits for the room that a split read
	 * needs, or smaller work would take each slot and sink as it came free.
	 */
	if (!os_verbs_has_room(verbs, verbs->iwarp ? 4 : 2) ||
	    (read && verbs->sinks_taken - verbs->sinks_returned > OS_VERBS_SINKS - 2))
		return 0;
	/*
	 * The siw of Linux 6.12.117 answers a short read that crosses a page with
	 * the wrong bytes. Any iWARP peer may be siw, whatever our own device is.
	 */
	if (verbs->iwarp && read && local->length <= SIW_SHORT_READ && local->length > in_page)
		return add_split_read(verbs, local, rkey, address, in_page);
	if (verbs->budget)
		return add_within_budget(verbs, *local, rkey, address, read);
	return add_transfer(verbs, local, rkey, address, read);
}

int os_verbs_post_receive(struct os_verbs *verbs, unsigned int index)
{
	struct ib_sge sge = {
		.addr = verbs->rx[index].dma,
		.length = OS_FRAME_SIZE,
		.lkey = verbs->lkey,
	};
	struct ib_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };
	int err;

	ib_dma_sync_single_for_device(verbs->device, sge.addr, sge.length,
				      DMA_FROM_DEVICE);
	err = ib_post_recv(verbs->qp, &wr, NULL);
	if (!err)
		verbs->receives++;
	return err;
}

static int cause_of(const struct os_verbs *verbs, enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
		return -ETIMEDOUT;
	case IB_WC_LOC_LEN_ERR:
		return -EPROTO;
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_INV_REQ_ERR:
		/* rxe also says so when a late copy of a read finds its window gone. */
		return verbs->limits.replays ? -ECONNRESET : -EPROTO;
	default:
		return -ECONNRESET;
	}
}

static void retire_next(struct os_verbs *verbs)
{
	struct os_verbs_work *work = work_at(verbs, ++verbs->link.completed);

	verbs->link.bytes_completed += work->bytes;
	if (work->mapped)
		os_verbs_unmap_work(verbs, work);
	if (work->packets)
		os_verbs_refund(verbs, work);
	if (work->kind == OS_VERBS_FRAME) {
		verbs->frames_completed++;
	} else if (work->kind == OS_VERBS_READ) {
		verbs->link.read_completed = true;
		verbs->sinks_returned += verbs->iwarp;
	}
}

static bool is_lent(const struct os_verbs *verbs, const struct os_verbs_work *work)
{
	return verbs->link.their_quirks & OS_LINK_CONFIRM_READS &&
	       work->kind == OS_VERBS_READ && work->bytes >= SIW_LENT_READ;
}

/*
 * siw's socket outlives its queue pair, and goes on sending from a window's pages
 * after their owner has reused them. So a read's bytes are good only if the window
 * still answers once they have arrived, which a read of one byte finds out. An
 * empty read would not do: siw can answer that with an earlier work's buffer.
 *
 * The @lent read is done, and is not retired before this is. So its window is still
 * ours, and its sink and its place in the send queue are free to borrow.
 */
static int confirm(struct os_verbs *verbs, const struct os_verbs_work *lent)
{
	struct ib_mr *mr = verbs->sinks[lent->sink_index];
	const struct ib_sge spare = { verbs->spare.dma, 1 };
	struct ib_rdma_wr read = {
		.wr.wr_id = CONFIRMATION,
		.wr.opcode = IB_WR_RDMA_READ_WITH_INV,
		.wr.send_flags = IB_SEND_SIGNALED,
		.wr.num_sge = 1,
		.remote_addr = lent->rdma.remote_addr,
		.rkey = lent->rdma.rkey,
	};
	struct ib_reg_wr reg = { .wr.next = &read.wr, .wr.wr_id = CONFIRMATION };
	struct ib_sge sink;

	if (!map_sink(verbs, mr, &spare, 1, spare.length))
		return -ENOMEM;
	register_sink(&reg, &sink, mr);
	read.wr.sg_list = &sink;
	read.wr.ex.invalidate_rkey = sink.lkey;
	return ib_post_send(verbs->qp, &reg.wr, NULL);
}

/* One confirmation at a time, which covers every read that was done before it. */
static void confirm_reads(struct os_verbs *verbs)
{
	if (verbs->confirmed == verbs->last_lent || verbs->confirmed != verbs->confirming ||
	    verbs->link.error)
		return;
	verbs->confirming = verbs->last_lent;
	if (confirm(verbs, work_at(verbs, verbs->last_lent)))
		fail(verbs, -ECONNRESET);
}

static bool may_retire(struct os_verbs *verbs, u64 number)
{
	const struct os_verbs_work *work = work_at(verbs, number);

	return number <= verbs->link.posted && work->done &&
	       (!is_lent(verbs, work) || number <= verbs->confirmed);
}

/* Reads complete in order among themselves, but other work may pass them. */
static void complete_iwarp(struct os_verbs *verbs, u64 number)
{
	struct os_verbs_work *work = work_at(verbs, number);

	if (number == CONFIRMATION) {
		verbs->confirmed = verbs->confirming;
	} else {
		work->done = true;
		if (is_lent(verbs, work)) {
			verbs->last_lent = number;
			verbs->link.reads_held++;
			verbs->link.read_completed = true;
		}
	}
	while (may_retire(verbs, verbs->link.completed + 1))
		retire_next(verbs);
	confirm_reads(verbs);
}

static bool poll_sends(struct os_verbs *verbs)
{
	int count = ib_poll_cq(verbs->send_cq, ARRAY_SIZE(verbs->wc), verbs->wc);
	struct os_link *link = &verbs->link;
	int i;

	for (i = 0; i < count; i++) {
		const struct ib_wc *wc = &verbs->wc[i];
		u64 number = wc->wr_id >> WR_ID_SHIFT;

		if (unlikely(wc->status != IB_WC_SUCCESS)) {
			fail(verbs, cause_of(verbs, wc->status));
			verbs->send_failed = true;
		} else if (verbs->iwarp) {
			complete_iwarp(verbs, number);
		} else if (!verbs->send_failed) {
			while (link->completed < number)
				retire_next(verbs);
		}
	}
	return count > 0;
}

static bool poll_receives(struct os_verbs *verbs)
{
	int count = ib_poll_cq(verbs->recv_cq, ARRAY_SIZE(verbs->wc), verbs->wc);
	struct os_link *link = &verbs->link;
	int i;

	for (i = 0; i < count; i++) {
		const struct ib_wc *wc = &verbs->wc[i];
		const struct os_verbs_buffer *buffer = &verbs->rx[wc->wr_id];

		verbs->receives--;
		if (unlikely(wc->status != IB_WC_SUCCESS)) {
			fail(verbs, cause_of(verbs, wc->status));
		} else if (unlikely(wc->opcode != IB_WC_RECV ||
				    wc->wc_flags & (IB_WC_WITH_IMM | IB_WC_WITH_INVALIDATE))) {
			/* The protocol has neither, and a write leaves a stale buffer. */
			fail(verbs, -EPROTO);
		} else {
			ib_dma_sync_single_for_cpu(verbs->device, buffer->dma,
						   wc->byte_len,
						   DMA_FROM_DEVICE);
			link->events->frame(link->owner, buffer->data,
					    wc->byte_len);
			if (!link->error &&
			    os_verbs_post_receive(verbs, wc->wr_id))
				fail(verbs, -ECONNRESET);
		}
	}
	link->drained = !verbs->receives;
	return count > 0;
}

bool os_verbs_poll(struct os_link *link, bool frames)
{
	struct os_verbs *verbs = to_verbs(link);
	bool sent = link->completed != link->posted && poll_sends(verbs);

	if (sent) {
		verbs->moved = jiffies;
		if (unlikely(verbs->chain))
			os_verbs_commit(link);
	}
	return (frames && poll_receives(verbs)) || sent;
}

static bool arm_cq(struct ib_cq *cq, int *armed)
{
	/* The interrupt clears the flag, then wakes: the next arm sees that. */
	if (READ_ONCE(*armed))
		return false;
	WRITE_ONCE(*armed, true);
	if (ib_req_notify_cq(cq, IB_CQ_NEXT_COMP |
				 IB_CQ_REPORT_MISSED_EVENTS) <= 0)
		return false;
	/* One poll may not take all that was missed, so ask again after it. */
	WRITE_ONCE(*armed, false);
	return true;
}

bool os_verbs_arm(struct os_link *link, bool work)
{
	struct os_verbs *verbs = to_verbs(link);
	bool missed = work && arm_cq(verbs->send_cq, &verbs->send_armed);

	return arm_cq(verbs->recv_cq, &link->armed) || missed;
}
