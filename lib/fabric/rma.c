// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads and writes. */
#include "post.h"

/* Libfabric's most general form, for the calls whose parameters have these names. */
#define RMA(iov, descriptors, count, ...)                                                \
	(&(struct fi_msg_rma){ .msg_iov = (iov),                                         \
			       .desc = (descriptors),                                    \
			       .iov_count = (count),                                     \
			       .addr = address,                                          \
			       .rma_iov = &(struct fi_rma_iov){ offset, SIZE_MAX, key }, \
			       .rma_iov_count = 1,                                       \
			       __VA_ARGS__ })
#define ONE(descriptor, ...) \
	RMA((&(struct iovec){ (void *)buffer, length }), &(void *){ descriptor }, 1, __VA_ARGS__)

static ssize_t post_rma(struct fid_ep *ep, uint64_t way, uint64_t flags,
			const struct fi_msg_rma *msg)
{
	struct osfi_post post = {
		.op.opcode = way == FI_READ ? ONESIDED_OP_GET : ONESIDED_OP_PUT,
		.kind = FI_RMA | way,
		.flags = flags,
		.address = msg->addr,
		.context = msg->context,
	};

	if (!osfi_take_iov(&post, msg->msg_iov, msg->desc, msg->iov_count) ||
	    msg->rma_iov_count != 1 || msg->rma_iov->len < post.op.length)
		return -FI_EINVAL;
	post.op.key = msg->rma_iov->key;
	post.op.offset = msg->rma_iov->addr;
	if (flags & FI_REMOTE_CQ_DATA) {
		post.op.flags = ONESIDED_F_NOTIFY;
		post.op.data = msg->data;
	}
	return osfi_post(ep, &post);
}

static ssize_t rma_read(struct fid_ep *ep, void *buffer, size_t length, void *desc,
			fi_addr_t address, uint64_t offset, uint64_t key, void *context)
{
	return post_rma(ep, FI_READ, osfi_tx_flags(ep), ONE(desc, .context = context));
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t address, uint64_t offset, uint64_t key, void *context)
{
	return post_rma(ep, FI_READ, osfi_tx_flags(ep), RMA(iov, desc, count, .context = context));
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return flags & ~OSFI_TX_FLAGS ? -FI_EBADFLAGS : post_rma(ep, FI_READ, flags, msg);
}

static ssize_t rma_write(struct fid_ep *ep, const void *buffer, size_t length, void *desc,
			 fi_addr_t address, uint64_t offset, uint64_t key, void *context)
{
	return post_rma(ep, FI_WRITE, osfi_tx_flags(ep), ONE(desc, .context = context));
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t address, uint64_t offset, uint64_t key, void *context)
{
	return post_rma(ep, FI_WRITE, osfi_tx_flags(ep), RMA(iov, desc, count, .context = context));
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return flags & ~(OSFI_TX_FLAGS | FI_REMOTE_CQ_DATA) ? -FI_EBADFLAGS :
							      post_rma(ep, FI_WRITE, flags, msg);
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buffer, size_t length, fi_addr_t address,
			  uint64_t offset, uint64_t key)
{
	return post_rma(ep, FI_WRITE, osfi_inject_flags(ep), ONE(NULL, .context = NULL));
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buffer, size_t length, void *desc,
			     uint64_t data, fi_addr_t address, uint64_t offset, uint64_t key,
			     void *context)
{
	return post_rma(ep, FI_WRITE, osfi_tx_flags(ep) | FI_REMOTE_CQ_DATA,
			ONE(desc, .context = context, .data = data));
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buffer, size_t length, uint64_t data,
			      fi_addr_t address, uint64_t offset, uint64_t key)
{
	return post_rma(ep, FI_WRITE, osfi_inject_flags(ep) | FI_REMOTE_CQ_DATA,
			ONE(NULL, .data = data));
}

struct fi_ops_rma osfi_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
