// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An endpoint's life: its name, what is bound to it, enabling and closing. */
#include <stdlib.h>
#include <sys/param.h>

#include "progress.h"

static const uint64_t counted_flags[OSFI_COUNTS] = {
	[OSFI_COUNT_SEND] = FI_SEND,
	[OSFI_COUNT_RECV] = FI_RECV,
	[OSFI_COUNT_READ] = FI_READ,
	[OSFI_COUNT_WRITE] = FI_WRITE,
};

/*
 * An endpoint's name normally carries a random secret. If the program chooses the port, peers may
 * build the name without hearing from the endpoint, so it uses the user's secret file.
 */
static int listen_at(struct osfi_ep *ep, struct osfi_name name)
{
	char secret[ONESIDED_SECRET_SIZE];
	struct onesided_address bound;
	struct osfi_name_text text;
	int ret;

	if (!osfi_name_port(&name) && !*name.secret) {
		ret = onesided_secret_generate(secret);
		if (ret)
			return osfi_failed(ret);
		memcpy(name.secret, secret, sizeof(name.secret));
	}
	osfi_name_to_text(&name, &text);
	ret = onesided_listen_home(ep->domain->ctx, text.address, text.secret, &bound, &ep->home);
	if (ret)
		return osfi_failed(ret);
	osfi_name_set_port(&name, bound.port);
	ep->name = name;
	return 0;
}

/*
 * Closes the listener and discards its unreceived messages, which would otherwise stay until the
 * domain closes.
 */
static void leave(struct onesided *ctx, uint32_t home)
{
	onesided_unlisten(ctx, home);
	osfi_drain(ctx, home);
}

static int ep_setname(fid_t fid, void *name, size_t length)
{
	struct osfi_ep *ep = OSFI_OF(ep, fid);
	const uint32_t old = ep->home;
	int ret = 0;

	if (!osfi_name_is_valid(name, length))
		return -FI_EINVAL;
	pthread_mutex_lock(&ep->domain->lock);
	if (ep->queue)
		ret = -FI_EOPBADSTATE;
	else if (memcmp(name, &ep->name, length) != 0)
		ret = listen_at(ep, *(const struct osfi_name *)name);
	if (ep->home != old)
		leave(ep->domain->ctx, old);
	pthread_mutex_unlock(&ep->domain->lock);
	return ret;
}

static int ep_getname(fid_t fid, void *name, size_t *length)
{
	const bool fits = *length >= sizeof(struct osfi_name);

	osfi_name_copy_out(&OSFI_OF(ep, fid)->name, name, length);
	return fits ? 0 : -FI_ETOOSMALL;
}

static void bind_side(struct osfi_side *side, struct osfi_cq *cq, uint64_t flags)
{
	side->cq = cq;
	side->selective = flags & FI_SELECTIVE_COMPLETION;
	cq->users++;
}

static int bind_cq(struct osfi_ep *ep, struct osfi_cq *cq, uint64_t flags)
{
	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return -FI_EBADFLAGS;
	if (cq->domain != ep->domain || (flags & FI_TRANSMIT && ep->tx.cq) ||
	    (flags & FI_RECV && ep->rx.cq))
		return -FI_EINVAL;
	if (flags & FI_TRANSMIT)
		bind_side(&ep->tx, cq, flags);
	if (flags & FI_RECV)
		bind_side(&ep->rx, cq, flags);
	return 0;
}

/* Counting a peer's accesses would need FI_RMA_EVENT. */
static int bind_cntr(struct osfi_ep *ep, struct osfi_cntr *cntr, uint64_t flags)
{
	if (flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE))
		return -FI_EBADFLAGS;
	for (int i = 0; i < OSFI_COUNTS; i++)
		if (cntr->domain != ep->domain || (flags & counted_flags[i] && ep->cntrs[i]))
			return -FI_EINVAL;
	for (int i = 0; i < OSFI_COUNTS; i++) {
		if (flags & counted_flags[i]) {
			ep->cntrs[i] = cntr;
			cntr->users++;
		}
	}
	return 0;
}

static int bind_av(struct osfi_ep *ep, struct osfi_av *av)
{
	if (av->domain != ep->domain || ep->av)
		return -FI_EINVAL;
	ep->av = av;
	av->users++;
	return 0;
}

static int ep_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct osfi_ep *ep = OSFI_OF(ep, fid);
	int ret;

	pthread_mutex_lock(&ep->domain->lock);
	if (ep->queue)
		ret = -FI_EOPBADSTATE;
	else if (other->fclass == FI_CLASS_CQ)
		ret = bind_cq(ep, OSFI_OF(cq, other), flags);
	else if (other->fclass == FI_CLASS_CNTR)
		ret = bind_cntr(ep, OSFI_OF(cntr, other), flags);
	else if (other->fclass == FI_CLASS_AV)
		ret = bind_av(ep, OSFI_OF(av, other));
	else
		ret = other->fclass == FI_CLASS_EQ ? 0 : -FI_EINVAL;
	pthread_mutex_unlock(&ep->domain->lock);
	return ret;
}

/* Whether the endpoint can post something that has neither a CQ nor a counter. */
static bool lacks_a_queue(const struct osfi_ep *ep)
{
	for (int i = 0; i < OSFI_COUNTS; i++)
		if (ep->caps & counted_flags[i] && !ep->cntrs[i] &&
		    !(i == OSFI_COUNT_RECV ? ep->rx.cq : ep->tx.cq))
			return true;
	return false;
}

static int enable(struct osfi_ep *ep)
{
	struct osfi_domain *domain = ep->domain;
	int ret;

	if (ep->queue)
		return 0;
	if (!ep->av)
		return -FI_ENOAV;
	if (lacks_a_queue(ep))
		return -FI_ENOCQ;
	ret = osfi_domain_reserve(domain, ep->depth);
	if (ret)
		return ret;
	ret = onesided_queue_create(domain->ring, ep->depth, ep->home, &ep->queue);
	if (ret)
		domain->reserved -= ep->depth;
	else if (ep->rx.cq && ep->rx.cq->holding)
		onesided_hold_notifications(domain->ctx, ep->home, true);
	return ret ? osfi_failed(ret) : 0;
}

static int op_flags(struct osfi_ep *ep, uint64_t *flags, bool set)
{
	const uint64_t way = *flags & (FI_TRANSMIT | FI_RECV);
	struct osfi_side *side = way == FI_RECV ? &ep->rx : &ep->tx;

	if (way != FI_TRANSMIT && way != FI_RECV)
		return -FI_EINVAL;
	if (!set)
		*flags = side->op_flags;
	else if (*flags & ~(way | (way == FI_RECV ? OSFI_RX_OP_FLAGS : OSFI_TX_OP_FLAGS)))
		return -FI_EBADFLAGS;
	else
		side->op_flags = *flags & ~way;
	return 0;
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	struct osfi_ep *ep = OSFI_OF(ep, fid);
	int ret = -FI_ENOSYS;

	pthread_mutex_lock(&ep->domain->lock);
	if (command == FI_ENABLE)
		ret = enable(ep);
	else if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG)
		ret = op_flags(ep, arg, command == FI_SETOPSFLAG);
	pthread_mutex_unlock(&ep->domain->lock);
	return ret;
}

/* Only a receive that has no message yet is cancelled, and the call does not say whether. */
static ssize_t ep_cancel(fid_t fid, void *context)
{
	struct osfi_ep *ep = OSFI_OF(ep, fid);
	const struct osfi_op *op;

	pthread_mutex_lock(&ep->domain->lock);
	TAILQ_FOREACH(op, &ep->active, link)
		if (op->entry.op_context == context && op->entry.flags & FI_RECV &&
		    !onesided_cancel(ep->queue, (uintptr_t)op))
			break;
	pthread_mutex_unlock(&ep->domain->lock);
	return 0;
}

static bool is_idle(const void *ep)
{
	return TAILQ_EMPTY(&((const struct osfi_ep *)ep)->active);
}

static void unbind(struct osfi_ep *ep)
{
	if (ep->av)
		ep->av->users--;
	if (ep->tx.cq)
		ep->tx.cq->users--;
	if (ep->rx.cq)
		ep->rx.cq->users--;
	for (int i = 0; i < OSFI_COUNTS; i++)
		if (ep->cntrs[i])
			ep->cntrs[i]->users--;
}

/*
 * What has not ended is dropped without a completion, but injects are delivered.
 * If one cannot be, the endpoint is closed all the same.
 */
static int ep_close(struct fid *fid)
{
	struct osfi_ep *ep = OSFI_OF(ep, fid);
	struct osfi_domain *domain = ep->domain;
	int lost;

	pthread_mutex_lock(&domain->lock);
	osfi_progress(domain);
	ep->closing = true;
	pthread_mutex_unlock(&domain->lock);
	lost = onesided_queue_destroy(ep->queue);
	if (lost)
		osfi_failed(lost);
	leave(domain->ctx, ep->home);

	pthread_mutex_lock(&domain->lock);
	while (osfi_wait(domain, is_idle, ep, -1) == -FI_EINTR)
		;
	osfi_claims_discard(ep);
	domain->reserved -= ep->queue ? ep->depth : 0;
	LIST_REMOVE(ep, link);
	unbind(ep);
	domain->users--;
	pthread_mutex_unlock(&domain->lock);
	free(ep->routes);
	free(ep);
	return lost ? -FI_EIO : 0;
}

static int ep_getopt(fid_t fid, int level, int name, void *value, size_t *length)
{
	return -FI_ENOPROTOOPT;
}

static int ep_setopt(fid_t fid, int level, int name, const void *value, size_t length)
{
	return -FI_ENOPROTOOPT;
}

OSFI_UNSUPPORTED(int, no_tx_ctx, struct fid_ep *ep, int index, struct fi_tx_attr *attr,
		 struct fid_ep **tx, void *context)
OSFI_UNSUPPORTED(int, no_rx_ctx, struct fid_ep *ep, int index, struct fi_rx_attr *attr,
		 struct fid_ep **rx, void *context)
OSFI_UNSUPPORTED(ssize_t, no_size_left, struct fid_ep *ep)
OSFI_UNSUPPORTED(int, no_getpeer, struct fid_ep *ep, void *name, size_t *length)
OSFI_UNSUPPORTED(int, no_connect, struct fid_ep *ep, const void *name, const void *data,
		 size_t length)
OSFI_UNSUPPORTED(int, no_accept, struct fid_ep *ep, const void *data, size_t length)
OSFI_UNSUPPORTED(int, no_shutdown, struct fid_ep *ep, uint64_t flags)
OSFI_UNSUPPORTED(int, no_join, struct fid_ep *ep, const void *name, uint64_t flags,
		 struct fid_mc **mc, void *context)

static struct fi_ops ep_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = ep_close,
	.bind = ep_bind,
	.control = ep_control,
	.ops_open = osfi_no_ops_open,
};

static struct fi_ops_ep ep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.cancel = ep_cancel,
	.getopt = ep_getopt,
	.setopt = ep_setopt,
	.tx_ctx = no_tx_ctx,
	.rx_ctx = no_rx_ctx,
	.rx_size_left = no_size_left,
	.tx_size_left = no_size_left,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = ep_setname,
	.getname = ep_getname,
	.getpeer = no_getpeer,
	.connect = no_connect,
	.accept = no_accept,
	.shutdown = no_shutdown,
	.join = no_join,
};

static unsigned int queue_size(size_t asked)
{
	return MIN(asked ?: OSFI_QUEUE_SIZE, OSFI_QUEUE_SIZE_MAX);
}

int osfi_ep_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **opened,
		 void *context)
{
	struct osfi_domain *domain = OSFI_OF(domain, fid);
	struct osfi_ep *ep;
	int ret;

	if (!info || !info->ep_attr || !info->tx_attr || !info->rx_attr ||
	    info->ep_attr->type != FI_EP_RDM ||
	    (info->src_addr && !osfi_name_is_valid(info->src_addr, info->src_addrlen)) ||
	    !osfi_domain_offers(domain, info->caps))
		return -FI_EINVAL;
	if (info->tx_attr->op_flags & ~OSFI_TX_OP_FLAGS ||
	    info->rx_attr->op_flags & ~OSFI_RX_OP_FLAGS)
		return -FI_EBADFLAGS;
	ep = malloc(sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	*ep = (struct osfi_ep){
		.fid = {
			.fid = { FI_CLASS_EP, context, &ep_fid_ops },
			.ops = &ep_ops,
			.cm = &cm_ops,
			.msg = &osfi_msg_ops,
			.rma = &osfi_rma_ops,
			.tagged = &osfi_tagged_ops,
			.atomic = &osfi_atomic_ops,
		},
		.domain = domain,
		.caps = info->caps,
		.tx.op_flags = info->tx_attr->op_flags,
		.rx.op_flags = info->rx_attr->op_flags,
		.needs_contexts = info->mode & (FI_CONTEXT | FI_CONTEXT2),
		.tx_size = queue_size(info->tx_attr->size),
		/* A write may have a flush behind it. */
		.depth = 2 * queue_size(info->tx_attr->size) + queue_size(info->rx_attr->size),
		.active = TAILQ_HEAD_INITIALIZER(ep->active),
		.claims = TAILQ_HEAD_INITIALIZER(ep->claims),
	};
	ep->first_depth = ep->depth;
	/*
	 * Listen and join the list under one lock. A thread that found an event for a listener with
	 * no endpoint would take the endpoint for closed, and discard its messages.
	 */
	pthread_mutex_lock(&domain->lock);
	ret = listen_at(ep, info->src_addr ? *(const struct osfi_name *)info->src_addr :
					     domain->source.name);
	if (!ret) {
		LIST_INSERT_HEAD(&domain->endpoints, ep, link);
		domain->users++;
	}
	pthread_mutex_unlock(&domain->lock);
	if (ret)
		free(ep);
	else
		*opened = &ep->fid;
	return ret;
}
