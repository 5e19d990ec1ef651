// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* In place of the module's files that deal with address spaces, threads, netlink and hashes. */
#include "proto/msg/store.h"
#include "core/wait.h"
#include "base/report.h"
#include "cm/listener.h"
#include "world.h"

struct workqueue_struct *os_tick_wq;
bool os_unloading;

void *os_vzalloc(size_t size)
{
	return kzalloc(size, GFP_KERNEL);
}

int os_map_to_user(struct vm_area_struct *vma, void *memory, size_t size)
{
	return UNREACHED(0);
}

struct os_context *context_open(void)
{
	struct os_context *ctx = kzalloc(os_dispatch.size[OS_IN_CONTEXT], GFP_KERNEL);
	static struct user_struct user;
	static struct os_user owner;

	ctx->mem.user = &user;
	ctx->mem.owner = &owner;
	ctx->options[ONESIDED_OPT_DEADLINE_MS] = DEADLINE_MS;
	ctx->options[ONESIDED_OPT_GATHER_US] = 500;
	/* Small, so that a short script reaches each. */
	ctx->options[ONESIDED_OPT_EAGER_BYTES] = 5000;
	ctx->options[ONESIDED_OPT_MAX_ENVELOPES] = 8;
	ctx->options[ONESIDED_OPT_MAX_STORED] = 10000;
	ctx->options[ONESIDED_OPT_PACK_BYTES] = 64;
	os_events_init(&ctx->events);
	INIT_LIST_HEAD(&ctx->all_peers);
	INIT_LIST_HEAD(&ctx->mem.all_regions);
	INIT_LIST_HEAD(&ctx->mem.revoked_keys);
	INIT_LIST_HEAD(&ctx->queues);
	INIT_LIST_HEAD(&ctx->rings);
	atomic_set(&ctx->busy, 1);
	kref_init(&ctx->ref);
	os_protos_call(context_init, ctx);
	return ctx;
}

void context_free(struct os_context *ctx)
{
	REQUIRE(atomic_read(&ctx->busy) == 1 && atomic_read(&ctx->ref) == 1);
	REQUIRE(!atomic_read(&os_cm_of(ctx)->nr_half_open) &&
		!atomic_read(&ctx->mem.owner->user_buf_pins));
	REQUIRE(!atomic_read(&ctx->nr_queues) && !atomic_read(&ctx->nr_requests));
	os_protos_call(context_exit, ctx);
	REQUIRE(!atomic_read(&ctx->leftovers) && !os_store_of(ctx)->memory);
	os_events_exit(&ctx->events);
	xa_destroy(&ctx->mem.regions);
	xa_destroy(&ctx->peers);
	xa_destroy(&ctx->queue_numbers);
	kfree(ctx);
}

void os_context_put(struct os_context *ctx)
{
	REQUIRE(!atomic_dec_and_test(&ctx->ref));
}

void *os_mem_alloc_atomic(struct os_mem *mem, size_t size)
{
	return kzalloc(size, OS_GFP_ATOMIC);
}

void os_mm_work_run(struct os_ring *ring, int err)
{
	struct os_mm_work *mm_work;

	while ((mm_work =
			list_first_entry_or_null(&ring->mm_queue.list, struct os_mm_work, link))) {
		list_del(&mm_work->link);
		mm_work->run(mm_work, err);
	}
}

static void mm_worker(struct work_struct *work)
{
	os_mm_work_run(container_of(work, struct os_ring, mm_queue.work.work), 0);
}

void os_mm_queue_init(struct os_mm_queue *mm_queue)
{
	INIT_LIST_HEAD(&mm_queue->list);
	INIT_DELAYED_WORK(&mm_queue->work, mm_worker);
}

/* They wait for the clock, so that a script can make things happen in between. */
void os_mm_work_add(struct os_ring *ring, struct os_mm_work *mm_work,
		    void (*run)(struct os_mm_work *mm_work, int err))
{
	mm_work->run = run;
	list_add_tail(&mm_work->link, &ring->mm_queue.list);
	queue_delayed_work(NULL, &ring->mm_queue.work, 1);
}

void os_mm_work_enter(struct os_ring *ring)
{
}

void os_mm_work_leave(struct os_ring *ring)
{
}

unsigned long os_pin_limit(void)
{
	return 2;
}

/* A proof is its label, which a script can know. */
void os_proof_make(u8 *mac, const u8 *secret, enum os_proof_label label,
		   const struct os_transcript *transcript)
{
	memset(mac, 0, OS_MAC_SIZE);
	mac[0] = label;
}

bool os_proof_holds(const u8 *mac, const u8 *secret, enum os_proof_label label,
		    const struct os_transcript *transcript)
{
	return mac[0] == label && !memchr_inv(mac + 1, 0, OS_MAC_SIZE - 1);
}

void os_context_notify(const struct os_context *ctx, enum onesided_genl_event event, u32 handle,
		       const struct onesided_address *address, int cause)
{
}

int os_call_respond(struct os_call *call)
{
	return 0;
}

int os_call_refuse(struct os_call *call, struct onesided_limit *limit, enum onesided_limit_id id,
		   u64 asked, u64 used, u64 allowed)
{
	return UNREACHED(0);
}

int os_context_find_account(struct os_context *ctx)
{
	return UNREACHED(0);
}

void os_listeners_close(struct os_context *ctx)
{
	UNREACHED((void)0);
}

#define UNREACHED_REPORT(name, ...)                                    \
	void os_report_##name(struct os_report *report, ##__VA_ARGS__) \
	{                                                              \
		UNREACHED((void)0);                                    \
	}

UNREACHED_REPORT(begin, enum onesided_genl_cmd cmd)
UNREACHED_REPORT(begin_nest, enum onesided_genl_attr type)
UNREACHED_REPORT(end_nest)
UNREACHED_REPORT(put, enum onesided_genl_attr type, const void *data, size_t length)
UNREACHED_REPORT(u64, enum onesided_genl_attr type, u64 value)

int os_report_end(struct os_report *report)
{
	return UNREACHED(0);
}

int os_proof_hash_secret(u8 *secret, const void *text, size_t length)
{
	return UNREACHED(0);
}

struct os_link *os_link_create(struct net *net, const struct onesided_address *remote,
			       enum onesided_link wanted, unsigned int deadline_ms,
			       const struct os_link_events *events, void *owner)
{
	return UNREACHED(NULL);
}

int os_region_verify(struct os_region *region)
{
	return UNREACHED(0);
}

int os_wait(struct os_ring *ring, u32 entries, u64 deadline_ns, u32 peer)
{
	return UNREACHED(0);
}

gfp_t os_overdraft_gfp(struct os_mem *mem)
{
	return GFP_ATOMIC;
}

/* Small, so that a short script reaches it. */
u64 os_memory_limit(const struct os_mem *mem)
{
	return 96 * SZ_1K;
}
