// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fabric.h"

#define REACH_TAG 0x7e57

ssize_t fabric_check(const char *where, const char *text, ssize_t result)
{
	if (result < 0)
		fail_at(where, "%s: %s", text, fi_strerror((int)-result));
	return result;
}

void fabric_prepare(void)
{
	struct fi_param *params;
	int count;

	setenv("FI_PROVIDER", "onesided", 1);
	FI(fi_getparams(&params, &count));
	fi_freeparams(params);
}

struct fi_info *fabric_hints(uint64_t caps)
{
	struct fi_info *hints = fi_allocinfo();

	CHECK(hints);
	hints->caps = caps;
	hints->mode = FI_CONTEXT;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode = FI_MR_PROV_KEY | FI_MR_ALLOCATED;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	hints->fabric_attr->prov_name = strdup("onesided");
	return hints;
}

int fabric_ask(uint32_t api, struct fi_info *hints)
{
	struct fi_info *info = NULL;
	const int ret = fi_getinfo(api, NULL, NULL, 0, hints, &info);

	fi_freeinfo(info);
	fi_freeinfo(hints);
	return ret;
}

void fabric_set_deadline(int ms)
{
	char text[16];

	snprintf(text, sizeof(text), "%dms", ms);
	setenv("FI_ONESIDED_DEADLINE", text, 1);
}

static void open_domain(struct end *end, const struct end_options *options)
{
	struct fi_info *hints = fabric_hints(options->caps ?: FABRIC_CAPS);

	if (options->no_contexts)
		hints->mode = 0;
	hints->tx_attr->op_flags = options->tx_flags;
	hints->domain_attr->av_type = options->av_type;
	FI(fi_getinfo(options->api ?: FABRIC_API, NULL, NULL, 0, hints, &end->info));
	fi_freeinfo(hints);
	if (options->queue_size)
		end->info->tx_attr->size = end->info->rx_attr->size = options->queue_size;
	if (options->beside) {
		end->fabric = options->beside->fabric;
		end->domain = options->beside->domain;
		return;
	}
	FI(fi_fabric(end->info->fabric_attr, &end->fabric, NULL));
	FI(fi_domain(end->fabric, end->info, &end->domain, NULL));
	end->owns_domain = true;
}

void end_open_with(struct end *end, struct end_options options)
{
	const uint64_t selective = options.selective ? FI_SELECTIVE_COMPLETION : 0;
	struct fi_cq_attr cq = { .format = options.format ?: FI_CQ_FORMAT_TAGGED,
				 .wait_obj = FI_WAIT_FD };
	size_t length = sizeof(end->card.name);

	*end = (struct end){ .peer = FI_ADDR_UNSPEC, .memory = map_shared(END_SIZE) };
	open_domain(end, &options);
	FI(fi_av_open(end->domain, &(struct fi_av_attr){ .type = options.av_type }, &end->av,
		      NULL));
	FI(fi_cq_open(end->domain, &cq, &end->tx, NULL));
	FI(fi_cq_open(end->domain, &cq, &end->rx, NULL));
	FI(fi_endpoint(end->domain, end->info, &end->ep, NULL));
	FI(fi_ep_bind(end->ep, &end->av->fid, 0));
	FI(fi_ep_bind(end->ep, &end->tx->fid, FI_TRANSMIT | selective));
	FI(fi_ep_bind(end->ep, &end->rx->fid, FI_RECV | selective));
	if (!options.disabled)
		FI(fi_enable(end->ep));
	FI(fi_getname(&end->ep->fid, end->card.name, &length));
	end->mr = end_register(end, end->memory, END_SIZE, FABRIC_ACCESS);
	end->desc = fi_mr_desc(end->mr);
	end->card.key = fi_mr_key(end->mr);
}

void end_close_endpoint(struct end *end)
{
	if (end->ep)
		FI(fi_close(&end->ep->fid));
	end->ep = NULL;
}

void end_close(struct end *end)
{
	if (!end->info)
		return;
	end_close_endpoint(end);
	FI(fi_close(&end->mr->fid));
	FI(fi_close(&end->tx->fid));
	FI(fi_close(&end->rx->fid));
	FI(fi_close(&end->av->fid));
	if (end->owns_domain) {
		FI(fi_close(&end->domain->fid));
		FI(fi_close(&end->fabric->fid));
	}
	fi_freeinfo(end->info);
	munmap(end->memory, END_SIZE);
	*end = (struct end){ 0 };
}

fi_addr_t end_aim(struct end *end, const struct card *card)
{
	CHECK_EQ(1, fi_av_insert(end->av, card->name, 1, &end->peer, 0, NULL));
	end->peer_key = card->key;
	return end->peer;
}

void end_join(struct end *a, struct end *b)
{
	end_aim(a, &b->card);
	end_aim(b, &a->card);
}

struct fid_mr *end_register(const struct end *end, const void *memory, size_t length,
			    uint64_t access)
{
	struct fid_mr *mr;

	FI(fi_mr_reg(end->domain, memory, length, access, 0, 0, 0, &mr, NULL));
	return mr;
}

struct fid_cntr *end_count(const struct end *end, uint64_t flags)
{
	struct fid_cntr *cntr;

	FI(fi_cntr_open(end->domain, &(struct fi_cntr_attr){ .wait_obj = FI_WAIT_FD }, &cntr,
			NULL));
	if (flags)
		FI(fi_ep_bind(end->ep, &cntr->fid, flags));
	return cntr;
}

ssize_t tsend_with(const struct end *end, const void *bytes, size_t length, uint64_t tag,
		   void *context, uint64_t flags)
{
	const struct iovec iov = { (void *)bytes, length };
	const struct fi_msg_tagged msg = {
		.msg_iov = &iov, .iov_count = 1, .addr = end->peer, .tag = tag, .context = context
	};

	return fi_tsendmsg(end->ep, &msg, flags);
}

ssize_t trecv_with(const struct end *end, void *bytes, size_t length, fi_addr_t from, uint64_t tag,
		   void *context, uint64_t flags)
{
	const struct iovec iov = { bytes, length };
	const struct fi_msg_tagged msg = {
		.msg_iov = &iov, .iov_count = 1, .addr = from, .tag = tag, .context = context
	};

	return fi_trecvmsg(end->ep, &msg, flags);
}

ssize_t write_with(const struct end *end, const void *bytes, size_t length, uint64_t offset,
		   void *context, uint64_t flags)
{
	const struct iovec iov = { (void *)bytes, length };
	const struct fi_rma_iov there = { offset, length, end->peer_key };
	const struct fi_msg_rma msg = { .msg_iov = &iov,
					.iov_count = 1,
					.addr = end->peer,
					.rma_iov = &there,
					.rma_iov_count = 1,
					.context = context };

	return fi_writemsg(end->ep, &msg, flags);
}

struct fi_cq_err_entry cq_next_at(const char *where, struct fid_cq *cq)
{
	/* An error entry starts as a tagged one does. */
	struct fi_cq_err_entry entry = { 0 };
	ssize_t ret = fi_cq_sread(cq, &entry, 1, NULL, patience_ms());

	if (ret == -FI_EAVAIL) {
		ret = fi_cq_readerr(cq, &entry, 0);
		CHECK(entry.err > 0);
	}
	if (ret != 1)
		fail_at(where, "no completion came: %s", fi_strerror((int)-ret));
	return entry;
}

struct fi_cq_err_entry cq_expect_at(const char *where, struct fid_cq *cq, void *context, int error)
{
	const struct fi_cq_err_entry entry = cq_next_at(where, cq);

	if (entry.op_context != context || entry.err != error)
		fail_at(where, "expected context %p and error %d, but got %p and %d (%s)", context,
			error, entry.op_context, entry.err, fi_strerror(entry.err));
	return entry;
}

void cq_drain_at(const char *where, struct fid_cq *cq, size_t count)
{
	while (count--) {
		const struct fi_cq_err_entry entry = cq_next_at(where, cq);

		if (entry.err)
			fail_at(where, "context %p: %s", entry.op_context, fi_strerror(entry.err));
	}
}

bool cq_is_empty(struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entry;

	return fi_cq_read(cq, &entry, 1) == -FI_EAGAIN;
}

bool cq_stays_empty(struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entry;

	return fi_cq_sread(cq, &entry, 1, NULL, QUIET_MS) == -FI_EAGAIN;
}

static bool peek(const struct end *end, fi_addr_t from, uint64_t tag, struct fi_cq_err_entry *entry)
{
	struct fi_context context;

	FI(trecv_with(end, NULL, 0, from, tag, &context, FI_PEEK | FI_COMPLETION));
	*entry = cq_next(end->rx);
	CHECK(entry->op_context == &context);
	if (entry->err)
		CHECK_EQ(FI_ENOMSG, entry->err);
	return !entry->err;
}

struct fi_cq_err_entry end_await(const struct end *end, fi_addr_t from, uint64_t tag)
{
	struct fi_cq_err_entry entry;

	EVENTUALLY(peek(end, from, tag, &entry));
	return entry;
}

bool end_reaches(const struct end *from, const struct end *to, size_t length)
{
	static uint64_t seed;

	fill(from->memory, length, ++seed);
	FI(fi_trecv(to->ep, to->memory, length, to->desc, FI_ADDR_UNSPEC, REACH_TAG, 0, &seed));
	FI(fi_tsend(from->ep, from->memory, length, from->desc, from->peer, REACH_TAG, &seed));
	cq_expect(from->tx, &seed, 0);
	return cq_expect(to->rx, &seed, 0).len == length && is_filled(to->memory, length, seed);
}
