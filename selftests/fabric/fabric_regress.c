// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* Corners of the provider that are easy to get wrong. */
#include <errno.h>
#include <pthread.h>

/* What the module still holds for an endpoint cannot be seen through libfabric. */
#include "fabric/provider.h"
#include "support/fabric.h"
#include "support/harness.h"

#define WAITERS 3
#define ROUNDS 4

struct waiter {
	pthread_t thread;
	struct fid_cq *cq;
	atomic_int id;
};

static void *wait_for_a_signal(void *arg)
{
	struct waiter *waiter = arg;
	struct fi_cq_tagged_entry entry;

	waiter->id = gettid();
	CHECK_EQ(-FI_EAGAIN, fi_cq_sread(waiter->cq, &entry, 1, NULL, -1));
	waiter->id = 0;
	return NULL;
}

static bool is_asleep(int id)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", id);
	file = fopen(path, "re");
	CHECK(file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
	fclose(file);
	return state == 'S';
}

TEST(a_signal_wakes_every_waiting_thread)
{
	struct waiter waiters[WAITERS] = { 0 };
	struct end end;

	end_open(&end);
	/* One at a time, so that none is merely waiting for the lock. */
	for (int i = 0; i < WAITERS; i++) {
		waiters[i].cq = end.rx;
		ASSERT_EQ(0,
			  pthread_create(&waiters[i].thread, NULL, wait_for_a_signal, &waiters[i]));
		EVENTUALLY(waiters[i].id && is_asleep(waiters[i].id));
	}
	FI(fi_cq_signal(end.rx));
	for (int i = 0; i < WAITERS; i++) {
		EVENTUALLY(!waiters[i].id);
		pthread_join(waiters[i].thread, NULL);
	}
	end_close(&end);
}

static bool holds_a_message(const struct end *end, uint32_t home)
{
	const struct onesided_op probe = { .opcode = ONESIDED_OP_PROBE,
					   .peer = ONESIDED_PEER_AT(home),
					   .space = OSFI_SPACE_TAGGED,
					   .ignore = UINT64_MAX };
	const int ret = onesided_message(OSFI_OF(domain, end->domain)->ctx, &probe, NULL, -1);

	CHECK(!ret || ret == -ENOTCONN);
	return !ret;
}

/* The sends race with the close, so that some arrive behind it. */
TEST(a_closed_endpoint_keeps_no_late_message)
{
	struct end stays, closes, sender;

	end_open(&stays);
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t home;

		end_open(&closes, .beside = &stays);
		end_open(&sender);
		end_join(&closes, &sender);
		home = OSFI_OF(ep, closes.ep)->home;
		ASSERT_TRUE(end_reaches(&sender, &closes, 8));
		FI(trecv_with(&sender, NULL, 0, sender.peer, 1, CONTEXT(1), 0));
		for (int i = 0; i < 256; i++)
			FI(tsend_with(&sender, sender.memory, 2048, 1, NULL, FI_MORE));
		FI(tsend_with(&sender, NULL, 0, 1, NULL, 0));
		end_close(&closes);
		ASSERT_NE(0, cq_next(sender.rx).err);
		end_close(&sender);
		EVENTUALLY(cq_is_empty(stays.rx) && !holds_a_message(&stays, home));
	}
	end_close(&stays);
}

TEST(a_closed_endpoint_keeps_no_claimed_message)
{
	struct onesided_op discard = { .opcode = ONESIDED_OP_DISCARD };
	struct fi_context context;
	struct end stays, closes;

	end_open(&stays);
	end_open(&closes, .beside = &stays);
	end_join(&stays, &closes);
	FI(tsend_with(&stays, NULL, 0, 1, NULL, 0));
	end_await(&closes, closes.peer, 1);
	FI(trecv_with(&closes, NULL, 0, closes.peer, 1, &context, FI_PEEK | FI_CLAIM));
	cq_expect(closes.rx, &context, 0);
	end_close(&closes);
	memcpy(&discard.claim, &context, sizeof(discard.claim));
	EXPECT_EQ(-ENOMSG,
		  onesided_message(OSFI_OF(domain, stays.domain)->ctx, &discard, NULL, -1));
	end_close(&stays);
}

FABRIC_MAIN
