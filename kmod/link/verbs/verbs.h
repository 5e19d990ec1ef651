/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The verbs link: what its files share. */
#ifndef OS_LINK_VERBS_VERBS_H
#define OS_LINK_VERBS_VERBS_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "link/account.h"
#include "link/link.h"

/* Slots for send work requests. One stays unused, or rxe would round its queue up. */
#define OS_VERBS_SLOTS		64
/* Send buffers for frames. Each is free at its completion, and need not wait for a credit. */
#define OS_VERBS_TX		8
#define OS_VERBS_SGES		16
#define OS_VERBS_INLINE		256
#define OS_VERBS_READS		16
/* The most bytes in one RDMA READ or WRITE. */
#define OS_VERBS_PIECE		SZ_256K
/* On iWARP the local buffer of a READ needs an MR of its own, called its sink. */
#define OS_VERBS_SINKS		8

/* Keeps wr_ids even: bnxt_re uses 0x46454e43 itself, and hides completions with that id. */
#define OS_VERBS_WR_ID_SHIFT	1

enum os_verbs_kind {
	OS_VERBS_FRAME,
	OS_VERBS_WRITE,
	OS_VERBS_READ,
	OS_VERBS_REGISTER,
};

struct os_verbs_work {
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_reg_wr reg;
	};
	u32 bytes;
	u16 packets;		/* on rxe: its share of the device's budget */
	u8 kind;		/* enum os_verbs_kind */
	u8 mapped;		/* how many of sge[] hold a DMA mapping */
	u8 sink_index;		/* of a READ on iWARP, in os_verbs.sinks */
	bool done;
	struct ib_sge sink;
	struct ib_sge sge[OS_VERBS_SGES];
};

struct os_verbs_buffer {
	void *data;
	u64 dma;
};

/* What a link may ask of its device. */
struct os_verbs_limits {
	u32 inline_bytes;
	u32 write_sges, read_sges;
	u32 mr_pages, mr_page_size;
	u8 reads_in, reads_out;		/* outstanding READs, as responder and initiator */
	bool huge_pages;		/* whether an MR may have pages of 2 MiB */
};

struct os_verbs;

/* One row of drivers.c. */
struct os_verbs_driver {
	bool huge_pages;		/* an MR with pages of 2 MiB works */
	bool no_inline;
	/* The driver checks a READ's rkey once, and goes on answering after deregistration. */
	bool reads_after_dereg;
	/* The driver gives an MR's pages to TCP, which may send them after the QP has gone. */
	bool lends_pages;
	/* A resent READ may find its MR gone, so an access error is not a protocol error. */
	bool resends_late_reads;
	/* Optional. prepare() may replace the link's ops with a data path for this driver. */
	void (*prepare)(struct os_verbs *verbs);
	void (*qp_destroyed)(struct os_verbs *verbs);
};

/* The state of rxe.c. Work is named by its number. */
struct os_rxe {
	u64 last_long;			/* the latest WRITE or SEND of several packets */
	u64 first_held, awaited;	/* work from @first_held waits for @awaited to end */
	unsigned long moved;		/* when the device last completed work, or was idle */
	struct os_rxe_budget *budget;	/* or NULL, if the link's packets pass no queue */
	u32 packets;			/* this link's part of the budget */
	bool draining;			/* a registration waits for an empty send queue */
	u8 spare_byte;			/* where the READ behind a long READ lands */
};

struct os_verbs {
	struct os_link link;

	/* The data path, serialised by the owner. */
	struct ib_device *device;	/* referenced, once prepared */
	struct ib_qp *qp;
	struct ib_cq *send_cq, *recv_cq;
	struct ib_send_wr *chain, *chain_last;	/* not yet given to the device */
	struct os_verbs_work *works;
	u32 lkey;
	struct os_verbs_limits limits;
	const struct os_verbs_driver *driver;
	/* READs that iwarp.c must confirm: the latest done, being confirmed, and confirmed. */
	u64 last_lent, confirming, confirmed;
	unsigned long ack_timeout;	/* in jiffies */
	u32 quiet_works, quiet_bytes;	/* since the last signalled work */
	u32 frames_sent, frames_completed;
	u32 sinks_taken, sinks_returned;
	u32 receives;			/* posted, and not yet polled */
	bool iwarp;
	bool send_failed;		/* so later successful completions are ignored */
	int send_armed;			/* cleared by the interrupt */
	struct os_verbs_buffer tx[OS_VERBS_TX], rx[OS_LINK_FRAMES];
	struct os_verbs_buffer spare;	/* on iWARP, where a read that only confirms lands */
	struct ib_mr *sinks[OS_VERBS_SINKS];
	struct scatterlist sink_list[OS_VERBS_SGES];
	struct ib_wc wc[OS_LINK_FRAMES];
	struct os_rxe rxe;

	struct os_account *account;	/* held, as @device is */
	u32 charged;			/* objects charged to @account, without MRs */
	struct ib_pd *pd;
	struct rdma_cm_id *id;
	struct rdma_conn_param request_param;	/* the dialler's, without its private data */
	/* Held around each os_link_events call that may sleep, and guards @detached. */
	struct mutex event_mutex;
	bool detached;
	struct work_struct connect_work, free_work;
};

static inline struct os_verbs *to_verbs(struct os_link *link)
{
	return container_of(link, struct os_verbs, link);
}

static inline struct os_verbs_work *os_verbs_work_at(struct os_verbs *verbs, u64 number)
{
	return &verbs->works[number % OS_VERBS_SLOTS];
}

static inline void os_verbs_fail(struct os_verbs *verbs, int cause)
{
	if (!verbs->link.error)
		verbs->link.error = cause;
}

/* cm.c */
extern const struct os_link_ops os_verbs_ops;

/* drivers.c and limits.c */
const struct os_verbs_driver *os_verbs_driver_of(const struct ib_device *device);
int os_verbs_find_limits(struct ib_device *device, struct os_verbs_limits *limits);

/* rxe.c */
void os_rxe_init(void);
void os_rxe_prepare(struct os_verbs *verbs);
void os_rxe_qp_destroyed(struct os_verbs *verbs);

/* iwarp.c */
long os_iwarp_transfer(struct os_verbs *verbs, const struct os_span *local, u32 rkey, u64 address,
		       bool read);
void os_iwarp_complete(struct os_verbs *verbs, u64 number);

/* qp.c */
int os_verbs_prepare(struct os_link *link);
void os_verbs_destroy_id(struct rdma_cm_id *id);
void os_verbs_destroy_queues(struct os_verbs *verbs);
void os_verbs_release(struct os_verbs *verbs);

/* io.c */
/* Maps up to @max_sges contiguous runs of @span for DMA, and returns their length. */
long os_verbs_map_sges(struct os_verbs *verbs, struct os_verbs_work *work, struct os_span span,
		       unsigned int max_sges, enum dma_data_direction direction);
long os_verbs_add_write(struct os_verbs *verbs, const struct os_span *local, u32 rkey, u64 address);
/* Posts the chained work requests, up to and including @last. */
void os_verbs_post(struct os_verbs *verbs, struct ib_send_wr *last);
void os_verbs_retire_next(struct os_verbs *verbs);
bool os_verbs_poll_sends(struct os_verbs *verbs);
bool os_verbs_poll_receives(struct os_verbs *verbs);
struct os_verbs_work *os_verbs_add_work(struct os_verbs *verbs, enum os_verbs_kind kind, u32 bytes);
bool os_verbs_has_room(const struct os_verbs *verbs, unsigned int works);
void os_verbs_unmap_work(struct os_verbs *verbs, struct os_verbs_work *work);
int os_verbs_post_receive(struct os_verbs *verbs, unsigned int index);
void *os_verbs_open_frame(struct os_link *link);
void os_verbs_send_frame(struct os_link *link, size_t length);
long os_verbs_transfer(struct os_link *link, const struct os_span *local,
		       u32 rkey, u64 address, bool read);
void os_verbs_commit(struct os_link *link);
bool os_verbs_poll(struct os_link *link, bool frames);
bool os_verbs_arm(struct os_link *link, bool work);

/* mr.c */
struct ib_mr *os_verbs_alloc_mr(struct os_verbs *verbs, u32 pages);
struct os_link_mr *os_verbs_create_mr(struct os_link *link,
				      const struct os_span *span, u32 address,
				      unsigned int rights);
void os_verbs_destroy_mr(struct os_link *link, struct os_link_mr *mr);
bool os_verbs_inv_mr(struct os_link *link, struct os_link_mr *mr, u64 *work);
bool os_verbs_reg_mr(struct os_link *link, struct os_link_mr *mr);

#endif
