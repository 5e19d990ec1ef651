// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Making and ending same-host links. One work item carries the greeting to the
 * port and the answer back, so admission is the same as on the wire.
 */
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "link/kinds.h"
#include "link/local/local.h"
#include "link/port.h"

#define MR_SHIFT	30

struct pair {
	struct os_local dialler, acceptor;
	struct net *net;	/* held until the dial is over */
	u8 answer[OS_LINK_GREETING];
	size_t answer_length;
	bool accepted;
	/* Held around each of the dialler's events, and guards @detached. */
	struct mutex event_mutex;
	bool detached;
	struct work_struct connect_work;
	struct kref ref;	/* each end's owner, and the work */
};

static struct workqueue_struct *local_wq;

static struct pair *pair_of(struct os_link *link)
{
	struct os_local *local = to_local(link);

	return container_of(min(local, local->other), struct pair, dialler);
}

static void free_end(struct os_local *local)
{
	unsigned int i;

	for (i = 0; i < OS_LOCAL_BUFFERS; i++)
		kfree(local->buffers[i]);
	xa_destroy(&local->mrs);
}

static void free_pair(struct kref *ref)
{
	struct pair *pair = container_of(ref, struct pair, ref);

	free_end(&pair->dialler);
	free_end(&pair->acceptor);
	kfree(pair);
}

static void local_free(struct os_link *link)
{
	kref_put(&pair_of(link)->ref, free_pair);
}

static int local_prepare(struct os_link *link)
{
	struct os_local *local = to_local(link);
	unsigned int i;

	for (i = 0; i < OS_LOCAL_BUFFERS; i++) {
		local->buffers[i] = kmalloc(OS_FRAME_SIZE, OS_GFP);
		if (!local->buffers[i])
			return -ENOMEM;
	}
	return 0;
}

static void keep_answer(struct os_link *link, const void *answer, size_t length)
{
	struct pair *pair = pair_of(link);

	pair->answer_length = min(length, sizeof(pair->answer));
	memcpy(pair->answer, answer, pair->answer_length);
}

static int local_accept(struct os_link *link, const void *answer, size_t length)
{
	int err = local_prepare(link);

	if (err)
		return err;
	keep_answer(link, answer, length);
	pair_of(link)->accepted = true;
	link->started = true;
	return 0;
}

static bool greet(struct pair *pair, void *greeting)
{
	struct os_link *link = &pair->dialler.link;
	int err = -ECANCELED;

	mutex_lock(&pair->event_mutex);
	if (!pair->detached) {
		err = link->events->routed(link->owner, link, greeting);
		if (err)
			link->events->failed(link->owner, link, err);
	}
	mutex_unlock(&pair->event_mutex);
	return !err;
}

/* If no port listens, the answer is empty, which the owner treats as a refusal. */
static void report_answer(struct pair *pair)
{
	struct os_link *link = &pair->dialler.link;

	mutex_lock(&pair->event_mutex);
	if (!pair->detached && pair->accepted)
		link->events->accepted(link->owner, link, pair->answer, pair->answer_length);
	else if (!pair->detached)
		link->events->rejected(link->owner, link, pair->answer, pair->answer_length);
	mutex_unlock(&pair->event_mutex);
}

/* @event_mutex is not held across the request event, which may stop a dial that it crosses. */
static void connect_work(struct work_struct *work)
{
	struct pair *pair = container_of(work, struct pair, connect_work);
	u8 greeting[OS_LINK_GREETING];

	if (greet(pair, greeting)) {
		kref_get(&pair->ref);
		if (!os_port_request(pair->net, &pair->acceptor.link, greeting, sizeof(greeting)))
			local_free(&pair->acceptor.link);
		report_answer(pair);
	}
	put_net(pair->net);
	kref_put(&pair->ref, free_pair);
}

/* As in TCP, a dial to one's own address comes from that address by default. */
static int local_dial(struct os_link *link)
{
	struct pair *pair = pair_of(link);

	if (!link->local.family)
		link->local = link->remote;
	link->local.port = 0;
	pair->acceptor.link.local = link->remote;
	pair->acceptor.link.remote = link->local;
	get_net(pair->net);
	kref_get(&pair->ref);
	queue_work(local_wq, &pair->connect_work);
	return 0;
}

static void local_stop(struct os_link *link)
{
	struct pair *pair = pair_of(link);

	if (link == &pair->dialler.link) {
		mutex_lock(&pair->event_mutex);
		pair->detached = true;
		mutex_unlock(&pair->event_mutex);
	}
	os_local_cut(link);
}

static const struct os_link_ops local_ops = {
	.name = "local",
	.kind = ONESIDED_LINK_LOCAL,
	.copies = true,
	.dial = local_dial,
	.prepare = local_prepare,
	.accept = local_accept,
	.reject = keep_answer,
	.shut = os_local_cut,
	.stop = local_stop,
	.free = local_free,
	.create_mr = os_local_create_mr,
	.destroy_mr = os_local_destroy_mr,
	.open_frame = os_local_open_frame,
	.send_frame = os_local_send_frame,
	.transfer = os_local_transfer,
	.reg_mr = os_local_reg_mr,
	.commit = os_local_commit,
	.poll = os_local_poll,
	.arm = os_local_arm,
};

static void init_end(struct os_local *local, struct os_local *other)
{
	local->link.ops = &local_ops;
	local->link.acknowledges = true;
	local->link.trusted_length = U32_MAX;
	local->link.mr_shift = MR_SHIFT;
	local->other = other;
	spin_lock_init(&local->lock);
	xa_init_flags(&local->mrs, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
}

struct os_link *os_local_create(struct net *net)
{
	struct pair *pair = kzalloc(sizeof(*pair), OS_GFP);

	if (!pair)
		return NULL;
	init_end(&pair->dialler, &pair->acceptor);
	init_end(&pair->acceptor, &pair->dialler);
	pair->net = net;
	mutex_init(&pair->event_mutex);
	INIT_WORK(&pair->connect_work, connect_work);
	kref_init(&pair->ref);
	return &pair->dialler.link;
}

int os_local_init(void)
{
	local_wq = alloc_workqueue("onesided-local", WQ_UNBOUND, 0);
	return local_wq ? 0 : -ENOMEM;
}

void os_local_exit(void)
{
	destroy_workqueue(local_wq);
}
