// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* fi_getinfo(): what the provider can do, and whether that meets the hints. */
#include <stdlib.h>
#include <sys/param.h>

#include "instances.h"

#define MESSAGE_CAPS (FI_MSG | FI_TAGGED)
#define MEMORY_CAPS (FI_RMA | FI_ATOMIC)
#define MESSAGE_WAYS (FI_SEND | FI_RECV)
#define MEMORY_WAYS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define TX_CAPS (MESSAGE_CAPS | MEMORY_CAPS | FI_SEND | FI_READ | FI_WRITE | FI_FENCE)
#define RX_CAPS \
	(MESSAGE_CAPS | MEMORY_CAPS | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_DIRECTED_RECV)
/* Programs give FI_REMOTE_CQ_DATA as a capability, although it is only a flag. */
#define CAPS (TX_CAPS | RX_CAPS | DOMAIN_CAPS | FI_REMOTE_CQ_DATA)
#define ORDER                                                                             \
	(FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | \
	 FI_ORDER_ATOMIC_WAW)
/* Keys are the module's, and memory is pinned. Offsets count from zero. */
#define MR_MODE (FI_MR_PROV_KEY | FI_MR_ALLOCATED)
/* The top bit marks a protocol as a provider's own. Newer headers have no name for it. */
#define PROTOCOL (UINT32_C(1) << 31)

static const struct fi_tx_attr tx_attr = {
	.caps = TX_CAPS,
	.msg_order = ORDER,
	.inject_size = ONESIDED_INLINE_MAX,
	.size = OSFI_QUEUE_SIZE,
	.iov_limit = 1,
	.rma_iov_limit = 1,
};

static const struct fi_rx_attr rx_attr = {
	.caps = RX_CAPS,
	.msg_order = ORDER,
	.size = OSFI_QUEUE_SIZE,
	.iov_limit = 1,
};

static const struct fi_ep_attr ep_attr = {
	.type = FI_EP_RDM,
	.protocol = PROTOCOL,
	.protocol_version = OSFI_NAME_VERSION,
	.max_msg_size = OSFI_MESSAGE_MAX,
	.max_order_raw_size = ONESIDED_INLINE_MAX,
	.max_order_war_size = ONESIDED_INLINE_MAX,
	.max_order_waw_size = ONESIDED_INLINE_MAX,
	/* 64 fields of one bit each, so any mask will do. */
	.mem_tag_format = UINT64_C(0xaaaaaaaaaaaaaaaa),
	.tx_ctx_cnt = 1,
	.rx_ctx_cnt = 1,
};

static const struct fi_domain_attr domain_attr = {
	.threading = FI_THREAD_SAFE,
	.control_progress = FI_PROGRESS_AUTO,
	.data_progress = FI_PROGRESS_AUTO,
	.resource_mgmt = FI_RM_ENABLED,
	.mr_key_size = sizeof(uint64_t),
	.cq_data_size = sizeof(uint32_t),
	.cq_cnt = 1024,
	.ep_cnt = 256,
	.tx_ctx_cnt = 256,
	.rx_ctx_cnt = 256,
	.max_ep_tx_ctx = 1,
	.max_ep_rx_ctx = 1,
	.cntr_cnt = 1024,
	.mr_iov_limit = 1,
	.caps = DOMAIN_CAPS,
	.mr_cnt = 524288,
};

/* Each of these returns from its caller with the name of the hint that is not met. */
#define NEED(condition, name)        \
	do {                         \
		if (!(condition))    \
			return name; \
	} while (0)
#define AT_MOST(attr, member) NEED(hint->member <= (attr).member, #attr "." #member)
#define WITHIN(attr, member, bits) NEED(!(hint->member & ~(uint64_t)(bits)), #attr "." #member)

static const char *unmet_tx(const struct fi_tx_attr *hint)
{
	WITHIN(tx_attr, caps, CAPS);
	WITHIN(tx_attr, op_flags, OSFI_TX_OP_FLAGS);
	WITHIN(tx_attr, msg_order, ORDER);
	WITHIN(tx_attr, comp_order, 0);
	AT_MOST(tx_attr, inject_size);
	AT_MOST(tx_attr, iov_limit);
	AT_MOST(tx_attr, rma_iov_limit);
	NEED(hint->size <= OSFI_QUEUE_SIZE_MAX, "tx_attr.size");
	return NULL;
}

static const char *unmet_rx(const struct fi_rx_attr *hint)
{
	WITHIN(rx_attr, caps, CAPS);
	WITHIN(rx_attr, op_flags, OSFI_RX_OP_FLAGS);
	WITHIN(rx_attr, msg_order, ORDER);
	WITHIN(rx_attr, comp_order, 0);
	AT_MOST(rx_attr, iov_limit);
	NEED(hint->size <= OSFI_QUEUE_SIZE_MAX, "rx_attr.size");
	return NULL;
}

static const char *unmet_ep(const struct fi_ep_attr *hint)
{
	NEED(hint->type == FI_EP_UNSPEC || hint->type == FI_EP_RDM, "ep_attr.type");
	NEED(!hint->protocol || hint->protocol == ep_attr.protocol, "ep_attr.protocol");
	AT_MOST(ep_attr, protocol_version);
	AT_MOST(ep_attr, max_msg_size);
	AT_MOST(ep_attr, max_order_raw_size);
	AT_MOST(ep_attr, max_order_war_size);
	AT_MOST(ep_attr, max_order_waw_size);
	AT_MOST(ep_attr, tx_ctx_cnt);
	AT_MOST(ep_attr, rx_ctx_cnt);
	AT_MOST(ep_attr, auth_key_size);
	return NULL;
}

static const char *unmet_domain(uint32_t version, const struct fi_domain_attr *hint)
{
	WITHIN(domain_attr, caps, DOMAIN_CAPS);
	AT_MOST(domain_attr, cq_data_size);
	AT_MOST(domain_attr, cq_cnt);
	AT_MOST(domain_attr, ep_cnt);
	AT_MOST(domain_attr, tx_ctx_cnt);
	AT_MOST(domain_attr, rx_ctx_cnt);
	AT_MOST(domain_attr, max_ep_tx_ctx);
	AT_MOST(domain_attr, max_ep_rx_ctx);
	AT_MOST(domain_attr, max_ep_stx_ctx);
	AT_MOST(domain_attr, max_ep_srx_ctx);
	AT_MOST(domain_attr, cntr_cnt);
	AT_MOST(domain_attr, mr_iov_limit);
	AT_MOST(domain_attr, auth_key_size);
	AT_MOST(domain_attr, mr_cnt);
	/* A program that asks for an older version knows nothing of the later members. */
#if OSFI_HEADERS_HAVE(1, 20)
	if (FI_VERSION_GE(version, FI_VERSION(1, 20)))
		AT_MOST(domain_attr, max_ep_auth_key);
#endif
#if OSFI_HEADERS_HAVE(2, 0)
	if (FI_VERSION_GE(version, FI_VERSION(2, 0)))
		AT_MOST(domain_attr, max_group_id);
#endif
	return NULL;
}

static struct osfi_fabric *named_fabric(const struct fi_info *hints)
{
	return hints->fabric_attr ? OSFI_OF(fabric, hints->fabric_attr->fabric) : NULL;
}

static struct osfi_domain *named_domain(const struct fi_info *hints)
{
	return hints->domain_attr ? OSFI_OF(domain, hints->domain_attr->domain) : NULL;
}

static const char *named_interface(const struct fi_info *hints)
{
	return hints->domain_attr ? hints->domain_attr->name : NULL;
}

/* A domain that is open keeps the kind of key that it was opened with. */
static bool takes_our_keys(const struct fi_info *hints)
{
	if (named_domain(hints) && !named_domain(hints)->provider_keys)
		return false;
	return !hints->domain_attr || (hints->domain_attr->mr_mode & MR_MODE) == MR_MODE;
}

static uint64_t asked_caps(const struct fi_info *hints)
{
	return hints->caps | (hints->tx_attr ? hints->tx_attr->caps : 0) |
	       (hints->rx_attr ? hints->rx_attr->caps : 0);
}

static struct osfi_instance_wish instance_wish(uint32_t version, const struct fi_info *hints)
{
	return (struct osfi_instance_wish){
		.version = version,
		.fabric = named_fabric(hints),
		.domain = named_domain(hints),
		.interface = named_interface(hints),
		.caps = asked_caps(hints),
	};
}

static const char *unmet(uint32_t version, const struct fi_info *hints)
{
	const struct osfi_instance_wish wish = instance_wish(version, hints);
	const struct fi_fabric_attr *fabric = hints->fabric_attr;

	/* Before 1.5 the structures were shorter, and keys could not be ours alone. */
	NEED(FI_VERSION_GE(version, FI_VERSION(1, 5)), "version");
	/* These come before any look inside the objects, which may be another provider's. */
	NEED(!wish.fabric || osfi_fabric_find(&wish), "fabric_attr.fabric");
	NEED(!wish.domain || osfi_domain_find(&wish), "domain_attr.domain");
	NEED(!(hints->caps & ~CAPS), "caps");
	NEED(!(asked_caps(hints) & MEMORY_CAPS) || takes_our_keys(hints), "domain_attr.mr_mode");
	NEED(hints->addr_format == FI_FORMAT_UNSPEC, "addr_format");
	NEED(!hints->src_addr || osfi_name_is_valid(hints->src_addr, hints->src_addrlen),
	     "src_addr");
	NEED(!hints->dest_addr || osfi_name_is_valid(hints->dest_addr, hints->dest_addrlen),
	     "dest_addr");
	NEED(!fabric || !fabric->name || !strcmp(fabric->name, OSFI_NAME), "fabric_attr.name");
	return (hints->tx_attr ? unmet_tx(hints->tx_attr) : NULL)	  ?:
		       (hints->rx_attr ? unmet_rx(hints->rx_attr) : NULL) ?:
		       (hints->ep_attr ? unmet_ep(hints->ep_attr) : NULL) ?:
		       (hints->domain_attr ? unmet_domain(version, hints->domain_attr) : NULL);
}

/* A primary capability is given only if asked for, unless none is. */
static uint64_t given_caps(const struct fi_info *hints)
{
	uint64_t caps = asked_caps(hints);

	if (!(caps & (MESSAGE_CAPS | MEMORY_CAPS)))
		caps |= MESSAGE_CAPS | (takes_our_keys(hints) ? MEMORY_CAPS : 0) |
			(caps ? 0 : FI_DIRECTED_RECV);
	if (caps & MESSAGE_CAPS && !(caps & MESSAGE_WAYS))
		caps |= MESSAGE_WAYS;
	if (caps & MEMORY_CAPS && !(caps & MEMORY_WAYS))
		caps |= MEMORY_WAYS;
	return caps | DOMAIN_CAPS | FI_FENCE;
}

static void follow_domain_hints(struct fi_domain_attr *attr, const struct fi_domain_attr *hint)
{
	attr->threading = hint->threading ?: attr->threading;
	attr->control_progress = hint->control_progress ?: attr->control_progress;
	attr->data_progress = hint->data_progress ?: attr->data_progress;
	attr->resource_mgmt = hint->resource_mgmt ?: attr->resource_mgmt;
	attr->av_type = hint->av_type;
}

static void follow_hints(struct fi_info *info, const struct fi_info *hints)
{
	info->caps = given_caps(hints);
	/* The provider needs neither. This tells the endpoint how to report a failed inject. */
	info->mode = hints->mode & (FI_CONTEXT | FI_CONTEXT2);
	info->tx_attr->caps &= info->caps;
	info->rx_attr->caps &= info->caps;
	info->domain_attr->mr_mode = takes_our_keys(hints) ? MR_MODE : 0;
	if (hints->tx_attr) {
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
		info->tx_attr->size = hints->tx_attr->size ?: OSFI_QUEUE_SIZE;
	}
	if (hints->rx_attr) {
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
		info->rx_attr->size = hints->rx_attr->size ?: OSFI_QUEUE_SIZE;
	}
	if (hints->ep_attr && hints->ep_attr->mem_tag_format)
		info->ep_attr->mem_tag_format = hints->ep_attr->mem_tag_format;
	if (hints->domain_attr)
		follow_domain_hints(info->domain_attr, hints->domain_attr);
}

/*
 * Open MPI uses whatever instance an answer names. So a domain that cannot give
 * the answer's capabilities is passed over, although it was opened first.
 */
static void name_instances(struct fi_info *info, uint32_t version, const struct fi_info *hints)
{
	struct osfi_instance_wish wish = instance_wish(version, hints);

	wish.interface = info->domain_attr->name;
	wish.caps = info->caps;
	if (wish.domain)
		wish.fabric = wish.domain->fabric;
	info->fabric_attr->fabric = osfi_fabric_find(&wish);
	info->domain_attr->domain = osfi_domain_find(&wish);
}

/* A name that has no host yet is given the source's. */
static struct osfi_name placed(struct osfi_name name, const struct osfi_source *source)
{
	if (!name.family) {
		name.family = source->name.family;
		memcpy(name.ip, source->name.ip, sizeof(name.ip));
	}
	name.version = OSFI_NAME_VERSION;
	return name;
}

static struct fi_info *describe(uint32_t version, const struct fi_info *hints,
				struct osfi_source *source, const struct osfi_name *near,
				const struct osfi_name *far)
{
	struct osfi_name src = placed(*near, source), dest = placed(*far, source);
	struct fi_tx_attr tx = tx_attr;
	struct fi_rx_attr rx = rx_attr;
	struct fi_ep_attr ep = ep_attr;
	struct fi_domain_attr domain = domain_attr;
	struct fi_fabric_attr fabric = { .name = OSFI_NAME };
	struct fi_info info = {
		.src_addr = &src,
		.src_addrlen = sizeof(src),
		.dest_addr = far->version ? &dest : NULL,
		.dest_addrlen = far->version ? sizeof(dest) : 0,
		.tx_attr = &tx,
		.rx_attr = &rx,
		.ep_attr = &ep,
		.domain_attr = &domain,
		.fabric_attr = &fabric,
	};

	domain.name = source->interface;
	follow_hints(&info, hints);
	name_instances(&info, version, hints);
	return fi_dupinfo(&info);
}

int osfi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *hints, struct fi_info **info)
{
	static const struct fi_info no_hints;
	struct osfi_source sources[OSFI_SOURCES_MAX];
	struct osfi_name near = { 0 }, far = { 0 };
	struct fi_info **tail = info;
	const char *hint;
	size_t count;

	hints = hints ?: &no_hints;
	hint = unmet(version, hints);
	if (hint) {
		FI_INFO(&osfi_provider, FI_LOG_CORE, "cannot meet the %s that was asked for\n",
			hint);
		return -FI_ENODATA;
	}
	if (hints->src_addr)
		memcpy(&near, hints->src_addr, sizeof(near));
	if (hints->dest_addr)
		memcpy(&far, hints->dest_addr, sizeof(far));
	if ((node || service) &&
	    osfi_name_resolve(node, service, flags, flags & FI_SOURCE ? &near : &far))
		return -FI_ENODATA;

	count = osfi_sources_find(
		(struct osfi_source_wish){
			.interface = named_domain(hints) ? named_domain(hints)->source.interface :
							   named_interface(hints),
			.at = near.family ? &near : NULL,
			.toward = far.family ? &far : NULL,
		},
		sources);
	*info = NULL;
	for (size_t i = 0; i < count; i++, tail = &(*tail)->next) {
		*tail = describe(version, hints, &sources[i], &near, &far);
		if (!*tail) {
			fi_freeinfo(*info);
			return -FI_ENOMEM;
		}
	}
	return count ? 0 : -FI_ENODATA;
}
