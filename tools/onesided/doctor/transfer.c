// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* doctor: pinning memory, and moving it between two contexts through the RDMA device. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../util/output.h"
#include "../util/size.h"
#include "doctor.h"

/* What each end pins. */
#define END_SIZE (512U << 10)
/* Too long for a frame, so that the device reads and writes the memory itself. */
#define LENGTH (128U << 10)

/* The same-host link would work with any device, or with none. */
static void end_open(struct end *end)
{
	must(onesided_open(&end->ctx));
	must(onesided_set_option(end->ctx, ONESIDED_OPT_LINK, ONESIDED_LINK_VERBS));
}

void ends_open(struct ends *ends)
{
	*ends = (struct ends){ 0 };
	/* A throw-away secret, since using the user's would create its file. */
	must(onesided_secret_generate(ends->secret));
	end_open(&ends->source);
	end_open(&ends->target);
}

void ends_close(struct ends *ends)
{
	onesided_close(ends->source.ctx);
	onesided_close(ends->target.ctx);
	free(ends->source.memory);
	free(ends->target.memory);
}

static bool pin(struct end *end)
{
	int ret;

	end->memory = aligned_alloc(getpagesize(), END_SIZE);
	if (!end->memory)
		die("out of memory");
	ret = onesided_register(end->ctx, end->memory, END_SIZE, 0, &end->region);
	return ret != -EDQUOT && !must(ret);
}

/* By trial, since the user's other processes share the limit and root is exempt. */
void check_memlock(struct ends *ends)
{
	char wanted[SIZE_TEXT_SIZE], text[SIZE_TEXT_SIZE];
	const char *allowed = "unlimited";
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		die("cannot read the memlock limit: %m");
	if (limit.rlim_cur != RLIM_INFINITY)
		allowed = size_text((double)limit.rlim_cur, text);
	size_text(2 * END_SIZE, wanted);

	ends->pinned = pin(&ends->source) && pin(&ends->target);
	if (ends->pinned) {
		report(OK, "memlock: pinned %s; the limit is %s", wanted, allowed);
	} else {
		report(FAIL, "memlock: cannot pin %s; all of this user's processes share %s",
		       wanted, allowed);
		report(FIX, "sudo prlimit --memlock=unlimited --pid $$");
	}
}

/* Gives the status of a put, or else of a get that brings its bytes back beside them. */
static int put_and_get(struct ends *ends, uint32_t peer, uint64_t key)
{
	struct onesided_op op = {
		.opcode = ONESIDED_OP_PUT,
		.peer = peer,
		.key = key,
		.length = LENGTH,
		.region = ends->source.region,
	};
	struct onesided_entry entries[2];
	struct onesided_queue *queue;
	struct onesided_ring *ring;

	must(onesided_ring_create(ends->source.ctx, 2, 0, &ring));
	must(onesided_queue_create(ring, 2, 0, &queue));
	must(onesided_submit(queue, &op, 1));
	op.opcode = ONESIDED_OP_GET;
	op.flags = ONESIDED_F_FENCE;
	op.local = LENGTH;
	must(onesided_submit(queue, &op, 1));
	for (int taken = 0; taken < 2;) {
		const int count = onesided_wait(ring, entries + taken, 1, 1, -1);

		if (count != -EINTR)
			taken += must(count);
	}
	onesided_queue_destroy(queue);
	must(onesided_ring_destroy(ring));
	return entries[0].status ? entries[0].status : entries[1].status;
}

/* On Linux 6.1 rxe's connection manager can be dead while its queue pair still reads as ready. */
static bool blames_device(const char *interface)
{
	struct port *ports;
	const size_t count = list_ports(&ports);
	bool blamed = false;

	for (size_t i = 0; i < count && !blamed; i++)
		blamed = !strcmp(ports[i].interface, interface) && advise_new_device(&ports[i]);
	free(ports);
	return blamed;
}

void check_transfer(struct ends *ends, const char *address, const char *interface)
{
	const size_t words = LENGTH / sizeof(uint64_t);
	uint64_t *sent = ends->source.memory, *returned = sent + words;
	uint64_t *landed = ends->target.memory, key;
	char size[SIZE_TEXT_SIZE];
	uint32_t peer;
	int status;

	for (size_t i = 0; i < words; i++) {
		sent[i] = ~(uint64_t)i;
		landed[i] = returned[i] = 0;
	}
	must(onesided_key_create(ends->target.ctx, ends->target.region, 0, LENGTH,
				 ONESIDED_READ | ONESIDED_WRITE, &key));
	must(onesided_connect(ends->source.ctx, address, ends->secret, &peer));
	status = put_and_get(ends, peer, key);

	if (!status && !memcmp(sent, landed, LENGTH) && !memcmp(sent, returned, LENGTH)) {
		report(OK, "transfer: %s to %s and back", size_text(LENGTH, size), address);
		return;
	}
	report(FAIL, "transfer: to %s: %s", address,
	       status ? onesided_status_text(status) : "the bytes arrived changed");
	if (status != -ETIMEDOUT || !blames_device(interface))
		report(TRY, "ip route show table all; sudo dmesg | tail");
}
