// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A link whose other end is the script. It checks all that the module sends or opens. */
#include "core/frame.h"
#include "world.h"

/* Work that may be outstanding. */
#define SLOTS 16

struct mr {
	struct os_link_mr base;
	struct os_span span;
	unsigned int rights;
	struct list_head link;
};

struct link {
	struct os_link link;
	struct end *end;
	bool shut;
	u8 *out;
	const void *in;
	size_t in_length;
	struct os_span transfers[SLOTS];
	struct list_head mrs;
};

static struct link *to_link(struct os_link *link)
{
	return container_of(link, struct link, link);
}

static int accept_link(struct os_link *link, const void *answer, size_t length)
{
	link->started = true;
	return 0;
}

static void reject_link(struct os_link *link, const void *answer, size_t length)
{
	const struct os_wire_preamble *refusal = answer;

	REQUIRE(refusal->status && refusal->status < OS_WIRE_STATUSES);
}

static void shut(struct os_link *link)
{
	to_link(link)->shut = true;
	link->drained = true;
}

static void free_link(struct os_link *base)
{
	struct link *link = to_link(base);

	REQUIRE(list_empty(&link->mrs));
	link->end->link = NULL;
	kfree(link->out);
	kfree(link);
}

static struct os_link_mr *map(struct os_link *link, const struct os_span *span, u32 address,
			      unsigned int rights)
{
	struct mr *mr = kzalloc(sizeof(*mr), GFP_ATOMIC);

	might_sleep();
	REQUIRE(span->length && address + span->length <= BIT(link->mr_shift));
	REQUIRE(offset_in_page(address) == offset_in_page(span->offset));
	check_open(*span, rights);
	if (!mr)
		return NULL;
	mr->span = *span;
	mr->rights = rights;
	list_add(&mr->link, &to_link(link)->mrs);
	return &mr->base;
}

static void unmap(struct os_link *link, struct os_link_mr *base)
{
	struct mr *mr = container_of(base, struct mr, base);

	might_sleep();
	list_del(&mr->link);
	kfree(mr);
}

static bool has_room(struct os_link *link, unsigned int works)
{
	const struct end *end = to_link(link)->end;

	return link->posted - link->completed + works <=
	       (end->stalled ? min(end->room, SLOTS) : SLOTS);
}

static void post(struct os_link *link, struct os_span span)
{
	REQUIRE(has_room(link, 1) && !to_link(link)->shut);
	to_link(link)->transfers[link->posted++ % SLOTS] = span;
	link->bytes_posted += span.length;
}

static void *open_frame(struct os_link *link)
{
	if (!has_room(link, 1))
		return NULL;
	fill_private(to_link(link)->out, OS_FRAME_SIZE);
	return to_link(link)->out;
}

/* By hand, since libFuzzer would learn the word from memcmp() and send it itself. */
__attribute__((no_sanitize("address", "undefined"))) static bool holds_private(const u8 *bytes,
									       size_t length)
{
	u64 word = 0;

	for (size_t i = 0; i < length && word != PRIVATE_WORD; i++)
		word = word >> 8 | (u64)bytes[i] << 56;
	return word == PRIVATE_WORD;
}

/* As on rxe under Ethernet's MTU. */
#define TRUSTED_LENGTH 1024

static void send_frame(struct os_link *base, size_t length)
{
	struct link *link = to_link(base);
	size_t at = sizeof(struct os_wire_frame);
	struct end *end = link->end;

	REQUIRE(length <= OS_FRAME_SIZE && !holds_private(link->out, length));
	while (at < length) {
		const struct os_record *record = (void *)(link->out + at);

		REQUIRE(record->type < OS_RECORD_TYPES);
		REQUIRE(record->length >= os_dispatch.records[record->type].min_length);
		end->notifications += record->type == OS_RECORD_NOTIFY;
		at += ALIGN(record->length, OS_RECORD_ALIGN);
	}
	REQUIRE(at == length);
	REQUIRE(!((struct os_wire_frame *)link->out)->check == (length <= TRUSTED_LENGTH));
	end->frames++;
	post(base, (struct os_span){});
}

/* These two leave a slot for a frame that is open. */
static long transfer(struct os_link *link, const struct os_span *local, u32 rkey, u64 address,
		     bool read)
{
	if (!has_room(link, 2))
		return 0;
	check_open(*local, 0);
	post(link, *local);
	return local->length;
}

static bool reg_mr(struct os_link *link, struct os_link_mr *mr)
{
	if (!has_room(link, 2))
		return false;
	post(link, (struct os_span){});
	return true;
}

static void commit(struct os_link *link)
{
}

static bool can_complete(struct link *link)
{
	return link->link.completed != link->link.posted && !link->end->stalled && !link->shut;
}

static bool poll_link(struct os_link *base, bool frames)
{
	struct link *link = to_link(base);
	const void *frame = frames ? link->in : NULL;
	bool busy = frame || can_complete(link);

	while (can_complete(link)) {
		struct os_span span = link->transfers[base->completed++ % SLOTS];

		check_open(span, 0);
		base->bytes_completed += span.length;
	}
	if (frame) {
		link->in = NULL;
		base->events->frame(base->owner, frame, link->in_length);
	}
	return busy;
}

static bool arm(struct os_link *link, bool work)
{
	return to_link(link)->in || (work && can_complete(to_link(link)));
}

static const struct os_link_ops ops = {
	.kind = ONESIDED_LINK_VERBS,
	.accept = accept_link,
	.reject = reject_link,
	.shut = shut,
	.stop = shut,
	.free = free_link,
	.create_mr = map,
	.destroy_mr = unmap,
	.open_frame = open_frame,
	.send_frame = send_frame,
	.transfer = transfer,
	.reg_mr = reg_mr,
	.commit = commit,
	.poll = poll_link,
	.arm = arm,
};

void end_greet(struct end *end, struct os_listener *listener, const void *greeting, size_t length)
{
	struct link *link;

	if (end->link)
		return;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	*end = (struct end){ link };
	link->link.ops = &ops;
	link->link.mr_shift = PAGE_SHIFT;
	/* Every other link is like iWARP, and has its notifications and messages answered. */
	link->link.acknowledges = !(listener->ctx->last_serial % 2);
	link->link.trusted_length = TRUSTED_LENGTH;
	link->end = end;
	link->out = kmalloc(OS_FRAME_SIZE, GFP_KERNEL);
	INIT_LIST_HEAD(&link->mrs);
	if (!os_admit_request(listener, &link->link, greeting, length))
		free_link(&link->link);
}

/* The copy is just as long as the frame, and goes when it has been executed. */
void end_send(struct end *end, const void *frame, size_t length)
{
	u8 *copy = kmemdup(frame, length, GFP_KERNEL);
	struct os_wire_frame *head = (void *)copy;

	if (!end->withholds_credits)
		end->credited = (struct os_wire_frame){ end->frames, end->notifications };
	if (length >= sizeof(*head)) {
		head->frames_done += end->credited.frames_done;
		head->number += end->link ? end_peer(end)->frames.done : 0;
		head->notifications_done += end->credited.notifications_done;
	}
	if (end->link) {
		end->link->in = copy;
		end->link->in_length = length;
	}
	end_wake(end);
	kfree(copy);
}

void end_wake(struct end *end)
{
	if (end->link)
		end->link->link.events->wake(end_peer(end));
	run_work();
}

void end_break(struct end *end)
{
	if (end->link)
		end->link->link.events->failed(end_peer(end), &end->link->link, -ECONNRESET);
	run_work();
}

void end_check(const struct end *end)
{
	const struct mr *mr;

	if (end->link)
		list_for_each_entry(mr, &end->link->mrs, link) check_open(mr->span, mr->rights);
}

struct os_peer *end_peer(const struct end *end)
{
	return end->link ? end->link->link.owner : NULL;
}
