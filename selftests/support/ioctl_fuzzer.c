// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ioctl_fuzzer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "any_op.h"
#include "holdings.h"
#include "spoil.h"
#include "sync.h"

#define IOC(name) ONESIDED_IOC_##name
#define LENGTH_OF(array) (sizeof(array) / sizeof(*(array)))

#define THREADS 4
#define CONTEXTS 3
#define REGIONS 2
#define QUEUES 2
/* One for each queue, and then the one for events. */
#define RINGS (QUEUES + 1)
#define EVENTS QUEUES
#define RING_ENTRIES 128
#define DEPTH 32
#define IOCTLS 22

/* Valid values beyond these would only take time. */
#define MOST_ENTRIES 4096
#define MOST_DEADLINE_MS 1500
#define MOST_WAIT_MS 2

/*
 * A spoilt address or length has the kernel write where it says. So the memory
 * that commands give it lies here, far from the fuzzer's own variables.
 */
#define ARENA ((uint8_t *)0x10000000)
#define ARENA_SIZE (CONTEXTS * REGIONS * ANY_SPAN)
#define DESKS ((uint8_t *)0x40000000)

struct ring {
	int fd;
	/* Guards the mapping, and nothing in it. */
	pthread_mutex_t lock;
	struct onesided_ring_header *header;
	size_t length;
	uint32_t mask;
};

/* Threads replace what is here under one another. A descriptor keeps its number. */
static struct context {
	int fd, queues[QUEUES];
	struct ring rings[RINGS];
	_Atomic uint32_t regions[REGIONS], listener, home, port;
	/* The peer that leads to each context, this one too. */
	_Atomic uint32_t peers[CONTEXTS];
	_Atomic uint64_t keys[REGIONS], claim;
} contexts[CONTEXTS];

static struct fuzz_plan plan;
static struct onesided_address own_address;
static int event_fd;
static atomic_bool finished;
static atomic_ulong calls, refusals, scribbles, successes[256], completions[ONESIDED_OP_WAIT + 1];

static __thread struct any_batch *desk;
/* While it repairs what it needs in order to get deep, a thread spoils nothing. */
static __thread bool careful;

static bool is_documented(int error)
{
	static const int errors[] = {
		ENOTTY,	 E2BIG,	       EOPNOTSUPP, EINVAL, EFAULT, EBADFD,   EBADF,
		ENOENT,	 ENOKEY,       ERANGE,	   ESTALE, EACCES, EMSGSIZE, EAGAIN,
		ENOBUFS, ETOOMANYREFS, EDQUOT,	   ENOMEM, EEXIST, EBUSY,    EALREADY,
		ETIME,	 EADDRINUSE,   ENODEV,	   ECOMM,
	};

	for (size_t i = 0; i < LENGTH_OF(errors); i++)
		if (errors[i] == -error)
			return true;
	return false;
}

static bool maybe_spoil(void *structure, size_t size)
{
	if (careful || !one_in(4))
		return false;
	do
		spoil(structure, size);
	while (one_in(4));
	return true;
}

static int call(int fd, unsigned long request, void *command)
{
	int result = try_ioctl(fd, request, command);

	if (result < 0 && !is_documented(result))
		FAIL("ioctl %#lx gave %d", request, result);
	calls++;
	if (result < 0)
		refusals++;
	else
		successes[request & 0xff]++;
	return result;
}

/* For a command in which any value is bearable. */
#define CALL(fd, request, command)                                                   \
	((command).size = sizeof(command), maybe_spoil(&(command), sizeof(command)), \
	 call(fd, request, &(command)))

static void replace(int slot, int fd)
{
	CHECK_EQ(slot, dup2(fd, slot));
	close(fd);
}

static uint8_t *memory_of(const struct context *ctx, size_t region)
{
	return ARENA + ((ctx - contexts) * REGIONS + region) * ANY_SPAN;
}

static uint64_t soon(void)
{
	return (now_ms() + MOST_WAIT_MS) * 1000000;
}

static void bound_wait(__u64 *deadline_ns)
{
	if (*deadline_ns > soon())
		*deadline_ns = soon();
}

static void set_option(struct context *ctx, uint32_t option, uint64_t value)
{
	struct onesided_cmd_option cmd = { sizeof(cmd), ONESIDED_OPTION_SET, option, 0, value };

	maybe_spoil(&cmd, sizeof(cmd));
	if (cmd.option == ONESIDED_OPT_DEADLINE_MS && cmd.value > MOST_DEADLINE_MS &&
	    cmd.value <= LONGEST_DEADLINE_MS)
		cmd.value = MOST_DEADLINE_MS;
	call(ctx->fd, IOC(OPTION), &cmd);
}

static void change_option(struct context *ctx)
{
	const uint32_t option = roll(ONESIDED_OPT_GATHER_US + 1);

	/* The link is chosen once, when the context is opened. */
	if (option != ONESIDED_OPT_LINK)
		set_option(ctx, option, roll(one_in(2) ? 2 * KIB : 32 * KIB));
}

static void drop(struct context *ctx, unsigned long request, uint32_t handle)
{
	struct onesided_cmd_handle cmd = { .handle = handle };

	if (handle)
		CALL(ctx->fd, request, cmd);
}

static int call_endpoint(struct context *ctx, unsigned long request,
			 struct onesided_cmd_endpoint *cmd, uint16_t port)
{
	cmd->size = sizeof(*cmd);
	cmd->secret = (uintptr_t)SECRET;
	cmd->secret_length = strlen(SECRET);
	maybe_spoil(cmd, sizeof(*cmd));
	/* Never spoilt, so that nothing is dialled but the fuzzer's own listeners. */
	cmd->address = own_address;
	cmd->address.port = port;
	return call(ctx->fd, request, cmd);
}

static void renew_listener(struct context *ctx)
{
	struct onesided_cmd_endpoint cmd = {};

	if (call_endpoint(ctx, IOC(LISTEN), &cmd, 0))
		return;
	ctx->port = cmd.address.port;
	drop(ctx, IOC(UNLISTEN), atomic_exchange(&ctx->listener, cmd.out_handle));
}

static void renew_home(struct context *ctx)
{
	struct onesided_cmd_endpoint cmd = { .flags = ONESIDED_LISTEN_HOME };

	if (call_endpoint(ctx, IOC(LISTEN), &cmd, 0))
		return;
	ctx->port = cmd.address.port;
	drop(ctx, IOC(UNLISTEN), atomic_exchange(&ctx->home, cmd.out_handle));
}

static void dial(struct context *ctx, size_t target)
{
	struct onesided_cmd_endpoint cmd = { .home = one_in(4) ? ctx->home : 0 };
	uint32_t old;

	if (call_endpoint(ctx, IOC(CONNECT), &cmd, contexts[target].port))
		return;
	old = atomic_exchange(&ctx->peers[target], cmd.out_handle);
	if (old != cmd.out_handle)
		drop(ctx, IOC(DISCONNECT), old);
}

static void renew_peer(struct context *ctx)
{
	dial(ctx, roll(CONTEXTS));
}

static void make_key(struct context *ctx, size_t region)
{
	struct onesided_cmd_key_create create = { .region = ctx->regions[region],
						  .rights = ALL_RIGHTS | ONESIDED_COUNT,
						  .length = ANY_SPAN };
	struct onesided_cmd_key_publish publish = { .name = (uintptr_t)NODE_NAME,
						    .name_length = strlen(NODE_NAME) };
	struct onesided_cmd_key_revoke revoke = {};

	if (CALL(ctx->fd, IOC(KEY_CREATE), create))
		return;
	revoke.key = atomic_exchange(&ctx->keys[region], create.out_key);
	CALL(ctx->fd, IOC(KEY_REVOKE), revoke);
	publish.key = create.out_key;
	CALL(ctx->fd, IOC(KEY_PUBLISH), publish);
}

static void renew_key(struct context *ctx)
{
	make_key(ctx, roll(REGIONS));
}

static void make_region(struct context *ctx, size_t region)
{
	struct onesided_cmd_register cmd = { .address = (uintptr_t)memory_of(ctx, region),
					     .length = ANY_SPAN };

	if (CALL(ctx->fd, IOC(REGISTER), cmd))
		return;
	drop(ctx, IOC(DEREGISTER), atomic_exchange(&ctx->regions[region], cmd.out_handle));
	make_key(ctx, region);
}

static void renew_region(struct context *ctx)
{
	make_region(ctx, roll(REGIONS));
}

static void drop_a_page(struct context *ctx)
{
	uint8_t *page = memory_of(ctx, roll(REGIONS)) + roll(ANY_SPAN / PAGE) * PAGE;

	CHECK(!madvise(page, PAGE, MADV_DONTNEED));
}

/* It fails if another thread has made the ring smaller meanwhile. */
static void map_ring(struct ring *ring, size_t length)
{
	void *header = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

	if (header == MAP_FAILED) {
		CHECK_EQ(EINVAL, errno);
		return;
	}
	pthread_mutex_lock(&ring->lock);
	if (ring->header)
		munmap(ring->header, ring->length);
	ring->header = header;
	ring->length = length;
	ring->mask = ring->header->mask % MOST_ENTRIES;
	pthread_mutex_unlock(&ring->lock);
}

static int call_ring(int fd, unsigned long request, struct onesided_cmd_ring *cmd, size_t index)
{
	*cmd = (struct onesided_cmd_ring){ .size = sizeof(*cmd) };
	cmd->entries = RING_ENTRIES + roll(RING_ENTRIES);
	cmd->event_entries = index == EVENTS ? 1 + roll(RING_ENTRIES) : 0;
	if (maybe_spoil(cmd, sizeof(*cmd)) && cmd->entries <= ONESIDED_RING_MAX)
		cmd->entries %= MOST_ENTRIES;
	return call(fd, request, cmd);
}

static int make_queue(struct context *ctx, size_t index)
{
	struct onesided_cmd_queue cmd = { .ring_fd = ctx->rings[index].fd, .depth = DEPTH };
	int error;

	if (one_in(2)) {
		cmd.recv_ring_fd = ctx->rings[roll(index + 1)].fd;
		cmd.recv_depth = DEPTH / 2;
	}
	error = CALL(ctx->fd, IOC(QUEUE_CREATE), cmd);
	if (!error)
		replace(ctx->queues[index], cmd.out_fd);
	return error;
}

static void make_ring(struct context *ctx, size_t index)
{
	struct onesided_cmd_ring cmd;

	if (call_ring(ctx->fd, IOC(RING_CREATE), &cmd, index))
		return;
	replace(ctx->rings[index].fd, cmd.out_fd);
	map_ring(&ctx->rings[index], cmd.out_map_length);
	if (index != EVENTS)
		make_queue(ctx, index);
}

static void renew_ring(struct context *ctx)
{
	make_ring(ctx, roll(RINGS));
}

static void resize_ring(struct context *ctx)
{
	size_t index = roll(RINGS);
	struct onesided_cmd_ring cmd;

	if (!call_ring(ctx->rings[index].fd, IOC(RING_RESIZE), &cmd, index))
		map_ring(&ctx->rings[index], cmd.out_map_length);
}

static void renew_queue(struct context *ctx)
{
	struct onesided_cmd_close cmd = {};
	size_t index = roll(QUEUES);

	if (one_in(2))
		CALL(ctx->queues[index], IOC(QUEUE_CLOSE), cmd);
	make_queue(ctx, index);
}

static void resize_queue(struct context *ctx)
{
	struct onesided_cmd_queue cmd = { .depth = 1 + roll(2 * DEPTH) };

	cmd.recv_depth = one_in(2) ? 0 : 1 + roll(DEPTH);
	CALL(ctx->queues[roll(QUEUES)], IOC(QUEUE_RESIZE), cmd);
}

static void renew_context(struct context *ctx)
{
	int fd = open(ONESIDED_DEVICE, O_RDWR | O_CLOEXEC);

	CHECK(fd >= 0);
	replace(ctx->fd, fd);
	careful = true;
	set_option(ctx, ONESIDED_OPT_DEADLINE_MS, MOST_DEADLINE_MS);
	if (link_within_guest() == ONESIDED_LINK_VERBS)
		set_option(ctx, ONESIDED_OPT_LINK, ONESIDED_LINK_VERBS);
	for (size_t i = 0; i < CONTEXTS; i++)
		ctx->peers[i] = 0;
	for (size_t i = 0; i < RINGS; i++)
		make_ring(ctx, i);
	for (size_t i = 0; i < REGIONS; i++)
		make_region(ctx, i);
	renew_home(ctx);
	renew_listener(ctx);
}

static void close_context(struct context *ctx)
{
	struct onesided_cmd_close cmd = {};

	if (!one_in(4))
		CALL(ctx->fd, IOC(CLOSE), cmd);
	renew_context(ctx);
}

/* It may have been scribbled on, like everything in the mapping. */
static void learn(struct context *ctx, struct onesided_entry entry)
{
	if (entry.kind == ONESIDED_OP_CLAIM && !entry.status)
		ctx->claim = entry.claim;
	if (entry.kind <= ONESIDED_OP_WAIT && !entry.status)
		completions[entry.kind]++;
	switch (-entry.status) {
	case ESHUTDOWN:
	case ECONNRESET:
	case ETIMEDOUT:
	case ECONNABORTED:
	case ECONNREFUSED:
	case EKEYREJECTED:
	case ENOTCONN:
		for (size_t i = 0; i < CONTEXTS; i++)
			if (ctx->peers[i] == entry.peer)
				ctx->peers[i] = 0;
	}
	/* Both ends are the module, and no call may make it break the protocol. */
	CHECK(entry.kind != ONESIDED_EVENT_PEER_DOWN || entry.status != -EPROTO);
}

static void take_entries(struct context *ctx, struct ring *ring)
{
	uint32_t head, tail;

	pthread_mutex_lock(&ring->lock);
	tail = __atomic_load_n(&ring->header->tail, __ATOMIC_ACQUIRE);
	head = ring->header->head;
	if (tail - head > ring->mask + 1)
		head = tail;
	for (; head != tail; head++) {
		struct onesided_entry *entry = &ring->header->entries[head & ring->mask];

		if ((uint8_t *)(entry + 1) <= (uint8_t *)ring->header + ring->length)
			learn(ctx, *entry);
	}
	__atomic_store_n(&ring->header->head, tail, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&ring->lock);
}

static void wait_on_ring(struct context *ctx)
{
	struct onesided_cmd_wait cmd = { sizeof(cmd), roll(3), soon() };
	struct ring *ring = &ctx->rings[roll(RINGS)];

	maybe_spoil(&cmd, sizeof(cmd));
	bound_wait(&cmd.deadline_ns);
	call(ring->fd, IOC(RING_WAIT), &cmd);
	take_entries(ctx, ring);
}

static void watch_ring(struct context *ctx)
{
	struct onesided_cmd_arm arm = { .eventfd = event_fd };
	struct onesided_cmd_help help = {};
	struct pollfd watched = { .fd = ctx->rings[roll(RINGS)].fd, .events = POLLIN };

	if (one_in(2))
		CALL(watched.fd, IOC(RING_HELP), help);
	else if (one_in(2))
		CALL(watched.fd, IOC(RING_ARM), arm);
	else
		CHECK(poll(&watched, 1, 0) >= 0);
}

static void cancel(struct context *ctx)
{
	struct onesided_cmd_cancel cmd = { .user_data = roll(ANY_USER_DATA) };

	CALL(ctx->queues[roll(QUEUES)], IOC(CANCEL), cmd);
}

static void hold(struct context *ctx)
{
	struct onesided_cmd_hold cmd = { .flags = one_in(4) ? ONESIDED_HOLD_NOTIFICATIONS : 0,
					 .home = ctx->home };

	CALL(ctx->fd, IOC(HOLD), cmd);
}

static void repair(struct context *ctx, size_t queue, size_t region, int error)
{
	careful = true;
	if (error == -ESTALE || error == -ENOENT || error == -ERANGE || error == -EACCES)
		make_region(ctx, region);
	if (error == -ENOENT)
		renew_peer(ctx);
	if ((error == -EAGAIN && one_in(4)) || error == -EBADFD)
		if (make_queue(ctx, queue))
			make_ring(ctx, queue);
}

static bool spoil_batch(void)
{
	if (!one_in(3))
		return false;
	if (one_in(8))
		spoil(desk->shapes, sizeof(desk->shapes));
	else if (one_in(16))
		spoil(desk->pieces, sizeof(desk->pieces));
	else
		spoil(&desk->ops[roll(desk->count)], sizeof(*desk->ops));
	return true;
}

static void fill_desk(struct context *ctx, size_t region)
{
	const size_t target = roll(CONTEXTS);
	struct any_aim aim = { .region = ctx->regions[region],
			       .key = contexts[target].keys[roll(REGIONS)],
			       .claim = ctx->claim,
			       .memory = memory_of(ctx, region) };

	if (!ctx->peers[target])
		dial(ctx, target);
	aim.peer = ctx->peers[target];
	any_batch_fill(desk, &aim);
}

/* Fills slots with anything, invited or not, and leaves them to whichever call comes next. */
static void post_slots(struct context *ctx)
{
	struct onesided_sq *sq = mmap(NULL, sizeof(*sq), PROT_READ | PROT_WRITE, MAP_SHARED,
				      ctx->queues[roll(QUEUES)], 0);
	uint32_t tail;

	CHECK(sq != MAP_FAILED);
	fill_desk(ctx, roll(REGIONS));
	spoil_batch();
	tail = sq->tail;
	for (size_t i = 0; i < desk->count; i++, tail++)
		memcpy(sq->slots[tail % ONESIDED_SQ_SLOTS].op, &desk->ops[i],
		       sizeof(sq->slots->op));
	if (one_in(32))
		spoil(&tail, sizeof(tail));
	__atomic_store_n(&sq->tail, tail, __ATOMIC_RELEASE);
	munmap(sq, sizeof(*sq));
}

static void submit(struct context *ctx)
{
	size_t queue = roll(QUEUES), region = roll(REGIONS);
	struct onesided_cmd_submit cmd = { sizeof(cmd), sizeof(*desk->ops), (uintptr_t)desk->ops };
	bool spoilt;
	int result;

	fill_desk(ctx, region);
	cmd.count = one_in(32) ? 0 : desk->count;
	cmd.wait_entries = roll(2);
	cmd.deadline_ns = soon();
	spoilt = spoil_batch() || (one_in(3) && maybe_spoil(&cmd, sizeof(cmd)));
	bound_wait(&cmd.deadline_ns);

	result = call(ctx->queues[queue], IOC(SUBMIT), &cmd);
	CHECK(result <= (int64_t)cmd.count);
	take_entries(ctx, &ctx->rings[queue]);
	if (!spoilt)
		repair(ctx, queue, region, result);
}

static const struct {
	void (*take)(struct context *ctx);
	unsigned int weight;
} steps[] = {
	{ submit, 1400 },      { wait_on_ring, 240 }, { watch_ring, 100 },  { cancel, 100 },
	{ change_option, 30 }, { resize_queue, 20 },  { resize_ring, 10 },  { renew_queue, 20 },
	{ renew_ring, 10 },    { renew_key, 20 },     { renew_region, 15 }, { drop_a_page, 8 },
	{ renew_peer, 8 },     { renew_listener, 5 }, { renew_home, 4 },    { close_context, 2 },
	{ hold, 10 },	       { post_slots, 100 },
};

static void take_a_step(void)
{
	unsigned int total = 0, choice;
	size_t i;

	for (i = 0; i < LENGTH_OF(steps); i++)
		total += steps[i].weight;
	choice = roll(total);
	for (i = 0; choice >= steps[i].weight; i++)
		choice -= steps[i].weight;
	careful = false;
	steps[i].take(&contexts[roll(CONTEXTS)]);
}

static void *map_at(uint8_t *address, size_t size)
{
	CHECK(mmap(address, size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == address);
	return address;
}

/* Whether some ioctl or opcode has yet to succeed. */
static bool has_gaps(void)
{
	unsigned int ioctls = 0;

	for (size_t i = ONESIDED_OP_PUT; i < LENGTH_OF(completions); i++)
		if (!completions[i])
			return true;
	for (size_t i = 0; i < LENGTH_OF(successes); i++)
		ioctls += successes[i] != 0;
	return ioctls < IOCTLS;
}

static void *make_calls(void *number)
{
	int64_t end = now_ms() + plan.ms;

	dice_seed(plan.seed + 1 + (uintptr_t)number);
	desk = map_at(DESKS + (uintptr_t)number * MIB, sizeof(*desk));
	for (unsigned long i = 0;
	     (i < plan.steps && now_ms() < end) || (plan.thorough && has_gaps()); i++)
		take_a_step();
	munmap(desk, sizeof(*desk));
	return NULL;
}

/* An entry's kind and status are spared, for the sake of the check for EPROTO. */
static void scribble_on_ring(struct ring *ring)
{
	struct onesided_ring_header *header;

	pthread_mutex_lock(&ring->lock);
	header = ring->header;
	if (one_in(2))
		spoil(&header->head, sizeof(header->head));
	else if (one_in(4))
		spoil(header, offsetof(struct onesided_ring_header, pad1) + sizeof(uint32_t));
	else
		spoil(&header->entries[0].peer, sizeof(*header->entries) - sizeof(uint64_t));
	pthread_mutex_unlock(&ring->lock);
}

static void *scribble(void *unused)
{
	dice_seed(plan.seed + 1 + THREADS);
	while (!finished) {
		struct context *ctx = &contexts[roll(CONTEXTS)];
		uint8_t *counters = memory_of(ctx, roll(REGIONS)) + ANY_COUNTERS_AT;

		if (one_in(2))
			scribble_on_ring(&ctx->rings[roll(RINGS)]);
		else if (one_in(4))
			memset(counters, 0, ANY_SPAN - ANY_COUNTERS_AT);
		else
			spoil(counters, ANY_SPAN - ANY_COUNTERS_AT);
		/* The guest has two CPUs, and the calls need them. */
		if (++scribbles % 4 == 0)
			usleep(2000);
	}
	return unused;
}

static void open_contexts(void)
{
	dice_seed(plan.seed);
	MUST(onesided_address_parse(guest_host(this_guest(), AF_INET), &own_address));
	map_at(ARENA, ARENA_SIZE);
	event_fd = MUST(eventfd(0, EFD_CLOEXEC));
	for (struct context *ctx = contexts; ctx < contexts + CONTEXTS; ctx++) {
		ctx->fd = MUST(dup(event_fd));
		for (size_t i = 0; i < QUEUES; i++)
			ctx->queues[i] = MUST(dup(event_fd));
		for (size_t i = 0; i < RINGS; i++)
			ctx->rings[i] = (struct ring){ .fd = MUST(dup(event_fd)),
						       .lock = PTHREAD_MUTEX_INITIALIZER };
		renew_context(ctx);
	}
}

static void close_contexts(void)
{
	for (struct context *ctx = contexts; ctx < contexts + CONTEXTS; ctx++) {
		close(ctx->fd);
		for (size_t i = 0; i < QUEUES; i++)
			close(ctx->queues[i]);
		for (size_t i = 0; i < RINGS; i++) {
			close(ctx->rings[i].fd);
			munmap(ctx->rings[i].header, ctx->rings[i].length);
		}
	}
	close(event_fd);
}

static void report(void)
{
	unsigned long total = 0;

	fprintf(stderr, "# successes by opcode:");
	for (size_t i = ONESIDED_OP_PUT; i < LENGTH_OF(completions); i++) {
		fprintf(stderr, " %lu", completions[i]);
		total += completions[i];
	}
	fprintf(stderr, "\n# %lu calls, %lu refused; %lu operations succeeded; %lu scribbles\n",
		calls, refusals, total, scribbles);
	CHECK(refusals && total && scribbles);
}

void fuzz_ioctls(struct fuzz_plan wanted)
{
	pthread_t callers[THREADS], scribbler;
	struct node here, there;

	plan = wanted;
	holdings_start();
	open_contexts();
	CHECK(!pthread_create(&scribbler, NULL, scribble, NULL));
	for (uintptr_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&callers[i], NULL, make_calls, (void *)i));
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(callers[i], NULL);
	finished = true;
	pthread_join(scribbler, NULL);
	close_contexts();

	node_open(&here);
	node_open(&there);
	node_join(&here, &there);
	CHECK(round_trip(&here));
	node_close(&here);
	node_close(&there);
	check_all_returned();
	report();
}
