// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Atomics. Their operands always go inline, which sets the most that one call may have. */
#include "post.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Libfabric's most general form, for the calls whose parameters have these names. */
#define ATOMIC(iov, iovs, op_context)                                                       \
	(&(struct fi_msg_atomic){ .msg_iov = (iov),                                         \
				  .iov_count = (iovs),                                      \
				  .addr = address,                                          \
				  .rma_iov = &(struct fi_rma_ioc){ offset, SIZE_MAX, key }, \
				  .rma_iov_count = 1,                                       \
				  .datatype = datatype,                                     \
				  .op = op,                                                 \
				  .context = (op_context) })
#define ONE(buffer) (&(struct fi_ioc){ (void *)(buffer), count })

/* The results or the values to compare with. */
struct extra {
	const struct fi_ioc *iov;
	size_t iovs;
	void **desc;
};

static const struct {
	uint8_t type, size;
} types[] = {
	[FI_INT8] = { ONESIDED_S8, 1 },	    [FI_UINT8] = { ONESIDED_U8, 1 },
	[FI_INT16] = { ONESIDED_S16, 2 },   [FI_UINT16] = { ONESIDED_U16, 2 },
	[FI_INT32] = { ONESIDED_S32, 4 },   [FI_UINT32] = { ONESIDED_U32, 4 },
	[FI_INT64] = { ONESIDED_S64, 8 },   [FI_UINT64] = { ONESIDED_U64, 8 },
	[FI_FLOAT] = { ONESIDED_FLOAT, 4 }, [FI_DOUBLE] = { ONESIDED_DOUBLE, 8 },
};

/* The module compares bits, and libfabric values, so they agree only on integers. */
static const struct {
	uint8_t atomic;
	bool integers_only;
} ops[] = {
	[FI_MIN] = { ONESIDED_MIN, false },
	[FI_MAX] = { ONESIDED_MAX, false },
	[FI_SUM] = { ONESIDED_ADD, false },
	[FI_PROD] = { ONESIDED_PRODUCT, false },
	[FI_BOR] = { ONESIDED_OR, true },
	[FI_BAND] = { ONESIDED_AND, true },
	[FI_BXOR] = { ONESIDED_XOR, true },
	[FI_ATOMIC_READ] = { ONESIDED_LOAD, false },
	[FI_ATOMIC_WRITE] = { ONESIDED_SWAP, false },
	[FI_CSWAP] = { ONESIDED_COMPARE_SWAP, true },
};

/* The form is 0, FI_FETCH_ATOMIC or FI_COMPARE_ATOMIC. */
static int most_elements(enum fi_datatype datatype, enum fi_op op, uint64_t form, size_t *count)
{
	if (datatype >= COUNT(types) || op >= COUNT(ops) || !ops[op].atomic ||
	    (ops[op].integers_only && datatype >= FI_FLOAT) ||
	    (op == FI_CSWAP) != (form == FI_COMPARE_ATOMIC) || (op == FI_ATOMIC_READ && !form))
		return -FI_EOPNOTSUPP;
	*count = ONESIDED_INLINE_MAX / types[datatype].size / (op == FI_CSWAP ? 2 : 1);
	return 0;
}

int osfi_atomic_query(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		      struct fi_atomic_attr *attr, uint64_t flags)
{
	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return flags & FI_TAGGED ? -FI_EOPNOTSUPP : -FI_EBADFLAGS;
	if (most_elements(datatype, op, flags, &attr->count))
		return -FI_EOPNOTSUPP;
	attr->size = types[datatype].size;
	return 0;
}

static bool holds(const struct extra *extra, size_t count)
{
	return !extra || (extra->iovs == 1 && extra->iov->count >= count);
}

static ssize_t post_atomic(struct fid_ep *ep, uint64_t flags, const struct fi_msg_atomic *msg,
			   const struct extra *compare, const struct extra *result)
{
	const uint64_t form = compare ? FI_COMPARE_ATOMIC : result ? FI_FETCH_ATOMIC : 0;
	const bool load = msg->op == FI_ATOMIC_READ && result;
	struct osfi_post post = {
		.op.opcode = result ? ONESIDED_OP_FETCH : ONESIDED_OP_ATOMIC,
		.kind = FI_ATOMIC | (result ? FI_READ : FI_WRITE),
		.flags = flags,
		.address = msg->addr,
		.context = msg->context,
	};
	size_t count, most;

	if (most_elements(msg->datatype, msg->op, form, &most))
		return -FI_EOPNOTSUPP;
	if ((load ? result->iovs : msg->iov_count) != 1 || msg->rma_iov_count != 1)
		return -FI_EINVAL;
	count = load ? result->iov->count : msg->msg_iov->count;
	if (count > most)
		return -FI_EMSGSIZE;
	if (msg->rma_iov->count < count || !holds(compare, count) || !holds(result, count))
		return -FI_EINVAL;

	post.op.key = msg->rma_iov->key;
	post.op.offset = msg->rma_iov->addr;
	post.op.length = count * types[msg->datatype].size;
	post.op.atomic = ops[msg->op].atomic;
	post.op.type = types[msg->datatype].type;
	if (!load) {
		post.op.flags = ONESIDED_F_INLINE;
		post.op.local = (uintptr_t)msg->msg_iov->addr;
	}
	if (compare)
		post.op.compare = (uintptr_t)compare->iov->addr;
	if (result) {
		post.buffer = result->iov->addr;
		post.desc = result->desc ? *result->desc : NULL;
		post.one_element = count == 1;
	}
	return osfi_post(ep, &post);
}

static ssize_t atomic_write(struct fid_ep *ep, const void *buffer, size_t count, void *desc,
			    fi_addr_t address, uint64_t offset, uint64_t key,
			    enum fi_datatype datatype, enum fi_op op, void *context)
{
	return post_atomic(ep, osfi_tx_flags(ep), ATOMIC(ONE(buffer), 1, context), NULL, NULL);
}

static ssize_t atomic_writev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc, size_t iovs,
			     fi_addr_t address, uint64_t offset, uint64_t key,
			     enum fi_datatype datatype, enum fi_op op, void *context)
{
	return post_atomic(ep, osfi_tx_flags(ep), ATOMIC(iov, iovs, context), NULL, NULL);
}

static ssize_t atomic_writemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg, uint64_t flags)
{
	if (flags & ~OSFI_TX_FLAGS)
		return -FI_EBADFLAGS;
	return post_atomic(ep, flags, msg, NULL, NULL);
}

static int atomic_writevalid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
			     size_t *count)
{
	return most_elements(datatype, op, 0, count);
}

static ssize_t atomic_readwrite(struct fid_ep *ep, const void *buffer, size_t count, void *desc,
				void *result, void *result_desc, fi_addr_t address, uint64_t offset,
				uint64_t key, enum fi_datatype datatype, enum fi_op op,
				void *context)
{
	return post_atomic(ep, osfi_tx_flags(ep), ATOMIC(ONE(buffer), 1, context), NULL,
			   &(struct extra){ ONE(result), 1, &result_desc });
}

static ssize_t atomic_readwritev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc,
				 size_t iovs, struct fi_ioc *result, void **result_desc,
				 size_t results, fi_addr_t address, uint64_t offset, uint64_t key,
				 enum fi_datatype datatype, enum fi_op op, void *context)
{
	return post_atomic(ep, osfi_tx_flags(ep), ATOMIC(iov, iovs, context), NULL,
			   &(struct extra){ result, results, result_desc });
}

static ssize_t atomic_readwritemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				   struct fi_ioc *result, void **result_desc, size_t results,
				   uint64_t flags)
{
	if (flags & ~OSFI_TX_FLAGS)
		return -FI_EBADFLAGS;
	return post_atomic(ep, flags, msg, NULL, &(struct extra){ result, results, result_desc });
}

static int atomic_readwritevalid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
				 size_t *count)
{
	return most_elements(datatype, op, FI_FETCH_ATOMIC, count);
}

static ssize_t atomic_compwrite(struct fid_ep *ep, const void *buffer, size_t count, void *desc,
				const void *compare, void *compare_desc, void *result,
				void *result_desc, fi_addr_t address, uint64_t offset, uint64_t key,
				enum fi_datatype datatype, enum fi_op op, void *context)
{
	return post_atomic(ep, osfi_tx_flags(ep), ATOMIC(ONE(buffer), 1, context),
			   &(struct extra){ ONE(compare), 1, NULL },
			   &(struct extra){ ONE(result), 1, &result_desc });
}

static ssize_t atomic_compwritev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc,
				 size_t iovs, const struct fi_ioc *compare, void **compare_desc,
				 size_t compares, struct fi_ioc *result, void **result_desc,
				 size_t results, fi_addr_t address, uint64_t offset, uint64_t key,
				 enum fi_datatype datatype, enum fi_op op, void *context)
{
	return post_atomic(ep, osfi_tx_flags(ep), ATOMIC(iov, iovs, context),
			   &(struct extra){ compare, compares, NULL },
			   &(struct extra){ result, results, result_desc });
}

static ssize_t atomic_compwritemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				   const struct fi_ioc *compare, void **compare_desc,
				   size_t compares, struct fi_ioc *result, void **result_desc,
				   size_t results, uint64_t flags)
{
	if (flags & ~OSFI_TX_FLAGS)
		return -FI_EBADFLAGS;
	return post_atomic(ep, flags, msg, &(struct extra){ compare, compares, NULL },
			   &(struct extra){ result, results, result_desc });
}

static int atomic_compwritevalid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
				 size_t *count)
{
	return most_elements(datatype, op, FI_COMPARE_ATOMIC, count);
}

static ssize_t atomic_inject(struct fid_ep *ep, const void *buffer, size_t count, fi_addr_t address,
			     uint64_t offset, uint64_t key, enum fi_datatype datatype,
			     enum fi_op op)
{
	return post_atomic(ep, osfi_inject_flags(ep), ATOMIC(ONE(buffer), 1, NULL), NULL, NULL);
}

struct fi_ops_atomic osfi_atomic_ops = {
	.size = sizeof(struct fi_ops_atomic),
	.write = atomic_write,
	.writev = atomic_writev,
	.writemsg = atomic_writemsg,
	.inject = atomic_inject,
	.readwrite = atomic_readwrite,
	.readwritev = atomic_readwritev,
	.readwritemsg = atomic_readwritemsg,
	.compwrite = atomic_compwrite,
	.compwritev = atomic_compwritev,
	.compwritemsg = atomic_compwritemsg,
	.writevalid = atomic_writevalid,
	.readwritevalid = atomic_readwritevalid,
	.compwritevalid = atomic_compwritevalid,
};
