// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Completion queues. Each is a list of ended operations, so its size limits only
 * what peers add: the completions of their writes.
 */
#include <errno.h>
#include <stdlib.h>

#include "progress.h"

struct waiter {
	const struct osfi_cq *cq;
	uint64_t signals;
};

static struct osfi_cq *lock(void *fid)
{
	struct osfi_cq *cq = fid;

	pthread_mutex_lock(&cq->domain->lock);
	return cq;
}

static ssize_t unlock(struct osfi_cq *cq, ssize_t ret)
{
	pthread_mutex_unlock(&cq->domain->lock);
	return ret;
}

static bool is_ready(const struct osfi_cq *cq)
{
	return !TAILQ_EMPTY(&cq->ended) || cq->signalled;
}

static bool may_return(const void *arg)
{
	const struct waiter *waiter = arg;

	return is_ready(waiter->cq) || waiter->cq->signals != waiter->signals;
}

static void pop(struct osfi_cq *cq, struct osfi_op *op)
{
	TAILQ_REMOVE(&cq->ended, op, link);
	cq->failures -= op->status != 0;
	if (op->entry.flags & FI_REMOTE_WRITE) {
		cq->remote--;
		osfi_cq_regulate(cq);
	}
	osfi_op_free(cq->domain, op);
}

/* Most of libfabric's codes are errno values. */
static int error_of(int status)
{
	switch (-status) {
	case EOVERFLOW:
		return FI_ETRUNC;
	case ENOKEY:
		return FI_ENOKEY;
	case ERANGE:
		return FI_EACCES;
	default:
		return -status;
	}
}

/* Open MPI, for one, would crash on an error entry with no context. So the read itself fails. */
static int take_anonymous(struct osfi_cq *cq, struct osfi_op *op)
{
	const int status = op->status;

	FI_WARN(&osfi_provider, FI_LOG_CQ, "an inject has failed: %s\n",
		onesided_status_text(status));
	pop(cq, op);
	return -error_of(status);
}

static ssize_t take(struct osfi_cq *cq, char *buffer, size_t count, fi_addr_t *sources)
{
	struct osfi_op *op;
	size_t taken = 0;
	ssize_t ret;

	while ((op = TAILQ_FIRST(&cq->ended)) && !op->status && taken < count) {
		memcpy(buffer + taken * cq->entry_size, &op->entry, cq->entry_size);
		if (sources)
			sources[taken] = FI_ADDR_NOTAVAIL;
		taken++;
		pop(cq, op);
	}
	if (taken)
		ret = (ssize_t)taken;
	else if (!op)
		ret = -FI_EAGAIN;
	else if (op->anonymous)
		ret = take_anonymous(cq, op);
	else
		ret = op->status ? -FI_EAVAIL : 0;
	osfi_wait_fd_set(&cq->wait_fd, is_ready(cq));
	return ret;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buffer, size_t count, fi_addr_t *sources)
{
	struct osfi_cq *cq = lock(fid);

	if (TAILQ_EMPTY(&cq->ended))
		osfi_poll(cq->domain);
	else
		osfi_progress(cq->domain);
	return unlock(cq, take(cq, buffer, count, sources));
}

static ssize_t cq_read(struct fid_cq *fid, void *buffer, size_t count)
{
	return cq_readfrom(fid, buffer, count, NULL);
}

/* A threshold is only a hint, and is not used. */
static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buffer, size_t count, fi_addr_t *sources,
			    const void *threshold, int timeout_ms)
{
	struct osfi_cq *cq = lock(fid);
	const struct waiter waiter = { cq, cq->signals };
	const int ret = cq->wait_fd.kind == FI_WAIT_NONE ?
				-FI_EINVAL :
				osfi_wait(cq->domain, may_return, &waiter, timeout_ms);

	if (ret)
		return unlock(cq, ret == -FI_ETIMEDOUT ? -FI_EAGAIN : ret);
	cq->signalled &= !TAILQ_EMPTY(&cq->ended);
	return unlock(cq, take(cq, buffer, count, sources));
}

static ssize_t cq_sread(struct fid_cq *fid, void *buffer, size_t count, const void *threshold,
			int timeout_ms)
{
	return cq_sreadfrom(fid, buffer, count, NULL, threshold, timeout_ms);
}

size_t osfi_error_size(uint32_t version)
{
#if OSFI_HEADERS_HAVE(1, 20)
	if (FI_VERSION_LT(version, FI_VERSION(1, 20)))
		return offsetof(struct fi_cq_err_entry, src_addr);
#endif
	return sizeof(struct fi_cq_err_entry);
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *error, uint64_t flags)
{
	struct osfi_cq *cq = lock(fid);
	struct fi_cq_err_entry entry;
	struct osfi_op *op;

	osfi_progress(cq->domain);
	op = TAILQ_FIRST(&cq->ended);
	if (!op || !op->status || op->anonymous)
		return unlock(cq, -FI_EAGAIN);
	entry = (struct fi_cq_err_entry){
		.op_context = op->entry.op_context,
		.flags = op->entry.flags,
		.len = op->entry.len,
		.buf = op->entry.buf,
		.data = op->entry.data,
		.tag = op->entry.tag,
		.olen = op->overflow,
		.err = error_of(op->status),
		.prov_errno = -op->status,
		.err_data = error->err_data_size ? error->err_data : NULL,
#if OSFI_HEADERS_HAVE(1, 20)
		.src_addr = FI_ADDR_NOTAVAIL,
#endif
	};
	memcpy(error, &entry, osfi_error_size(cq->domain->fabric->version));
	pop(cq, op);
	osfi_wait_fd_set(&cq->wait_fd, is_ready(cq));
	return unlock(cq, 1);
}

static int cq_signal(struct fid_cq *fid)
{
	struct osfi_cq *cq = lock(fid);

	if (cq->wait_fd.kind == FI_WAIT_NONE)
		return (int)unlock(cq, -FI_EINVAL);
	cq->signalled = true;
	cq->signals++;
	osfi_wait_fd_set(&cq->wait_fd, true);
	osfi_wake(cq->domain);
	return (int)unlock(cq, 0);
}

int osfi_cq_trywait(struct fid *fid)
{
	struct osfi_cq *cq = lock(fid);
	bool ready;

	osfi_progress(cq->domain);
	ready = is_ready(cq);
	cq->signalled = false;
	osfi_wait_fd_set(&cq->wait_fd, is_ready(cq));
	return (int)unlock(cq, ready ? -FI_EAGAIN : 0);
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno, const void *data, char *text,
			       size_t size)
{
	return osfi_status_text(prov_errno, text, size);
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	struct osfi_cq *cq = lock(fid);

	return (int)unlock(cq,
			   osfi_wait_fd_control(&cq->wait_fd, onesided_ring_fd(cq->domain->ring),
						command, arg));
}

static int cq_close(struct fid *fid)
{
	struct osfi_cq *cq = lock(fid);

	if (cq->users)
		return (int)unlock(cq, -FI_EBUSY);
	TAILQ_CONCAT(&cq->domain->spare, &cq->ended, link);
	cq->domain->users--;
	unlock(cq, 0);
	osfi_wait_fd_close(&cq->wait_fd);
	free(cq);
	return 0;
}

static struct fi_ops cq_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = cq_close,
	.bind = osfi_no_bind,
	.control = cq_control,
	.ops_open = osfi_no_ops_open,
};

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

int osfi_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **opened,
		 void *context)
{
	static const size_t entry_sizes[] = {
		[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
	};
	struct osfi_wait_fd wait_fd;
	struct osfi_cq *cq;

	if (!attr || attr->format > FI_CQ_FORMAT_TAGGED)
		return -FI_EINVAL;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	if (osfi_wait_fd_init(&wait_fd, attr->wait_obj))
		return -FI_ENOSYS;
	cq = malloc(sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	*cq = (struct osfi_cq){
		.fid = { { FI_CLASS_CQ, context, &cq_fid_ops }, &cq_ops },
		.domain = OSFI_OF(domain, domain),
		.entry_size = entry_sizes[attr->format],
		.size = attr->size ?: OSFI_QUEUE_SIZE,
		.ended = TAILQ_HEAD_INITIALIZER(cq->ended),
		.wait_fd = wait_fd,
	};
	osfi_domain_hold(cq->domain);
	*opened = &cq->fid;
	return 0;
}
