// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The message protocol's struct os_proto, and what it shows through netlink. */
#include <linux/seq_file.h>

#include "base/report.h"
#include "proto/msg/msg.h"

static void msg_home_closed(struct os_context *ctx, u32 home, int cause)
{
	struct os_store *store = os_store_of(ctx);

	spin_lock_bh(&store->lock);
	os_receives_fail(store, &store->undirected, ONESIDED_PEER_AT(home), cause);
	spin_unlock_bh(&store->lock);
}

static void msg_dialled(struct os_context *ctx, const struct os_dial_target *target, u32 handle)
{
	struct os_store *store = os_store_of(ctx);

	spin_lock_bh(&store->lock);
	os_departed_set_successor(&store->departed, target, handle);
	spin_unlock_bh(&store->lock);
}

static int msg_peer_init(struct os_peer *peer)
{
	os_offers_init(peer);
	INIT_LIST_HEAD(&os_msg_peer(peer)->chunks.all);
	return os_source_init(peer);
}

static void msg_peer_work(struct os_peer *peer)
{
	os_chunks_work(peer);
	os_source_work(peer);
}

static void msg_peer_exit(struct os_peer *peer)
{
	os_offers_exit(peer);
	os_chunks_exit(peer);
	os_source_exit(peer);
}

static int msg_peer_tick(struct os_peer *peer)
{
	os_source_tick(peer);
	return os_chunks_tick(peer);
}

static void msg_hello_write(struct os_peer *peer, void *ours)
{
	struct os_source *source = os_msg_peer(peer)->source;
	struct os_wire_msg_hello *hello = ours;

	hello->limit = os_credits_to_wire(source->cap);
	spin_lock(&source->store->lock);
	hello->room = os_source_advertise_room(source);
	spin_unlock(&source->store->lock);
}

static void msg_hello_read(struct os_peer *peer, const void *theirs)
{
	struct os_outbox *out = &os_msg_peer(peer)->outbox;
	const struct os_wire_msg_hello *hello = theirs;

	out->limit = os_credits_from_wire(hello->limit);
	out->first_limit = out->limit.envelopes;
	out->room = os_credits_from_wire(hello->room);
}

static void msg_report_context(struct os_context *ctx, struct os_report *report)
{
	struct os_store *store = os_store_of(ctx);
	const struct os_message *message;
	unsigned int listed = 0;

	spin_lock_bh(&store->lock);
	os_report_u64(report, ONESIDED_A_MESSAGES, store->match.nr_arrived);
	list_for_each_entry(message, &store->match.arrived, unexpected.link) {
		os_report_begin_nest(report, ONESIDED_A_UNEXPECTED);
		os_report_u32(report, ONESIDED_A_HANDLE, message->unexpected.label.peer);
		os_report_u32(report, ONESIDED_A_SPACE, message->unexpected.label.space);
		os_report_u64(report, ONESIDED_A_TAG, message->unexpected.label.tag);
		os_report_u64(report, ONESIDED_A_LENGTH, message->envelope.length);
		os_report_end_nest(report);
		if (++listed == ONESIDED_GENL_LISTED)
			break;
	}
	spin_unlock_bh(&store->lock);
}

static void msg_report_peer(struct os_peer *peer, struct os_report *report)
{
	const struct os_outbox *out = &os_msg_peer(peer)->outbox;
	const struct os_source *source = os_msg_peer(peer)->source;

	os_report_left(report, ONESIDED_A_ENVELOPE_CREDITS, out->limit.envelopes,
		       out->sent.envelopes);
	os_report_left(report, ONESIDED_A_BYTE_CREDITS, out->limit.bytes, out->sent.bytes);
	spin_lock(&source->store->lock);
	os_report_u64(report, ONESIDED_A_MESSAGES,
		      source->seen.envelopes - source->freed.envelopes);
	spin_unlock(&source->store->lock);
}

static void msg_show_fdinfo(struct os_context *ctx, struct seq_file *seq)
{
	seq_printf(seq, "messages:\t%llu\n", READ_ONCE(os_store_of(ctx)->match.nr_arrived));
}

OS_PROTO(os_msg_proto) = {
	.ops = {
		[ONESIDED_OP_SEND] = &os_send_def,
		[ONESIDED_OP_SEND_SYNC] = &os_send_sync_def,
		[ONESIDED_OP_RECV] = &os_recv_def,
		[ONESIDED_OP_PROBE] = &os_probe_def,
		[ONESIDED_OP_CLAIM] = &os_probe_def,
		[ONESIDED_OP_DISCARD] = &os_probe_def,
		[ONESIDED_OP_SIZES] = &os_sizes_def,
	},
	.records = {
		OS_RECORD_DEF(SEND, os_record_send, os_arrival_execute_send),
		OS_RECORD_DEF(MORE, os_record_more, os_arrival_execute_more),
		OS_RECORD_DEF(WANT, os_record, os_arrival_execute_want),
		OS_RECORD_DEF(WITHDRAW, os_record, os_arrival_execute_withdraw),
		OS_RECORD_DEF(CREDIT, os_record_credit, os_send_execute_credit),
		OS_RECORD_DEF(PULL, os_record_pull, os_rndv_execute_pull),
		OS_RECORD_DEF(PIECE, os_record_piece, os_pull_execute_piece),
		OS_RECORD_DEF(PULLED, os_record, os_rndv_execute_pulled),
		OS_RECORD_DEF(TAKEN, os_record_taken, os_offer_execute_taken),
	},
	.options = {
		[ONESIDED_OPT_EAGER_BYTES] = { 0, ONESIDED_EAGER_MAX, SZ_16K },
		[ONESIDED_OPT_MAX_ENVELOPES] = { 1, SZ_1M, SZ_64K },
		[ONESIDED_OPT_MAX_STORED] = { 0, SZ_1G, SZ_4M },
	},
	.size[OS_IN_CONTEXT] = sizeof(struct os_store),
	.size[OS_IN_PEER] = sizeof(struct os_msg_peer),
	.size[OS_IN_HELLO] = sizeof(struct os_wire_msg_hello),
	.init = os_reserves_init,
	.exit = os_reserves_exit,
	.context_init = os_store_init,
	.context_exit = os_store_exit,
	.home_closed = msg_home_closed,
	.dialled = msg_dialled,
	.peer_init = msg_peer_init,
	.peer_work = msg_peer_work,
	.peer_exit = msg_peer_exit,
	.hello_write = msg_hello_write,
	.hello_read = msg_hello_read,
	.peer_tick = msg_peer_tick,
	.peer_kicked = os_source_kicked,
	.report_context = msg_report_context,
	.report_peer = msg_report_peer,
	.show_fdinfo = msg_show_fdinfo,
};
