// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Messages, tagged or not. Each kind has a space, and otherwise they are the same. */
#include "post.h"

#define SEND_FLAGS (OSFI_TX_FLAGS | FI_REMOTE_CQ_DATA)
#define RECV_FLAGS (OSFI_RX_OP_FLAGS | FI_MORE)
#define PEEK_FLAGS (FI_PEEK | FI_CLAIM | FI_DISCARD)

/* Libfabric's most general form of a message, for the calls that take one buffer. */
#define ONE(buffer, length, descriptor, ...)                                              \
	(&(struct fi_msg_tagged){ .msg_iov = &(struct iovec){ (void *)(buffer), length }, \
				  .desc = &(void *){ descriptor },                        \
				  .iov_count = 1,                                         \
				  __VA_ARGS__ })
#define SOME(iov, descriptors, count, ...) \
	(&(struct fi_msg_tagged){          \
		.msg_iov = (iov), .desc = (descriptors), .iov_count = (count), __VA_ARGS__ })

static inline struct osfi_post describe(const struct fi_msg_tagged *msg, uint64_t kind,
					uint64_t flags)
{
	return (struct osfi_post){
		.op = { .space = kind & FI_TAGGED ? OSFI_SPACE_TAGGED : OSFI_SPACE_MSG,
			.tag = msg->tag },
		.kind = kind,
		.flags = flags,
		.address = msg->addr,
		.context = msg->context,
	};
}

static ssize_t post_send(struct fid_ep *ep, uint64_t kind, uint64_t flags,
			 const struct fi_msg_tagged *msg)
{
	struct osfi_post post = describe(msg, kind | FI_SEND, flags);

	if (!osfi_take_iov(&post, msg->msg_iov, msg->desc, msg->iov_count))
		return -FI_EINVAL;
	post.op.opcode = flags & FI_MATCH_COMPLETE ? ONESIDED_OP_SEND_SYNC : ONESIDED_OP_SEND;
	if (flags & FI_REMOTE_CQ_DATA)
		post.op.data = (uint32_t)msg->data | OSFI_HAS_DATA;
	return osfi_post(ep, &post);
}

static enum onesided_kind receive_opcode(uint64_t flags)
{
	if (flags & FI_PEEK)
		return flags & (FI_CLAIM | FI_DISCARD) ? ONESIDED_OP_CLAIM : ONESIDED_OP_PROBE;
	return flags & FI_DISCARD ? ONESIDED_OP_DISCARD : ONESIDED_OP_RECV;
}

static ssize_t post_recv(struct fid_ep *ep, uint64_t kind, uint64_t flags,
			 const struct fi_msg_tagged *msg)
{
	struct osfi_post post = describe(msg, kind | FI_RECV, flags);

	post.op.opcode = receive_opcode(flags);
	post.op.ignore = msg->ignore;
	if ((flags & FI_CLAIM && !msg->context) || (flags & PEEK_FLAGS) == FI_DISCARD)
		return -FI_EINVAL;
	/* The peek that claimed it left the claim in its struct fi_context. */
	if ((flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM) {
		post.op = (struct onesided_op){ .opcode = post.op.opcode };
		memcpy(&post.op.claim, msg->context, sizeof(post.op.claim));
		if (!post.op.claim)
			return -FI_EINVAL;
	}
	if (post.op.opcode == ONESIDED_OP_RECV &&
	    !osfi_take_iov(&post, msg->msg_iov, msg->desc, msg->iov_count))
		return -FI_EINVAL;
	return osfi_post(ep, &post);
}

static uint64_t rx_flags(struct fid_ep *ep)
{
	return OSFI_OF(ep, ep)->rx.op_flags;
}

static ssize_t msg_recv(struct fid_ep *ep, void *buffer, size_t length, void *desc,
			fi_addr_t address, void *context)
{
	return post_recv(ep, FI_MSG, rx_flags(ep),
			 ONE(buffer, length, desc, .addr = address, .context = context));
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t address, void *context)
{
	return post_recv(ep, FI_MSG, rx_flags(ep),
			 SOME(iov, desc, count, .addr = address, .context = context));
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	if (flags & ~RECV_FLAGS)
		return -FI_EBADFLAGS;
	return post_recv(ep, FI_MSG, flags,
			 SOME(msg->msg_iov, msg->desc, msg->iov_count, .addr = msg->addr,
			      .context = msg->context));
}

static ssize_t msg_send(struct fid_ep *ep, const void *buffer, size_t length, void *desc,
			fi_addr_t address, void *context)
{
	return post_send(ep, FI_MSG, osfi_tx_flags(ep),
			 ONE(buffer, length, desc, .addr = address, .context = context));
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t address, void *context)
{
	return post_send(ep, FI_MSG, osfi_tx_flags(ep),
			 SOME(iov, desc, count, .addr = address, .context = context));
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	if (flags & ~SEND_FLAGS)
		return -FI_EBADFLAGS;
	return post_send(ep, FI_MSG, flags,
			 SOME(msg->msg_iov, msg->desc, msg->iov_count, .addr = msg->addr,
			      .context = msg->context, .data = msg->data));
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buffer, size_t length, fi_addr_t address)
{
	return post_send(ep, FI_MSG, osfi_inject_flags(ep),
			 ONE(buffer, length, NULL, .addr = address));
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buffer, size_t length, void *desc,
			    uint64_t data, fi_addr_t address, void *context)
{
	return post_send(
		ep, FI_MSG, osfi_tx_flags(ep) | FI_REMOTE_CQ_DATA,
		ONE(buffer, length, desc, .addr = address, .context = context, .data = data));
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buffer, size_t length, uint64_t data,
			      fi_addr_t address)
{
	return post_send(ep, FI_MSG, osfi_inject_flags(ep) | FI_REMOTE_CQ_DATA,
			 ONE(buffer, length, NULL, .addr = address, .data = data));
}

struct fi_ops_msg osfi_msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};

static ssize_t tagged_recv(struct fid_ep *ep, void *buffer, size_t length, void *desc,
			   fi_addr_t address, uint64_t tag, uint64_t ignore, void *context)
{
	return post_recv(ep, FI_TAGGED, rx_flags(ep),
			 ONE(buffer, length, desc, .addr = address, .tag = tag, .ignore = ignore,
			     .context = context));
}

static ssize_t tagged_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t address, uint64_t tag, uint64_t ignore, void *context)
{
	return post_recv(ep, FI_TAGGED, rx_flags(ep),
			 SOME(iov, desc, count, .addr = address, .tag = tag, .ignore = ignore,
			      .context = context));
}

static ssize_t tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	if (flags & ~(RECV_FLAGS | PEEK_FLAGS))
		return -FI_EBADFLAGS;
	return post_recv(ep, FI_TAGGED, flags, msg);
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buffer, size_t length, void *desc,
			   fi_addr_t address, uint64_t tag, void *context)
{
	return post_send(
		ep, FI_TAGGED, osfi_tx_flags(ep),
		ONE(buffer, length, desc, .addr = address, .tag = tag, .context = context));
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t address, uint64_t tag, void *context)
{
	return post_send(ep, FI_TAGGED, osfi_tx_flags(ep),
			 SOME(iov, desc, count, .addr = address, .tag = tag, .context = context));
}

static ssize_t tagged_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	if (flags & ~SEND_FLAGS)
		return -FI_EBADFLAGS;
	return post_send(ep, FI_TAGGED, flags, msg);
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buffer, size_t length,
			     fi_addr_t address, uint64_t tag)
{
	return post_send(ep, FI_TAGGED, osfi_inject_flags(ep),
			 ONE(buffer, length, NULL, .addr = address, .tag = tag));
}

static ssize_t tagged_senddata(struct fid_ep *ep, const void *buffer, size_t length, void *desc,
			       uint64_t data, fi_addr_t address, uint64_t tag, void *context)
{
	return post_send(ep, FI_TAGGED, osfi_tx_flags(ep) | FI_REMOTE_CQ_DATA,
			 ONE(buffer, length, desc, .addr = address, .tag = tag, .context = context,
			     .data = data));
}

static ssize_t tagged_injectdata(struct fid_ep *ep, const void *buffer, size_t length,
				 uint64_t data, fi_addr_t address, uint64_t tag)
{
	return post_send(ep, FI_TAGGED, osfi_inject_flags(ep) | FI_REMOTE_CQ_DATA,
			 ONE(buffer, length, NULL, .addr = address, .tag = tag, .data = data));
}

struct fi_ops_tagged osfi_tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = tagged_recv,
	.recvv = tagged_recvv,
	.recvmsg = tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};
