/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The provider's objects. A domain is a context with one ring, an endpoint is a
 * home with a queue, and completion queues and counters are filled from that ring
 * by whichever thread asks. The domain's lock guards all that is opened from it.
 */
#ifndef OSFI_PROVIDER_H
#define OSFI_PROVIDER_H

#include <pthread.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "name.h"
#include "source.h"
#include "wait_fd.h"

#define OSFI_NAME "onesided"
/* Whether libfabric's headers are of this version or later. It works in #if. */
#define OSFI_HEADERS_HAVE(major, minor) \
	(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION) >= FI_VERSION(major, minor))
#define OSFI_QUEUE_SIZE 1024
#define OSFI_QUEUE_SIZE_MAX 65536
#define OSFI_MESSAGE_MAX ((size_t)1 << (sizeof(size_t) > 4 ? 40 : 30))
#define OSFI_TX_OP_FLAGS                                                         \
	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
	 FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define OSFI_RX_OP_FLAGS FI_COMPLETION
/* Remote CQ data is the low half of a message's data, and this says that there is some. */
#define OSFI_HAS_DATA (UINT64_C(1) << 32)

/* A slot of a table that libfabric calls without checking it. */
#define OSFI_UNSUPPORTED(type, name, ...) \
	static type name(__VA_ARGS__)     \
	{                                 \
		return -FI_ENOSYS;        \
	}

enum osfi_space {
	OSFI_SPACE_MSG,
	OSFI_SPACE_TAGGED,
	OSFI_SPACE_UNUSED
};
enum osfi_count {
	OSFI_COUNT_SEND,
	OSFI_COUNT_RECV,
	OSFI_COUNT_READ,
	OSFI_COUNT_WRITE,
	OSFI_COUNTS
};

struct osfi_fabric {
	struct fid_fabric fid;
	TAILQ_ENTRY(osfi_fabric) link; /* among the open ones */
	uint32_t version; /* of the API, as its opener asked for it */
	atomic_uint users;
};

/* An operation, from its posting until its completion has been read. */
struct osfi_op {
	TAILQ_ENTRY(osfi_op) link; /* in its endpoint's list, a queue's, or the spare ones */
	struct fi_cq_tagged_entry entry; /* each other format is a prefix of this */
	size_t overflow;
	int status;
	struct osfi_ep *ep; /* until it has ended */
	struct osfi_cntr *cntr;
	uint32_t peer;
	uint32_t temp_region; /* registered for this operation alone */
	void *result; /* for a fetch of one element */
	uint8_t entries; /* ring entries still to come: its own, and a flush's */
	bool report; /* even a success goes to the completion queue */
	bool waits_on_peer; /* it can end only when the peer's process acts */
	bool outgoing; /* a send or notifying write, counted in the route of @address */
	bool anonymous; /* a failed inject, which its program could not find by a context */
	fi_addr_t address;
	bool owes_flush, discard;
};

TAILQ_HEAD(osfi_ops, osfi_op);

struct osfi_domain {
	struct fid_domain fid;
	TAILQ_ENTRY(osfi_domain) link; /* among the open ones */
	struct osfi_fabric *fabric;
	struct osfi_source source; /* its interface is the domain's name */
	bool provider_keys;
	struct onesided *ctx;

	pthread_mutex_t lock;
	unsigned int users;
	struct onesided_ring *ring;
	unsigned int capacity, reserved; /* of the ring */
	/* One thread at a time sleeps on the ring, and no other takes entries meanwhile. */
	bool sleeper;
	struct onesided_queue *wake_queue; /* an entry from this wakes that thread */
	pthread_cond_t changed; /* where the others sleep */
	size_t active; /* operations of all its endpoints */
	bool fresh; /* entries have been taken since the last poll began */
	struct osfi_ep *deferring; /* whose queue holds operations with FI_MORE */
	LIST_HEAD(, osfi_ep) endpoints;
	struct osfi_ops spare;
	struct osfi_mr **mrs; /* by descriptor, less one */
	size_t nr_mrs, first_free_mr, temp_regions;
};

struct osfi_av {
	struct fid_av fid;
	struct osfi_domain *domain;
	unsigned int users;
	struct osfi_name *names; /* by address; a free one has version zero */
	size_t nr_names, first_free;
};

struct osfi_cq {
	struct fid_cq fid;
	struct osfi_domain *domain;
	unsigned int users;
	size_t entry_size;
	struct osfi_ops ended;
	/*
	 * Remote-write completions in the queue, and how many it takes before peers
	 * are held back.
	 */
	size_t remote, size;
	bool holding;
	size_t failures; /* among @ended */
	bool signalled; /* kept for the next thread to wait, if none is waiting */
	uint64_t signals; /* each ends the wait of every thread */
	struct osfi_wait_fd wait_fd;
};

struct osfi_cntr {
	struct fid_cntr fid;
	struct osfi_domain *domain;
	unsigned int users;
	uint64_t value, errors;
	uint64_t errors_told; /* what the program last read, wrote or was woken for */
	struct osfi_wait_fd wait_fd; /* readable from a change until the next read */
};

/* An endpoint's transmit or receive side. */
struct osfi_side {
	struct osfi_cq *cq;
	uint64_t op_flags;
	bool selective;
};

/* What an endpoint knows of one address. */
struct osfi_route {
	uint32_t peer; /* zero until first used */
	uint32_t outgoing;
	int64_t stalled_since; /* in ms: the first refusal of a send since one completed */
};

struct osfi_ep {
	struct fid_ep fid;
	struct osfi_domain *domain;
	LIST_ENTRY(osfi_ep) link;
	uint64_t caps;
	struct osfi_name name;
	uint32_t home;
	struct osfi_av *av;
	struct osfi_route *routes; /* by address */
	size_t nr_routes;
	struct osfi_side tx, rx;
	struct osfi_cntr *cntrs[OSFI_COUNTS];
	struct onesided_queue *queue; /* once it is enabled */
	unsigned int tx_size, first_depth, depth, peer_waits, outgoing;
	bool needs_contexts; /* FI_CONTEXT mode: the program expects one in each entry */
	struct osfi_ops active;
	struct osfi_ops claims; /* yet to be received or discarded; each is an entry's tag */
	bool closing;
};

#define OSFI_OF(type, pointer) ((struct osfi_##type *)(pointer))

/* provider.c */
extern struct fi_provider osfi_provider;
/* Logs why a call of the library's has failed with ret, and gives libfabric's code. */
int osfi_failed(int ret) __attribute__((cold));
/* Makes a table hold the index, with zeros in its new slots; or returns NULL. */
void *osfi_reach(void *table, size_t *count, size_t index, size_t size);
const char *osfi_status_text(int status, char *text, size_t size);
int osfi_no_bind(struct fid *fid, struct fid *other, uint64_t flags);
int osfi_no_control(struct fid *fid, int command, void *arg);
int osfi_no_ops_open(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context);

/* info.c */
int osfi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *hints, struct fi_info **info);

/* The constructors, each in the file of its name. */
int osfi_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
		     void *context);
int osfi_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
		 void *context);
int osfi_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av,
		 void *context);
int osfi_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
		 void *context);
int osfi_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **cntr,
		   void *context);
int osfi_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
		 void *context);
int osfi_eq_trywait(struct fid *fid);
int osfi_cq_trywait(struct fid *fid);
int osfi_cntr_trywait(struct fid *fid);

/* cq.c: the size of struct fi_cq_err_entry in a program that asked for this API version. */
size_t osfi_error_size(uint32_t version);

/* Only the module's keys can be used for RMA and atomics. */
static inline bool osfi_domain_offers(const struct osfi_domain *domain, uint64_t caps)
{
	return domain->provider_keys || !(caps & (FI_RMA | FI_ATOMIC));
}

/* domain.c; these two take the lock. */
void osfi_domain_hold(struct osfi_domain *domain);
/* Fails with FI_EBUSY if the object that is being closed has users. */
int osfi_domain_release(struct osfi_domain *domain, const unsigned int *users);
/* Needs the lock: makes the ring able to hold a queue that much deeper. */
int osfi_domain_reserve(struct osfi_domain *domain, unsigned int entries);

/* av.c; these need the lock. */
int osfi_av_peer(struct osfi_ep *ep, fi_addr_t address, uint32_t *peer);
/* The next use of its addresses asks the module again. */
void osfi_av_forget(struct osfi_ep *ep, uint32_t peer);

/* mr.c */
extern struct fi_ops_mr osfi_mr_ops;
/* Needs the lock. Gives the region and offset of a buffer, if its descriptor is good for it. */
bool osfi_mr_find(const struct osfi_domain *domain, const void *desc, const void *buffer,
		  size_t length, bool write, uint32_t *region, __u64 *offset);

extern struct fi_ops_msg osfi_msg_ops;
extern struct fi_ops_tagged osfi_tagged_ops;
extern struct fi_ops_rma osfi_rma_ops;
extern struct fi_ops_atomic osfi_atomic_ops;
int osfi_atomic_query(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		      struct fi_atomic_attr *attr, uint64_t flags);

#endif
