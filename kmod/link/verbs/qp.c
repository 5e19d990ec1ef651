// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What one verbs link holds on its device: a PD, a QP, two CQs and the frame buffers.
 * An rkey can be guessed, so each link has a protection domain to itself.
 */
#include <linux/vmalloc.h>

#include "link/verbs/verbs.h"

/* Bounds what a driver allocates for one MR, which nobody is charged for. */
#define MAX_MR_SHIFT	24

/* rxe calls these under its CQ lock, so they only wake the owner. */
static void send_interrupt(struct ib_cq *cq, void *context)
{
	struct os_verbs *verbs = context;

	WRITE_ONCE(verbs->send_armed, false);
	verbs->link.events->wake(verbs->link.owner);
}

static void recv_interrupt(struct ib_cq *cq, void *context)
{
	struct os_verbs *verbs = context;

	WRITE_ONCE(verbs->link.armed, false);
	verbs->link.events->wake(verbs->link.owner);
}

static struct ib_cq *create_cq(struct os_verbs *verbs, ib_comp_handler handler,
			       unsigned int entries, unsigned int vector)
{
	const struct ib_cq_init_attr attr = {
		.cqe = entries,
		.comp_vector = vector % verbs->device->num_comp_vectors,
	};
	struct ib_cq *cq = ib_create_cq(verbs->device, handler, NULL, verbs, &attr);

	return IS_ERR(cq) ? NULL : cq;
}

static int create_queues(struct os_verbs *verbs)
{
	/* On iWARP a confirmation is two work requests, in the place of one READ; see iwarp.c. */
	const unsigned int sends = OS_VERBS_SLOTS - 1 + verbs->iwarp;
	struct os_verbs_limits *limits = &verbs->limits;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = sends,
		.cap.max_recv_wr = OS_LINK_FRAMES,
		.cap.max_send_sge = limits->write_sges,
		.cap.max_recv_sge = 1,
		.cap.max_inline_data = limits->inline_bytes,
	};
	const struct ib_qp_cap wanted = attr.cap;
	static atomic_t next_vector;
	unsigned int vector = atomic_inc_return(&next_vector);

	verbs->send_cq = create_cq(verbs, send_interrupt, sends, vector);
	verbs->recv_cq = create_cq(verbs, recv_interrupt, OS_LINK_FRAMES, vector);
	if (!verbs->send_cq || !verbs->recv_cq)
		return -ENOMEM;
	attr.send_cq = verbs->send_cq;
	attr.recv_cq = verbs->recv_cq;

	/* No device attribute gives the largest inline size, so try less until one is accepted. */
	while (rdma_create_qp(verbs->id, verbs->pd, &attr)) {
		if (!limits->inline_bytes)
			return -ENOMEM;
		limits->inline_bytes = round_down(limits->inline_bytes / 3, 32);
		/* A driver may have written to the attributes before failing. */
		attr.cap = wanted;
		attr.cap.max_inline_data = limits->inline_bytes;
	}
	verbs->qp = verbs->id->qp;
	limits->inline_bytes = min(limits->inline_bytes, attr.cap.max_inline_data);
	return 0;
}

static int create_buffer(struct os_verbs *verbs, struct os_verbs_buffer *buffer,
			 enum dma_data_direction direction)
{
	void *data = kzalloc(OS_FRAME_SIZE, OS_GFP);

	if (!data)
		return -ENOMEM;
	buffer->dma = ib_dma_map_single(verbs->device, data, OS_FRAME_SIZE, direction);
	if (ib_dma_mapping_error(verbs->device, buffer->dma)) {
		kfree(data);
		return -ENOMEM;
	}
	buffer->data = data;
	return 0;
}

static void destroy_buffer(struct os_verbs *verbs,
			   const struct os_verbs_buffer *buffer,
			   enum dma_data_direction direction)
{
	if (!buffer->data)
		return;
	ib_dma_unmap_single(verbs->device, buffer->dma, OS_FRAME_SIZE, direction);
	kfree(buffer->data);
}

static int create_sinks(struct os_verbs *verbs)
{
	u32 pages = min_t(u32, OS_VERBS_PIECE / verbs->limits.mr_page_size + 1,
			  verbs->limits.mr_pages);
	unsigned int i;

	sg_init_table(verbs->sink_list, OS_VERBS_SGES);
	for (i = 0; i < OS_VERBS_SINKS; i++) {
		verbs->sinks[i] = os_verbs_alloc_mr(verbs, pages);
		if (!verbs->sinks[i])
			return -ENOMEM;
	}
	return create_buffer(verbs, &verbs->spare, DMA_FROM_DEVICE);
}

/* After a failure, what was made is undone when the link is freed. */
int os_verbs_prepare(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);
	struct ib_device *device = verbs->id->device;
	struct os_verbs_limits *limits = &verbs->limits;
	unsigned int i, objects;
	struct ib_pd *pd;
	int err;

	err = os_verbs_find_limits(device, limits);
	if (err)
		return err;
	/* The CM ID is destroyed before the other objects, so they need their own reference. */
	if (!ib_device_try_get(device))
		return -ENETDOWN;
	verbs->device = device;
	verbs->driver = os_verbs_driver_of(device);
	strscpy(link->device, device->name, sizeof(link->device));
	verbs->iwarp = rdma_protocol_iwarp(device, verbs->id->port_num);
	if (!verbs->iwarp)
		link->packet_size = ib_mtu_enum_to_int(verbs->id->route.path_rec->mtu);
	link->trusted_length = U32_MAX;
	link->loses_greetings = !verbs->iwarp;
	link->acknowledges = !verbs->iwarp;
	link->needs_inv_mr = verbs->driver->reads_after_dereg;
	link->quirks = verbs->driver->lends_pages ? OS_LINK_CONFIRM_READS : 0;
	link->mr_shift = min(ilog2(limits->mr_pages) + ilog2(limits->mr_page_size), MAX_MR_SHIFT);
	if (verbs->driver->prepare)
		verbs->driver->prepare(verbs);

	/* The domain, the queue pair, two completion queues and the sinks. */
	objects = 4 + (verbs->iwarp ? OS_VERBS_SINKS : 0);
	verbs->account = os_account_get(link->account);
	err = os_account_charge(verbs->account, device, objects);
	if (err)
		return err;
	verbs->charged = objects;

	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return -ENOMEM;
	verbs->pd = pd;
	verbs->lkey = pd->local_dma_lkey;

	/* kmalloc() would round these up by half. */
	verbs->works = os_vzalloc(OS_VERBS_SLOTS * sizeof(*verbs->works));
	if (!verbs->works || create_queues(verbs) || (verbs->iwarp && create_sinks(verbs)))
		return -ENOMEM;
	for (i = 0; i < OS_VERBS_TX; i++)
		if (create_buffer(verbs, &verbs->tx[i], DMA_TO_DEVICE))
			return -ENOMEM;
	for (i = 0; i < OS_LINK_FRAMES; i++)
		if (create_buffer(verbs, &verbs->rx[i], DMA_FROM_DEVICE) ||
		    os_verbs_post_receive(verbs, i))
			return -ENOMEM;
	return 0;
}

/* Holds the device meanwhile: rdma_cm lets a removal proceed before it has put the GID. */
void os_verbs_destroy_id(struct rdma_cm_id *id)
{
	struct ib_device *device = READ_ONCE(id->device);
	bool held = device && ib_device_try_get(device);

	rdma_destroy_id(id);
	if (held)
		ib_device_put(device);
}

/*
 * Afterwards the adapter reaches no local buffer, and raises no interrupt. The CM ID goes first,
 * so that no event finds the QP gone, and because on iWARP the ID holds a reference to the QP.
 */
void os_verbs_destroy_queues(struct os_verbs *verbs)
{
	unsigned int i;

	os_verbs_destroy_id(verbs->id);
	verbs->id = NULL;
	if (verbs->qp)
		ib_destroy_qp(verbs->qp);
	if (verbs->link.started && verbs->driver->qp_destroyed)
		verbs->driver->qp_destroyed(verbs);
	if (verbs->send_cq)
		ib_destroy_cq(verbs->send_cq);
	if (verbs->recv_cq)
		ib_destroy_cq(verbs->recv_cq);
	for (i = 0; i < OS_VERBS_SINKS && verbs->sinks[i]; i++)
		ib_dereg_mr(verbs->sinks[i]);
	for (i = 0; verbs->works && i < OS_VERBS_SLOTS; i++)
		os_verbs_unmap_work(verbs, &verbs->works[i]);
}

void os_verbs_release(struct os_verbs *verbs)
{
	unsigned int i;

	for (i = 0; i < OS_VERBS_TX; i++)
		destroy_buffer(verbs, &verbs->tx[i], DMA_TO_DEVICE);
	for (i = 0; i < OS_LINK_FRAMES; i++)
		destroy_buffer(verbs, &verbs->rx[i], DMA_FROM_DEVICE);
	destroy_buffer(verbs, &verbs->spare, DMA_FROM_DEVICE);
	vfree(verbs->works);
	if (verbs->pd)
		ib_dealloc_pd(verbs->pd);
	os_account_refund(verbs->account, verbs->device, verbs->charged);
	os_account_put(verbs->account);
	if (verbs->device)
		ib_device_put(verbs->device);
}
