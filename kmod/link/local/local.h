/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The same-host link: what its files share. Its two ends are one allocation,
 * which lasts until both owners have let go.
 */
#ifndef OS_LINK_LOCAL_LOCAL_H
#define OS_LINK_LOCAL_LOCAL_H

#include <linux/xarray.h>

#include "link/link.h"

/*
 * The owner's frame credits keep a buffer from being refilled before the other end
 * has read it. That end may return a credit while it is still reading the frame, so
 * there is one buffer to spare.
 */
#define OS_LOCAL_BUFFERS	(OS_LINK_FRAMES + 1)

struct os_local {
	struct os_link link;
	struct os_local *other;

	/* The data path, serialised by the owner. */
	u64 committed;		/* the work that the next poll will report */
	u32 filled, taken;	/* frames that this end has written, and has read */
	u8 next_out, next_in;	/* the next buffer to write here, and to read in @other */

	/*
	 * Held while this end uses the other end's MRs or wakes its owner, which it
	 * does only until @cut is set. Never held together with the other end's lock.
	 */
	spinlock_t lock;
	bool cut;
	const struct os_local_mr *last;	/* a cache of one of the other end's MRs */
	u32 published;			/* how many frames the other end may read */
	u16 lengths[OS_LOCAL_BUFFERS];
	void *buffers[OS_LOCAL_BUFFERS];
	struct xarray mrs;		/* this end's, by rkey; the other end looks them up */
} ____cacheline_aligned;

static inline struct os_local *to_local(struct os_link *link)
{
	return container_of(link, struct os_local, link);
}

/* io.c */
void os_local_cut(struct os_link *link);
struct os_link_mr *os_local_create_mr(struct os_link *link,
				      const struct os_span *span, u32 address,
				      unsigned int rights);
void os_local_destroy_mr(struct os_link *link, struct os_link_mr *mr);
void *os_local_open_frame(struct os_link *link);
void os_local_send_frame(struct os_link *link, size_t length);
long os_local_transfer(struct os_link *link, const struct os_span *span,
		       u32 rkey, u64 address, bool read);
bool os_local_reg_mr(struct os_link *link, struct os_link_mr *mr);
void os_local_commit(struct os_link *link);
bool os_local_poll(struct os_link *link, bool frames);
bool os_local_arm(struct os_link *link, bool work);

#endif
