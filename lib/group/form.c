// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Forming a group. Each member dials itself and the lower ranks, and says hello.
 * Without a list of addresses, rank 0 first hears from all and sends them one.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "group.h"

#define MAILBOX_NAME "onesided.group.1"
#define DEFAULT_TIMEOUT_MS 60000
#define REDIAL_FIRST_MS 5
#define REDIAL_LAST_MS 320

struct arrival {
	uint32_t peer;
	struct onesided_address address;
};

struct forming {
	const char *secret;
	uint32_t listener;
	uint16_t port;
	/* At rank 0, when it makes the roster: where each peer came from. */
	bool makes_roster;
	struct arrival *arrivals;
	size_t arrival_count;
	unsigned int hellos, roster_slots;
	/*
	 * Why forming was refused, as SIGNAL_PAIR(errno, rank or size); and the peer at fault, if
	 * it was this member that noticed.
	 */
	uint32_t refusal, offender;
};

static void note_arrival(struct forming *forming, const struct onesided_entry *entry)
{
	struct arrival *grown =
		reallocarray(forming->arrivals, forming->arrival_count + 1, sizeof(*grown));

	if (!grown) {
		forming->refusal = SIGNAL_PAIR(ENOMEM, 0);
		return;
	}
	grown[forming->arrival_count++] = (struct arrival){ entry->peer, entry->address };
	forming->arrivals = grown;
}

static void take_hello(struct onesided_group *group, const struct onesided_entry *entry)
{
	const unsigned int rank = (uint16_t)(entry->data >> SIGNAL_RANK_SHIFT);
	const unsigned int size = (uint16_t)(entry->data >> 16);
	struct forming *forming = group->forming;

	if (size != group->size || rank >= size) {
		forming->refusal = SIGNAL_PAIR(EINVAL, size);
		forming->offender = entry->peer;
		return;
	}
	if (rank <= group->rank || group->members[rank].peer) {
		forming->refusal = SIGNAL_PAIR(EEXIST, rank);
		forming->offender = entry->peer;
		return;
	}
	group->members[rank].peer = entry->peer;
	forming->hellos++;
	for (size_t i = 0; i < forming->arrival_count; i++)
		if (forming->arrivals[i].peer == entry->peer) {
			group->mailbox[rank].address = forming->arrivals[i].address;
			group->mailbox[rank].address.port = (uint16_t)entry->data;
		}
}

void onesided_forming_event(struct onesided_group *group, const struct onesided_entry *entry)
{
	const uint64_t type = entry->data >> SIGNAL_TYPE_SHIFT;
	struct forming *forming = group->forming;

	if (forming->refusal)
		return;
	if (entry->kind == ONESIDED_EVENT_PEER_UP && forming->makes_roster)
		note_arrival(forming, entry);
	if (entry->kind != ONESIDED_EVENT_PUT || entry->key != group->mailbox_key)
		return;
	if (type == SIGNAL_HELLO)
		take_hello(group, entry);
	else if (type == SIGNAL_ROSTER)
		forming->roster_slots += (uint32_t)entry->data;
	else if (type == SIGNAL_REFUSE)
		forming->refusal = (uint32_t)entry->data;
}

static int find_mailbox(struct onesided_group *group, struct member *member)
{
	if (member->mailbox_key)
		return 0;
	return onesided_lookup(group->ctx, member->peer, MAILBOX_NAME, &member->mailbox_key, NULL);
}

static void tell_refusal(struct onesided_group *group, struct member *member)
{
	if (member->peer && !find_mailbox(group, member))
		onesided_send_signal(group, member, SIGNAL_REFUSE, group->forming->refusal, NULL, 0,
				     0);
}

static int refuse(struct onesided_group *group)
{
	const struct forming *forming = group->forming;
	const int error = (int)(forming->refusal >> 16);
	const unsigned int detail = (uint16_t)forming->refusal;

	/* Every member forwards the reason, or some would see only a lost connection. */
	tell_refusal(group, &(struct member){ .peer = forming->offender });
	for (unsigned int rank = 0; rank < group->size; rank++)
		if (rank != group->rank)
			tell_refusal(group, &group->members[rank]);
	if (error == EEXIST)
		return onesided_fail(error, "two members claim rank %u; give each its own", detail);
	if (error == EINVAL)
		return onesided_fail(
			error,
			"the members disagree on the group's size: one that gave %u was refused; give all the same",
			detail);
	return onesided_fail(error, "cannot form the group: %s", strerror(error));
}

int onesided_forming_check(struct onesided_group *group)
{
	if (group->forming->refusal)
		return refuse(group);
	if (onesided_ms_until(group->until))
		return 0;
	for (unsigned int rank = group->rank + 1; rank < group->size; rank++)
		if (!group->members[rank].peer &&
		    (!group->rank || group->members[group->rank].peer))
			return onesided_fail(
				ETIME, "rank %u did not come in time; check that it was started",
				rank);
	return onesided_fail(ETIME, "the group was not complete in time; start all %u members",
			     group->size);
}

static bool may_come_later(int error)
{
	return error == -ECONNREFUSED || error == -EHOSTUNREACH || error == -ETIMEDOUT;
}

/* Nothing announces that a listener has come up, so this has to ask again. */
static int pause_for(struct onesided_group *group, int pause_ms)
{
	const uint64_t until = group->until, end = onesided_deadline(pause_ms);
	int ret = 0;

	while (ret >= 0 && onesided_ms_until(end < until ? end : until))
		ret = onesided_progress(group, onesided_ms_until(end < until ? end : until),
					WAIT_ENDS_UNLESS_RESTART);
	if (ret < 0)
		return ret;
	return group->forming->refusal ? refuse(group) : onesided_check_broken(group);
}

static int dial(struct onesided_group *group, unsigned int rank, const char *address)
{
	struct member member = { 0 };
	int pause_ms = REDIAL_FIRST_MS;

	for (;;) {
		int ret =
			onesided_connect(group->ctx, address, group->forming->secret, &member.peer);

		if (ret)
			return ret;
		ret = find_mailbox(group, &member);
		if (!ret)
			break;
		if (!may_come_later(ret))
			return onesided_fail(-ret, "cannot reach rank %u at %s: %s", rank, address,
					     ret == -ENOENT ? "what listens there is no group" :
							      onesided_status_text(ret));
		if (!onesided_ms_until(group->until))
			return onesided_fail(ETIME, "rank %u did not come in time at %s: %s", rank,
					     address, onesided_status_text(ret));
		ret = pause_for(group, pause_ms);
		if (ret)
			return ret;
		if (pause_ms < REDIAL_LAST_MS)
			pause_ms *= 2;
	}
	group->members[rank] = member;
	if (rank == group->rank)
		return 0;
	return onesided_signal(group, rank, SIGNAL_HELLO,
			       SIGNAL_PAIR(group->size, group->forming->port));
}

static int await_higher_ranks(struct onesided_group *group)
{
	int ret = 0;

	while (!ret && group->forming->hellos < group->size - 1 - group->rank)
		ret = onesided_collective_step(group, WAIT_ENDS_UNLESS_RESTART);
	for (unsigned int rank = group->rank + 1; !ret && rank < group->size; rank++)
		ret = find_mailbox(group, &group->members[rank]);
	return ret;
}

static int listen_at(struct onesided_group *group, const char *address)
{
	struct forming *forming = group->forming;
	struct onesided_address bound;
	int ret = onesided_listen(group->ctx, address, forming->secret, &bound, &forming->listener);

	if (ret == -EADDRINUSE)
		return onesided_fail(
			EADDRINUSE,
			"rank %u cannot listen at %s: the port is in use; check that no other member has this rank",
			group->rank, address);
	if (!ret)
		forming->port = bound.port;
	return ret;
}

static int meet_by_list(struct onesided_group *group, const char *const *addresses)
{
	int ret = listen_at(group, addresses[group->rank]);

	for (unsigned int rank = 0; !ret && rank <= group->rank; rank++)
		ret = dial(group, rank, addresses[rank]);
	return ret ? ret : await_higher_ranks(group);
}

/* A member needs the addresses up to its own. */
static int send_roster(struct onesided_group *group, unsigned int rank)
{
	const unsigned int most = ONESIDED_INLINE_MAX / sizeof(struct mailbox_slot);
	int ret = 0;

	for (unsigned int first = 1; !ret && first <= rank; first += most) {
		const unsigned int count = rank + 1 - first < most ? rank + 1 - first : most;

		ret = onesided_send_signal(
			group, &group->members[rank], SIGNAL_ROSTER, count, &group->mailbox[first],
			first * sizeof(struct mailbox_slot), count * sizeof(struct mailbox_slot));
	}
	return ret;
}

static int meet_as_host(struct onesided_group *group, const char *const *address)
{
	int ret;

	group->forming->makes_roster = true;
	ret = meet_by_list(group, address);
	for (unsigned int rank = 1; !ret && rank < group->size; rank++)
		ret = send_roster(group, rank);
	return ret;
}

static int meet_as_guest(struct onesided_group *group, const char *const *address)
{
	struct onesided_address host;
	int ret = onesided_address_parse(*address, &host);

	if (!ret)
		ret = listen_at(group, ":0");
	if (!ret)
		ret = dial(group, 0, *address);
	while (!ret && group->forming->roster_slots < group->rank)
		ret = onesided_collective_step(group, WAIT_ENDS_UNLESS_RESTART);
	for (unsigned int rank = 1; !ret && rank <= group->rank; rank++) {
		struct onesided_address other = group->mailbox[rank].address;
		char text[ONESIDED_ADDRESS_SIZE];

		/*
		 * A link-local address came with rank 0's interface index. Use this
		 * host's instead.
		 */
		if (other.scope_id)
			other.scope_id = host.scope_id;
		ret = dial(group, rank, onesided_address_text(&other, text));
	}
	return ret ? ret : await_higher_ranks(group);
}

static int set_up(struct onesided_group *group, unsigned int deadline_ms)
{
	const size_t length = group->size * sizeof(struct mailbox_slot);
	uint32_t region;
	int ret;

	group->mailbox = calloc(1, length);
	if (!group->mailbox)
		return onesided_fail_fast(ENOMEM, "there is no memory for a group");
	ret = onesided_open(&group->ctx);
	if (!ret && deadline_ms)
		ret = onesided_set_option(group->ctx, ONESIDED_OPT_DEADLINE_MS, deadline_ms);
	if (!ret)
		ret = onesided_ring_create(group->ctx, GROUP_EVENTS + GROUP_DEPTH, GROUP_EVENTS,
					   &group->ring);
	if (!ret)
		ret = onesided_queue_create(group->ring, GROUP_DEPTH, 0, &group->queue);
	if (!ret)
		ret = onesided_register(group->ctx, group->mailbox, length, 0, &region);
	if (!ret)
		ret = onesided_key_create(group->ctx, region, 0, length, ONESIDED_WRITE,
					  &group->mailbox_key);
	return ret ? ret : onesided_publish(group->ctx, group->mailbox_key, MAILBOX_NAME);
}

static int form(int (*meet)(struct onesided_group *, const char *const *),
		const char *const *addresses, unsigned int rank, unsigned int size,
		const struct onesided_group_options *given, struct onesided_group **result)
{
	const struct onesided_group_options options =
		given ? *given : (struct onesided_group_options){ 0 };
	struct forming forming = { .secret = options.secret };
	struct onesided_group *group;
	int ret;

	*result = NULL;
	if (!size || size > ONESIDED_GROUP_MAX)
		return onesided_fail(EINVAL, "a group has 1 to %d members, not %u",
				     ONESIDED_GROUP_MAX, size);
	if (rank >= size)
		return onesided_fail(EINVAL, "there is no rank %u in a group of %u", rank, size);
	group = calloc(1, sizeof(*group) + size * sizeof(*group->members));
	if (!group)
		return onesided_fail_fast(ENOMEM, "there is no memory for a group");
	group->creator = getpid();
	group->rank = rank;
	group->size = size;
	group->forming = &forming;
	group->until =
		onesided_deadline(options.timeout_ms ? options.timeout_ms : DEFAULT_TIMEOUT_MS);
	STAILQ_INIT(&group->notifications);

	ret = set_up(group, options.deadline_ms);
	if (!ret)
		ret = meet(group, addresses);
	/* Before the barrier, so that no member's next group can dial this one. */
	if (!ret)
		ret = onesided_unlisten(group->ctx, forming.listener);
	if (!ret)
		ret = onesided_group_barrier(group);
	if (ret) {
		onesided_group_destroy(group);
	} else {
		group->forming = NULL;
		group->until = ONESIDED_FOREVER;
		*result = group;
	}
	free(forming.arrivals);
	return ret;
}

int onesided_group_create(const char *const *addresses, unsigned int rank, unsigned int size,
			  const struct onesided_group_options *options,
			  struct onesided_group **group)
{
	return form(meet_by_list, addresses, rank, size, options, group);
}

int onesided_group_join(const char *address, unsigned int rank, unsigned int size,
			const struct onesided_group_options *options, struct onesided_group **group)
{
	return form(rank ? meet_as_guest : meet_as_host, &address, rank, size, options, group);
}
