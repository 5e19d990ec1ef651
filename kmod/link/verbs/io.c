// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The verbs link's data path. Local memory is mapped for DMA piece by piece
 * and reached through the PD's local_dma_lkey, so a region needs no state on any
 * device.
 */
#include "link/verbs/verbs.h"

/* Slots that only frames may take, so that bulk never shuts them out. */
#define FRAME_RESERVE	8

static unsigned int free_slots(const struct os_verbs *verbs)
{
	return OS_VERBS_SLOTS - 1 - (verbs->link.posted - verbs->link.completed);
}

bool os_verbs_has_room(const struct os_verbs *verbs, unsigned int works)
{
	return free_slots(verbs) >= works + FRAME_RESERVE;
}

/* Chains the next slot. The caller fills in what its opcode needs. */
struct os_verbs_work *os_verbs_add_work(struct os_verbs *verbs, enum os_verbs_kind kind, u32 bytes)
{
	struct os_verbs_work *work = os_verbs_work_at(verbs, ++verbs->link.posted);

	work->kind = kind;
	work->bytes = bytes;
	work->done = false;
	work->wr.next = NULL;
	work->wr.wr_id = verbs->link.posted << OS_VERBS_WR_ID_SHIFT;
	work->wr.sg_list = work->sge;
	work->wr.num_sge = 0;
	work->wr.send_flags = 0;
	verbs->link.bytes_posted += bytes;

	/*
	 * A long chain is signalled at intervals, so that the send queue is refilled before
	 * it runs dry. On iWARP all work is signalled, because siw can complete a WRITE
	 * ahead of an earlier READ, and lets TCP keep using the buffers of unsignalled work.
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

void os_verbs_post(struct os_verbs *verbs, struct ib_send_wr *last)
{
	struct ib_send_wr *first = verbs->chain;

	verbs->chain = last->next;
	last->next = NULL;
	last->send_flags |= IB_SEND_SIGNALED;
	verbs->quiet_works = 0;
	verbs->quiet_bytes = 0;
	if (!verbs->link.error && ib_post_send(verbs->qp, first, NULL))
		os_verbs_fail(verbs, -ECONNRESET);
}

void os_verbs_commit(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);

	if (verbs->chain)
		os_verbs_post(verbs, verbs->chain_last);
}

void *os_verbs_open_frame(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);
	struct os_verbs_buffer *buffer;

	if (!free_slots(verbs) || verbs->frames_sent - verbs->frames_completed == OS_VERBS_TX)
		return NULL;
	buffer = &verbs->tx[verbs->frames_sent % OS_VERBS_TX];
	ib_dma_sync_single_for_cpu(verbs->device, buffer->dma, OS_FRAME_SIZE, DMA_TO_DEVICE);
	return buffer->data;
}

void os_verbs_send_frame(struct os_link *link, size_t length)
{
	struct os_verbs *verbs = to_verbs(link);
	struct os_verbs_work *work = os_verbs_add_work(verbs, OS_VERBS_FRAME, 0);
	const struct os_verbs_buffer *buffer = &verbs->tx[verbs->frames_sent % OS_VERBS_TX];

	verbs->frames_sent++;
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
		ib_dma_sync_single_for_device(verbs->device, buffer->dma, length, DMA_TO_DEVICE);
	}
}

void os_verbs_unmap_work(struct os_verbs *verbs, struct os_verbs_work *work)
{
	while (work->mapped) {
		const struct ib_sge *sge = &work->sge[--work->mapped];

		ib_dma_unmap_page(verbs->device, sge->addr, sge->length,
				  work->kind == OS_VERBS_READ ? DMA_FROM_DEVICE : DMA_TO_DEVICE);
	}
}

long os_verbs_map_sges(struct os_verbs *verbs, struct os_verbs_work *work, struct os_span span,
		       unsigned int max_sges, enum dma_data_direction direction)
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
		} while (span.length && page_to_pfn(os_span_page(&span)) == ++pfn);

		sge->lkey = verbs->lkey;
		sge->addr = ib_dma_map_page(verbs->device, first, offset, sge->length, direction);
		if (ib_dma_mapping_error(verbs->device, sge->addr))
			return total ?: -ENOMEM;
		work->mapped++;
		total += sge->length;
	}
	return total;
}

static long add_read(struct os_verbs *verbs, const struct os_span *local, u32 rkey, u64 address)
{
	struct os_verbs_work *work = os_verbs_work_at(verbs, verbs->link.posted + 1);
	long length = os_verbs_map_sges(verbs, work, *local, verbs->limits.read_sges,
					DMA_FROM_DEVICE);

	if (length < 0)
		return length;
	os_verbs_add_work(verbs, OS_VERBS_READ, length);
	work->wr.opcode = IB_WR_RDMA_READ;
	work->wr.num_sge = work->mapped;
	work->rdma.rkey = rkey;
	work->rdma.remote_addr = address;
	return length;
}

long os_verbs_add_write(struct os_verbs *verbs, const struct os_span *local, u32 rkey, u64 address)
{
	struct os_verbs_work *work = os_verbs_work_at(verbs, verbs->link.posted + 1);
	long length = local->length;

	if (local->length <= verbs->limits.inline_bytes && os_span_step(local) == local->length) {
		os_verbs_add_work(verbs, OS_VERBS_WRITE, length);
		work->wr.send_flags |= IB_SEND_INLINE;
		work->wr.num_sge = 1;
		work->sge[0].length = length;
		work->sge[0].addr = (uintptr_t)page_address(os_span_page(local)) +
				    offset_in_page(local->offset);
	} else {
		length = os_verbs_map_sges(verbs, work, *local, verbs->limits.write_sges,
					   DMA_TO_DEVICE);
		if (length < 0)
			return length;
		os_verbs_add_work(verbs, OS_VERBS_WRITE, length);
		work->wr.num_sge = work->mapped;
	}
	work->wr.opcode = IB_WR_RDMA_WRITE;
	work->rdma.rkey = rkey;
	work->rdma.remote_addr = address;
	return length;
}

long os_verbs_transfer(struct os_link *link, const struct os_span *local,
		       u32 rkey, u64 address, bool read)
{
	struct os_verbs *verbs = to_verbs(link);

	if (verbs->iwarp)
		return os_iwarp_transfer(verbs, local, rkey, address, read);
	/* One slot more than it takes, since rxe.c may add a READ behind it. */
	if (!os_verbs_has_room(verbs, 2))
		return 0;
	return read ? add_read(verbs, local, rkey, address) :
		      os_verbs_add_write(verbs, local, rkey, address);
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

	ib_dma_sync_single_for_device(verbs->device, sge.addr, sge.length, DMA_FROM_DEVICE);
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
		return verbs->driver->resends_late_reads ? -ECONNRESET : -EPROTO;
	default:
		return -ECONNRESET;
	}
}

void os_verbs_retire_next(struct os_verbs *verbs)
{
	struct os_verbs_work *work = os_verbs_work_at(verbs, ++verbs->link.completed);

	verbs->link.bytes_completed += work->bytes;
	if (work->mapped)
		os_verbs_unmap_work(verbs, work);
	if (work->kind == OS_VERBS_FRAME) {
		verbs->frames_completed++;
	} else if (work->kind == OS_VERBS_READ) {
		verbs->link.read_completed = true;
		verbs->sinks_returned += verbs->iwarp;
	}
}

bool os_verbs_poll_sends(struct os_verbs *verbs)
{
	int count = ib_poll_cq(verbs->send_cq, ARRAY_SIZE(verbs->wc), verbs->wc);
	struct os_link *link = &verbs->link;
	int i;

	for (i = 0; i < count; i++) {
		const struct ib_wc *wc = &verbs->wc[i];
		u64 number = wc->wr_id >> OS_VERBS_WR_ID_SHIFT;

		if (unlikely(wc->status != IB_WC_SUCCESS)) {
			os_verbs_fail(verbs, cause_of(verbs, wc->status));
			verbs->send_failed = true;
		} else if (verbs->iwarp) {
			os_iwarp_complete(verbs, number);
		} else if (!verbs->send_failed) {
			while (link->completed < number)
				os_verbs_retire_next(verbs);
		}
	}
	return count > 0;
}

bool os_verbs_poll_receives(struct os_verbs *verbs)
{
	int count = ib_poll_cq(verbs->recv_cq, ARRAY_SIZE(verbs->wc), verbs->wc);
	struct os_link *link = &verbs->link;
	int i;

	for (i = 0; i < count; i++) {
		const struct ib_wc *wc = &verbs->wc[i];
		const struct os_verbs_buffer *buffer = &verbs->rx[wc->wr_id];

		verbs->receives--;
		if (unlikely(wc->status != IB_WC_SUCCESS)) {
			os_verbs_fail(verbs, cause_of(verbs, wc->status));
		} else if (unlikely(wc->opcode != IB_WC_RECV ||
				    wc->wc_flags & (IB_WC_WITH_IMM | IB_WC_WITH_INVALIDATE))) {
			/* The protocol uses neither, and a WRITE with immediate fills no buffer. */
			os_verbs_fail(verbs, -EPROTO);
		} else {
			ib_dma_sync_single_for_cpu(verbs->device, buffer->dma,
						   wc->byte_len,
						   DMA_FROM_DEVICE);
			link->events->frame(link->owner, buffer->data, wc->byte_len);
			if (!link->error && os_verbs_post_receive(verbs, wc->wr_id))
				os_verbs_fail(verbs, -ECONNRESET);
		}
	}
	link->drained = !verbs->receives;
	return count > 0;
}

bool os_verbs_poll(struct os_link *link, bool frames)
{
	struct os_verbs *verbs = to_verbs(link);
	bool sent = link->completed != link->posted && os_verbs_poll_sends(verbs);

	return (frames && os_verbs_poll_receives(verbs)) || sent;
}

static bool arm_cq(struct ib_cq *cq, int *armed)
{
	/* The CQ's handler clears the flag before it wakes the owner, so the next call rearms. */
	if (READ_ONCE(*armed))
		return false;
	WRITE_ONCE(*armed, true);
	if (ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) <= 0)
		return false;
	/* One poll may not reap all the missed completions, so the next call must rearm. */
	WRITE_ONCE(*armed, false);
	return true;
}

bool os_verbs_arm(struct os_link *link, bool work)
{
	struct os_verbs *verbs = to_verbs(link);
	bool missed = work && arm_cq(verbs->send_cq, &verbs->send_armed);

	return arm_cq(verbs->recv_cq, &link->armed) || missed;
}
