// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=debug slow=debug-rxe,debug-siw quick=debug-none
/* Each call with its first, second, ... allocation or user copy failed, and two brief storms. */
#include <fcntl.h>
#include <sys/mman.h>

#include "support/commands.h"
#include "support/holdings.h"
#include "support/trials.h"

/* One port, so that a listener left behind would be in the next one's way. */
#define PORT 7499
#define STORM_SEED 1
#define STORM_ROUNDS 48

static unsigned int nth, injected;
static bool struck;

static void arm(void)
{
	fault_arm(nth);
}

static void disarm(void)
{
	struck = fault_disarm();
	injected += struck;
}

static void start_sweep(void)
{
	faults_choose_own();
	holdings_start();
}

static void end_sweep(void)
{
	fprintf(stderr, "# %u faults injected\n", injected);
	CHECK(injected);
	check_all_returned();
}

static void check_refusal(const char *call, int error)
{
	if (!struck || (error != -ENOMEM && error != -EFAULT))
		FAIL("%s gave %d at fault %u, which %s", call, error, nth,
		     struck ? "struck" : "never came");
}

FIXTURE(faults){};

FIXTURE_SETUP(faults)
{
}

/* In the parent, which is still root, and runs even after a failure. */
FIXTURE_TEARDOWN_PARENT(faults)
{
	faults_end();
}

TEST_F(faults, open)
{
	start_sweep();
	for (nth = 1, struck = true; struck; nth++) {
		int fd;

		arm();
		fd = open(ONESIDED_DEVICE, O_RDWR | O_CLOEXEC);
		fd = fd < 0 ? -errno : fd;
		disarm();
		if (fd < 0) {
			check_refusal("open", fd);
			continue;
		}
		ASSERT_EQ(0, bytes_charged(fd));
		close(fd);
	}
	end_sweep();
}

TEST_F(faults, mmap)
{
	start_sweep();
	prepare(IOC(RING_CREATE));
	cmd.ring.entries = 1024;
	ASSERT_TRUE(gives(IOC(RING_CREATE), 0, "no fault"));
	for (nth = 1, struck = true; struck; nth++) {
		/* Far from all else, so that each try needs page tables of its own. */
		void *place = (void *)((uintptr_t)nth << 40);
		struct onesided_ring_header *header;
		int error;

		arm();
		header = mmap(place, cmd.ring.out_map_length, PROT_READ | PROT_WRITE, MAP_SHARED,
			      cmd.ring.out_fd, 0);
		error = -errno;
		disarm();
		if (header == MAP_FAILED) {
			check_refusal("mmap", error);
			ASSERT_EQ(-1, msync(place, PAGE, MS_ASYNC));
			continue;
		}
		ASSERT_EQ(1023, header->mask);
		ASSERT_EQ(0, header->entries[1023].kind);
		munmap(header, cmd.ring.out_map_length);
	}
	close(cmd.ring.out_fd);
	node_close(&node);
	end_sweep();
}

/* All that a call could change, as text. */
struct state {
	char text[512];
};

static struct node partner;
/* The node again, with a ring, a queue, memory and a peer that no command touches. */
static struct node witness;

static struct state state_now(void)
{
	struct onesided_cmd_queue too_deep = {
		.size = sizeof(too_deep),
		.ring_fd = onesided_ring_fd(node.ring),
		.depth = ONESIDED_RING_MAX,
	};
	int context = onesided_fd(node.ctx), fd, length;
	struct state state = {};
	uint64_t deadline;

	CHECK_EQ(-ENOBUFS, try_ioctl(context, IOC(QUEUE_CREATE), &too_deep));
	MUST(onesided_get_option(node.ctx, ONESIDED_OPT_DEADLINE_MS, &deadline));
	length = snprintf(state.text, sizeof(state.text),
			  "room %llu of %llu, deadline %ju, charged %jd, free %#jx, entry %d\n",
			  too_deep.out_limit.used, too_deep.out_limit.allowed, (uintmax_t)deadline,
			  (intmax_t)bytes_charged(context), (uintmax_t)free_descriptors(),
			  ring_is_readable(node.ring));
	fd = open(node_fdinfo_path(&node), O_RDONLY | O_CLOEXEC);
	CHECK(read(fd, state.text + length, sizeof(state.text) - length - 1) > 0);
	close(fd);
	return state;
}

/* An object that was never handed out may take a moment to go. */
static void check_unchanged(const char *call, const struct state *before)
{
	int64_t since = now_ms();

	for (struct state now = state_now(); strcmp(now.text, before->text); now = state_now()) {
		if (now_ms() - since > patience_ms())
			FAIL("%s failed at fault %u, and changed\n%s\nto\n%s", call, nth,
			     before->text, now.text);
		usleep(1000);
	}
}

static struct state prepare_with_witness(unsigned long request)
{
	const struct onesided_op masked = { .opcode = ONESIDED_OP_RECV, .ignore = 3, .space = 1 };
	static uint8_t memory[SMALL];

	prepare(request);
	if (request == IOC(LISTEN))
		cmd.endpoint.address.port = PORT;
	if (request == IOC(CONNECT)) {
		MUST(onesided_address_parse(partner.address, &cmd.endpoint.address));
		cmd.endpoint.secret = (uintptr_t)SECRET;
		cmd.endpoint.secret_length = strlen(SECRET);
	}
	witness = node;
	MUST(onesided_ring_create(node.ctx, 2, 0, &witness.ring));
	MUST(onesided_queue_create(witness.ring, 2, 0, &witness.queue));
	/* No message comes for it, and a peer that is half made must not end it. */
	post(&witness, masked);
	/* A connection to itself has to be whole before its peers are counted. */
	if (node.peer)
		run(&witness, lookup_op(&witness, NODE_NAME), 0);
	witness.memory = memory;
	witness.region = node_register(&node, memory, sizeof(memory), 0);
	node_connect(&witness, partner.address);
	return state_now();
}

static void check_usable(void)
{
	static uint64_t seed;

	fill(partner.memory, SMALL, ++seed);
	run(&witness, get_op(&witness, 0, 0, SMALL), 0);
	CHECK(is_filled(witness.memory, SMALL, seed));
}

static void close_descriptors(unsigned long request)
{
	if (request == IOC(RING_CREATE))
		close(cmd.ring.out_fd);
	if (request == IOC(QUEUE_CREATE))
		close(cmd.queue.out_fd);
	if (request == IOC(RING_ARM))
		close(cmd.arm.eventfd);
}

/* The same command goes to the same node until it succeeds, as it could not if half done. */
static void sweep_ioctl(unsigned long request)
{
	struct state before;
	union command valid;
	bool spent = true;
	char call[32];

	snprintf(call, sizeof(call), "ioctl %#lx", request);
	for (nth = 1, struck = true; struck; nth++) {
		int result;

		if (spent) {
			before = prepare_with_witness(request);
			valid = cmd;
		}
		cmd = valid;
		arm();
		result = try_ioctl(descriptor_for(request), request, &cmd);
		disarm();
		spent = result >= 0;
		/*
		 * So says TCP, under siw, when it cannot allocate its record of a port. A port that
		 * really was left taken would still fail the last try, which no fault strikes.
		 */
		if (request == IOC(LISTEN) && result == -EADDRINUSE && struck &&
		    !strcmp(rig_variable("GUEST_RDMA"), "siw"))
			result = -ENOMEM;
		if (spent) {
			close_descriptors(request);
		} else {
			check_refusal(call, result);
			check_unchanged(call, &before);
		}
		if (!spent || request != IOC(CLOSE))
			check_usable();
	}
}

TEST_F_TIMEOUT(faults, ioctls, 240)
{
	start_sweep();
	node_open(&partner, .size = PAGE, .no_events = true);
	node_listen(&partner);
	/* Submissions have the next test. */
	for (const struct request *r = requests; r < REQUESTS_END; r++)
		if (r->number != IOC(SUBMIT))
			sweep_ioctl(r->number);
	node_close(&node);
	node_close(&partner);
	end_sweep();
}

TEST_F_TIMEOUT(faults, operations, 240)
{
	struct trial_tally tally;

	start_sweep();
	trials_open();
	for (size_t i = 0; i < trial_count; i++)
		for (nth = 1, struck = true; struck; nth++)
			trial_run(i, arm, disarm);
	tally = trials_close();
	/* Each has to allocate its request, and has a last run that no fault reaches. */
	EXPECT_GE(tally.refused, trial_count);
	EXPECT_GE(tally.succeeded, trial_count);
	end_sweep();
}

TEST_F(faults, every_third_in_softirqs)
{
	trials_in_storm((struct storm){ STORM_ATOMIC, .interval = 3, .percent = 100 }, STORM_SEED,
			STORM_ROUNDS);
}

TEST_F(faults, every_third_in_workers)
{
	trials_in_storm((struct storm){ STORM_WORKERS, .interval = 3, .percent = 100 }, STORM_SEED,
			STORM_ROUNDS);
}

TEST_HARNESS_MAIN
