// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What libfabric loads, the fabric object, and a few helpers for all objects. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "instances.h"

int osfi_failed(int ret)
{
	FI_WARN(&osfi_provider, FI_LOG_CORE, "%s\n", onesided_last_error());
	return ret == -EDQUOT || ret == -ENOBUFS ? -FI_ENOMEM : ret;
}

void *osfi_reach(void *table, size_t *count, size_t index, size_t size)
{
	const size_t wanted = MAX(index + 1, 2 * *count);
	char *grown;

	if (index < *count)
		return table;
	grown = reallocarray(table, wanted, size);
	if (grown) {
		memset(grown + *count * size, 0, (wanted - *count) * size);
		*count = wanted;
	}
	return grown;
}

const char *osfi_status_text(int status, char *text, size_t size)
{
	if (!text || !size)
		return onesided_status_text(status);
	snprintf(text, size, "%s", onesided_status_text(status));
	return text;
}

int osfi_no_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	return -FI_ENOSYS;
}

int osfi_no_control(struct fid *fid, int command, void *arg)
{
	return -FI_ENOSYS;
}

int osfi_no_ops_open(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
{
	return -FI_ENOSYS;
}

OSFI_UNSUPPORTED(int, no_passive_ep, struct fid_fabric *fabric, struct fi_info *info,
		 struct fid_pep **pep, void *context)
OSFI_UNSUPPORTED(int, no_wait_open, struct fid_fabric *fabric, struct fi_wait_attr *attr,
		 struct fid_wait **waitset)

static int trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	int ret = 0;

	for (int i = 0; i < count && !ret; i++) {
		if (fids[i]->fclass == FI_CLASS_CQ)
			ret = osfi_cq_trywait(fids[i]);
		else if (fids[i]->fclass == FI_CLASS_CNTR)
			ret = osfi_cntr_trywait(fids[i]);
		else
			ret = fids[i]->fclass == FI_CLASS_EQ ? osfi_eq_trywait(fids[i]) :
							       -FI_EINVAL;
	}
	return ret;
}

static int fabric_close(struct fid *fid)
{
	if (OSFI_OF(fabric, fid)->users)
		return -FI_EBUSY;
	osfi_fabric_unlist(OSFI_OF(fabric, fid));
	free(fid);
	return 0;
}

static struct fi_ops fabric_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = fabric_close,
	.bind = osfi_no_bind,
	.control = osfi_no_control,
	.ops_open = osfi_no_ops_open,
};

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = osfi_domain_open,
	.passive_ep = no_passive_ep,
	.eq_open = osfi_eq_open,
	.wait_open = no_wait_open,
	.trywait = trywait,
};

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **opened, void *context)
{
	struct osfi_fabric *fabric;

	if (attr->name && strcmp(attr->name, OSFI_NAME) != 0)
		return -FI_ENODATA;
	fabric = calloc(1, sizeof(*fabric));
	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.fid = (struct fid){ FI_CLASS_FABRIC, context, &fabric_fid_ops };
	fabric->fid.ops = &fabric_ops;
	fabric->version = attr->api_version;
	osfi_fabric_list(fabric);
	*opened = &fabric->fid;
	return 0;
}

struct fi_provider osfi_provider = {
	.version = FI_VERSION(0, 1),
	.fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
	.name = OSFI_NAME,
	.getinfo = osfi_getinfo,
	.fabric = fabric_open,
};

FI_EXT_INI;

FI_EXT_INI
{
	fi_param_define(&osfi_provider, "iface", FI_PARAM_STRING,
			"The network interface to use (default: those that have an RDMA device)");
	fi_param_define(
		&osfi_provider, "deadline", FI_PARAM_STRING,
		"The time within which a dead peer is reported, such as 500ms or 30s (default: 5s)");
	return &osfi_provider;
}
