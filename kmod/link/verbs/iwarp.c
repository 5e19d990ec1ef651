// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Where iWARP's data path differs. A READ's buffer needs an MR of its own, called its
 * sink, and completions come out of order. Any iWARP peer may be siw, whatever our
 * own device is, so the workarounds for a siw at the other end are here too.
 */
#include "link/verbs/verbs.h"

/* siw copies the answer to a read of up to this many bytes into its header. */
#define SIW_SHORT_READ	32
/* siw answers a READ of at least a page by lending the MR's pages to TCP, without a copy. */
#define SIW_LENT_READ	SZ_4K
/* The wr_id of a READ that only confirms others. It has no slot; other work counts from 1. */
#define CONFIRMATION	0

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
 * On iWARP the response to a READ is placed like a WRITE by the peer, so its buffer needs
 * an MR. The MR covers only this piece, and is invalidated before the READ completes.
 */
static long add_sink(struct os_verbs *verbs, struct os_verbs_work *read, struct os_span local)
{
	const struct os_verbs_limits *limits = &verbs->limits;
	const unsigned int index = verbs->sinks_taken % OS_VERBS_SINKS;
	struct ib_mr *mr = verbs->sinks[index];
	long length;

	local.length = min(local.length, (u64)limits->mr_pages * limits->mr_page_size -
					 (local.offset & (limits->mr_page_size - 1)));
	length = os_verbs_map_sges(verbs, read, local, OS_VERBS_SGES, DMA_FROM_DEVICE);
	if (length <= 0)
		return length;
	if (!map_sink(verbs, mr, read->sge, read->mapped, length)) {
		read->kind = OS_VERBS_READ;
		os_verbs_unmap_work(verbs, read);
		return -ENOMEM;
	}
	verbs->sinks_taken++;
	read->sink_index = index;
	register_sink(&os_verbs_add_work(verbs, OS_VERBS_REGISTER, 0)->reg, &read->sink, mr);
	return length;
}

static long add_read(struct os_verbs *verbs, const struct os_span *local, u32 rkey, u64 address)
{
	/* The READ's slot follows that of its sink's registration. */
	struct os_verbs_work *work = os_verbs_work_at(verbs, verbs->link.posted + 2);
	long length = add_sink(verbs, work, *local);

	if (length < 0)
		return length;
	os_verbs_add_work(verbs, OS_VERBS_READ, length);
	work->wr.opcode = IB_WR_RDMA_READ_WITH_INV;
	work->wr.ex.invalidate_rkey = work->sink.lkey;
	work->wr.sg_list = &work->sink;
	work->wr.num_sge = 1;
	work->rdma.rkey = rkey;
	work->rdma.remote_addr = address;
	return length;
}

/* Reads the @first bytes and the rest apart, each with its own sink. */
static long add_split_read(struct os_verbs *verbs, const struct os_span *local,
			   u32 rkey, u64 address, u32 first)
{
	struct os_span head = *local, tail = *local;
	long length;

	head.length = first;
	length = add_read(verbs, &head, rkey, address);
	if (length != first)
		return length;
	os_span_advance(&tail, first);
	/* The head is already chained, so report its length. The next call meets any failure. */
	length = add_read(verbs, &tail, rkey, address + first);
	return first + max(length, 0L);
}

long os_iwarp_transfer(struct os_verbs *verbs, const struct os_span *local, u32 rkey, u64 address,
		       bool read)
{
	u32 in_page = SZ_4K - (address & (SZ_4K - 1));

	/*
	 * A READ takes two slots. All work waits for the room that a split READ
	 * needs, or smaller work would take each slot and sink as it came free.
	 */
	if (!os_verbs_has_room(verbs, 4))
		return 0;
	if (!read)
		return os_verbs_add_write(verbs, local, rkey, address);
	if (verbs->sinks_taken - verbs->sinks_returned > OS_VERBS_SINKS - 2)
		return 0;
	/* The siw of Linux 6.12.117 answers a short READ that crosses a page with wrong bytes. */
	if (local->length <= SIW_SHORT_READ && local->length > in_page)
		return add_split_read(verbs, local, rkey, address, in_page);
	return add_read(verbs, local, rkey, address);
}

static bool is_lent(const struct os_verbs *verbs, const struct os_verbs_work *work)
{
	return verbs->link.their_quirks & OS_LINK_CONFIRM_READS &&
	       work->kind == OS_VERBS_READ && work->bytes >= SIW_LENT_READ;
}

/*
 * siw's socket outlives its queue pair, and goes on sending from an MR's pages after
 * their owner has reused them. So a READ's bytes can be trusted only if the MR still
 * answers after they have arrived, which a READ of one byte finds out. An empty READ
 * would not do: siw can answer that with the buffer of earlier work.
 *
 * The READ @lent is done, but is not retired until this confirmation completes. So the remote
 * MR is still ours to use, and the READ's sink and send queue entry are free to borrow.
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
	if (confirm(verbs, os_verbs_work_at(verbs, verbs->last_lent)))
		os_verbs_fail(verbs, -ECONNRESET);
}

static bool may_retire(struct os_verbs *verbs, u64 number)
{
	const struct os_verbs_work *work = os_verbs_work_at(verbs, number);

	return number <= verbs->link.posted && work->done &&
	       (!is_lent(verbs, work) || number <= verbs->confirmed);
}

/* Reads complete in order among themselves, but other work may pass them. */
void os_iwarp_complete(struct os_verbs *verbs, u64 number)
{
	struct os_verbs_work *work = os_verbs_work_at(verbs, number);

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
		os_verbs_retire_next(verbs);
	confirm_reads(verbs);
}
