// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Memory regions. */
#include <stdlib.h>
#include <sys/param.h>

#include "provider.h"

#define ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

struct osfi_mr {
	struct fid_mr fid;
	struct osfi_domain *domain;
	uintptr_t start;
	size_t length;
	uint32_t region;
	bool read_only;
};

/*
 * Without FI_MR_LOCAL a program may pass anything as a descriptor. So it is an
 * index and not a pointer, and no more than a hint.
 */
bool osfi_mr_find(const struct osfi_domain *domain, const void *desc, const void *buffer,
		  size_t length, bool write, uint32_t *region, __u64 *offset)
{
	const uintptr_t index = (uintptr_t)desc - 1;
	const struct osfi_mr *mr = index < domain->nr_mrs ? domain->mrs[index] : NULL;
	const uintptr_t start = mr ? (uintptr_t)buffer - mr->start : 0;

	if (!mr || start > mr->length || length > mr->length - start || (write && mr->read_only))
		return false;
	*region = mr->region;
	*offset = start;
	return true;
}

static int list(struct osfi_domain *domain, struct osfi_mr *mr)
{
	struct osfi_mr **mrs;
	size_t index;

	pthread_mutex_lock(&domain->lock);
	for (index = domain->first_free_mr; index < domain->nr_mrs && domain->mrs[index]; index++)
		;
	mrs = osfi_reach(domain->mrs, &domain->nr_mrs, index, sizeof(struct osfi_mr *));
	if (mrs) {
		domain->mrs = mrs;
		mrs[index] = mr;
		domain->first_free_mr = index + 1;
		domain->users++;
		mr->fid.mem_desc = (void *)(index + 1);
	}
	pthread_mutex_unlock(&domain->lock);
	return mrs ? 0 : -FI_ENOMEM;
}

static int mr_close(struct fid *fid)
{
	struct osfi_mr *mr = OSFI_OF(mr, fid);
	struct osfi_domain *domain = mr->domain;
	const size_t index = (uintptr_t)mr->fid.mem_desc - 1;
	int ret;

	pthread_mutex_lock(&domain->lock);
	domain->mrs[index] = NULL;
	domain->first_free_mr = MIN(domain->first_free_mr, index);
	pthread_mutex_unlock(&domain->lock);
	/* This waits for peers, so it holds no lock. */
	ret = onesided_deregister(domain->ctx, mr->region);
	free(mr);
	osfi_domain_release(domain, NULL);
	return ret ? osfi_failed(ret) : 0;
}

/* It is enabled from the start. */
static int mr_control(struct fid *fid, int command, void *arg)
{
	return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

static struct fi_ops mr_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = mr_close,
	.bind = osfi_no_bind,
	.control = mr_control,
	.ops_open = osfi_no_ops_open,
};

static int pin(struct osfi_mr *mr, const void *buffer, uint64_t access)
{
	const unsigned int rights =
		(access & FI_REMOTE_READ ? ONESIDED_READ : 0) |
		(access & FI_REMOTE_WRITE ? ONESIDED_WRITE | ONESIDED_ATOMIC : 0);
	struct osfi_domain *domain = mr->domain;
	int ret = onesided_register(domain->ctx, buffer, mr->length,
				    mr->read_only ? ONESIDED_REGION_READ_ONLY : 0, &mr->region);

	if (ret)
		return osfi_failed(ret);
	/* A domain without provider keys has no RMA, and reports the key that was asked for. */
	if (domain->provider_keys && rights)
		ret = onesided_key_create(domain->ctx, mr->region, 0, mr->length, rights,
					  &mr->fid.key);
	ret = ret ? osfi_failed(ret) : list(domain, mr);
	if (ret)
		onesided_deregister(domain->ctx, mr->region);
	return ret;
}

static int mr_reg(struct fid *fid, const void *buffer, size_t length, uint64_t access,
		  uint64_t offset, uint64_t requested_key, uint64_t flags,
		  struct fid_mr **registered, void *context)
{
	struct osfi_mr *mr;
	int ret;

	if (flags)
		return -FI_EBADFLAGS;
	if (offset || access & ~ACCESS)
		return -FI_EINVAL;
	mr = malloc(sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	*mr = (struct osfi_mr){
		.fid = { .fid = { FI_CLASS_MR, context, &mr_fid_ops }, .key = requested_key },
		.domain = OSFI_OF(domain, fid),
		.start = (uintptr_t)buffer,
		.length = length,
		.read_only = !(access & (FI_RECV | FI_READ | FI_REMOTE_WRITE)),
	};
	ret = pin(mr, buffer, access);
	if (ret)
		free(mr);
	else
		*registered = &mr->fid;
	return ret;
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t requested_key, uint64_t flags, struct fid_mr **mr,
		   void *context)
{
	if (count != 1)
		return -FI_EINVAL;
	return mr_reg(fid, iov->iov_base, iov->iov_len, access, offset, requested_key, flags, mr,
		      context);
}

static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **mr)
{
	if (attr->auth_key_size)
		return -FI_EINVAL;
	return mr_regv(fid, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
		       attr->requested_key, flags, mr, attr->context);
}

struct fi_ops_mr osfi_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
