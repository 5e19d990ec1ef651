// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A domain: its context, and the ring that its endpoints share. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "instances.h"

#define EVENT_ENTRIES 256
#define FIRST_CAPACITY 4096

void osfi_domain_hold(struct osfi_domain *domain)
{
	pthread_mutex_lock(&domain->lock);
	domain->users++;
	pthread_mutex_unlock(&domain->lock);
}

int osfi_domain_release(struct osfi_domain *domain, const unsigned int *users)
{
	bool busy;

	pthread_mutex_lock(&domain->lock);
	busy = users && *users;
	domain->users -= !busy;
	pthread_mutex_unlock(&domain->lock);
	return busy ? -FI_EBUSY : 0;
}

int osfi_domain_reserve(struct osfi_domain *domain, unsigned int entries)
{
	unsigned int capacity = domain->capacity;

	if (entries > ONESIDED_RING_MAX - domain->reserved)
		return -FI_ENOSPC;
	while (capacity < domain->reserved + entries)
		capacity *= 2;
	if (capacity != domain->capacity) {
		const int ret = onesided_ring_resize(domain->ring, capacity, EVENT_ENTRIES);

		if (ret)
			return osfi_failed(ret);
		domain->capacity = capacity;
	}
	domain->reserved += entries;
	return 0;
}

static void destroy(struct osfi_domain *domain)
{
	struct osfi_op *op, *next;

	for (op = TAILQ_FIRST(&domain->spare); op; op = next) {
		next = TAILQ_NEXT(op, link);
		free(op);
	}
	onesided_close(domain->ctx);
	free(domain->mrs);
	free(domain);
}

static int domain_close(struct fid *fid)
{
	struct osfi_domain *domain = OSFI_OF(domain, fid);

	if (domain->users)
		return -FI_EBUSY;
	osfi_domain_unlist(domain);
	domain->fabric->users--;
	destroy(domain);
	return 0;
}

/* The provider posts no events, so an event queue can be bound only with no flags. */
static int domain_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	if (other->fclass != FI_CLASS_EQ)
		return -FI_EINVAL;
	return flags ? -FI_ENOSYS : 0;
}

OSFI_UNSUPPORTED(int, no_scalable_ep, struct fid_domain *domain, struct fi_info *info,
		 struct fid_ep **sep, void *context)
OSFI_UNSUPPORTED(int, no_poll_open, struct fid_domain *domain, struct fi_poll_attr *attr,
		 struct fid_poll **pollset)
OSFI_UNSUPPORTED(int, no_stx_ctx, struct fid_domain *domain, struct fi_tx_attr *attr,
		 struct fid_stx **stx, void *context)
OSFI_UNSUPPORTED(int, no_srx_ctx, struct fid_domain *domain, struct fi_rx_attr *attr,
		 struct fid_ep **srx, void *context)

static struct fi_ops domain_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = domain_close,
	.bind = domain_bind,
	.control = osfi_no_control,
	.ops_open = osfi_no_ops_open,
};

static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = osfi_av_open,
	.cq_open = osfi_cq_open,
	.endpoint = osfi_ep_open,
	.scalable_ep = no_scalable_ep,
	.cntr_open = osfi_cntr_open,
	.poll_open = no_poll_open,
	.stx_ctx = no_stx_ctx,
	.srx_ctx = no_srx_ctx,
	.query_atomic = osfi_atomic_query,
};

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static int set_deadline(struct onesided *ctx)
{
	char *text = NULL, *end;
	unsigned long long number;
	const char *unit;
	bool seconds;

	if (fi_param_get(&osfi_provider, "deadline", &text) || !*skip_space(text))
		return 0;
	number = strtoull(text, &end, 10);
	unit = skip_space(end);
	seconds = !strncasecmp(unit, "s", 1);
	if ((seconds || !strncasecmp(unit, "ms", 2)) && !*skip_space(unit + (seconds ? 1 : 2)) &&
	    number <= UINT32_MAX &&
	    !onesided_set_option(ctx, ONESIDED_OPT_DEADLINE_MS, seconds ? number * 1000 : number))
		return 0;
	FI_WARN(&osfi_provider, FI_LOG_DOMAIN,
		"FI_ONESIDED_DEADLINE must be a whole number and a unit, from 200ms to 3600s\n");
	return -FI_EINVAL;
}

/* fi_getinfo() gives both the address and the interface, but a program may drop either. */
static int find_source(const struct fi_info *info, struct osfi_source *source)
{
	const struct osfi_source_wish wish = {
		.interface = info->domain_attr->name,
		.at = osfi_name_is_valid(info->src_addr, info->src_addrlen) ? info->src_addr : NULL,
	};
	struct osfi_source sources[OSFI_SOURCES_MAX];

	if (wish.at && wish.interface)
		snprintf(source->interface, sizeof(source->interface), "%s", wish.interface);
	else if (osfi_sources_find(wish, sources))
		*source = sources[0];
	else if (!wish.at)
		return -FI_ENODATA;
	if (wish.at) {
		source->name = *wish.at;
		osfi_name_set_port(&source->name, 0);
		memset(source->name.secret, 0, sizeof(source->name.secret));
	}
	return 0;
}

static int open_context(struct osfi_domain *domain)
{
	int ret = onesided_open(&domain->ctx);

	if (!ret)
		ret = onesided_ring_create(domain->ctx, FIRST_CAPACITY, EVENT_ENTRIES,
					   &domain->ring);
	if (!ret)
		ret = onesided_queue_create(domain->ring, 1, 0, &domain->wake_queue);
	domain->capacity = FIRST_CAPACITY;
	domain->reserved = EVENT_ENTRIES + 1;
	return ret ? osfi_failed(ret) : set_deadline(domain->ctx);
}

int osfi_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **opened,
		     void *context)
{
	struct osfi_domain *domain;
	int ret;

	if (!info || !info->domain_attr)
		return -FI_EINVAL;
	domain = malloc(sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	*domain = (struct osfi_domain){
		.fid = { { FI_CLASS_DOMAIN, context, &domain_fid_ops }, &domain_ops, &osfi_mr_ops },
		.fabric = OSFI_OF(fabric, fabric),
		.provider_keys = info->domain_attr->mr_mode & FI_MR_PROV_KEY,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.spare = TAILQ_HEAD_INITIALIZER(domain->spare),
	};
	ret = find_source(info, &domain->source) ?: open_context(domain);
	if (ret) {
		destroy(domain);
		return ret;
	}
	domain->fabric->users++;
	osfi_domain_list(domain);
	*opened = &domain->fid;
	return 0;
}
