/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A link is the transport under a peer: an RC queue pair (verbs/), or memory copies
 * within one host (local/). It carries frames and direct transfers between two contexts,
 * reliably and in order, and knows nothing of what they mean. Its owner is the peer.
 */
#ifndef OS_LINK_LINK_H
#define OS_LINK_LINK_H

#include <linux/onesided.h>

#include "base/alloc.h"
#include "base/span.h"

#define OS_FRAME_SIZE		4096
/* Frames that each end is ready to receive. */
#define OS_LINK_FRAMES		16
/* The private data that rdma_cm can carry in an InfiniBand connection request. */
#define OS_LINK_GREETING	56

/* What an end must do about the other end's device. The values travel in HELLO. */
enum os_link_quirk {
	OS_LINK_CONFIRM_READS = 0x1,
};

struct net;
struct os_account;
struct os_link;

/* Pages that the other end may read or write directly, at the address given to create_mr(). */
struct os_link_mr {
	u32 rkey;
};

/*
 * A link's callbacks to its owner. The first four may sleep, and never run
 * concurrently. None runs after os_link_ops.stop() has returned.
 */
struct os_link_events {
	/* The route is known: call prepare(), and write the greeting. */
	int (*routed)(void *owner, struct os_link *link, void *greeting);
	void (*accepted)(void *owner, struct os_link *link, const void *answer, size_t length);
	void (*rejected)(void *owner, struct os_link *link, const void *answer, size_t length);
	void (*failed)(void *owner, struct os_link *link, int cause);
	/* poll() has something to do. Called from any context. */
	void (*wake)(void *owner);
	/* Delivers a received frame, from poll(). Its bytes do not change until this returns. */
	void (*frame)(void *owner, const void *frame, size_t length);
};

struct os_link_ops {
	const char *name;
	enum onesided_link kind;
	/* Whether transfer() copies the bytes on the caller's CPU. */
	bool copies;

	/* Set-up and teardown, in this order. All may sleep. */
	int (*dial)(struct os_link *link);
	int (*prepare)(struct os_link *link);
	/* A connection request gets one of these two. accept() prepares and starts the link. */
	int (*accept)(struct os_link *link, const void *answer, size_t length);
	void (*reject)(struct os_link *link, const void *answer, size_t length);
	/* Ends the traffic of a started link; poll() it until it is drained. */
	void (*shut)(struct os_link *link);
	/* On return the link touches no memory and tells its owner nothing. */
	void (*stop)(struct os_link *link);
	/* Every MR must have been destroyed. */
	void (*free)(struct os_link *link);

	/*
	 * These two may sleep, and may run concurrently with the data path. @address
	 * is the span's remote address, and must have the same offset in its page.
	 * The span's array of pages must last until destroy_mr().
	 */
	struct os_link_mr *(*create_mr)(struct os_link *link,
					const struct os_span *span, u32 address,
					unsigned int rights);
	/* The MR's reg_mr() and inv_mr() work must have completed, or the link have stopped. */
	void (*destroy_mr)(struct os_link *link, struct os_link_mr *mr);

	/*
	 * The data path of a started link. The owner serialises these, with bottom halves off.
	 * Each work request takes the next number in os_link.posted. It is sent at the next
	 * commit() or, if the link holds it back, at a poll() that finds earlier work completed.
	 */
	/* The next frame's buffer, or NULL while there is no room. */
	void *(*open_frame)(struct os_link *link);
	void (*send_frame)(struct os_link *link, size_t length);
	/* Posts a READ or WRITE of the start of @local. Returns its length, or 0 for no room. */
	long (*transfer)(struct os_link *link, const struct os_span *local,
			 u32 rkey, u64 address, bool read);
	/* Registers the MR, ahead of any frame sent after this. Returns false for no room. */
	bool (*reg_mr)(struct os_link *link, struct os_link_mr *mr);
	/* See os_link_inv_mr(). */
	bool (*inv_mr)(struct os_link *link, struct os_link_mr *mr, u64 *work);
	void (*commit)(struct os_link *link);
	/* Advances os_link.completed; with @frames, delivers frames too. True if either moved. */
	bool (*poll)(struct os_link *link, bool frames);
	/*
	 * Asks for a wake at the next frame and, with @work, at the next
	 * completed work. Returns true if poll() is due already.
	 */
	bool (*arm)(struct os_link *link, bool work);
};

struct os_link {
	const struct os_link_ops *ops;
	const struct os_link_events *events;
	void *owner;
	struct os_account *account;	/* the owner's; set before prepare() or accept() */

	u64 posted;		/* the number of the latest work request */
	u64 completed;		/* all work up to this number has succeeded */
	u64 reads_held;		/* READs answered but kept from @completed; only rises */
	u64 bytes_posted;	/* by transfer() */
	u64 bytes_completed;
	int error;		/* why the data path broke */
	int armed;		/* for received frames; cleared just before wake() */
	bool read_completed;	/* a sign of life; the owner clears it */
	bool holding;		/* commit() has kept work back until more completes */
	bool drained;		/* after shut(): no frame is left to deliver */
	bool started;		/* set by the owner, in accepted() */

	/* Whether a frame's completion proves that it has reached the other host. */
	bool acknowledges;
	bool runs_in_softirq;	/* posted work may run as soon as bottom halves are back on */
	bool needs_inv_mr;	/* destroy_mr() alone would not stop a READ under way */
	u8 mr_shift;		/* an MR spans at most 2^mr_shift bytes */
	bool loses_greetings;	/* once prepared: whether a greeting or its answer can be lost */
	u32 packet_limit;	/* the owner's cap on a dial's MTU, or zero for the port's own */
	u32 packet_size;	/* the path's MTU, once prepared; zero if the link has none */
	u32 trusted_length;	/* the device may resend a longer frame wrongly; checksum it */
	unsigned int deadline_ms;
	unsigned long their_deadline;	/* in jiffies; set by the owner, once known */
	u32 quirks;		/* enum os_link_quirk, for the other end */
	u32 their_quirks;	/* set by the owner, before any transfer() */
	struct onesided_address local, remote;
	char device[64];	/* the RDMA device's name, once prepared; NUL-terminated */
	int reject_errno;	/* why to refuse this connection request, or 0 */
};

/*
 * Invalidates a registered MR, if the link needs that before destroy_mr(). The caller
 * must then wait for work number *@work to complete. Returns false while there is no
 * room. It may be repeated.
 */
static inline bool os_link_inv_mr(struct os_link *link, struct os_link_mr *mr, u64 *work)
{
	return !link->needs_inv_mr || link->ops->inv_mr(link, mr, work);
}

static inline bool os_address_is_wildcard(const struct onesided_address *address)
{
	return !memchr_inv(address->ip, 0, sizeof(address->ip));
}

/* A port is a listening address, which takes connection requests from both kinds of link. */
struct os_port;

struct os_port_events {
	/*
	 * A connection request; may sleep. Either reject it, and return false,
	 * or set the link's events and owner, accept it and return true: then
	 * the link is the owner's to stop and free, even if accepting failed.
	 */
	bool (*request)(void *owner, struct os_link *link, const void *greeting, size_t length);
	/* The port's device is being removed, and the removal waits for os_port_close(). */
	void (*failed)(void *owner);
};

/* The link raises no event before dial(), which dials from os_link.local if that is set. */
struct os_link *os_link_create(struct net *net,
			       const struct onesided_address *remote,
			       enum onesided_link wanted, unsigned int deadline_ms,
			       const struct os_link_events *events, void *owner);

/* Binds with the caller's privileges. If @address has port 0, fills in the port chosen. */
struct os_port *os_port_open(struct net *net, struct onesided_address *address,
			     enum onesided_link wanted,
			     const struct os_port_events *events, void *owner);
/* On return no event is running, and the port number is free. */
void os_port_close(struct os_port *port);

int os_links_init(void);
void os_links_exit(void);

#endif
