// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Control messages: small ones that run a handler chosen by their type. */
#include <stdlib.h>

#include "loop.h"

struct loop_control {
	struct onesided_queue *queue;
	/* Receives ever posted, and handled. Number n uses buffer n % CONTROL_BUFFERS. */
	unsigned int posted, handled;
	struct control_buffer {
		_Alignas(max_align_t) unsigned char bytes[ONESIDED_CONTROL_MAX];
		struct onesided_entry entry;
		bool complete;
	} buffers[CONTROL_BUFFERS];
	struct control_function {
		onesided_control_handler run;
		void *arg;
	} handlers[ONESIDED_CONTROL_TYPES];
};

static int bad_type(unsigned int type)
{
	return onesided_fail(EINVAL, "control type %u is not below %d", type,
			     ONESIDED_CONTROL_TYPES);
}

int onesided_control_post(struct onesided_loop *loop)
{
	struct loop_control *const control = loop->control;
	struct onesided_op ops[CONTROL_BUFFERS];

	while (control && control->posted - control->handled < CONTROL_BUFFERS) {
		const unsigned int count = CONTROL_BUFFERS - (control->posted - control->handled);
		int accepted;

		for (unsigned int i = 0; i < count; i++) {
			const unsigned int index = (control->posted + i) % CONTROL_BUFFERS;

			ops[i] = (struct onesided_op){
				.opcode = ONESIDED_OP_RECV,
				.user_data = index,
				.space = ONESIDED_SPACE_CONTROL,
				.ignore = UINT64_MAX,
				.local = (uintptr_t)control->buffers[index].bytes,
				.length = ONESIDED_CONTROL_MAX,
			};
		}
		accepted = onesided_submit(control->queue, ops, count);
		if (accepted < 0)
			return accepted;
		control->posted += accepted;
	}
	return 0;
}

static void handle(const struct onesided_loop *loop, const struct control_buffer *buffer)
{
	const struct control_function *const handlers = loop->control->handlers;
	const struct onesided_entry *const entry = &buffer->entry;

	if (!entry->status && entry->tag < ONESIDED_CONTROL_TYPES && handlers[entry->tag].run)
		handlers[entry->tag].run(entry, buffer->bytes, handlers[entry->tag].arg);
	else if (!loop->closed || entry->status != -ECANCELED)
		onesided_loop_handle(loop, entry);
}

/* Receives match in the order posted but may end in another, so an early one waits its turn. */
void onesided_control_complete(struct onesided_loop *loop, const struct onesided_entry *entry)
{
	struct loop_control *const control = loop->control;
	struct control_buffer *buffer = &control->buffers[entry->user_data % CONTROL_BUFFERS];

	buffer->entry = *entry;
	buffer->entry.user_data = 0;
	buffer->entry.queue_data = 0;
	buffer->complete = true;
	while ((buffer = &control->buffers[control->handled % CONTROL_BUFFERS])->complete) {
		handle(loop, buffer);
		buffer->complete = false;
		control->handled++;
	}
}

void onesided_control_close(struct onesided_loop *loop)
{
	if (loop->control)
		onesided_queue_destroy(loop->control->queue);
}

static int start(struct onesided_loop *loop)
{
	struct loop_control *const control = calloc(1, sizeof(*control));
	int ret;

	if (!control)
		return onesided_fail_fast(ENOMEM, "out of memory");
	ret = onesided_queue_create(loop->ring, CONTROL_BUFFERS, CONTROL_QUEUE, &control->queue);
	if (ret)
		free(control);
	else
		loop->control = control;
	return ret;
}

int onesided_loop_on_control(struct onesided_loop *loop, unsigned int type,
			     onesided_control_handler handler, void *arg)
{
	int ret;

	if (type >= ONESIDED_CONTROL_TYPES)
		return bad_type(type);
	if (loop->closed)
		return onesided_refused(EBADFD, NULL, "cannot set a control handler");
	ret = loop->control ? 0 : start(loop);
	if (!loop->control)
		return ret;
	ret = onesided_control_post(loop);
	if (!ret)
		loop->control->handlers[type] = (struct control_function){ handler, arg };
	return ret;
}

int onesided_loop_send_control(struct onesided_loop *loop, uint32_t peer, unsigned int type,
			       const void *bytes, size_t length, onesided_callback callback,
			       void *arg)
{
	/*
	 * Not an inject: that frees its place in the queue without an entry, so a caller that is
	 * waiting for room would never be woken.
	 */
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_SEND,
		.flags = ONESIDED_F_INLINE,
		.peer = peer,
		.space = ONESIDED_SPACE_CONTROL,
		.tag = type,
		.local = (uintptr_t)bytes,
		.length = length,
	};
	int ret;

	if (type >= ONESIDED_CONTROL_TYPES)
		return bad_type(type);
	ret = onesided_loop_submit(loop, &op, 1, callback, arg);
	return ret < 0 ? ret : 0;
}
