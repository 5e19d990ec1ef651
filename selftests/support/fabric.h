/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One end of a test of the provider, made through libfabric's public API alone. */
#ifndef SUPPORT_FABRIC_H
#define SUPPORT_FABRIC_H

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "bytes.h"
#include "check.h"

#define FABRIC_API FI_VERSION(1, 17)
#define FABRIC_CAPS (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV)
#define FABRIC_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define END_SIZE (256 * KIB)
/* A message of this length waits at its sender until it is received. */
#define LONG_MESSAGE 40000

/* For a call into libfabric: gives its result, unless that is an error. */
#define FI(call) fabric_check(WHERE, #call, call)
ssize_t fabric_check(const char *where, const char *text, ssize_t result);

/* An operation's context, for those that are only compared. */
#define CONTEXT(number) ((void *)(uintptr_t)(number))

/* Zero stands for the default. */
struct end_options {
	uint32_t api;
	uint64_t caps, tx_flags;
	size_t queue_size;
	enum fi_av_type av_type;
	enum fi_cq_format format; /* tagged by default */
	bool selective;
	/* Its hints lack FI_CONTEXT. */
	bool no_contexts;
	/* The endpoint is left for the test to bind more to, and to enable. */
	bool disabled;
	/* Shares this end's domain, and must be closed before it. */
	const struct end *beside;
};

/* All that a peer needs. It can be copied to another process or guest. */
struct card {
	char name[FI_NAME_MAX];
	uint64_t key;
};

struct end {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	bool owns_domain;
	struct fid_av *av;
	/* Two queues, so that neither kind of entry comes between the other. */
	struct fid_cq *tx, *rx;
	struct fid_ep *ep;

	/* END_SIZE zeroed bytes, shared across fork, and registered for FABRIC_ACCESS. */
	uint8_t *memory;
	struct fid_mr *mr;
	void *desc;
	struct card card;

	/* The end that it was last aimed at. */
	fi_addr_t peer;
	uint64_t peer_key;
};

/* Loads the provider alone. Before the harness forks, this is paid for only once. */
void fabric_prepare(void);
#define FABRIC_MAIN                                  \
	int main(int argc, char **argv)              \
	{                                            \
		fabric_prepare();                    \
		return test_harness_run(argc, argv); \
	}

/* Hints that the provider accepts, to be freed with fi_freeinfo(). */
struct fi_info *fabric_hints(uint64_t caps);
/* What fi_getinfo() returns for these hints, which it frees. */
int fabric_ask(uint32_t api, struct fi_info *hints);
/* For the domains that are opened from now on. */
void fabric_set_deadline(int ms);

/* As in end_open(&end, .selective = true). */
#define end_open(end, ...) end_open_with(end, (struct end_options){ __VA_ARGS__ })
void end_open_with(struct end *end, struct end_options options);
void end_close_endpoint(struct end *end);
/* Does nothing to an end that is closed, or all zero. */
void end_close(struct end *end);
/* These only insert addresses, and so connect nothing. */
fi_addr_t end_aim(struct end *end, const struct card *card);
void end_join(struct end *a, struct end *b);
struct fid_mr *end_register(const struct end *end, const void *memory, size_t length,
			    uint64_t access);
struct fid_cntr *end_count(const struct end *end, uint64_t flags);

/* The message forms, for one buffer with no descriptor. RMA is aimed at the end's peer. */
ssize_t tsend_with(const struct end *end, const void *bytes, size_t length, uint64_t tag,
		   void *context, uint64_t flags);
ssize_t trecv_with(const struct end *end, void *bytes, size_t length, fi_addr_t from, uint64_t tag,
		   void *context, uint64_t flags);
ssize_t write_with(const struct end *end, const void *bytes, size_t length, uint64_t offset,
		   void *context, uint64_t flags);

/* The next entry of a queue in the tagged format, which must come. It may be an error. */
#define cq_next(cq) cq_next_at(WHERE, cq)
struct fi_cq_err_entry cq_next_at(const char *where, struct fid_cq *cq);
/* The next entry, which must have this context and this positive error, or none. */
#define cq_expect(cq, context, error) cq_expect_at(WHERE, cq, CONTEXT(context), error)
struct fi_cq_err_entry cq_expect_at(const char *where, struct fid_cq *cq, void *context, int error);
/* The next @count entries, which must be successes. */
#define cq_drain(cq, count) cq_drain_at(WHERE, cq, count)
void cq_drain_at(const char *where, struct fid_cq *cq, size_t count);
bool cq_is_empty(struct fid_cq *cq);
bool cq_stays_empty(struct fid_cq *cq);

/* Peeks, while nothing else completes at the receive side, until the message is there. */
struct fi_cq_err_entry end_await(const struct end *end, fi_addr_t from, uint64_t tag);
/* Whether fresh bytes get from one idle end to another that it is aimed at. */
bool end_reaches(const struct end *from, const struct end *to, size_t length);

#endif
