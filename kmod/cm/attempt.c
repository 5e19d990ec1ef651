// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * On InfiniBand and RoCE a connection request and its answer are datagrams, which rdma_cm
 * resends only after more than 4 s. So a greeting that goes unanswered is repeated on a
 * further link. The earlier links stay open, since the listener may only be slow, and the
 * first to be accepted wins. If the listener refuses a repeat as already answered, that
 * answer was lost, and the next greeting supersedes all the earlier ones.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "cm/attempt.h"

#define REPEATS		3
/* Each repeat may reveal a lost answer, and so need a superseding attempt after it. */
#define OTHERS		(2 * REPEATS)
static_assert(OTHERS <= OS_WIRE_MOVES);
/* However short the deadline, an answer gets this long before a repeat adds to the load. */
#define MIN_REPEAT_MS	500
#define MIN_PACKET	256

/* Under the admit mutex. */
struct os_attempts {
	struct os_peer *peer;
	struct os_dial_plan plan;
	unsigned int at;		/* the index of the address being tried */
	u32 packet_limit;		/* the largest MTU to try there, or zero for any */
	bool spent;			/* the present links are useless; dial afresh */
	int cause;			/* the most telling failure so far */
	unsigned int silent;		/* 1 + the first address that gave no answer, or 0 */
	unsigned long move_on_at;	/* when to try the next address, if there is one */
	unsigned long repeat_at;	/* when to repeat the greeting, if @repeats */
	bool repeats;
	bool answer_lost;		/* so the next greeting supersedes */
	struct os_link *others[OTHERS];	/* the attempts other than os_peer.link */
	/*
	 * The latest superseding attempt, in @others. The attempts before it are ignored
	 * but stay open, since closing one could end the peer that the listener has made.
	 */
	struct os_link **superseding;
	struct delayed_work work;
};

static bool is_dialling(const struct os_peer *peer)
{
	return READ_ONCE(peer->state) == OS_PEER_DIALLING;
}

static bool has_next_address(const struct os_attempts *attempts)
{
	return attempts->at + 1 < attempts->plan.target.count;
}

/* The slot of @link in @others. With a NULL @link, the first free slot. */
static struct os_link **place_of(struct os_attempts *attempts, const struct os_link *link)
{
	unsigned int i;

	for (i = 0; i < OTHERS; i++)
		if (attempts->others[i] == link)
			return &attempts->others[i];
	return NULL;
}

static void run_at(struct os_attempts *attempts, unsigned long when)
{
	mod_delayed_work(attempts->peer->ctx->mem.owner->wq, &attempts->work,
			 max_t(long, when - jiffies, 0));
}

static void set_timer(struct os_attempts *attempts)
{
	const bool moves_on = has_next_address(attempts);

	if (attempts->spent)
		run_at(attempts, jiffies);
	else if (attempts->repeats &&
		 (!moves_on || time_before(attempts->repeat_at, attempts->move_on_at)))
		run_at(attempts, attempts->repeat_at);
	else if (moves_on)
		run_at(attempts, attempts->move_on_at);
}

/* How informative a failure is. If all addresses fail, the most informative is reported. */
enum weight { NO_HOST, NO_LISTENER, ANSWERED };

static enum weight weight_of(int cause)
{
	switch (cause) {
	case 0:
	case -EHOSTUNREACH:
	case -ENODEV:
	case -ETIMEDOUT:
		return NO_HOST;
	case -ECONNREFUSED:
		return NO_LISTENER;
	default:
		return ANSWERED;
	}
}

static void give_up_address(struct os_attempts *attempts, int cause)
{
	if (weight_of(cause) >= weight_of(attempts->cause))
		attempts->cause = cause;
	if (weight_of(cause) == ANSWERED)
		WRITE_ONCE(attempts->peer->refused_errno, cause);
	if (cause == -ETIMEDOUT && !attempts->silent)
		attempts->silent = attempts->at + 1;

	if (has_next_address(attempts)) {
		attempts->at++;
	} else if (attempts->silent && attempts->silent < attempts->plan.target.count &&
		   !attempts->peer->refused_errno) {
		/*
		 * Go back to the first silent address, and give it the time that is
		 * left. Its share may have been too short for a repeat.
		 */
		attempts->plan.target.count = attempts->silent;
		attempts->at = attempts->silent - 1;
	} else {
		os_peer_fail(attempts->peer, attempts->cause);
		return;
	}
	attempts->packet_limit = 0;
	attempts->spent = true;
	os_admission_of(attempts->peer)->greeted = false;
}

static struct os_link *create_link(struct os_attempts *attempts)
{
	const struct os_dial_plan *plan = &attempts->plan;
	struct os_peer *peer = attempts->peer;
	struct os_link *link = os_link_create(peer->ctx->net, &plan->target.addresses[attempts->at],
					      plan->link, peer->deadline_ms, plan->events, peer);

	if (link) {
		link->local = plan->local;
		link->packet_limit = attempts->packet_limit;
	}
	return link;
}

/* Makes the first attempt at an address. Returns the link that it replaces, if any. */
static struct os_link *dial_address(struct os_attempts *attempts)
{
	struct os_link *link = create_link(attempts), *old;
	struct os_peer *peer = attempts->peer;
	long left;
	int err;

	attempts->spent = false;
	attempts->repeats = false;
	attempts->answer_lost = false;
	attempts->superseding = NULL;
	if (!link) {
		os_peer_fail(peer, -ENOMEM);
		return NULL;
	}
	os_admission_of(peer)->target = link->remote;
	spin_lock_bh(&peer->lock);
	peer->address = link->remote;
	old = peer->link;
	peer->link = link;
	left = max_t(long, peer->last_rx + peer->timeout - jiffies, 0);
	spin_unlock_bh(&peer->lock);
	attempts->move_on_at = jiffies + left / (attempts->plan.target.count - attempts->at);
	err = link->ops->dial(link);
	if (err)
		give_up_address(attempts, err);
	return old;
}

/* Errors are ignored, since the earlier attempts may still succeed. */
static void repeat(struct os_attempts *attempts)
{
	struct os_link **place = place_of(attempts, NULL);

	attempts->repeats = false;
	if (!place)
		return;
	*place = create_link(attempts);
	if (*place)
		(*place)->ops->dial(*place);
}

/* Call this without the admit mutex: stopping a link waits for its events, which take it. */
static void drop_links(struct os_link *const *links, unsigned int count)
{
	for (; count--; links++) {
		if (*links) {
			(*links)->ops->stop(*links);
			(*links)->ops->free(*links);
		}
	}
}

static void attempts_work(struct work_struct *work)
{
	struct os_attempts *attempts = container_of(work, typeof(*attempts), work.work);
	struct os_peer *peer = attempts->peer;
	struct mem_cgroup *old = set_active_memcg(peer->ctx->mem.memcg);
	struct os_link *dropped[OTHERS + 1] = {};
	bool dialling;

	mutex_lock(&peer->ctx->admit);
	dialling = is_dialling(peer);
	if (dialling && !attempts->spent && has_next_address(attempts) &&
	    time_after_eq(jiffies, attempts->move_on_at))
		give_up_address(attempts, -ETIMEDOUT);
	if (!dialling || attempts->spent) {
		memcpy(dropped, attempts->others, sizeof(attempts->others));
		memset(attempts->others, 0, sizeof(attempts->others));
	}
	if (dialling) {
		if (attempts->spent)
			dropped[OTHERS] = dial_address(attempts);
		else if (attempts->repeats && time_after_eq(jiffies, attempts->repeat_at))
			repeat(attempts);
		set_timer(attempts);
	}
	mutex_unlock(&peer->ctx->admit);
	drop_links(dropped, ARRAY_SIZE(dropped));
	set_active_memcg(old);
}

void os_attempts_start(struct os_peer *peer, const struct os_dial_plan *plan)
{
	struct os_attempts *attempts = kzalloc(sizeof(*attempts), OS_GFP);

	/* All attempts share one nonce, so any of them decides a crossing the same way. */
	get_random_bytes(os_admission_of(peer)->transcript.dial_nonce, OS_NONCE_SIZE);
	spin_lock_bh(&peer->lock);
	peer->address = plan->target.addresses[0];
	spin_unlock_bh(&peer->lock);
	if (!attempts) {
		os_peer_fail(peer, -ENOMEM);
		return;
	}
	attempts->peer = peer;
	attempts->plan = *plan;
	INIT_DELAYED_WORK(&attempts->work, attempts_work);
	os_cm_peer(peer)->attempts = attempts;
	dial_address(attempts);
	set_timer(attempts);
}

bool os_attempt_is_live(const struct os_peer *peer, const struct os_link *link)
{
	struct os_attempts *attempts = os_cm_peer(peer)->attempts;
	struct os_link **place;

	if (!attempts || !is_dialling(peer) || attempts->spent)
		return false;
	place = place_of(attempts, link);
	if (attempts->superseding)
		return place && place >= attempts->superseding;
	return place || link == peer->link;
}

bool os_attempt_supersedes(const struct os_peer *peer)
{
	return os_cm_peer(peer)->attempts->answer_lost;
}

void os_attempt_greeted(struct os_peer *peer, const struct os_link *link)
{
	struct os_attempts *attempts = os_cm_peer(peer)->attempts;

	if (attempts->answer_lost)
		attempts->superseding = place_of(attempts, link);
	/* This greeting's answer may only be slow, so a plain repeat must not supersede it. */
	attempts->answer_lost = false;
	attempts->repeats = link->loses_greetings;
	attempts->repeat_at = jiffies + max(peer->timeout / (REPEATS + 1),
					    msecs_to_jiffies(MIN_REPEAT_MS));
	set_timer(attempts);
}

/* Whether @cause says nothing of how the address's other attempts will fare. */
static bool concerns_one_attempt(const struct os_peer *peer, const struct os_link *link, int cause)
{
	/* A repeat may fail at a resource limit only because the first attempt used it up. */
	return cause == -ETIMEDOUT ||
	       (link != peer->link && (cause == -ENOMEM || cause == -EDQUOT || cause == -EUSERS));
}

void os_attempt_failed(struct os_peer *peer, const struct os_link *link, int cause)
{
	struct os_attempts *attempts = os_cm_peer(peer)->attempts;

	if (cause == -EALREADY) {
		/*
		 * The listener said CROSSED. To the first attempt, that means that
		 * the listener's own greeting is on its way, so wait. To a later
		 * attempt, it means that the answer to an earlier one was lost.
		 */
		if (link != peer->link) {
			attempts->answer_lost = true;
			attempts->repeats = true;
			/*
			 * Supersede at once. But if a superseding greeting was itself
			 * refused, keep to the timer, or the retries would use up the slots.
			 */
			if (place_of(attempts, link) != attempts->superseding)
				attempts->repeat_at = jiffies;
		}
	} else if (cause == -EMSGSIZE && link->packet_size > MIN_PACKET) {
		/* MTUs are powers of two, so halving finds the largest that both ends accept. */
		attempts->packet_limit = link->packet_size / 2;
		attempts->spent = true;
	} else if (!concerns_one_attempt(peer, link, cause)) {
		give_up_address(attempts, cause);
	}
	set_timer(attempts);
}

void os_attempt_accepted(struct os_peer *peer, struct os_link *link)
{
	struct os_link **place = place_of(os_cm_peer(peer)->attempts, link);

	if (place) {
		spin_lock_bh(&peer->lock);
		swap(peer->link, *place);
		spin_unlock_bh(&peer->lock);
	}
}

void os_attempts_end(struct os_peer *peer)
{
	if (os_cm_peer(peer)->attempts && os_cm_peer(peer)->attempts->others[0])
		run_at(os_cm_peer(peer)->attempts, jiffies);
}

void os_attempts_drop_replaced(struct os_peer *peer)
{
	struct os_link *link;

	spin_lock_bh(&peer->lock);
	link = os_cm_peer(peer)->replaced;
	os_cm_peer(peer)->replaced = NULL;
	spin_unlock_bh(&peer->lock);
	drop_links(&link, 1);
}

/* The peer is past dialling, so neither the work nor an event starts anything more. */
void os_attempts_exit(struct os_peer *peer)
{
	struct os_attempts *attempts = os_cm_peer(peer)->attempts;

	os_attempts_drop_replaced(peer);
	if (!attempts)
		return;
	mutex_lock(&peer->ctx->admit);
	os_cm_peer(peer)->attempts = NULL;
	mutex_unlock(&peer->ctx->admit);
	cancel_delayed_work_sync(&attempts->work);
	drop_links(attempts->others, OTHERS);
	kfree_sensitive(attempts);
}
