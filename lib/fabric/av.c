// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Address vectors, and the peers that an endpoint has for their addresses. A map is a table. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider.h"

static const struct osfi_name *name_at(const struct osfi_av *av, fi_addr_t address)
{
	return address < av->nr_names && av->names[address].version ? &av->names[address] : NULL;
}

static __attribute__((noinline)) int connect_to(struct osfi_ep *ep, fi_addr_t address,
						uint32_t *peer)
{
	const struct osfi_name *name = name_at(ep->av, address);
	struct osfi_name_text text;
	struct osfi_route *routes;
	int ret;

	if (!name)
		return -FI_EINVAL;
	routes = osfi_reach(ep->routes, &ep->nr_routes, address, sizeof(*routes));
	if (!routes)
		return -FI_ENOMEM;
	ep->routes = routes;
	osfi_name_to_text(name, &text);
	ret = onesided_connect_from(ep->domain->ctx, ep->home, text.address, text.secret,
				    &routes[address].peer);
	*peer = routes[address].peer;
	return ret ? osfi_failed(ret) : 0;
}

int osfi_av_peer(struct osfi_ep *ep, fi_addr_t address, uint32_t *peer)
{
	*peer = address < ep->nr_routes ? ep->routes[address].peer : 0;
	return *peer ? 0 : connect_to(ep, address, peer);
}

void osfi_av_forget(struct osfi_ep *ep, uint32_t peer)
{
	for (size_t i = 0; i < ep->nr_routes; i++)
		if (ep->routes[i].peer == peer)
			ep->routes[i].peer = 0;
}

static int insert_one(struct osfi_av *av, const struct osfi_name *name, fi_addr_t *address)
{
	struct osfi_name *names;
	size_t index = av->first_free;

	*address = FI_ADDR_NOTAVAIL;
	if (!osfi_name_is_valid(name, sizeof(*name)) || !osfi_name_port(name)) {
		FI_WARN(&osfi_provider, FI_LOG_AV,
			"an address is not the name of an endpoint of this release\n");
		return FI_EINVAL;
	}
	while (name_at(av, index))
		index++;
	names = osfi_reach(av->names, &av->nr_names, index, sizeof(*names));
	if (!names)
		return FI_ENOMEM;
	av->names = names;
	names[index] = *name;
	av->first_free = index + 1;
	*address = index;
	return 0;
}

static int av_insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *addresses,
		     uint64_t flags, void *context)
{
	struct osfi_av *av = OSFI_OF(av, fid);
	int inserted = 0;

	if (flags & ~(FI_MORE | FI_SYNC_ERR))
		return -FI_EBADFLAGS;
	if ((count && !names) || (flags & FI_SYNC_ERR && !context))
		return -FI_EINVAL;
	pthread_mutex_lock(&av->domain->lock);
	for (size_t i = 0; i < count; i++) {
		fi_addr_t address;
		const int error = insert_one(av, (const struct osfi_name *)names + i, &address);

		if (addresses)
			addresses[i] = address;
		if (flags & FI_SYNC_ERR)
			((int *)context)[i] = error;
		inserted += !error;
	}
	pthread_mutex_unlock(&av->domain->lock);
	return inserted;
}

static int av_insertsvc(struct fid_av *fid, const char *node, const char *service,
			fi_addr_t *address, uint64_t flags, void *context)
{
	/* If resolving fails the name stays zero, and av_insert() refuses it. */
	struct osfi_name name = { 0 };

	osfi_name_resolve(node, service, 0, &name);
	return av_insert(fid, &name, 1, address, flags, context);
}

/* The connection stays, since the other end may still be using it. */
static int av_remove(struct fid_av *fid, fi_addr_t *addresses, size_t count, uint64_t flags)
{
	struct osfi_av *av = OSFI_OF(av, fid);
	struct osfi_ep *ep;
	int ret = 0;

	if (flags)
		return -FI_EBADFLAGS;
	pthread_mutex_lock(&av->domain->lock);
	for (size_t i = 0; i < count; i++) {
		const fi_addr_t address = addresses[i];

		if (!name_at(av, address)) {
			ret = -FI_EINVAL;
			continue;
		}
		av->names[address] = (struct osfi_name){ 0 };
		av->first_free = MIN(av->first_free, address);
		LIST_FOREACH(ep, &av->domain->endpoints, link)
			if (ep->av == av && address < ep->nr_routes)
				ep->routes[address].peer = 0;
	}
	pthread_mutex_unlock(&av->domain->lock);
	return ret;
}

static int av_lookup(struct fid_av *fid, fi_addr_t address, void *to, size_t *length)
{
	struct osfi_av *av = OSFI_OF(av, fid);
	const struct osfi_name *name;

	pthread_mutex_lock(&av->domain->lock);
	name = name_at(av, address);
	if (name)
		osfi_name_copy_out(name, to, length);
	pthread_mutex_unlock(&av->domain->lock);
	return name ? 0 : -FI_EINVAL;
}

/* Such text goes into logs, so it leaves the secret out. */
static const char *av_straddr(struct fid_av *fid, const void *name, char *buffer, size_t *length)
{
	struct osfi_name_text text = { .address = "invalid" };

	if (osfi_name_is_valid(name, sizeof(struct osfi_name)))
		osfi_name_to_text(name, &text);
	*length = snprintf(buffer, *length, OSFI_NAME "://%s", text.address) + 1;
	return buffer;
}

static int av_close(struct fid *fid)
{
	struct osfi_av *av = OSFI_OF(av, fid);

	if (osfi_domain_release(av->domain, &av->users))
		return -FI_EBUSY;
	free(av->names);
	free(av);
	return 0;
}

OSFI_UNSUPPORTED(int, no_insertsym, struct fid_av *av, const char *node, size_t nodes,
		 const char *service, size_t services, fi_addr_t *addresses, uint64_t flags,
		 void *context)

static struct fi_ops av_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = av_close,
	.bind = osfi_no_bind,
	.control = osfi_no_control,
	.ops_open = osfi_no_ops_open,
};

static struct fi_ops_av av_ops = {
	.size = sizeof(struct fi_ops_av),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = no_insertsym,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
};

int osfi_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **opened,
		 void *context)
{
	struct osfi_av *av;

	if (!attr || attr->type > FI_AV_TABLE || attr->rx_ctx_bits)
		return -FI_EINVAL;
	if (attr->name || attr->flags & ~FI_SYMMETRIC)
		return -FI_ENOSYS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	if (attr->type == FI_AV_UNSPEC)
		attr->type = FI_AV_TABLE;
	av->fid = (struct fid_av){ { FI_CLASS_AV, context, &av_fid_ops }, &av_ops };
	av->domain = OSFI_OF(domain, domain);
	osfi_domain_hold(av->domain);
	*opened = &av->fid;
	return 0;
}
