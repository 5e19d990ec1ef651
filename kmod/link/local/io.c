// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The same-host link's data path. A transfer is a copy, made at once by the caller. A
 * frame is not copied: the other end's poll() reads it in the sender's buffer.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "link/local/local.h"

/*
 * The most that is copied between two polls. The owner's lock is held meanwhile, so
 * this bounds the wait of a recall, a kill or another queue. One transfer takes at
 * most half, so that the first caller cannot always take it all.
 */
#define MAX_BYTES	SZ_128K
#define MAX_PIECES	128

struct os_local_mr {
	struct os_link_mr base;
	struct os_span span;
	u32 address;
	unsigned int rights;
};

static void wake_other(struct os_local *local)
{
	struct os_link *other = &local->other->link;

	lockdep_assert_held(&local->lock);
	/* The xchg() pairs with os_local_arm(): we see @armed, or it sees our frames or cut. */
	if (xchg(&other->armed, false))
		other->events->wake(other->owner);
}

/* Disconnects. Afterwards neither end sends, or touches the other's MRs or owner. */
void os_local_cut(struct os_link *link)
{
	struct os_local *local = to_local(link), *other = local->other;

	spin_lock_bh(&other->lock);
	/* Pairs with take_frames(): whoever sees the cut sees that end's last frames. */
	smp_store_release(&other->cut, true);
	spin_unlock_bh(&other->lock);

	/* If this end is cut already, the other's owner may have gone. */
	spin_lock_bh(&local->lock);
	if (!local->cut) {
		/* As above. */
		smp_store_release(&local->cut, true);
		wake_other(local);
	}
	spin_unlock_bh(&local->lock);
}

struct os_link_mr *os_local_create_mr(struct os_link *link,
				      const struct os_span *span, u32 address,
				      unsigned int rights)
{
	struct os_local_mr *mr = kmalloc(sizeof(*mr), OS_GFP);

	if (!mr)
		return NULL;
	mr->span = *span;
	mr->address = address;
	mr->rights = rights;
	if (xa_alloc(&to_local(link)->mrs, &mr->base.rkey, mr, xa_limit_32b, OS_GFP)) {
		kfree(mr);
		return NULL;
	}
	return &mr->base;
}

void os_local_destroy_mr(struct os_link *link, struct os_link_mr *mr)
{
	struct os_local *local = to_local(link);

	xa_erase(&local->mrs, mr->rkey);
	/* Copies run under this lock, so taking it waits out any that had found the MR. */
	spin_lock_bh(&local->other->lock);
	local->other->last = NULL;
	spin_unlock_bh(&local->other->lock);
	kfree(container_of(mr, struct os_local_mr, base));
}

bool os_local_reg_mr(struct os_link *link, struct os_link_mr *mr)
{
	link->posted++;
	return true;
}

static u8 after(u8 buffer)
{
	return buffer + 1 < OS_LOCAL_BUFFERS ? buffer + 1 : 0;
}

void *os_local_open_frame(struct os_link *link)
{
	struct os_local *local = to_local(link);

	return local->buffers[local->next_out];
}

void os_local_send_frame(struct os_link *link, size_t length)
{
	struct os_local *local = to_local(link);

	local->lengths[local->next_out] = length;
	local->next_out = after(local->next_out);
	local->filled++;
	link->posted++;
}

static long copy(struct os_local *local, struct os_span here, u32 rkey, u64 address, bool read)
{
	const struct os_local_mr *mr = local->last;
	struct os_span there;

	if (!mr || mr->base.rkey != rkey) {
		mr = xa_load(&local->other->mrs, rkey);
		local->last = mr;
	}
	if (!mr || !(mr->rights & (read ? ONESIDED_READ : ONESIDED_WRITE)) ||
	    !os_range_fits(address - mr->address, here.length, mr->span.length))
		return -EPROTO;
	there = (struct os_span){ mr->span.pages,
				  mr->span.offset + address - mr->address,
				  here.length };
	os_span_copy(read ? here : there, read ? there : here);
	return here.length;
}

long os_local_transfer(struct os_link *link, const struct os_span *span,
		       u32 rkey, u64 address, bool read)
{
	u64 room = min_t(u64, MAX_BYTES - (link->bytes_posted - link->bytes_completed),
			 MAX_BYTES / 2);
	struct os_span here = { span->pages, span->offset, min(span->length, room) };
	struct os_local *local = to_local(link);
	long length = 0;

	if (!room || link->posted - link->completed >= MAX_PIECES)
		return 0;
	spin_lock(&local->lock);
	if (!local->cut)
		length = copy(local, here, rkey, address, read);
	spin_unlock(&local->lock);
	if (length > 0) {
		link->posted++;
		link->bytes_posted += length;
	}
	return length;
}

/* If a cut keeps a frame from being published, the work of this commit never completes. */
void os_local_commit(struct os_link *link)
{
	struct os_local *local = to_local(link);

	if (local->published != local->filled) {
		spin_lock(&local->lock);
		if (!local->cut) {
			/* Pairs with take_frames(): frames and copies come first. */
			smp_store_release(&local->published, local->filled);
			wake_other(local);
		}
		spin_unlock(&local->lock);
	}
	if (local->published == local->filled)
		local->committed = link->posted;
}

/* A cut is reported only after the last frame has been delivered, since that may say why. */
static bool take_frames(struct os_local *local)
{
	const struct os_local *other = local->other;
	struct os_link *link = &local->link;
	/* Pairs with os_local_cut(). */
	bool cut = smp_load_acquire(&other->cut);
	/* Pairs with os_local_commit(). */
	u32 published = smp_load_acquire(&other->published);

	if (local->taken == published && cut == link->drained)
		return false;
	for (; local->taken != published; local->taken++) {
		link->events->frame(link->owner, other->buffers[local->next_in],
				    other->lengths[local->next_in]);
		local->next_in = after(local->next_in);
	}
	link->drained = cut;
	if (cut)
		link->error = -ECONNRESET;
	return true;
}

bool os_local_poll(struct os_link *link, bool frames)
{
	struct os_local *local = to_local(link);
	bool sent = link->completed != local->committed;

	link->completed = local->committed;
	link->bytes_completed = link->bytes_posted;
	return (frames && take_frames(local)) || sent;
}

bool os_local_arm(struct os_link *link, bool work)
{
	struct os_local *local = to_local(link);

	/* Pairs with wake_other(). */
	smp_store_mb(link->armed, true);
	return (work && link->completed != local->committed) ||
	       local->taken != READ_ONCE(local->other->published) ||
	       READ_ONCE(local->other->cut);
}
