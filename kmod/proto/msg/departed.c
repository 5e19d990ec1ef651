// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "proto/msg/departed.h"

struct place {
	u32 home;
	u16 port;
	const u8 *ip;
};

#define at_address(node)	rb_entry(node, struct os_departed, by_address)

/* Where the peer listened: the port that it claimed if it dialled us, or else what we dialled. */
static struct place place_of(const struct os_departed *departed)
{
	const struct os_admission *admission = &departed->admission;
	const struct os_transcript *transcript = &admission->transcript;

	if (admission->accepted)
		return (struct place){ departed->home, le16_to_cpu(transcript->claimed_port),
				       transcript->dialler_ip };
	return (struct place){ departed->home, admission->target.port, admission->target.ip };
}

static int compare_places(const void *key, const struct rb_node *node)
{
	const struct place *a = key, b = place_of(at_address(node));

	return os_compare(a->home, b.home) ?: os_compare(a->port, b.port) ?:
	       memcmp(a->ip, b.ip, sizeof_field(struct onesided_address, ip));
}

static bool address_less(struct rb_node *a, const struct rb_node *b)
{
	const struct place place = place_of(at_address(a));

	return compare_places(&place, b) < 0;
}

void os_departed_add(struct os_departures *all, struct os_departed *departed,
		     const struct os_peer *peer)
{
	if (!peer->home)
		return;
	departed->admission = *os_admission_of(peer);
	departed->home = peer->home;
	departed->handle = peer->handle;
	rb_add(&departed->by_address, &all->by_address, address_less);
}

void os_departed_remove(struct os_departures *all, struct os_departed *departed)
{
	if (departed->home)
		rb_erase(&departed->by_address, &all->by_address);
	if (departed->by_successor.key)
		rb_erase(&departed->by_successor.rb, &all->by_successor);
}

static void set_successor_at(struct os_departures *all, const struct os_dial_target *target,
			     const struct onesided_address *address, u32 successor)
{
	const struct place place = { target->home, address->port, address->ip };
	struct rb_node *node;

	rb_for_each(node, &place, &all->by_address, compare_places) {
		struct os_departed *departed = at_address(node);

		if (departed->by_successor.key == successor || departed->handle == successor ||
		    !os_dial_matches(target, &departed->admission))
			continue;
		if (departed->by_successor.key)
			rb_erase(&departed->by_successor.rb, &all->by_successor);
		os_tree_add(&all->by_successor, &departed->by_successor, successor,
			    departed->handle);
	}
}

void os_departed_set_successor(struct os_departures *all, const struct os_dial_target *target,
			       u32 successor)
{
	unsigned int i;

	for (i = 0; i < target->count; i++)
		set_successor_at(all, target, &target->addresses[i], successor);
}

const struct os_departed *os_departed_next(const struct os_departures *all, u32 successor,
					   const struct os_departed *last)
{
	return rb_entry_safe(last ? os_tree_next(&last->by_successor) :
				    os_tree_find(&all->by_successor, successor),
			     struct os_departed, by_successor);
}
