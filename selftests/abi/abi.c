// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* The ioctls' layout, and each input that they refuse. Also built as 32-bit. */
#include "support/commands.h"
#include "support/counting.h"
#include "support/message.h"
#include "support/shapes.h"
#include "support/sync.h"

#define NOWHERE 0x10
#define UNKNOWN_FLAG (1U << 15)

static size_t growth_of(unsigned long request)
{
	if (request == IOC(LISTEN) || request == IOC(CONNECT))
		return 24;
	return request == IOC(SUBMIT) || request == IOC(QUEUE_CREATE) ||
			       request == IOC(QUEUE_RESIZE) ?
		       8 :
		       0;
}

TEST(layout)
{
	for (const struct request *r = requests; r < REQUESTS_END; r++) {
		EXPECT_EQ(r->first_number, r->number);
		EXPECT_EQ(r->first_size + growth_of(r->number), r->size);
	}
	EXPECT_EQ(24, sizeof(struct onesided_address));
	EXPECT_EQ(32, sizeof(struct onesided_limit));
	EXPECT_EQ(120, sizeof(struct onesided_op));
	EXPECT_EQ(8, offsetof(struct onesided_op, user_data));
	EXPECT_EQ(48, offsetof(struct onesided_op, region));
	EXPECT_EQ(52, offsetof(struct onesided_op, atomic));
	EXPECT_EQ(53, offsetof(struct onesided_op, type));
	EXPECT_EQ(56, offsetof(struct onesided_op, data));
	EXPECT_EQ(64, offsetof(struct onesided_op, compare));
	EXPECT_EQ(64, offsetof(struct onesided_op, timeout_ns));
	EXPECT_EQ(72, offsetof(struct onesided_op, result));
	EXPECT_EQ(80, offsetof(struct onesided_op, result_region));
	EXPECT_EQ(16, offsetof(struct onesided_op, tag));
	EXPECT_EQ(24, offsetof(struct onesided_op, claim));
	EXPECT_EQ(54, offsetof(struct onesided_op, space));
	EXPECT_EQ(64, offsetof(struct onesided_op, ignore));
	EXPECT_EQ(64, offsetof(struct onesided_op, shapes));
	EXPECT_EQ(84, offsetof(struct onesided_op, target_counter_offset));
	EXPECT_EQ(88, offsetof(struct onesided_op, target_counter_key));
	EXPECT_EQ(96, offsetof(struct onesided_op, counter.region));
	EXPECT_EQ(100, offsetof(struct onesided_op, counter.offset));
	EXPECT_EQ(104, offsetof(struct onesided_op, gate));
	EXPECT_EQ(112, offsetof(struct onesided_op, gate_value));
	EXPECT_EQ(8, offsetof(struct onesided_counter, errors));
	EXPECT_EQ(12, offsetof(struct onesided_counter, status));
	EXPECT_EQ(8, offsetof(struct onesided_piece, length));
	EXPECT_EQ(8, offsetof(struct onesided_shape, count));
	EXPECT_EQ(24, offsetof(struct onesided_shape, block));
	EXPECT_EQ(32, offsetof(struct onesided_shape, stride));
	EXPECT_EQ(16, sizeof(struct onesided_counter));
	EXPECT_EQ(16, __alignof__(struct onesided_counter));
	EXPECT_EQ(16, sizeof(struct onesided_piece));
	EXPECT_EQ(56, sizeof(struct onesided_shape));
	EXPECT_EQ(64, sizeof(struct onesided_entry));
	EXPECT_EQ(12, offsetof(struct onesided_entry, buffers));
	EXPECT_EQ(40, offsetof(struct onesided_entry, tag));
	EXPECT_EQ(48, offsetof(struct onesided_entry, claim));
	EXPECT_EQ(56, offsetof(struct onesided_entry, length));
	EXPECT_EQ(16, offsetof(struct onesided_entry, user_data));
	EXPECT_EQ(40, offsetof(struct onesided_entry, key));
	EXPECT_EQ(40, offsetof(struct onesided_entry, address));
	EXPECT_EQ(128, offsetof(struct onesided_ring_header, head));
	EXPECT_EQ(256, offsetof(struct onesided_ring_header, entries));
	EXPECT_EQ(32, offsetof(struct onesided_cmd_endpoint, secret));
	EXPECT_EQ(48, offsetof(struct onesided_cmd_endpoint, out_limit));
	EXPECT_EQ(32, offsetof(struct onesided_cmd_key_create, out_key));
	EXPECT_EQ(24, offsetof(struct onesided_cmd_queue, out_fd));
	EXPECT_EQ(64, offsetof(struct onesided_cmd_queue, recv_ring_fd));
	EXPECT_EQ(68, offsetof(struct onesided_cmd_queue, recv_depth));
	EXPECT_EQ(8, __alignof__(struct onesided_cmd_wait));
}

TEST(short_exact_and_long_structures)
{
	uint8_t *bytes = (uint8_t *)&cmd;

	for (const struct request *r = requests; r < REQUESTS_END; r++) {
		prepare(r->number);
		cmd.size = 0;
		EXPECT_TRUE(gives(r->number, EINVAL, "size 0"));
		cmd.size = r->first_size - 1;
		EXPECT_TRUE(gives(r->number, EINVAL, "shorter than it ever was"));
		cmd.size = r->size + 8;
		bytes[r->size + 7] = 1;
		EXPECT_TRUE(gives(r->number, E2BIG, "long, with a tail"));
		cmd.size = r->size;
		EXPECT_TRUE(gives(r->number, 0, "exact"));
		EXPECT_EQ(1, bytes[r->size + 7]);

		prepare(r->number);
		cmd.size = r->size + 8;
		EXPECT_TRUE(gives(r->number, 0, "long, with zeros"));

		if (!growth_of(r->number))
			continue;
		prepare(r->number);
		cmd.size = r->first_size;
		memset(bytes + r->first_size, 1, growth_of(r->number));
		EXPECT_TRUE(gives(r->number, 0, "as short as it first was"));
		EXPECT_TRUE(is_all(bytes + r->first_size, growth_of(r->number), 1));
	}
}

TEST(wrong_descriptor_or_pointer)
{
	prepare(IOC(OPTION));
	for (const struct request *r = requests; r < REQUESTS_END; r++) {
		int right = descriptor_for(r->number);

		for (const struct request *other = requests; other < REQUESTS_END; other++) {
			int fd = descriptor_for(other->number);

			if (fd != right)
				EXPECT_EQ(-ENOTTY, try_ioctl(fd, r->number, &cmd));
		}
		EXPECT_EQ(-ENOTTY, try_ioctl(right, 0x1bff, &cmd));
		EXPECT_EQ(-ENOTTY, try_ioctl(right, r->number + 0x100, &cmd));
		EXPECT_EQ(-EFAULT, try_ioctl(right, r->number, NULL));
	}
}

/* Closing may be repeated, and a ring stays for the entries that it holds. */
static bool outlives_context(unsigned long request)
{
	return request == IOC(CLOSE) || request == IOC(QUEUE_CLOSE) ||
	       descriptor_for(request) == onesided_ring_fd(node.ring);
}

TEST(a_closed_context_takes_no_new_work)
{
	struct onesided_cmd_close close = { .size = sizeof(close) };

	for (const struct request *r = requests; r < REQUESTS_END; r++) {
		prepare(r->number);
		ASSERT_EQ(0, try_ioctl(onesided_fd(node.ctx), IOC(CLOSE), &close));
		EXPECT_TRUE(gives(r->number, outlives_context(r->number) ? 0 : EBADFD, "closed"));
	}
}

struct refusal {
	unsigned long request;
	const char *text;
	size_t offset, width;
	uint64_t value;
	int error;
};

#define BAD(name, member, value, error)    \
	{ IOC(name),                       \
	  #member " = " #value,            \
	  offsetof(union command, member), \
	  MEMBER_SIZE(member),             \
	  value,                           \
	  error }
#define BAD_OP(member, value, error) BAD(SUBMIT, op.member, value, error)
#define BAD_ENDPOINT(member, value, error) \
	BAD(LISTEN, endpoint.member, value, error), BAD(CONNECT, endpoint.member, value, error)

static const struct refusal refusals[] = {
	BAD(CLOSE, close.flags, 1, EOPNOTSUPP),
	BAD(OPTION, option.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(OPTION, option.option, ONESIDED_OPT_GATHER_US + 1, EOPNOTSUPP),
	BAD(OPTION, option.option, 1000, EOPNOTSUPP),
	BAD(OPTION, option.reserved, 1, EOPNOTSUPP),
	BAD(OPTION, option.value, 199, EINVAL),
	BAD(OPTION, option.value, 3600001, EINVAL),
	BAD(OPTION, option.value, (1ULL << 32) + 1000, EINVAL),
	BAD_ENDPOINT(flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD_ENDPOINT(reserved, 1, EOPNOTSUPP),
	BAD_ENDPOINT(reserved2, 1, EOPNOTSUPP),
	BAD_ENDPOINT(others, NOWHERE, EINVAL),
	BAD(LISTEN, endpoint.other_count, 1, EINVAL),
	BAD(CONNECT, endpoint.other_count, 1, EFAULT),
	BAD(CONNECT, endpoint.other_count, ONESIDED_ADDRESSES_MAX, EINVAL),
	BAD(HOLD, hold.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(HOLD, hold.reserved, 1, EOPNOTSUPP),
	BAD(HOLD, hold.home, 0, ENOENT),
	BAD(SUBMIT, submit.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(SUBMIT, submit.out_accepted, 1, EINVAL),
	BAD_OP(flags, ONESIDED_F_LINGER, EINVAL),
	BAD_OP(flags, ONESIDED_F_ARRIVED, EINVAL),
	BAD_OP(flags, ONESIDED_F_AFTER_FAILURE, EINVAL),
	BAD(LISTEN, endpoint.home, 1, EINVAL),
	BAD(CONNECT, endpoint.home, 1, ENOENT),
	BAD(CONNECT, endpoint.flags, ONESIDED_LISTEN_HOME, EOPNOTSUPP),
	BAD(RING_HELP, help.flags, 1, EOPNOTSUPP),
	BAD_ENDPOINT(address.family, AF_UNIX, EINVAL),
	BAD_ENDPOINT(address.scope_id, 1, EINVAL),
	BAD_ENDPOINT(address.ip[15], 1, EINVAL),
	BAD_ENDPOINT(secret, NOWHERE, EFAULT),
	BAD_ENDPOINT(secret_length, ONESIDED_SECRET_MIN - 1, EINVAL),
	BAD_ENDPOINT(secret_length, ONESIDED_SECRET_MAX + 1, EINVAL),
	BAD(LISTEN, endpoint.address.ip[3], 77, EADDRNOTAVAIL),
	BAD(CONNECT, endpoint.address.port, 0, EINVAL),
	BAD(UNLISTEN, handle.handle, 0, ENOENT),
	BAD(UNLISTEN, handle.handle, 9999, ENOENT),
	BAD(DISCONNECT, handle.handle, 0, ENOENT),
	BAD(DISCONNECT, handle.handle, 9999, ENOENT),
	BAD(REGISTER, region.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(REGISTER, region.reserved, 1, EOPNOTSUPP),
	BAD(REGISTER, region.address, NOWHERE, EFAULT),
	BAD(REGISTER, region.address, 0xffff888000000000, EFAULT),
	BAD(REGISTER, region.length, UINT64_MAX, EFAULT),
	BAD(DEREGISTER, handle.handle, 0, ENOENT),
	BAD(DEREGISTER, handle.handle, 9999, ENOENT),
	BAD(KEY_CREATE, key.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(KEY_CREATE, key.region, 9999, ENOENT),
	BAD(KEY_CREATE, key.rights, 0, EINVAL),
	BAD(KEY_CREATE, key.rights, UNKNOWN_FLAG | READ_WRITE, EOPNOTSUPP),
	BAD(KEY_CREATE, key.offset, 9, ERANGE),
	BAD(KEY_CREATE, key.offset, UINT64_MAX, ERANGE),
	BAD(KEY_CREATE, key.length, UINT64_MAX, ERANGE),
	BAD(KEY_PUBLISH, publish.name_length, 0, EINVAL),
	BAD(KEY_PUBLISH, publish.name_length, ONESIDED_NAME_MAX + 1, EINVAL),
	BAD(KEY_PUBLISH, publish.name, NOWHERE, EFAULT),
	BAD(KEY_PUBLISH, publish.key, 1, ENOKEY),
	BAD(KEY_REVOKE, revoke.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(KEY_REVOKE, revoke.key, 0, ENOKEY),
	BAD(RING_CREATE, ring.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(RING_CREATE, ring.entries, 0, EINVAL),
	BAD(RING_CREATE, ring.entries, ONESIDED_RING_MAX + 1, EINVAL),
	BAD(RING_CREATE, ring.event_entries, 9, EINVAL),
	BAD(QUEUE_CREATE, queue.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(QUEUE_CREATE, queue.reserved, 1, EOPNOTSUPP),
	BAD(QUEUE_CREATE, queue.ring_fd, 9999, EBADF),
	BAD(QUEUE_CREATE, queue.ring_fd, STDOUT_FILENO, EINVAL),
	BAD(QUEUE_CREATE, queue.depth, 0, EINVAL),
	BAD(QUEUE_CREATE, queue.depth, 4, ENOBUFS),
	BAD(QUEUE_CREATE, queue.depth, ONESIDED_RING_MAX + 1, EINVAL),
	BAD(QUEUE_CREATE, queue.recv_ring_fd, 1, EINVAL),
	BAD(RING_WAIT, wait.entries, 5, EINVAL),
	BAD(RING_ARM, arm.eventfd, 9999, EBADF),
	BAD(RING_ARM, arm.eventfd, STDOUT_FILENO, EINVAL),
	BAD(RING_RESIZE, ring.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(RING_RESIZE, ring.entries, 0, EINVAL),
	BAD(RING_RESIZE, ring.entries, 3, ETOOMANYREFS),
	BAD(RING_RESIZE, ring.entries, ONESIDED_RING_MAX + 1, EINVAL),
	BAD(RING_RESIZE, ring.event_entries, 1, EINVAL),
	BAD(SUBMIT, submit.op_size, 0, EINVAL),
	BAD(SUBMIT, submit.op_size, 63, EINVAL),
	BAD(SUBMIT, submit.ops, NOWHERE, EFAULT),
	BAD_OP(opcode, 0, EOPNOTSUPP),
	BAD_OP(opcode, ONESIDED_EVENT_PUT, EOPNOTSUPP),
	BAD_OP(flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD_OP(flags, ONESIDED_F_INJECT, EINVAL),
	BAD_OP(flags, ONESIDED_F_TRY, EINVAL),
	BAD_OP(flags, ONESIDED_F_CONSISTENT, EINVAL),
	BAD_OP(flags, ONESIDED_F_MORE, EINVAL),
	BAD_OP(flags, ONESIDED_F_QUIET, EINVAL),
	BAD_OP(flags, ONESIDED_F_POISON, EINVAL),
	BAD_OP(flags, ONESIDED_F_VECTOR, EFAULT),
	BAD_OP(target_counter_offset, 16, EINVAL),
	BAD_OP(counter.offset, 16, EINVAL),
	BAD_OP(gate.offset, 16, EINVAL),
	BAD_OP(gate_value, 1, EINVAL),
	BAD_OP(space, 1, EINVAL),
	BAD_OP(atomic, ONESIDED_ADD, EINVAL),
	BAD_OP(type, ONESIDED_U8, EINVAL),
	BAD_OP(compare, 1, EINVAL),
	BAD_OP(result, 1, EINVAL),
	BAD_OP(result_region, 1, EINVAL),
	BAD_OP(peer, 0, ENOENT),
	BAD_OP(peer, 9999, ENOENT),
	BAD_OP(peer, ONESIDED_PEER_ALL, EINVAL),
	BAD_OP(region, 0, ENOENT),
	BAD_OP(region, 9999, ENOENT),
	BAD_OP(local, 9, ERANGE),
	BAD_OP(local, UINT64_MAX, ERANGE),
	BAD_OP(length, UINT64_MAX, ERANGE),
	BAD_OP(data, 1, EINVAL),
	BAD(CANCEL, cancel.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(CANCEL, cancel.user_data, 1, ENOENT),
	BAD(QUEUE_RESIZE, queue.flags, UNKNOWN_FLAG, EOPNOTSUPP),
	BAD(QUEUE_RESIZE, queue.reserved, 1, EOPNOTSUPP),
	BAD(QUEUE_RESIZE, queue.ring_fd, 1, EINVAL),
	BAD(QUEUE_RESIZE, queue.queue_data, 1, EINVAL),
	BAD(QUEUE_RESIZE, queue.depth, 0, EINVAL),
	BAD(QUEUE_RESIZE, queue.depth, 5, ENOBUFS),
	BAD(QUEUE_RESIZE, queue.recv_ring_fd, 1, EINVAL),
	BAD(QUEUE_RESIZE, queue.recv_depth, 1, EINVAL),
	BAD(QUEUE_CLOSE, close.flags, 1, EOPNOTSUPP),
};

static const struct refusal inline_refusals[] = {
	BAD_OP(opcode, ONESIDED_OP_GET, EINVAL),
	BAD_OP(length, ONESIDED_INLINE_MAX + 1, EMSGSIZE),
	BAD_OP(local, NOWHERE, EFAULT),
	BAD_OP(region, 1, EINVAL),
};

static const struct refusal flush_refusals[] = {
	BAD_OP(flags, ONESIDED_F_NOTIFY, EINVAL),
	BAD_OP(flags, ONESIDED_F_INLINE, EINVAL),
	BAD_OP(peer, 9999, ENOENT),
	BAD_OP(key, 1, EINVAL),
	BAD_OP(offset, 1, EINVAL),
	BAD_OP(length, 1, EINVAL),
	BAD_OP(local, 1, EINVAL),
	BAD_OP(region, 1, EINVAL),
	BAD_OP(data, 1, EINVAL),
};

static const struct refusal lookup_refusals[] = {
	BAD_OP(flags, ONESIDED_F_NOTIFY, EINVAL),
	BAD_OP(length, 0, EINVAL),
	BAD_OP(length, ONESIDED_NAME_MAX + 1, EINVAL),
	BAD_OP(local, NOWHERE, EFAULT),
	BAD_OP(key, 1, EINVAL),
	BAD_OP(offset, 1, EINVAL),
	BAD_OP(region, 1, EINVAL),
	BAD_OP(data, 1, EINVAL),
};

/* Of a fetching add of one float. */
static const struct refusal scalar_refusals[] = {
	BAD_OP(flags, ONESIDED_F_NOTIFY, EINVAL),
	BAD_OP(flags, ONESIDED_F_INJECT, EINVAL),
	BAD_OP(flags, ONESIDED_F_TRY, EINVAL),
	BAD_OP(atomic, ONESIDED_COMPARE_SWAP + 1, EOPNOTSUPP),
	BAD_OP(type, ONESIDED_DOUBLE + 1, EOPNOTSUPP),
	BAD_OP(atomic, ONESIDED_AND, EINVAL),
	BAD_OP(atomic, ONESIDED_OR, EINVAL),
	BAD_OP(atomic, ONESIDED_XOR, EINVAL),
	BAD_OP(atomic, ONESIDED_LOAD, EINVAL),
	BAD_OP(length, 3, EINVAL),
	BAD_OP(length, 8, EINVAL),
	BAD_OP(data, 1ULL << 32, EINVAL),
	BAD_OP(compare, 1, EINVAL),
	BAD_OP(result, 1, EINVAL),
};

/* Of a fetching compare-and-swap of half a page. */
static const struct refusal array_refusals[] = {
	BAD_OP(opcode, ONESIDED_OP_ATOMIC, EINVAL),
	BAD_OP(length, 12, EINVAL),
	BAD_OP(data, 1, EINVAL),
	BAD_OP(region, 9999, ENOENT),
	BAD_OP(local, PAGE / 2 + 1, ERANGE),
	BAD_OP(compare, PAGE / 2 + 1, ERANGE),
	BAD_OP(compare, UINT64_MAX, ERANGE),
	BAD_OP(result, PAGE / 2 + 1, ERANGE),
	BAD_OP(result, UINT64_MAX, ERANGE),
	BAD_OP(result_region, 0, EINVAL),
	BAD_OP(result_region, 9999, ENOENT),
};

static const struct refusal inline_compare_refusals[] = {
	BAD_OP(length, ONESIDED_INLINE_MAX / 2 + 8, EMSGSIZE),
	BAD_OP(local, NOWHERE, EFAULT),
	BAD_OP(compare, NOWHERE, EFAULT),
	BAD_OP(region, 1, EINVAL),
};

static const struct refusal load_refusals[] = {
	BAD_OP(opcode, ONESIDED_OP_ATOMIC, EINVAL),
	BAD_OP(flags, ONESIDED_F_INLINE, EINVAL),
	BAD_OP(region, 1, EINVAL),
	BAD_OP(length, 16, EINVAL),
};

/* Of a lock with a timeout. */
static const struct refusal lock_refusals[] = {
	BAD_OP(flags, ONESIDED_F_CONSISTENT, EINVAL),
	BAD_OP(flags, ONESIDED_F_TRY, EINVAL),
	BAD_OP(flags, ONESIDED_F_NOTIFY, EINVAL),
	BAD_OP(peer, ONESIDED_PEER_ALL, EINVAL),
	BAD_OP(length, 1, EINVAL),
	BAD_OP(region, 1, EINVAL),
	BAD_OP(data, 1, EINVAL),
};

static const struct refusal unlock_refusals[] = {
	BAD_OP(flags, ONESIDED_F_TRY, EINVAL),
	BAD_OP(timeout_ns, 1, EINVAL),
	BAD_OP(length, 1, EINVAL),
};

/* Of a send from a region. */
static const struct refusal send_refusals[] = {
	BAD_OP(flags, ONESIDED_F_NOTIFY, EINVAL),
	BAD_OP(flags, ONESIDED_F_INJECT, EINVAL),
	BAD_OP(flags, ONESIDED_F_INLINE, EINVAL),
	BAD_OP(flags, ONESIDED_F_MORE, EINVAL),
	BAD_OP(peer, ONESIDED_PEER_ANY, ENOENT),
	BAD_OP(peer, 9999, ENOENT),
	BAD_OP(peer, ONESIDED_PEER_ALL, EINVAL),
	BAD_OP(claim, 1, EINVAL),
	BAD_OP(ignore, 1, EINVAL),
	BAD_OP(atomic, ONESIDED_ADD, EINVAL),
	BAD_OP(result, 1, EINVAL),
	BAD_OP(region, 9999, ENOENT),
	BAD_OP(region, 0, EFAULT),
	BAD_OP(local, 1, ERANGE),
	BAD_OP(length, UINT64_MAX, ERANGE),
};

static const struct refusal inject_refusals[] = {
	BAD_OP(opcode, ONESIDED_OP_SEND_SYNC, EINVAL),
	BAD_OP(opcode, ONESIDED_OP_RECV, EINVAL),
	BAD_OP(length, ONESIDED_INLINE_MAX + 1, EMSGSIZE),
	BAD_OP(local, NOWHERE, EFAULT),
};

/* Of a receive from a named peer into a region. */
static const struct refusal recv_refusals[] = {
	BAD_OP(flags, ONESIDED_F_FENCE, EINVAL),
	BAD_OP(flags, ONESIDED_F_MORE, EINVAL),
	BAD_OP(peer, 9999, ENOENT),
	BAD_OP(claim, 1, EINVAL),
	BAD_OP(data, 1, EINVAL),
	BAD_OP(type, ONESIDED_U8, EINVAL),
	BAD_OP(region, 9999, ENOENT),
	BAD_OP(local, 1, ERANGE),
};

static const struct refusal probe_refusals[] = {
	BAD_OP(flags, ONESIDED_F_FENCE, EINVAL),
	BAD_OP(flags, ONESIDED_F_MORE, EINVAL),
	BAD_OP(peer, 9999, ENOENT),
	BAD_OP(claim, 1, EINVAL),
	BAD_OP(length, 1, EINVAL),
	BAD_OP(local, 1, EINVAL),
	BAD_OP(region, 1, EINVAL),
	BAD_OP(data, 1, EINVAL),
};

/* Of whatever names a claim. */
static const struct refusal claimed_refusals[] = {
	BAD_OP(flags, ONESIDED_F_FENCE, EINVAL),
	BAD_OP(peer, 1, EINVAL),
	BAD_OP(tag, 1, EINVAL),
	BAD_OP(ignore, 1, EINVAL),
	BAD_OP(space, 1, EINVAL),
	BAD_OP(data, 1, EINVAL),
};

static const struct refusal discard_refusals[] = {
	BAD_OP(length, 1, EINVAL),
	BAD_OP(local, 1, EINVAL),
};

static const struct refusal sizes_refusals[] = {
	BAD_OP(region, 1, EINVAL),
};

/* Of whatever has both a counter and a gate. */
static const struct refusal counter_refusals[] = {
	BAD_OP(counter.region, 9999, ENOENT),
	BAD_OP(counter.offset, 8, EINVAL),
	BAD_OP(counter.offset, PAGE, ERANGE),
	BAD_OP(counter.offset, UINT32_MAX - 15, ERANGE),
	BAD_OP(gate.region, 9999, ENOENT),
	BAD_OP(gate.region, 0, EINVAL),
	BAD_OP(gate.offset, 8, EINVAL),
	BAD_OP(gate.offset, PAGE, ERANGE),
	BAD_OP(gate.offset, UINT32_MAX - 15, ERANGE),
};

static const struct refusal wait_refusals[] = {
	BAD_OP(flags, ONESIDED_F_FENCE, EINVAL),
	BAD_OP(flags, ONESIDED_F_NOTIFY, EINVAL),
	BAD_OP(flags, ONESIDED_F_QUIET, EINVAL),
	BAD_OP(peer, 9999, ENOENT),
	BAD_OP(key, 1, EINVAL),
	BAD_OP(offset, 1, EINVAL),
	BAD_OP(length, 1, EINVAL),
	BAD_OP(local, 1, EINVAL),
	BAD_OP(region, 1, EINVAL),
	BAD_OP(shapes, 1, EINVAL),
};

/* Of whatever is not a put, get, atomic or fetch. */
static const struct refusal not_rma_refusals[] = {
	BAD_OP(flags, ONESIDED_F_VECTOR, EINVAL),
	BAD_OP(flags, ONESIDED_F_POISON, EINVAL),
	BAD_OP(target_counter_key, 1, EINVAL),
};

static const struct refusal vector_refusals[] = {
	BAD_OP(shapes, NOWHERE, EFAULT),
	BAD_OP(length, 15, EINVAL),
	BAD_OP(region, 0, ENOENT),
	BAD_OP(local, PAGE - 23, ERANGE),
};

/* Of a queue with room of its own for one receive. */
static const struct refusal split_refusals[] = {
	BAD(QUEUE_CREATE, queue.recv_ring_fd, 9999, EBADF),
	BAD(QUEUE_CREATE, queue.recv_ring_fd, STDOUT_FILENO, EINVAL),
	BAD(QUEUE_CREATE, queue.recv_depth, 3, ENOBUFS),
	BAD(QUEUE_CREATE, queue.recv_depth, ONESIDED_RING_MAX + 1, EINVAL),
};

/*
 * Spoils one member at a time. That the command then works unspoilt shows that
 * every other member was valid, and that the refusals changed nothing.
 */
static bool refuses(const struct refusal *rows, size_t count)
{
	union command good = cmd;
	struct onesided_entry entry;
	bool all = true;

	for (const struct refusal *row = rows; row < rows + count; row++) {
		memcpy((uint8_t *)&cmd + row->offset, &row->value, row->width);
		all &= gives(row->request, row->error, row->text);
		cmd = good;
	}
	CHECK_EQ(0, onesided_dequeue(node.ring, &entry, 1));
	return gives(rows->request, 0, "unspoilt") && all;
}

TEST(each_bad_member_is_refused)
{
	for (const struct request *r = requests; r < REQUESTS_END; r++) {
		struct refusal rows[ARRAY_SIZE(refusals)];
		size_t count = 0;

		for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
			if (refusals[i].request == r->number)
				rows[count++] = refusals[i];
		ASSERT_NE(0, count);
		prepare(r->number);
		EXPECT_TRUE(refuses(rows, count));
	}
}

TEST(each_bad_member_of_other_operations_is_refused)
{
	prepare(IOC(SUBMIT));
	cmd.op = inline_op(&node, node.memory, 0, ONESIDED_INLINE_MAX);
	EXPECT_TRUE(refuses(inline_refusals, ARRAY_SIZE(inline_refusals)));
	prepare(IOC(SUBMIT));
	cmd.op = flush_op(node.peer);
	EXPECT_TRUE(refuses(flush_refusals, ARRAY_SIZE(flush_refusals)));
	prepare(IOC(SUBMIT));
	cmd.op = lookup_op(&node, "name");
	EXPECT_TRUE(refuses(lookup_refusals, ARRAY_SIZE(lookup_refusals)));
}

TEST(each_bad_member_of_an_atomic_is_refused)
{
	struct onesided_op swap;

	prepare(IOC(SUBMIT));
	cmd.op = fetch_op(&node, ONESIDED_ADD, ONESIDED_FLOAT, 0, 1);
	EXPECT_TRUE(refuses(scalar_refusals, ARRAY_SIZE(scalar_refusals)));
	prepare(IOC(SUBMIT));
	cmd.op = fetch_op(&node, ONESIDED_LOAD, ONESIDED_U64, 0, 0);
	EXPECT_TRUE(refuses(load_refusals, ARRAY_SIZE(load_refusals)));
	prepare(IOC(SUBMIT));
	cmd.op = fetch_op(&node, ONESIDED_COMPARE_SWAP, ONESIDED_U8, 0, 0);
	cmd.op.compare = 256;
	EXPECT_TRUE(gives(IOC(SUBMIT), EINVAL, "bits above the value to compare with"));
	swap = fetch_op(&node, ONESIDED_COMPARE_SWAP, ONESIDED_U64, 0, 0);
	cmd.op = array_op(swap, &node, 0, 0, PAGE / 2);
	cmd.op.result_region = node_register(&node, node.memory, PAGE, ONESIDED_REGION_READ_ONLY);
	EXPECT_TRUE(gives(IOC(SUBMIT), EACCES, "results to read-only memory"));
	cmd.op.result_region = node.region;
	EXPECT_TRUE(refuses(array_refusals, ARRAY_SIZE(array_refusals)));
	prepare(IOC(SUBMIT));
	cmd.op = flagged(unfetched(swap), ONESIDED_F_INLINE);
	cmd.op.peer = node.peer;
	cmd.op.local = cmd.op.compare = (uintptr_t)node.memory;
	cmd.op.length = ONESIDED_INLINE_MAX / 2;
	EXPECT_TRUE(refuses(inline_compare_refusals, ARRAY_SIZE(inline_compare_refusals)));
}

TEST(each_bad_member_of_a_lock_is_refused)
{
	prepare(IOC(SUBMIT));
	cmd.op = lock_op(&node, 0);
	cmd.op.timeout_ns = 1;
	EXPECT_TRUE(refuses(lock_refusals, ARRAY_SIZE(lock_refusals)));
	prepare(IOC(SUBMIT));
	cmd.op = unlock_op(&node, 0);
	EXPECT_TRUE(refuses(unlock_refusals, ARRAY_SIZE(unlock_refusals)));
}

#define REFUSES(spoilt, rows) \
	(cmd.op = flagged(spoilt, ONESIDED_F_DEFER), refuses(rows, ARRAY_SIZE(rows)))

/* All are deferred, so the ring stays empty and one node serves. */
TEST(each_bad_member_of_a_message_is_refused)
{
	uint64_t size;

	prepare(IOC(SUBMIT));
	MUST(onesided_ring_resize(node.ring, NODE_DEPTH, 0));
	MUST(onesided_queue_resize(node.queue, NODE_DEPTH));
	EXPECT_TRUE(REFUSES(in_region(send_op(&node, 1, node.memory, PAGE), &node), send_refusals));
	EXPECT_TRUE(REFUSES(inject_op(&node, 1, node.memory, SMALL), inject_refusals));
	EXPECT_TRUE(REFUSES(in_region(recv_op(&node, 2, node.memory, PAGE), &node), recv_refusals));
	cmd.op.region = node_register(&node, node.memory, PAGE, ONESIDED_REGION_READ_ONLY);
	EXPECT_TRUE(gives(IOC(SUBMIT), EACCES, "a receive into read-only memory"));
	EXPECT_TRUE(REFUSES(probe_op(&node, 1), probe_refusals));
	EXPECT_TRUE(REFUSES(claim_op(&node, 1), probe_refusals));
	EXPECT_TRUE(REFUSES(recv_claimed_op(1, node.memory, 1), claimed_refusals));
	EXPECT_TRUE(REFUSES(discard_op(1), claimed_refusals));
	EXPECT_TRUE(REFUSES(discard_op(1), discard_refusals));
	EXPECT_TRUE(REFUSES(sizes_op(1, &size, 1), claimed_refusals));
	EXPECT_TRUE(REFUSES(sizes_op(1, &size, 1), sizes_refusals));
}

static bool op_gives(struct onesided_op op, int error, const char *why)
{
	cmd.op = flagged(op, ONESIDED_F_DEFER);
	return gives(IOC(SUBMIT), error, why);
}

static void check_counters_and_gates(void)
{
	struct onesided_op put = gated(put_op(&node, 0, 0, 8), &node, 1, 1);
	struct onesided_op inject = flagged(inline_op(&node, node.memory, 0, 8), ONESIDED_F_INJECT);
	struct onesided_op wait = wait_op(&node, 1, 1), section[] = { lock_op(&node, 0), put };
	const struct onesided_op others[] = { flush_op(node.peer), lookup_op(&node, "name"),
					      lock_op(&node, 0), send_op(&node, 1, NULL, 0),
					      recv_op(&node, 1, NULL, 0) };

	CHECK(REFUSES(counted(put, &node, 0), counter_refusals));
	CHECK(REFUSES(counted(wait, &node, 0), counter_refusals));
	CHECK(REFUSES(wait, wait_refusals));
	CHECK(REFUSES(wait, not_rma_refusals));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		CHECK(op_gives(gated(others[i], &node, 1, 1), EINVAL, "a gate on the wrong kind"));
		CHECK(REFUSES(others[i], not_rma_refusals));
	}
	CHECK(op_gives((struct onesided_op){ .opcode = ONESIDED_OP_WAIT }, EINVAL, "no gate"));
	CHECK(op_gives(counted(flush_op(ONESIDED_PEER_ALL), &node, 0), EINVAL, "all peers"));
	CHECK(op_gives(gated(inject, &node, 1, 1), EINVAL, "a gated inject"));
	CHECK_EQ(-EINVAL, onesided_submit(node.queue, section, ARRAY_SIZE(section)));
	put.counter.region = node_register(&node, node.memory, PAGE, ONESIDED_REGION_READ_ONLY);
	CHECK(op_gives(put, EACCES, "a counter in read-only memory"));
}

static void check_vectors(void)
{
	const struct onesided_piece piece = { 0, 16 };
	const struct {
		struct onesided_shape shape;
		int error;
		const char *why;
	} rows[] = {
		{ { .reserved = 1 }, EOPNOTSUPP, "reserved" },
		{ { .stride = { 8 } }, EINVAL, "a stride without a block" },
		{ { NOWHERE, { 1 } }, EFAULT, "pieces at a bad address" },
		{ { (uintptr_t)&piece, { 1, 1 } }, EINVAL, "a list of two dimensions" },
		{ { (uintptr_t)&piece, { 1 }, .block = 16 }, EINVAL, "a list with a block" },
		{ { (uintptr_t)&piece, { 1 }, .stride = { 16 } }, EINVAL, "a list with a stride" },
		{ list_of(&piece, UINT32_MAX), EMSGSIZE, "too many pieces" },
		{ list_of(&piece, 1), 0, "a list" },
	};
	struct onesided_shape shapes[ENDS] = { column_of(8, 2, 16) };
	struct onesided_op put = shaped(put_op(&node, 0, 0, 16), shapes);

	CHECK(REFUSES(put, vector_refusals));
	CHECK(op_gives(shaped(inline_op(&node, node.memory, 0, 16), shapes), EINVAL, "inline"));
	CHECK(op_gives(flagged(add_op(&node, 0, 1), ONESIDED_F_VECTOR), EINVAL, "an atomic"));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		for (int end = 0; end < ENDS; end++) {
			shapes[end] = rows[i].shape;
			shapes[!end] = (struct onesided_shape){};
			CHECK(op_gives(put, rows[i].error, rows[i].why));
		}
}

TEST(each_bad_counter_gate_or_shape_is_refused)
{
	prepare(IOC(SUBMIT));
	MUST(onesided_ring_resize(node.ring, NODE_DEPTH, 0));
	MUST(onesided_queue_resize(node.queue, NODE_DEPTH));
	check_counters_and_gates();
	check_vectors();
}

TEST(a_later_buffer_has_only_its_memory)
{
	static const struct onesided_op spoilt[] = {
		{ .opcode = ONESIDED_OP_RECV },
		{ .opcode = ONESIDED_OP_SEND, .peer = 1 },
		{ .opcode = ONESIDED_OP_SEND, .tag = 1 },
		{ .opcode = ONESIDED_OP_SEND, .space = 1 },
		{ .opcode = ONESIDED_OP_SEND, .data = 1 },
		{ .opcode = ONESIDED_OP_SEND, .flags = ONESIDED_F_FENCE },
	};
	struct onesided_op ops[2];

	prepare(IOC(SUBMIT));
	for (size_t i = 0; i < ARRAY_SIZE(spoilt); i++) {
		chain_copies(ops, send_op(&node, 1, NULL, 0), 2);
		ops[1] = spoilt[i];
		EXPECT_EQ(-EINVAL, onesided_submit(node.queue, ops, 2));
	}
	ops[1] = counted((struct onesided_op){ .opcode = ONESIDED_OP_SEND }, &node, 0);
	EXPECT_EQ(-EINVAL, onesided_submit(node.queue, ops, 2));
	ops[1].counter = (struct onesided_counter_ref){};
	ops[1].flags = ONESIDED_F_NO_WAKE;
	EXPECT_EQ(2, onesided_submit(node.queue, ops, 2));
}

TEST(room_for_receives_is_checked)
{
	prepare(IOC(QUEUE_CREATE));
	cmd.queue.recv_ring_fd = cmd.queue.ring_fd;
	cmd.queue.recv_depth = 1;
	EXPECT_TRUE(refuses(split_refusals, ARRAY_SIZE(split_refusals)));
	EXPECT_EQ(-EINVAL,
		  try_ioctl(cmd.queue.out_fd, IOC(QUEUE_RESIZE),
			    &(struct onesided_cmd_queue){ sizeof(cmd.queue), .depth = 1 }));
}

TEST(options_have_defaults_and_ranges)
{
	static const struct {
		enum onesided_option option;
		uint64_t least, usual, most;
	} options[] = {
		{ ONESIDED_OPT_EAGER_BYTES, 0, EAGER, ONESIDED_EAGER_MAX },
		{ ONESIDED_OPT_MAX_ENVELOPES, 1, 65536, 1 << 20 },
		{ ONESIDED_OPT_MAX_STORED, 0, 1 << 22, 1 << 30 },
		{ ONESIDED_OPT_PACK_BYTES, 0, 1024, ONESIDED_PACK_MAX },
		{ ONESIDED_OPT_LINK, ONESIDED_LINK_ANY, ONESIDED_LINK_ANY, ONESIDED_LINK_VERBS },
		{ ONESIDED_OPT_GATHER_US, 0, 500, 10000 },
	};
	uint64_t value;

	/* Or the library would have replaced the module's default. */
	ASSERT_EQ(0, unsetenv("ONESIDED_LINK"));
	prepare(IOC(OPTION));
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		enum onesided_option option = options[i].option;

		EXPECT_EQ(-EINVAL, onesided_set_option(node.ctx, option, options[i].least - 1));
		EXPECT_EQ(-EINVAL, onesided_set_option(node.ctx, option, options[i].most + 1));
		MUST(onesided_get_option(node.ctx, option, &value));
		EXPECT_EQ(options[i].usual, value);
		EXPECT_EQ(0, onesided_set_option(node.ctx, option, options[i].least));
		EXPECT_EQ(0, onesided_set_option(node.ctx, option, options[i].most));
	}
}

TEST(an_operation_may_grow)
{
	prepare(IOC(SUBMIT));
	cmd.submit.op_size += sizeof(cmd.op_tail);
	EXPECT_TRUE(gives(IOC(SUBMIT), 0, "a long operation, with zeros"));
	cmd.op_tail = 1;
	EXPECT_TRUE(gives(IOC(SUBMIT), E2BIG, "a long operation, with a tail"));
	cmd.submit.op_size = offsetof(struct onesided_op, target_counter_key);
	cmd.op.gate_value = 1;
	EXPECT_TRUE(gives(IOC(SUBMIT), 0, "an operation that ends before its counters"));
}

TEST(bytes_move_for_this_word_size)
{
	struct node other;

	node_open(&node);
	node_open(&other);
	node_join(&node, &other);
	EXPECT_TRUE(round_trip(&node));
	EXPECT_TRUE(message_passes(&node, &other, SMALL));
	EXPECT_TRUE(message_passes(&node, &other, PULLED));
}

TEST_HARNESS_MAIN
