// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/nospec.h>
#include <linux/siphash.h>
#include <linux/slab.h>

#include "core/frame.h"
#include "core/request.h"

static_assert(OS_WIRE_FRAMES == OS_LINK_FRAMES);

static const short wire_errnos[OS_WIRE_STATUSES] = {
	[OS_WIRE_BAD_VERSION] = -EPROTONOSUPPORT,
	[OS_WIRE_BAD_SECRET] = -EKEYREJECTED,
	[OS_WIRE_BAD_MTU] = -EMSGSIZE,
	[OS_WIRE_FULL] = -EUSERS,
	[OS_WIRE_CROSSED] = -EALREADY,
	[OS_WIRE_NO_LISTENER] = -ECONNREFUSED,
	[OS_WIRE_NO_MEMORY] = -ENOMEM,
	[OS_WIRE_NO_KEY] = -ENOKEY,
	[OS_WIRE_NO_NAME] = -ENOENT,
	[OS_WIRE_CLOSED] = -ESHUTDOWN,
	[OS_WIRE_EXITED] = -ECONNRESET,
	[OS_WIRE_BUSY] = -EBUSY,
	[OS_WIRE_OWNER_DIED] = -EOWNERDEAD,
	[OS_WIRE_NO_LOCKS] = -ENOLCK,
	[OS_WIRE_FAULT] = -EFAULT,
	[OS_WIRE_CANCELLED] = -ECANCELED,
	[OS_WIRE_DECLINED] = -ENOMSG,
	[OS_WIRE_STALE] = -ESTALE,
};

int os_wire_errno(u32 status)
{
	if (status >= OS_WIRE_STATUSES)
		return -EPROTO;
	return wire_errnos[array_index_nospec(status, OS_WIRE_STATUSES)];
}

__le32 os_wire_status(int err)
{
	u32 status = 0;

	while (status < OS_WIRE_STATUSES && wire_errnos[status] != err)
		status++;
	return cpu_to_le32(status);
}

int os_frames_init(struct os_frames *frames)
{
	INIT_LIST_HEAD(&frames->requests);
	/* Each end starts with no credit for notifications, which the first frame may give. */
	frames->notifications_acked = -OS_WIRE_NOTIFICATIONS;
	frames->notifications_advertised = -OS_WIRE_NOTIFICATIONS;
	frames->waits = kvmalloc_array(OS_REPLY_WAITS, sizeof(*frames->waits), OS_GFP);
	frames->replies = kvmalloc(OS_WIRE_REPLY_BYTES, OS_GFP);
	return frames->waits && frames->replies ? 0 : -ENOMEM;
}

void os_frames_exit(struct os_peer *peer)
{
	kvfree(peer->frames.waits);
	kvfree(peer->frames.replies);
}

static bool owes_frames(const struct os_frames *frames)
{
	return (u16)(frames->done - frames->done_advertised) >= OS_WIRE_FRAMES / 2;
}

static u16 notifications_done(const struct os_peer *peer)
{
	if (unlikely(peer->credits_withheld || peer->held))
		return peer->frames.notifications_advertised;
	return READ_ONCE(peer->inbox->notifications_done);
}

/*
 * The last credit may be spent only on a frame that returns at least half of the other
 * end's, so that the two ends can never both run out.
 */
static bool open_frame(struct os_peer *peer)
{
	struct os_frames *frames = &peer->frames;
	u16 credits = OS_WIRE_FRAMES - (u16)(frames->sent - frames->acked);

	if (credits <= !owes_frames(frames))
		return false;
	frames->open = peer->link->ops->open_frame(peer->link);
	frames->fill = sizeof(struct os_wire_frame);
	frames->starved = !frames->open;
	return frames->open;
}

/* The checksum catches a driver's corruption and not an attacker, so its key is no secret. */
static __le16 check_of(const struct os_wire_frame *head, size_t length)
{
	static const siphash_key_t zeros;

	return cpu_to_le16((u16)siphash(head + 1, length - sizeof(*head), &zeros) ?: 1);
}

static void close_frame(struct os_peer *peer, u64 work)
{
	struct os_request *req;

	peer->frames.open = NULL;
	list_for_each_entry(req, &peer->frames.requests, sent)
		req->work = work;
	list_splice_tail_init(&peer->frames.requests, &peer->sent);
}

void os_frame_drop(struct os_peer *peer)
{
	close_frame(peer, U64_MAX);
}

static void send_frame(struct os_peer *peer)
{
	struct os_frames *frames = &peer->frames;
	struct os_wire_frame *head = frames->open;
	struct os_link *link = peer->link;

	frames->done_advertised = frames->done;
	frames->notifications_advertised = notifications_done(peer);
	*head = (struct os_wire_frame){
		.frames_done = cpu_to_le16(frames->done_advertised),
		.notifications_done = cpu_to_le16(frames->notifications_advertised),
		.number = cpu_to_le16(frames->sent),
	};
	if (unlikely(frames->fill > link->trusted_length))
		head->check = check_of(head, frames->fill);
	link->ops->send_frame(link, frames->fill);
	frames->works[++frames->sent % ARRAY_SIZE(frames->works)] = link->posted;
	peer->totals.frames_out++;
	frames->heartbeat = false;
	peer->last_tx = jiffies;
	close_frame(peer, link->posted);
}

bool os_frame_next(struct os_peer *peer)
{
	if (peer->frames.open)
		send_frame(peer);
	return open_frame(peer);
}

bool os_frame_compact_replies(struct os_frames *frames, size_t size)
{
	frames->replies_end -= frames->replies_start;
	memmove(frames->replies, frames->replies + frames->replies_start, frames->replies_end);
	frames->replies_start = 0;
	return frames->replies_end + size <= OS_WIRE_REPLY_BYTES;
}

bool os_frame_send_replies(struct os_peer *peer)
{
	struct os_frames *frames = &peer->frames;

	while (frames->replies_start != frames->replies_end) {
		const void *first = frames->replies + frames->replies_start;
		size_t size = ALIGN(os_record_length(first), OS_RECORD_ALIGN);
		size_t waiting = frames->replies_end - frames->replies_start;
		void *room;

		/* Usually they all fit, and go in one copy. */
		if (!frames->open && waiting <= OS_RECORD_MAX)
			size = waiting;
		room = os_frame_take(peer, size);
		if (!room)
			return false;
		memcpy(room, first, size);
		frames->replies_start += size;
	}
	frames->replies_start = 0;
	frames->replies_end = 0;
	return true;
}

static bool credits_due(const struct os_peer *peer)
{
	const struct os_frames *frames = &peer->frames;

	return frames->heartbeat || owes_frames(frames) ||
	       (u16)(notifications_done(peer) - frames->notifications_advertised) >=
			OS_WIRE_NOTIFICATIONS / 2;
}

void os_frame_finish(struct os_peer *peer)
{
	if (peer->frames.open ? !peer->frames.gathering : credits_due(peer) && open_frame(peer))
		send_frame(peer);
}

static struct os_reply_wait take_wait(struct os_frames *frames)
{
	struct os_reply_wait wait = frames->waits[frames->answered++ % OS_REPLY_WAITS];

	frames->expected_bytes -= os_reply_size(wait.length);
	return wait;
}

int os_frame_execute_reply(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_reply *reply = os_record_as(reply, record);
	int status = os_wire_errno(le32_to_cpu(record->status));
	struct os_frames *frames = &peer->frames;
	struct os_reply_wait wait;
	size_t length;

	if (frames->answered == frames->asked)
		return -EPROTO;
	length = frames->waits[frames->answered % OS_REPLY_WAITS].length;
	if (os_record_length(record) != sizeof(*reply) + (status ? 0 : length))
		return -EPROTO;
	wait = take_wait(frames);
	return wait.answered(peer, &wait, status, reply->body);
}

void os_frame_fail_waits(struct os_peer *peer)
{
	while (peer->frames.answered != peer->frames.asked) {
		struct os_reply_wait wait = take_wait(&peer->frames);

		wait.answered(peer, &wait, peer->cause, NULL);
	}
}

bool os_frames_stalled(struct os_peer *peer)
{
	struct os_frames *frames = &peer->frames;
	u16 unacked = frames->sent - frames->acked;

	return os_watchdog_expired(peer, &frames->credit_watchdog,
				   unacked >= OS_WIRE_FRAMES - 1, frames->acked) ||
	       os_watchdog_expired(peer, &frames->reply_watchdog,
				   frames->asked != frames->answered, frames->answered);
}

/* Credits may only rise, and only for what was sent. */
static bool take_credits(u16 *acked, u16 sent, __le16 done)
{
	if ((u16)(le16_to_cpu(done) - *acked) > (u16)(sent - *acked))
		return false;
	*acked = le16_to_cpu(done);
	return true;
}

/* When rxe resends, a frame can come empty, twice, or made of the wrong packets. */
static bool is_garbled(const struct os_frames *frames,
		       const struct os_wire_frame *head, size_t length)
{
	if (length < sizeof(*head))
		return !length;
	return le16_to_cpu(head->number) != (u16)(frames->done - 1) ||
	       (head->check && head->check != check_of(head, length));
}

static int execute_frame(struct os_peer *peer, const void *frame, size_t length)
{
	const struct os_wire_frame *head = frame;
	struct os_frames *frames = &peer->frames;
	size_t at = sizeof(*head);

	if (is_garbled(frames, head, length))
		return -ECONNRESET;
	if (length < at || !IS_ALIGNED(length, OS_RECORD_ALIGN) ||
	    !take_credits(&frames->acked, frames->sent, head->frames_done) ||
	    !take_credits(&frames->notifications_acked,
			  frames->notifications_sent, head->notifications_done))
		return -EPROTO;

	while (at < length) {
		const struct os_record *record = frame + at;
		size_t size = os_record_length(record);
		const struct os_record_def *def;
		int err;

		if (record->type >= OS_MAX_RECORDS)
			return -EPROTO;
		def = &os_dispatch.records[array_index_nospec(record->type, OS_MAX_RECORDS)];
		if (!def->execute || def->admits == peer->admitted || size < def->min_length ||
		    size > length - at)
			return -EPROTO;
		err = def->execute(peer, record);
		if (err)
			return err;
		at += ALIGN(size, OS_RECORD_ALIGN);
	}
	return peer->admitted ? 0 : -EPROTO;
}

void os_frame_receive(void *owner, const void *frame, size_t length)
{
	struct os_peer *peer = owner;
	int err;

	if (unlikely(peer->frames.rx_stopped))
		return;
	peer->frames.done++;
	peer->totals.frames_in++;
	peer->last_rx = jiffies;
	err = execute_frame(peer, frame, length);
	if (unlikely(err)) {
		peer->frames.rx_stopped = true;
		os_peer_fail_locked(peer, err);
	}
}
