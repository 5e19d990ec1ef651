/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A key opens a range of a region to every peer that knows its value. */
#ifndef OS_MEM_KEY_H
#define OS_MEM_KEY_H

#include "mem/region.h"

struct os_key {
	/* Constant. */
	u64 value;
	struct os_region *region;
	u64 offset, length;
	u8 rights;

	/* Under the context's keys_lock. */
	bool stale;			/* it has been recalled because its region is stale */
	u8 name_length;
	char *name;
	struct os_node by_value;
	struct rb_node by_name;
	struct list_head link;		/* in its region's list, until revoked */
	struct list_head grants;	/* those not yet recalled */

	struct os_key *next_withdrawn;	/* private to a deregistration */
	/* Grants and MRs. Each also counts as a user of the region. */
	atomic_t users;
};

static inline struct os_span os_key_span(const struct os_key *key, u64 offset, u64 length)
{
	return os_region_span(key->region, key->offset + offset, length);
}

/* Needs keys_lock and a key that is not revoked, or else a use already held. */
static inline void os_key_use(struct os_key *key)
{
	atomic_inc(&key->users);
	atomic_inc(&key->region->users);
}

static inline void os_key_unuse(struct os_key *key)
{
	struct os_region *region = key->region;

	os_unuse(&key->users);
	os_region_unuse(region);
}

/* These need keys_lock. */
struct os_key *os_key_find(struct os_mem *mem, u64 value);
struct os_key *os_key_find_name(struct os_mem *mem, const void *name, size_t length);
/* No peer can resolve the key after this; those that have, still hold it. */
void os_key_withdraw(struct os_mem *mem, struct os_key *key);

/* Frees a key that has been withdrawn and has no users. */
void os_key_free(struct os_mem *mem, struct os_key *key);
void os_keys_exit(struct os_mem *mem);
long os_key_create(struct os_mem *mem, struct os_call *call);
long os_key_publish(struct os_mem *mem, struct os_call *call);

#endif
