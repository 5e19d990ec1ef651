/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A frame is one SEND, packed with records. This file builds frames, executes those
 * that arrive, and keeps the credits. Executing a frame never waits for room to send,
 * because each end asks for at most OS_WIRE_REPLY_BYTES of replies, which the other can
 * buffer. So frame credits always come back. Everything here needs the peer's lock.
 */
#ifndef OS_CORE_FRAME_H
#define OS_CORE_FRAME_H

#include "core/peer.h"

#define OS_RECORD_MAX	(OS_FRAME_SIZE - sizeof(struct os_wire_frame))
#define OS_REPLY_MAX	(OS_RECORD_MAX - sizeof(struct os_record_reply))

#define os_record_as(name, record) \
	container_of(record, const struct os_record_##name, head)

static inline size_t os_record_length(const struct os_record *record)
{
	return le16_to_cpu(record->length);
}

static inline void os_record_start(struct os_record *record, u8 type, __le32 slot, size_t length)
{
	/* Zero the last word, so that the padding leaks no old bytes. */
	((u64 *)record)[(length - 1) / OS_RECORD_ALIGN] = 0;
	*record = (struct os_record){
		.type = type, .length = cpu_to_le16(length), .slot = slot,
	};
}

/* The work number of the last credited frame. The target has all frames and WRITEs up to it. */
static inline u64 os_frames_arrived(const struct os_frames *frames)
{
	return frames->works[frames->acked % ARRAY_SIZE(frames->works)];
}

int os_wire_errno(u32 status);
__le32 os_wire_status(int err);

int os_frames_init(struct os_frames *frames);
void os_frames_exit(struct os_peer *peer);

/* Sends the open frame, if there is one, and opens another if it may. */
bool os_frame_next(struct os_peer *peer);

static __always_inline void *os_frame_take(struct os_peer *peer, size_t size)
{
	struct os_frames *frames = &peer->frames;

	if ((!frames->open || frames->fill + size > OS_FRAME_SIZE) && !os_frame_next(peer))
		return NULL;
	frames->last = frames->fill;
	frames->fill += size;
	return frames->open + frames->last;
}

/*
 * Returns a record with its header written, or NULL while there is no room.
 * The caller fills in all the rest, before it adds another.
 */
static __always_inline void *os_frame_add(struct os_peer *peer, u8 type, u32 slot, size_t length)
{
	void *record = os_frame_take(peer, ALIGN(length, OS_RECORD_ALIGN));

	if (record)
		os_record_start(record, type, cpu_to_le32(slot), length);
	return record;
}

/*
 * Returns room for one more item, of at least 8 bytes, in a record that is a list of items.
 * It extends the frame's latest record if that has the same type and slot, or else adds one.
 */
static __always_inline void *os_frame_append(struct os_peer *peer, u8 type, u32 slot, size_t size)
{
	struct os_frames *frames = &peer->frames;
	struct os_record *record;
	size_t length;

	if (frames->open && frames->fill + size <= OS_FRAME_SIZE) {
		record = frames->open + frames->last;
		length = os_record_length(record);
		if (record->type == type && record->slot == cpu_to_le32(slot)) {
			os_record_start(record, type, record->slot, length + size);
			frames->fill = frames->last + ALIGN(length + size, OS_RECORD_ALIGN);
			return (void *)record + length;
		}
	}
	record = os_frame_add(peer, type, slot, sizeof(*record) + size);
	return record ? record + 1 : NULL;
}

static inline size_t os_reply_size(size_t length)
{
	return ALIGN(sizeof(struct os_record_reply) + length, OS_RECORD_ALIGN);
}

/* As os_frame_add(), for a record that gets a reply. Also NULL if too many are awaited. */
static __always_inline void *
os_frame_ask(struct os_peer *peer, u8 type, u32 slot,
	     size_t length, const struct os_reply_wait *wait)
{
	size_t size = os_reply_size(wait->length);
	struct os_frames *frames = &peer->frames;
	void *record;

	if (frames->asked - frames->answered == OS_REPLY_WAITS ||
	    frames->expected_bytes + size > OS_WIRE_REPLY_BYTES)
		return NULL;
	record = os_frame_add(peer, type, slot, length);
	if (record) {
		frames->waits[frames->asked++ % OS_REPLY_WAITS] = *wait;
		frames->expected_bytes += size;
	}
	return record;
}

/* Moves the unsent replies to the start of their buffer. Returns whether @size more then fit. */
bool os_frame_compact_replies(struct os_frames *frames, size_t size);

/* Queues a reply, and returns its body to fill in; or NULL if the peer has asked for too much. */
static __always_inline void *os_frame_reply(struct os_peer *peer, int status, size_t length)
{
	struct os_frames *frames = &peer->frames;
	size_t size = os_reply_size(length);
	struct os_record_reply *reply;

	if (unlikely(frames->replies_end + size > OS_WIRE_REPLY_BYTES) &&
	    !os_frame_compact_replies(frames, size))
		return NULL;
	reply = frames->replies + frames->replies_end;
	frames->replies_end += size;
	os_record_start(&reply->head, OS_RECORD_REPLY, status ? os_wire_status(status) : 0,
			sizeof(*reply) + length);
	return reply->body;
}

/* Returns false if some replies found no room. No other record may be sent before them. */
bool os_frame_send_replies(struct os_peer *peer);
/* Sends the open frame, unless gathering; or an empty one, if credits or a heartbeat are due. */
void os_frame_finish(struct os_peer *peer);
/* The link has stopped, so the open frame's requests await work that will never complete. */
void os_frame_drop(struct os_peer *peer);
bool os_frames_stalled(struct os_peer *peer);
/* Fails every reply wait with the cause of the peer's end. */
void os_frame_fail_waits(struct os_peer *peer);
void os_frame_receive(void *owner, const void *frame, size_t length);
int os_frame_execute_reply(struct os_peer *peer, const struct os_record *record);

#endif
