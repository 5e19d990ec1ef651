// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The MRs that a peer accesses: fast-registration MRs in the link's own protection domain. */
#include "link/verbs/verbs.h"

struct verbs_mr {
	struct os_link_mr base;
	struct ib_mr *ib_mr;
	struct sg_table table;
	int access;
	bool invalidated;
};

static struct verbs_mr *to_mr(struct os_link_mr *mr)
{
	return container_of(mr, struct verbs_mr, base);
}

static enum dma_data_direction direction_of(const struct verbs_mr *mr)
{
	return mr->access & IB_ACCESS_REMOTE_WRITE ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

/* Adapters refuse too many pages but rxe does not, so check here, where tests will notice. */
struct ib_mr *os_verbs_alloc_mr(struct os_verbs *verbs, u32 pages)
{
	struct ib_mr *ib_mr;

	if (pages > verbs->limits.mr_pages)
		return NULL;
	ib_mr = ib_alloc_mr(verbs->pd, IB_MR_TYPE_MEM_REG, pages);
	return IS_ERR(ib_mr) ? NULL : ib_mr;
}

/* 2 MiB if the device has that page size, and @address and each break in @table line up with it. */
static unsigned int page_size_for(const struct os_verbs_limits *limits,
				  const struct os_span *span,
				  const struct sg_table *table, u32 address)
{
	u64 bits = address ^ sg_dma_address(table->sgl);
	struct scatterlist *sg;
	unsigned int i;

	if (!limits->huge_pages || !os_page_is_huge(os_span_page(span)))
		return limits->mr_page_size;
	for_each_sgtable_dma_sg(table, sg, i) {
		if (i)
			bits |= sg_dma_address(sg);
		if (i + 1 < table->nents)
			bits |= sg_dma_address(sg) + sg_dma_len(sg);
	}
	return IS_ALIGNED(bits, SZ_2M) ? SZ_2M : limits->mr_page_size;
}

struct os_link_mr *os_verbs_create_mr(struct os_link *link,
				      const struct os_span *span, u32 address,
				      unsigned int rights)
{
	unsigned int offset = offset_in_page(span->offset);
	unsigned int count = DIV_ROUND_UP(offset + span->length, PAGE_SIZE);
	struct page **pages = span->pages + (span->offset >> PAGE_SHIFT);
	struct os_verbs *verbs = to_verbs(link);
	struct ib_device *device = verbs->device;
	struct verbs_mr *mr;
	unsigned int page_size;
	struct sg_table *table;
	struct ib_mr *ib_mr;

	if (os_account_charge(verbs->account, device, 1))
		return NULL;
	mr = kzalloc(sizeof(*mr), OS_GFP);
	if (!mr)
		goto out_refund;
	if (rights & ONESIDED_READ)
		mr->access |= IB_ACCESS_REMOTE_READ;
	if (rights & ONESIDED_WRITE)
		mr->access |= IB_ACCESS_REMOTE_WRITE | IB_ACCESS_LOCAL_WRITE;

	table = &mr->table;
	if (sg_alloc_table_from_pages_segment(table, pages, count, offset,
					      span->length,
					      ib_dma_max_seg_size(device), OS_GFP))
		goto out_free_table;
	if (ib_dma_map_sgtable_attrs(device, table, direction_of(mr), 0))
		goto out_free_table;
	page_size = page_size_for(&verbs->limits, span, table, address);
	ib_mr = os_verbs_alloc_mr(verbs,
				  DIV_ROUND_UP_ULL(address % page_size + span->length, page_size));
	if (!ib_mr)
		goto out_unmap;
	if (ib_map_mr_sg(ib_mr, table->sgl, table->nents, NULL, page_size) !=
	    table->nents || ib_mr->length != span->length)
		goto out_dereg;

	/* Hides the DMA address from the peer, but keeps the page offset that drivers rely on. */
	ib_mr->iova = address;
	ib_update_fast_reg_key(ib_mr, get_random_u8());
	mr->ib_mr = ib_mr;
	mr->base.rkey = ib_mr->rkey;
	return &mr->base;

out_dereg:
	ib_dereg_mr(ib_mr);
out_unmap:
	ib_dma_unmap_sgtable_attrs(device, table, direction_of(mr), 0);
out_free_table:
	sg_free_table(table);
	kfree(mr);
out_refund:
	os_account_refund(verbs->account, device, 1);
	return NULL;
}

void os_verbs_destroy_mr(struct os_link *link, struct os_link_mr *link_mr)
{
	struct verbs_mr *mr = to_mr(link_mr);
	struct sg_page_iter iter;

	if (!ib_dereg_mr(mr->ib_mr)) {
		ib_dma_unmap_sgtable_attrs(to_verbs(link)->device, &mr->table, direction_of(mr), 0);
	} else {
		/* The adapter may still reach the pages, so they must never be reused. */
		pr_err_ratelimited("the adapter kept an MR; leaking its pages\n");
		for_each_sgtable_page(&mr->table, &iter, 0)
			get_page(sg_page_iter_page(&iter));
	}
	os_account_refund(to_verbs(link)->account, to_verbs(link)->device, 1);
	sg_free_table(&mr->table);
	kfree(mr);
}

bool os_verbs_reg_mr(struct os_link *link, struct os_link_mr *link_mr)
{
	struct verbs_mr *mr = to_mr(link_mr);
	struct os_verbs *verbs = to_verbs(link);
	struct os_verbs_work *work;

	if (!os_verbs_has_room(verbs, 1))
		return false;
	work = os_verbs_add_work(verbs, OS_VERBS_REGISTER, 0);
	work->wr.opcode = IB_WR_REG_MR;
	work->reg.mr = mr->ib_mr;
	work->reg.key = mr->ib_mr->rkey;
	work->reg.access = mr->access;
	return true;
}

/* siw answers READs from its send queue's thread, so a LOCAL_INV waits for one that has begun. */
bool os_verbs_inv_mr(struct os_link *link, struct os_link_mr *link_mr, u64 *number)
{
	struct verbs_mr *mr = to_mr(link_mr);
	struct os_verbs *verbs = to_verbs(link);
	struct os_verbs_work *work;

	if (mr->invalidated)
		return true;
	if (!os_verbs_has_room(verbs, 1))
		return false;
	work = os_verbs_add_work(verbs, OS_VERBS_REGISTER, 0);
	work->wr.opcode = IB_WR_LOCAL_INV;
	work->wr.ex.invalidate_rkey = mr->ib_mr->rkey;
	mr->invalidated = true;
	*number = link->posted;
	return true;
}
