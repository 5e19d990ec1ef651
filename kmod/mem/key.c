// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/call.h"
#include "mem/key.h"

#define WRITING_RIGHTS	(ONESIDED_WRITE | ONESIDED_ATOMIC | ONESIDED_COUNT)
#define ALL_RIGHTS	(ONESIDED_READ | ONESIDED_LOCK | WRITING_RIGHTS)

/* The tree is sorted by a secret hash, so a search's time reveals no key. */
static u64 order_of(const struct os_mem *mem, u64 value)
{
	return siphash_1u64(value, &mem->key_order);
}

struct name {
	const void *bytes;
	size_t length;
};

static int compare_names(const void *probe, const struct rb_node *node)
{
	const struct os_key *key = rb_entry(node, struct os_key, by_name);
	const struct name *name = probe;

	if (name->length != key->name_length)
		return name->length < key->name_length ? -1 : 1;
	return memcmp(name->bytes, key->name, name->length);
}

static int compare_name_nodes(struct rb_node *a, const struct rb_node *b)
{
	const struct os_key *key = rb_entry(a, struct os_key, by_name);

	return compare_names(&(struct name){ key->name, key->name_length }, b);
}

struct os_key *os_key_find(struct os_mem *mem, u64 value)
{
	lockdep_assert_held(&mem->keys_lock);
	return rb_entry_safe(os_tree_find_exact(&mem->keys, order_of(mem, value), value),
			     struct os_key, by_value);
}

struct os_key *os_key_find_name(struct os_mem *mem, const void *name, size_t length)
{
	const struct name probe = { name, length };

	lockdep_assert_held(&mem->keys_lock);
	return rb_entry_safe(rb_find(&probe, &mem->names, compare_names), struct os_key, by_name);
}

void os_key_withdraw(struct os_mem *mem, struct os_key *key)
{
	lockdep_assert_held(&mem->keys_lock);
	rb_erase(&key->by_value.rb, &mem->keys);
	if (key->name)
		rb_erase(&key->by_name, &mem->names);
	key->region->nr_keys--;
	/* The context's end frees the key from this list, if the revoking thread is killed. */
	list_move(&key->link, &mem->revoked_keys);
}

static void destroy(struct os_key *key)
{
	kfree(key->name);
	kfree(key);
}

void os_key_free(struct os_mem *mem, struct os_key *key)
{
	spin_lock_bh(&mem->keys_lock);
	list_del(&key->link);
	mem->nr_keys--;
	spin_unlock_bh(&mem->keys_lock);
	destroy(key);
}

/* No peer and no ioctl is left, so nothing needs a lock. */
void os_keys_exit(struct os_mem *mem)
{
	struct os_key *key, *next;
	struct os_region *region;

	list_for_each_entry(region, &mem->all_regions, link)
		list_splice_init(&region->keys, &mem->revoked_keys);
	mem->keys = RB_ROOT;
	mem->names = RB_ROOT;
	list_for_each_entry_safe(key, next, &mem->revoked_keys, link) {
		os_key_free(mem, key);
		cond_resched();
	}
}

/* A deregistration takes keys_lock after removing the region from the table, so it sees the key. */
static int insert(struct os_mem *mem, struct os_key *key, u32 handle)
{
	struct os_region *region = xa_load(&mem->regions, handle);
	const u64 order = order_of(mem, key->value);

	lockdep_assert_held(&mem->keys_lock);
	if (!region)
		return -ENOENT;
	if (READ_ONCE(region->stale))
		return -ESTALE;
	if (!os_range_fits(key->offset, key->length, region->length))
		return -ERANGE;
	if (region->read_only && key->rights & WRITING_RIGHTS)
		return -EACCES;
	if (mem->nr_keys >= OS_MAX_KEYS)
		return -EDQUOT;
	if (os_tree_find_exact(&mem->keys, order, key->value))
		return -EEXIST;
	os_tree_add(&mem->keys, &key->by_value, order, key->value);
	key->region = region;
	list_add_tail(&key->link, &region->keys);
	region->nr_keys++;
	mem->nr_keys++;
	return 0;
}

long os_key_create(struct os_mem *mem, struct os_call *call)
{
	struct onesided_cmd_key_create *cmd = &call->cmd.key_create;
	struct os_key *key;
	int err;

	if (cmd->flags || cmd->rights & ~ALL_RIGHTS)
		return -EOPNOTSUPP;
	if (!cmd->rights)
		return -EINVAL;
	key = kzalloc(sizeof(*key), OS_GFP);
	if (!key)
		return -ENOMEM;
	key->offset = cmd->offset;
	key->length = cmd->length;
	key->rights = cmd->rights;
	INIT_LIST_HEAD(&key->grants);

	do {
		key->value = get_random_u64() ?: 1;
		cmd->out_key = key->value;
		err = os_call_respond(call);
		if (err)
			break;
		spin_lock_bh(&mem->keys_lock);
		err = insert(mem, key, cmd->region);
		spin_unlock_bh(&mem->keys_lock);
	} while (err == -EEXIST);

	if (err)
		destroy(key);
	if (err == -EDQUOT)
		return os_call_refuse(call, &cmd->out_limit, ONESIDED_LIMIT_KEYS,
				      1, OS_MAX_KEYS, OS_MAX_KEYS);
	return err;
}

long os_key_publish(struct os_mem *mem, struct os_call *call)
{
	const struct onesided_cmd_key_publish *cmd = &call->cmd.key_publish;
	struct os_key *key;
	char *name;
	int err = 0;

	if (!cmd->name_length || cmd->name_length > ONESIDED_NAME_MAX)
		return -EINVAL;
	name = kmalloc(cmd->name_length, OS_GFP);
	if (!name)
		return -ENOMEM;
	if (copy_from_user(name, u64_to_user_ptr(cmd->name), cmd->name_length)) {
		kfree(name);
		return -EFAULT;
	}

	spin_lock_bh(&mem->keys_lock);
	key = os_key_find(mem, cmd->key);
	if (!key) {
		err = -ENOKEY;
	} else if (READ_ONCE(key->region->stale)) {
		err = -ESTALE;
	} else if (key->name || os_key_find_name(mem, name, cmd->name_length)) {
		err = -EEXIST;
	} else {
		swap(key->name, name);
		key->name_length = cmd->name_length;
		list_move(&key->link, &key->region->keys);
		rb_find_add(&key->by_name, &mem->names, compare_name_nodes);
	}
	spin_unlock_bh(&mem->keys_lock);
	kfree(name);
	return err;
}
