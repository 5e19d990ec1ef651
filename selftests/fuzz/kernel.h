/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * As much of a kernel as the module's protocol needs, for one thread. This is
 * included before every file, and the headers that they name are empty, except
 * for lists, trees and hashes, which are the kernel's own.
 */
#ifndef FUZZ_KERNEL_H
#define FUZZ_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

__attribute__((noreturn)) void broken(const char *file, int line, const char *rule);
#define REQUIRE(rule) ((rule) ? (void)0 : broken(__FILE__, __LINE__, #rule))

/* The compiler */

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define __user
#define __force
#define __init
#define __ro_after_init
#define SMP_CACHE_BYTES 64
#define BUILD_BUG_ON_ZERO(wrong) ((int)sizeof(char[1 - 2 * !!(wrong)]) - 1)
#define __aligned(bytes) __attribute__((aligned(bytes)))
#define ____cacheline_aligned
#undef static_assert
#define static_assert(rule) _Static_assert(rule, #rule)
#define noinline __attribute__((__noinline__))
#define likely(x) (!!(x))
#define unlikely(x) (!!(x))
#define EXPORT_SYMBOL(name)
#define IS_ENABLED(option) false
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) \
	((type *)((uintptr_t)(pointer) - offsetof(type, member)))
#define sizeof_field(type, member) sizeof(((type *)0)->member)
#define offsetofend(type, member) (offsetof(type, member) + sizeof_field(type, member))
#define array_size(count, size) ((size_t)(count) * (size))
#define struct_size(pointer, member, count) \
	(sizeof(*(pointer)) + sizeof((pointer)->member[0]) * (size_t)(count))

#define TP_PROTO(...) __VA_ARGS__
#define DECLARE_EVENT_CLASS(...)
#define DEFINE_EVENT(class, name, parameters, ...)  \
	static inline void trace_##name(parameters) \
	{                                           \
	}
#define TRACE_EVENT(name, parameters, ...)          \
	static inline void trace_##name(parameters) \
	{                                           \
	}

/* Numbers. The host is little-endian and has 64 bits. */

#define BITS_PER_BYTE 8
#define BITS_PER_LONG 64
#define U16_MAX UINT16_MAX
#define U32_MAX UINT32_MAX
#define U64_MAX ULLONG_MAX
#define S64_MAX LLONG_MAX
#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define GENMASK_ULL(high, low) (~0ULL << (low) & ~0ULL >> (63 - (high)))
#define GENMASK GENMASK_ULL
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define ALIGN(n, to) (((n) + (to) - 1) & ~((typeof(n))(to) - 1))
#define IS_ALIGNED(n, to) (!((n) & ((to) - 1)))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min3(a, b, c) min(min(a, b), c)
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp_t(type, n, low, high) min_t(type, max_t(type, n, low), high)
#define swap(a, b)                  \
	({                          \
		typeof(a) was_ = a; \
		a = b;              \
		b = was_;           \
	})
#define div_u64(n, d) ((u64)(n) / (d))
#define check_add_overflow __builtin_add_overflow
#define check_sub_overflow __builtin_sub_overflow
#define check_mul_overflow __builtin_mul_overflow
#define roundup_pow_of_two(n) ((n) < 2 ? 1 : BIT(64 - __builtin_clzl((n) - 1)))
#define sign_extend64(n, bit) ((s64)((u64)(n) << (63 - (bit))) >> (63 - (bit)))
#define test_bit(bit, word) (*(word) >> (bit) & 1)
#define test_bit_acquire test_bit
#define array_index_nospec(index, size) (REQUIRE((index) < (size)), index)
#define cpu_to_le16(n) ((u16)(n))
#define cpu_to_le32(n) ((u32)(n))
#define cpu_to_le64(n) ((u64)(n))
#define le16_to_cpu cpu_to_le16
#define le32_to_cpu cpu_to_le32
#define le64_to_cpu cpu_to_le64
#define le64_to_cpup(pointer) (*(const u64 *)(pointer))

#define MAX_ERRNO 4095
#define ERR_PTR(err) ((void *)(long)(err))
#define PTR_ERR(pointer) ((long)(pointer))
#define IS_ERR(pointer) ((uintptr_t)(pointer) >= (uintptr_t)-MAX_ERRNO)
#define IS_ERR_OR_NULL(pointer) (!(pointer) || IS_ERR(pointer))
int PTR_ERR_OR_ZERO(const void *pointer);

/* Chance is left out, so that an input always does the same. */
typedef u64 siphash_key_t;
extern u64 last_random;
#define get_random_u64() (++last_random)
#define get_random_bytes(to, length) memset(to, 1, length)
#define siphash_1u64(value, key) ((value) * GOLDEN_RATIO_64)
#define siphash(bytes, length, key) ((void)(key), (u64)(length))
#define BLAKE2S_KEY_SIZE 32

/* Atomics and locks */

typedef struct {
	int value;
} atomic_t, refcount_t;
typedef struct {
	long value;
} atomic64_t, atomic_long_t;

#define READ_ONCE(place) (*(const volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) ((void)((place) = (value)))
#define smp_mb() ((void)0)
#define PF_KTHREAD 1
#define PF_EXITING 2
#define current (&(struct { unsigned long flags, nivcsw; }){ 0 })
#define barrier() ((void)0)
#define smp_mb__after_atomic smp_mb
#define smp_store_mb WRITE_ONCE
#define smp_store_release(place, value) WRITE_ONCE(*(place), value)
#define smp_load_acquire(place) READ_ONCE(*(place))
#define rcu_assign_pointer WRITE_ONCE
#define rcu_dereference_raw READ_ONCE
#define cmpxchg __sync_val_compare_and_swap
#define cmpxchg64 cmpxchg
#define xchg(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define atomic64_xchg(atomic, n) xchg(&(atomic)->value, n)
#define atomic_fetch_add(n, atomic) __sync_fetch_and_add(&(atomic)->value, n)
#define atomic_fetch_and(n, atomic) __sync_fetch_and_and(&(atomic)->value, n)
#define atomic_fetch_or(n, atomic) __sync_fetch_and_or(&(atomic)->value, n)
#define atomic_fetch_xor(n, atomic) __sync_fetch_and_xor(&(atomic)->value, n)
#define atomic64_fetch_add atomic_fetch_add
#define atomic64_fetch_and atomic_fetch_and
#define atomic64_fetch_or atomic_fetch_or
#define atomic64_fetch_xor atomic_fetch_xor
#define atomic_read(atomic) ((atomic)->value)
#define atomic_read_acquire atomic_read
#define atomic64_read_acquire atomic_read
#define atomic_set(atomic, n) ((atomic)->value = (n))
#define atomic_add(n, atomic) __sync_add_and_fetch(&(atomic)->value, n)
#define atomic_add_unless(atomic, n, most) ((atomic)->value != (most) && atomic_add(n, atomic))
#define atomic_sub atomic_long_sub
#define atomic_long_sub(n, atomic) atomic_add(-(long)(n), atomic)
#define atomic_long_add_return atomic_add
#define atomic_long_read atomic_read
#define atomic_inc(atomic) atomic_add(1, atomic)
#define atomic_inc_return atomic_inc
#define atomic64_inc_return atomic_inc
#define atomic_dec(atomic) (REQUIRE((atomic)->value > 0), --(atomic)->value)
#define atomic_dec_and_test(atomic) (!atomic_dec(atomic))
#define refcount_inc(count) (REQUIRE((count)->value > 0), (count)->value++)
#define refcount_inc_not_zero(count) ((count)->value && (count)->value++)
#define refcount_dec_and_test atomic_dec_and_test

struct kref {
	int value;
};

#define kref_init(ref) atomic_set(ref, 1)
#define kref_get refcount_inc
#define kref_get_unless_zero refcount_inc_not_zero
#define kref_put(ref, release) (atomic_dec(ref) ? (void)0 : release(ref))

typedef struct {
	bool held;
} spinlock_t;

struct mutex {
	bool held;
};

void spin_lock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);
void might_sleep(void);
void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);
#define spin_lock_init(lock) ((lock)->held = false)
#define spin_lock_bh spin_lock
#define spin_lock_nested(lock, depth) spin_lock(lock)
#define spin_trylock_bh(lock) (spin_lock(lock), true)
#define spin_unlock_bh spin_unlock
#define mutex_init spin_lock_init
#define mutex_lock_killable(mutex) (mutex_lock(mutex), 0)
#define mutex_trylock(mutex) (mutex_lock(mutex), true)
#define lockdep_assert_held(lock) REQUIRE((lock)->held)
#define cond_resched might_sleep
#define synchronize_rcu might_sleep
#define rcu_read_lock() ((void)0)
#define rcu_read_unlock() ((void)0)
#define local_bh_disable() ((void)0)
#define local_bh_enable() ((void)0)

struct rcu_head {
};

/* Lists and trees */

struct list_head {
	struct list_head *next, *prev;
};

struct hlist_head {
	struct hlist_node *first;
};

struct hlist_node {
	struct hlist_node *next, **pprev;
};

#include <linux/hash.h>
#include <linux/list.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>

/* Memory */

typedef unsigned int gfp_t;
enum {
	GFP_KERNEL = 0,
	GFP_ATOMIC = 1,
	__GFP_ZERO = 2
};
enum {
	GFP_KERNEL_ACCOUNT,
	__GFP_ACCOUNT = 0,
	__GFP_RETRY_MAYFAIL = 0,
	__GFP_NOWARN = 0
};

/* It fills all memory that no peer may see, unwritten allocations too. */
#define PRIVATE_WORD 0x9d3c71e8b5462fa7ULL
void fill_private(void *memory, size_t size);

extern long live_allocations;
/* If not zero, it counts atomic allocations down to one that fails. */
extern unsigned int failure_countdown;

void *kmalloc(size_t size, gfp_t flags);
void *kmemdup(const void *bytes, size_t size, gfp_t flags);
void kfree(const void *memory);
#define kzalloc(size, flags) kmalloc(size, (flags) | __GFP_ZERO)
#define kmalloc_array(count, size, flags) kmalloc((size_t)(count) * (size), flags)
#define kcalloc(count, size, flags) kzalloc((size_t)(count) * (size), flags)
#define kvmalloc kmalloc
#define kvzalloc kzalloc
#define kvcalloc kcalloc
#define kvmalloc_array kmalloc_array
#define kvfree kfree
#define vfree kfree
#define kfree_sensitive kfree
#define call_rcu(head, function) function(head)
#define memset_startat(object, byte, member) \
	memset(&(object)->member, byte, sizeof(*(object)) - offsetof(typeof(*(object)), member))
#define memzero_explicit(memory, size) memset(memory, 0, size)
const void *memchr_inv(const void *memory, int byte, size_t size);

/* A cache is just its size. */
#define kmem_cache_create_usercopy(name, size, ...) ((struct kmem_cache *)(size))
#define kmem_cache_destroy(cache) ((void)0)
#define kmem_cache_alloc(cache, flags) kmalloc((size_t)(cache), flags)
#define kmem_cache_zalloc(cache, flags) kzalloc((size_t)(cache), flags)
#define kmem_cache_free(cache, memory) kfree(memory)
#define set_active_memcg(group) (group)

#define PAGE_SHIFT 12
#define PAGE_SIZE BIT(PAGE_SHIFT)
#define PAGE_MASK (~(PAGE_SIZE - 1))
#define PAGE_ALIGN(n) ALIGN(n, PAGE_SIZE)
#define PMD_SHIFT 21
#define PMD_SIZE BIT(PMD_SHIFT)
#define PMD_MASK (~(PMD_SIZE - 1))

/* A page is its own bytes. */
struct page {
	u8 bytes[PAGE_SIZE];
};

enum {
	FOLL_LONGTERM,
	FOLL_WRITE
};

struct page *alloc_page(gfp_t flags);
void release_pages(struct page **pages, int count);
int pin_user_pages_fast(unsigned long address, int count, unsigned int flags, struct page **pages);
void memcpy_from_page(void *to, struct page *page, size_t offset, size_t length);
void memcpy_to_page(struct page *page, size_t offset, const void *from, size_t length);
#define unpin_user_pages_dirty_lock(...) ((void)0)
#define offset_in_page(n) ((unsigned long)(n) & (PAGE_SIZE - 1))
#define page_address(page) ((void *)(page))
#define kmap_local_page page_address
#define kunmap_local(address) ((void)0)
#define flush_dcache_page(page) ((void)0)
#define page_to_pfn(page) ((uintptr_t)(page) >> PAGE_SHIFT)
#define pfn_to_page(pfn) ((struct page *)((pfn) << PAGE_SHIFT))
#define folio_size(folio) PAGE_SIZE

/* The process, whose addresses are all good. */

unsigned long copy_from_user(void *to, const void *from, size_t length);
#define copy_to_user copy_from_user
#define copy_struct_from_user(to, size, from, its_size) copy_from_user(to, from, size)
#define get_user(to, from) ((to) = *(from), 0)
#define put_user(value, to) (*(to) = (value), 0)
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define u64_to_user_ptr(address) ((void *)(uintptr_t)(address))
#define untagged_addr(address) (address)
#define fatal_signal_pending(task) false

typedef uint32_t kuid_t;

struct user_struct {
	atomic_long_t locked_vm;
};

/* The table of numbered things, which is short here. */

struct xarray {
	struct xa_slot *slots;
	size_t count;
};

struct xa_limit {
	u32 min, max;
};

#define XA_LIMIT(least, most) ((struct xa_limit){ least, most })
#define xa_limit_32b XA_LIMIT(1, U32_MAX)

void *xa_load(struct xarray *array, unsigned long index);
void *xa_store(struct xarray *array, unsigned long index, void *entry, gfp_t flags);
int xa_insert(struct xarray *array, unsigned long index, void *entry, gfp_t flags);
int xa_alloc(struct xarray *array, u32 *index, void *entry, struct xa_limit limit, gfp_t flags);
int xa_alloc_cyclic(struct xarray *array, u32 *index, void *entry, struct xa_limit limit, u32 *next,
		    gfp_t flags);
void xa_erase(struct xarray *array, unsigned long index);
void xa_destroy(struct xarray *array);
/* The first entry from *@index on. */
void *xa_seek(struct xarray *array, unsigned long *index);
#define xa_init_flags(array, flags) (*(array) = (struct xarray){})
#define xa_is_err IS_ERR
#define xa_get_mark(array, index, mark) false
#define xa_for_each(array, index, entry) for (index = 0; (entry = xa_seek(array, &index)); index++)

/* Time, and work that runs when run_work() is called. */

#define HZ 1000
#define TICK_NSEC 1000000
#define USEC_PER_MSEC 1000
#define NSEC_PER_USEC 1000
extern unsigned long jiffies;
#define ktime_get_ns() (jiffies * TICK_NSEC)
#define local_clock ktime_get_ns
#define msecs_to_jiffies(ms) ((unsigned long)(ms))
#define time_after(a, b) ((long)((b) - (a)) < 0)
#define time_before(a, b) time_after(b, a)
#define time_after_eq(a, b) (!time_before(a, b))
#define time_before_eq(a, b) (!time_after(a, b))

struct work_struct {
	void (*run)(struct work_struct *work);
	struct list_head link;
	unsigned long due;
	bool pending;
};

struct delayed_work {
	struct work_struct work;
};

struct irq_poll {
	struct work_struct work;
	int (*poll)(struct irq_poll *poll, int budget);
};

enum hrtimer_restart {
	HRTIMER_NORESTART
};

struct hrtimer {
	struct work_struct work;
	enum hrtimer_restart (*function)(struct hrtimer *timer);
};

bool schedule_in(struct work_struct *work, unsigned long delay);
void cancel_work_sync(struct work_struct *work);
/* Runs all that is due, and all that this makes due. */
void run_work(void);
void irq_poll_init(struct irq_poll *poll, int weight, int (*run)(struct irq_poll *, int));
#define INIT_WORK(item, function) (*(item) = (struct work_struct){ function })
#define INIT_DELAYED_WORK(item, function) INIT_WORK(&(item)->work, function)
#define queue_work(queue, item) schedule_in(item, 0)
#define queue_delayed_work(queue, item, delay) schedule_in(&(item)->work, delay)
#define cancel_delayed_work_sync(item) cancel_work_sync(&(item)->work)
#define mod_delayed_work(queue, item, delay) \
	(cancel_delayed_work_sync(item), queue_delayed_work(queue, item, delay))
#define delayed_work_pending(item) ((item)->work.pending)
void run_hrtimer(struct work_struct *work);
#define hrtimer_setup(timer, expired, ...) (*(timer) = (struct hrtimer){ { run_hrtimer }, expired })
#define hrtimer_start(timer, ns, mode) schedule_in(&(timer)->work, 1)
#define hrtimer_cancel cancel_delayed_work_sync
#define hrtimer_try_to_cancel cancel_delayed_work_sync
#define irq_poll_sched(poll) schedule_in(&(poll)->work, 0)
#define irq_poll_disable cancel_delayed_work_sync
#define irq_poll_complete(poll) ((void)0)

/* With one thread, a wait that does not end at once never would. */
typedef struct {
} wait_queue_head_t;
#define wait_event_killable(queue, condition) (REQUIRE(condition), 0)
#define wait_event_killable_timeout(queue, condition, time) (REQUIRE(condition), 1)
#define wait_var_event_killable wait_event_killable
#define read_poll_timeout(read, value, condition, pause, limit, first, ...) \
	(value = read(__VA_ARGS__), REQUIRE(condition))
#define init_waitqueue_head(queue) ((void)0)
#define waitqueue_active(queue) false
#define wake_up_all(queue) ((void)0)
#define wake_up_var(place) ((void)0)
#define wake_up_interruptible_all(queue) ((void)0)
#define wake_up_interruptible_poll(queue, events) ((void)0)

/* What is compiled and never reached. */

#define UNREACHED(result) (broken(__FILE__, __LINE__, "this is never reached"), result)
#define TASK_COMM_LEN 16
#define AF_INET 2
#define AF_INET6 10

typedef unsigned int __poll_t;
typedef struct poll_table poll_table;
struct file;
struct genl_family;
struct atomic_notifier_head;
struct mmu_notifier {
};
struct mmu_interval_notifier {
};

#define eventfd_ctx_fdget(fd) UNREACHED(NULL)
#define eventfd_ctx_put(eventfd) UNREACHED((void)0)
#define eventfd_signal(eventfd) UNREACHED((void)0)
#define seq_printf(...) UNREACHED((void)0)
#define crypto_memneq memcmp
#define ipv6_mod_enabled() UNREACHED(false)

#endif
