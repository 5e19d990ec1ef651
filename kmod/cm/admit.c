// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Both ends of the handshake; see admit.h.
 *
 * Two contexts that dial each other get one connection. A greeting claims the port where
 * its sender listens, with proof of that port's secret. A dial to a claimed address returns
 * the peer that claimed it; and when two greetings cross, both ends keep the dial with the
 * larger nonce. All of this holds within a home, or among the peers that have none.
 */
#include <linux/ipv6.h>
#include <linux/random.h>
#include <linux/socket.h>

#include "cm/admit.h"
#include "cm/attempt.h"
#include "core/frame.h"
#include "core/progress.h"

static_assert(sizeof(struct os_wire_greeting) == OS_LINK_GREETING);

static struct os_wire_preamble preamble(__le16 port_or_status)
{
	return (struct os_wire_preamble){
		.magic = cpu_to_le32(OS_WIRE_MAGIC),
		.version = cpu_to_le16(OS_WIRE_VERSION),
		.port = port_or_status,
	};
}

static int check_preamble(const struct os_wire_preamble *head, size_t length)
{
	if (length < sizeof(*head) || head->magic != cpu_to_le32(OS_WIRE_MAGIC))
		return -ECONNREFUSED;
	if (head->version != cpu_to_le16(OS_WIRE_VERSION))
		return -EPROTONOSUPPORT;
	return 0;
}

static void start_transcript(struct os_transcript *transcript,
			     const struct onesided_address *dialler,
			     const struct onesided_address *listener)
{
	memcpy(transcript->dialler_ip, dialler->ip, sizeof(dialler->ip));
	memcpy(transcript->listener_ip, listener->ip, sizeof(listener->ip));
	transcript->listener_port = cpu_to_le16(listener->port);
}

bool os_admit_claims(const struct os_admission *greeting,
		     const struct onesided_address *address, const u8 *secret)
{
	const struct os_transcript *transcript = &greeting->transcript;

	return le16_to_cpu(transcript->claimed_port) == address->port &&
	       !memcmp(transcript->dialler_ip, address->ip, sizeof(address->ip)) &&
	       os_proof_holds(greeting->claim, secret, OS_PROOF_CLAIM, transcript);
}

/* The HELLO is padded to a whole frame, so that a path that drops large packets fails now. */
static int send_hello(struct os_peer *peer, enum os_proof_label label)
{
	const struct os_admission *admission = os_admission_of(peer);
	struct os_record_hello *hello;
	unsigned int i;

	hello = os_frame_add(peer, OS_RECORD_HELLO, 0, OS_RECORD_MAX);
	if (!hello)
		return -EPROTO;
	memset((void *)hello + sizeof(hello->head), 0, OS_RECORD_MAX - sizeof(hello->head));
	os_proof_make(hello->mac, admission->secret, label, &admission->transcript);
	hello->deadline_ms = cpu_to_le32(peer->deadline_ms);
	hello->quirks = cpu_to_le32(peer->link->quirks);
	for (i = 0; i < os_dispatch.nr_protos; i++) {
		const struct os_proto *proto = os_dispatch.protos[i];

		if (proto->hello_write)
			proto->hello_write(peer, os_proto_state(proto, OS_IN_HELLO, hello + 1));
	}
	os_frame_finish(peer);
	peer->link->ops->commit(peer->link);
	return 0;
}

void os_admit_leave_half_open(struct os_peer *peer)
{
	lockdep_assert_held(&peer->lock);
	if (os_cm_peer(peer)->half_open)
		atomic_dec(&os_cm_of(peer->ctx)->nr_half_open);
	os_cm_peer(peer)->half_open = false;
}

/* This needs no admit mutex: the fields that it reads are final before the link is polled. */
int os_admit_execute_hello(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_hello *hello = os_record_as(hello, record);
	const struct os_admission *admission = os_admission_of(peer);
	u32 deadline_ms = le32_to_cpu(hello->deadline_ms);
	unsigned int i;

	if (os_record_length(record) < sizeof(*hello) + os_dispatch.size[OS_IN_HELLO])
		return -EPROTO;
	if (!os_proof_holds(hello->mac, admission->secret,
			    admission->accepted ? OS_PROOF_DIALLER_HELLO :
						  OS_PROOF_LISTENER_HELLO,
			    &admission->transcript))
		return -EKEYREJECTED;
	if (deadline_ms < OS_MIN_DEADLINE_MS)
		return -EPROTO;
	for (i = 0; i < os_dispatch.nr_protos; i++) {
		const struct os_proto *proto = os_dispatch.protos[i];

		if (proto->hello_read)
			proto->hello_read(peer, os_proto_state(proto, OS_IN_HELLO, hello + 1));
	}
	peer->admitted = true;
	peer->known = true;
	os_admit_leave_half_open(peer);
	os_peer_announce(peer, ONESIDED_EVENT_PEER_UP);
	if (peer->state != OS_PEER_GREETING)
		return 0;

	os_peer_set_state(peer, OS_PEER_UP);
	peer->link->their_deadline = msecs_to_jiffies(deadline_ms);
	peer->link->their_quirks = le32_to_cpu(hello->quirks);
	peer->interval = os_tick_interval(min(peer->deadline_ms, deadline_ms));
	mod_delayed_work(os_tick_wq, &peer->tick, peer->interval);
	return admission->accepted ? send_hello(peer, OS_PROOF_LISTENER_HELLO) : 0;
}

/* The link is connected, so start polling it. Unless the peer has failed, await the HELLO. */
static void begin_greeting(struct os_peer *peer)
{
	spin_lock_bh(&peer->lock);
	peer->link_started = true;
	if (peer->state == OS_PEER_DIALLING) {
		os_peer_set_state(peer, OS_PEER_GREETING);
		peer->last_rx = jiffies;
		if (!os_admission_of(peer)->accepted && send_hello(peer, OS_PROOF_DIALLER_HELLO))
			os_peer_fail_locked(peer, -ECONNRESET);
		os_progress_arm(peer);
	}
	spin_unlock_bh(&peer->lock);
	os_attempts_end(peer);
}

static u32 home_of(const struct os_listener *listener)
{
	return listener->is_home ? listener->handle : 0;
}

static struct os_listener *listener_at(struct os_context *ctx, const struct onesided_address *local)
{
	struct os_listener *listener;
	unsigned long handle;

	xa_for_each(&os_cm_of(ctx)->listeners, handle, listener) {
		const struct onesided_address *bound = &listener->address;

		if (listener->is_home)
			continue;
		if (!os_address_is_wildcard(bound) ?
		    !memcmp(bound->ip, local->ip, sizeof(bound->ip)) :
		    bound->family == AF_INET6 || local->family == AF_INET)
			return listener;
	}
	return NULL;
}

void os_admit_name_listener(struct os_admission *admission, const struct os_listener *listener)
{
	admission->claimed_listener = listener->handle;
	admission->transcript.claimed_port = cpu_to_le16(listener->address.port);
	memcpy(admission->own_secret, listener->secret, sizeof(listener->secret));
}

static void start_greeting(struct os_peer *peer, const struct os_link *link)
{
	struct os_admission *admission = os_admission_of(peer);
	struct os_listener *listener;

	start_transcript(&admission->transcript, &link->local, &link->remote);
	if (peer->home)
		return;
	admission->claimed_listener = 0;
	admission->transcript.claimed_port = 0;
	listener = listener_at(peer->ctx, &link->local);
	if (listener)
		os_admit_name_listener(admission, listener);
}

/* All attempts at one address send the same transcript, so any of them may be answered. */
static void write_greeting(struct os_peer *peer, struct os_link *link,
			   struct os_wire_greeting *greeting)
{
	struct os_admission *admission = os_admission_of(peer);
	struct os_transcript *transcript = &admission->transcript;

	if (!admission->greeted)
		start_greeting(peer, link);
	memset(greeting, 0, sizeof(*greeting));
	if (admission->claimed_listener)
		os_proof_make(greeting->claim, admission->own_secret, OS_PROOF_CLAIM, transcript);
	greeting->preamble = preamble(transcript->claimed_port);
	memcpy(greeting->nonce, transcript->dial_nonce, OS_NONCE_SIZE);
	os_proof_make(greeting->mac, admission->secret,
		      os_attempt_supersedes(peer) ? OS_PROOF_SUPERSEDING_GREETING :
						    OS_PROOF_GREETING,
		      transcript);
	admission->greeted = true;
	os_attempt_greeted(peer, link);
}

static int link_routed(void *owner, struct os_link *link, void *greeting)
{
	struct os_peer *peer = owner;
	struct os_context *ctx = peer->ctx;
	struct mem_cgroup *old = set_active_memcg(ctx->mem.memcg);
	int err;

	link->account = READ_ONCE(ctx->account);
	err = link->ops->prepare(link);
	set_active_memcg(old);
	if (err)
		return err;
	mutex_lock(&ctx->admit);
	if (os_attempt_is_live(peer, link))
		write_greeting(peer, link, greeting);
	else
		err = -ECANCELED;
	mutex_unlock(&ctx->admit);
	return err;
}

static int check_answer(struct os_admission *admission,
			const struct os_wire_answer *answer, size_t length)
{
	int err = check_preamble(&answer->preamble, length);

	if (err)
		return err;
	if (length < sizeof(*answer))
		return -EPROTO;
	memcpy(admission->transcript.accept_nonce, answer->nonce, OS_NONCE_SIZE);
	return os_proof_holds(answer->mac, admission->secret, OS_PROOF_ANSWER,
			      &admission->transcript) ? 0 : -EKEYREJECTED;
}

static void link_accepted(void *owner, struct os_link *link, const void *data, size_t length)
{
	struct os_wire_answer answer = {};
	struct os_peer *peer = owner;
	int err;

	/* Copied, because rdma_cm's private data may be unaligned. */
	if (length)
		memcpy(&answer, data, min(length, sizeof(answer)));
	mutex_lock(&peer->ctx->admit);
	if (os_attempt_is_live(peer, link)) {
		err = check_answer(os_admission_of(peer), &answer, length);
		if (err) {
			os_attempt_failed(peer, link, err);
		} else {
			os_attempt_accepted(peer, link);
			link->started = true;
			begin_greeting(peer);
		}
	}
	mutex_unlock(&peer->ctx->admit);
}

static void link_failed(void *owner, struct os_link *link, int cause)
{
	struct os_peer *peer = owner;

	mutex_lock(&peer->ctx->admit);
	if (os_attempt_is_live(peer, link))
		os_attempt_failed(peer, link, cause);
	else if (peer->link == link && link->started)
		os_peer_fail(peer, cause);
	mutex_unlock(&peer->ctx->admit);
}

static void link_rejected(void *owner, struct os_link *link, const void *data, size_t length)
{
	struct os_wire_preamble head = {};
	int cause;

	if (length >= sizeof(head))
		memcpy(&head, data, sizeof(head));
	cause = check_preamble(&head, length) ?:
		os_wire_errno(le16_to_cpu(head.status)) ?: -EPROTO;
	link_failed(owner, link, link->started ? -ECONNRESET : cause);
}

const struct os_link_events os_admit_events = {
	.routed = link_routed,
	.accepted = link_accepted,
	.rejected = link_rejected,
	.failed = link_failed,
	.wake = os_progress_wake,
	.frame = os_frame_receive,
};

static int read_greeting(struct os_admission *admission,
			 const struct os_listener *listener,
			 const struct os_link *link, const void *data,
			 size_t length)
{
	struct os_transcript *transcript = &admission->transcript;
	struct os_wire_greeting greeting = {};
	int err;

	if (length)
		memcpy(&greeting, data, min(length, sizeof(greeting)));
	err = check_preamble(&greeting.preamble, length);
	if (err)
		return err;
	memcpy(admission->secret, listener->secret, sizeof(listener->secret));
	memcpy(admission->claim, greeting.claim, OS_MAC_SIZE);
	memcpy(transcript->dial_nonce, greeting.nonce, OS_NONCE_SIZE);
	start_transcript(transcript, &link->remote, &link->local);
	transcript->claimed_port = greeting.preamble.port;
	admission->supersedes = os_proof_holds(greeting.mac, admission->secret,
					       OS_PROOF_SUPERSEDING_GREETING, transcript);
	if (!admission->supersedes &&
	    !os_proof_holds(greeting.mac, admission->secret, OS_PROOF_GREETING, transcript))
		return -EKEYREJECTED;
	get_random_bytes(transcript->accept_nonce, OS_NONCE_SIZE);
	admission->accepted = true;
	return link->reject_errno;
}

/*
 * Finds a dial of ours that sent this greeting (loopback), or that crosses it. *@order is
 * zero for loopback, positive if our dial wins the crossing, and negative if it loses.
 */
static struct os_peer *find_dial(struct os_listener *listener,
				 const struct os_admission *greeting, int *order)
{
	const struct os_transcript *theirs = &greeting->transcript;
	struct os_peer *peer, *crossed = NULL;

	list_for_each_entry(peer, &listener->ctx->all_peers, all) {
		const struct os_admission *dial = os_admission_of(peer);
		const struct os_transcript *ours = &dial->transcript;
		int sign = dial->greeted ? memcmp(ours->dial_nonce,
						  theirs->dial_nonce,
						  OS_NONCE_SIZE) : -1;

		if (dial->accepted || peer->home != home_of(listener) ||
		    READ_ONCE(peer->state) != OS_PEER_DIALLING)
			continue;
		if (!sign) {
			/* The host that we dialled knows our nonce too, so compare the rest. */
			if (memcmp(ours, theirs, offsetof(struct os_transcript, accept_nonce)))
				continue;
			*order = 0;
			return peer;
		}
		/* Once our greeting has left, the other end must see the same crossing. */
		if (!crossed && os_admit_claims(greeting, &peer->address, dial->secret) &&
		    (!dial->greeted ||
		     (dial->claimed_listener == listener->handle &&
		      !memcmp(ours->dialler_ip, theirs->listener_ip,
			      sizeof(ours->dialler_ip))))) {
			crossed = peer;
			*order = sign;
		}
	}
	return crossed;
}

/* The peer that was accepted for an earlier copy of this greeting, if any. */
static struct os_peer *find_answered(struct os_context *ctx, const struct os_admission *greeting)
{
	struct os_peer *peer;

	list_for_each_entry(peer, &ctx->all_peers, all)
		if (os_admission_of(peer)->accepted && !READ_ONCE(peer->cause) &&
		    !memcmp(&os_admission_of(peer)->transcript, &greeting->transcript,
			    offsetof(struct os_transcript, accept_nonce)))
			return peer;
	return NULL;
}

/*
 * Our answer was lost, so ready the peer for a new link. The peer itself is kept,
 * because the process may have its handle. Returns false if the peer cannot move.
 */
static bool forget_answer(struct os_peer *peer)
{
	bool waiting;

	spin_lock_bh(&peer->lock);
	waiting = peer->state == OS_PEER_GREETING && !os_cm_peer(peer)->replaced &&
		  os_cm_peer(peer)->moves < OS_WIRE_MOVES;
	if (waiting) {
		os_cm_peer(peer)->moves++;
		peer->link_started = false;
		os_peer_set_state(peer, OS_PEER_DIALLING);
	}
	spin_unlock_bh(&peer->lock);
	return waiting;
}

static struct os_peer *choose_peer(struct os_listener *listener,
				   const struct os_admission *admission,
				   const struct os_link *link)
{
	struct os_context *ctx = listener->ctx;
	struct os_peer *dial, *peer;
	int order;

	if (!listener->open || os_context_closed(ctx))
		return ERR_PTR(-ECONNREFUSED);
	peer = find_answered(ctx, admission);
	if (peer)
		return admission->supersedes && forget_answer(peer) ? peer : ERR_PTR(-EALREADY);
	dial = find_dial(listener, admission, &order);
	if (dial && order > 0)
		return ERR_PTR(-EALREADY);
	if (dial && order < 0)
		return dial;

	if (atomic_read(&os_cm_of(ctx)->nr_half_open) >= OS_MAX_HALF_OPEN)
		return ERR_PTR(-EUSERS);
	peer = os_peer_add(ctx, home_of(listener), dial);
	if (IS_ERR(peer))
		return ERR_PTR(PTR_ERR(peer) == -ENOMEM ? -ENOMEM : -EUSERS);
	peer->dialled = dial;
	spin_lock_bh(&peer->lock);
	peer->address = link->remote;
	os_cm_peer(peer)->half_open = true;
	atomic_inc(&os_cm_of(ctx)->nr_half_open);
	spin_unlock_bh(&peer->lock);
	return peer;
}

static void refuse(struct os_link *link, int cause)
{
	const struct os_wire_preamble refusal =
		preamble(cpu_to_le16(le32_to_cpu(os_wire_status(cause))));

	link->ops->reject(link, &refusal, sizeof(refusal));
}

static void accept_link(struct os_peer *peer, struct os_link *link,
			const struct os_admission *admission)
{
	struct os_wire_answer answer = { .preamble = preamble(0) };
	int err;

	*os_admission_of(peer) = *admission;
	link->events = &os_admit_events;
	link->owner = peer;
	link->account = READ_ONCE(peer->ctx->account);
	link->deadline_ms = peer->deadline_ms;
	spin_lock_bh(&peer->lock);
	/* Stopping the old link waits for its events, and we are in one, so a worker does it. */
	os_cm_peer(peer)->replaced = peer->link;
	if (os_cm_peer(peer)->replaced)
		os_peer_defer(peer);
	peer->link = link;
	spin_unlock_bh(&peer->lock);

	memcpy(answer.nonce, admission->transcript.accept_nonce, OS_NONCE_SIZE);
	os_proof_make(answer.mac, admission->secret, OS_PROOF_ANSWER, &admission->transcript);
	err = link->ops->accept(link, &answer, sizeof(answer));
	if (err) {
		refuse(link, -ENOMEM);
		os_peer_fail(peer, err);
	} else {
		begin_greeting(peer);
	}
}

static int admit(struct os_listener *listener, struct os_link *link,
		 const struct os_admission *admission)
{
	struct os_context *ctx = listener->ctx;
	struct os_peer *peer;

	mutex_lock(&ctx->admit);
	peer = choose_peer(listener, admission, link);
	if (!IS_ERR(peer))
		accept_link(peer, link, admission);
	mutex_unlock(&ctx->admit);
	return PTR_ERR_OR_ZERO(peer);
}

bool os_admit_request(void *owner, struct os_link *link, const void *greeting, size_t length)
{
	struct os_listener *listener = owner;
	struct mem_cgroup *old = set_active_memcg(listener->ctx->mem.memcg);
	struct os_admission admission = {};
	int err;

	err = read_greeting(&admission, listener, link, greeting, length) ?:
	      admit(listener, link, &admission);
	if (err)
		refuse(link, err);
	memzero_explicit(&admission, sizeof(admission));
	set_active_memcg(old);
	return !err;
}

int os_admit_check_address(const struct onesided_address *address)
{
	if (address->family == AF_INET ?
	    address->scope_id || memchr_inv(address->ip + 4, 0, 12) :
	    address->family != AF_INET6)
		return -EINVAL;
	/* Booted without IPv6, the kernel has no table to look an address up in. */
	if (address->family == AF_INET6 && !ipv6_mod_enabled() && !os_address_is_wildcard(address))
		return -EAFNOSUPPORT;
	return 0;
}

int os_admit_take_secret(const struct onesided_cmd_endpoint *cmd, u8 secret[BLAKE2S_KEY_SIZE])
{
	if (cmd->secret_length < ONESIDED_SECRET_MIN || cmd->secret_length > ONESIDED_SECRET_MAX)
		return -EINVAL;
	return os_proof_hash_secret(secret, u64_to_user_ptr(cmd->secret), cmd->secret_length);
}
