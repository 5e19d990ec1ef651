// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The baseline for messages: libfabric's verbs;ofi_rxm, polled, on unregistered memory. */
#include "fabric.h"

#include <arpa/inet.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <string.h>

#include "fail.h"
#include "message.h"

#define PROVIDER "verbs;ofi_rxm"
#define TAG 1

static struct {
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	fi_addr_t peer;
	size_t inject_size;
	/* How many are outstanding. */
	unsigned int sending;
	unsigned int receiving;
	/* A target has a receive posted between rounds too. */
	bool answering;
	uint64_t exchanges;
} self;

static void must(ssize_t result, const char *what)
{
	if (result < 0)
		fail("%s: %s", what, fi_strerror((int)-result));
}

static _Noreturn void fail_completion(void)
{
	struct fi_cq_err_entry error = { 0 };

	must(fi_cq_readerr(self.cq, &error, 0), "fi_cq_readerr");
	fail("a completion says: %s", fi_strerror(error.err));
}

static void progress(const struct end *end)
{
	struct fi_cq_msg_entry entries[STREAM];
	ssize_t taken = fi_cq_read(self.cq, entries, self.receiving > 1 ? STREAM : 2);

	if (taken == -FI_EAGAIN)
		return;
	if (taken == -FI_EAVAIL)
		fail_completion();
	must(taken, "fi_cq_read");
	for (ssize_t i = 0; i < taken; i++) {
		if (entries[i].flags & FI_SEND)
			self.sending--;
		else if (entries[i].len == end->size)
			self.receiving--;
		else
			fail("received %zu bytes instead of %zu", entries[i].len, end->size);
	}
}

/* The provider asks for another try while it connects, and when its queues are full. */
static bool accepted(const struct end *end, ssize_t result, const char *what)
{
	if (result == -FI_EAGAIN) {
		progress(end);
		return false;
	}
	must(result, what);
	return true;
}

static void post_send(const struct end *end)
{
	const void *outbox = end_outbox(end);
	ssize_t result;

	self.sending = end->size > self.inject_size;
	do {
		if (self.sending)
			result = fi_tsend(self.ep, outbox, end->size, NULL, self.peer, TAG, NULL);
		else
			result = fi_tinject(self.ep, outbox, end->size, self.peer, TAG);
	} while (!accepted(end, result, "sending"));
}

static void post_receive(const struct end *end)
{
	void *inbox = end_inbox(end);
	ssize_t result;

	self.receiving++;
	do {
		result = fi_trecv(self.ep, inbox, end->size, NULL, FI_ADDR_UNSPEC, TAG, 0, NULL);
	} while (!accepted(end, result, "fi_trecv"));
}

/* The provider matches only when polled, so a receive posted second is still in time. */
static void start_both(const struct end *end)
{
	post_send(end);
	post_receive(end);
}

static void finish_both(const struct end *end)
{
	while (self.sending || self.receiving)
		progress(end);
}

static void exchange(const struct end *end, unsigned int count)
{
	while (count--) {
		start_both(end);
		finish_both(end);
	}
}

void fabric_exchange(const struct end *end, unsigned int count)
{
	struct end slot = *end;

	slot.size = end->size / SLOTS;
	while (count--) {
		slot.memory = end->memory + self.exchanges++ % SLOTS * slot.size;
		exchange(&slot, 1);
	}
}

static void answer(const struct end *end, unsigned int count)
{
	if (!self.answering)
		post_receive(end);
	self.answering = true;
	while (count--) {
		finish_both(end);
		start_both(end);
	}
	while (self.sending)
		progress(end);
}

void fabric_tagged(const struct end *end, unsigned int count)
{
	if (end->role == TARGET)
		answer(end, count);
	else
		exchange(end, count);
}

void fabric_tagged_stream(const struct end *end, unsigned int count)
{
	struct end part = *end, answer = *end;

	part.size = end_stream_bytes(end);
	answer.size = 0;
	while (count--) {
		for (part.memory = end->memory; part.memory < end->memory + end->size;
		     part.memory += part.size)
			if (end->role == INITIATOR)
				post_send(&part);
			else
				post_receive(&part);
		if (end->role == INITIATOR) {
			post_receive(&answer);
			finish_both(&answer);
		} else {
			finish_both(&part);
			post_send(&answer);
		}
	}
}

static struct fi_info *find_provider(const struct end *end)
{
	struct fi_info *hints = fi_allocinfo();
	struct fi_info *info = NULL;
	char ip[INET_ADDRSTRLEN];

	require(hints, "fi_allocinfo");
	hints->caps = FI_TAGGED;
	hints->addr_format = FI_SOCKADDR_IN;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = FI_ORDER_SAS;
	hints->rx_attr->msg_order = FI_ORDER_SAS;
	/* Spares it locks and a progress thread. */
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	/* Without FI_MR_LOCAL it registers large buffers itself, through its cache. */
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->fabric_attr->prov_name = strdup(PROVIDER);
	require(hints->fabric_attr->prov_name, "strdup");

	inet_ntop(AF_INET, &end->address, ip, sizeof(ip));
	must(fi_getinfo(FI_VERSION(1, 9), ip, NULL, FI_SOURCE, hints, &info),
	     "finding libfabric's " PROVIDER);
	fi_freeinfo(hints);
	return info;
}

/* The connection itself is made by the first message, during the warm-up. */
static void swap_addresses(const struct end *end)
{
	struct sockaddr_in address = { 0 };
	size_t length = sizeof(address);

	must(fi_getname(&self.ep->fid, &address, &length), "fi_getname");
	message_send(end->partners[0], &address, sizeof(address));
	message_receive(end->partners[0], &address, sizeof(address));
	if (fi_av_insert(self.av, &address, 1, &self.peer, 0, NULL) != 1)
		fail("fi_av_insert refused the other end's address");
}

static void fabric_open(const struct end *end)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct fi_info *info;

	/* The provider sizes its completion queue by this, and the default exceeds rxe's limit. */
	require(!setenv("FI_UNIVERSE_SIZE", "4", 0), "setenv");
	info = find_provider(end);
	self.inject_size = info->tx_attr->inject_size;
	must(fi_fabric(info->fabric_attr, &self.fabric, NULL), "fi_fabric");
	must(fi_domain(self.fabric, info, &self.domain, NULL), "fi_domain");
	must(fi_av_open(self.domain, &av_attr, &self.av, NULL), "fi_av_open");
	must(fi_cq_open(self.domain, &cq_attr, &self.cq, NULL), "fi_cq_open");
	must(fi_endpoint(self.domain, info, &self.ep, NULL), "fi_endpoint");
	must(fi_ep_bind(self.ep, &self.av->fid, 0), "fi_ep_bind");
	must(fi_ep_bind(self.ep, &self.cq->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
	must(fi_enable(self.ep), "fi_enable");
	fi_freeinfo(info);
	swap_addresses(end);
}

/*
 * Nothing is closed, since the process is about to end. In libfabric 1.17, closing
 * an endpoint of ofi_rxm just after its peer has gone now and then crashes.
 */
const struct transport fabric = { .open = fabric_open };
