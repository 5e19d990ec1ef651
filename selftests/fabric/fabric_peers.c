// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest,debug-rxe slow=latest-rxe,debug-rxe
/* The provider's connections: who is who, who gets in, and peers that stop, close or die. */
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>

#include "support/fabric_ends.h"
#include "support/target.h"

/* The peers of all this process's contexts, as the module counts them. */
static int count_peers(void)
{
	glob_t files;
	int total = 0;

	CHECK(!glob("/proc/self/fdinfo/*", 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");
		char line[256];

		while (file && fgets(line, sizeof(line), file))
			if (!strncmp(line, "peers:", 6))
				total += atoi(line + 6);
		if (file)
			fclose(file);
	}
	globfree(&files);
	return total;
}

static void expect_letter(const struct end *end, fi_addr_t from, char letter)
{
	FI(trecv_with(end, end->memory, 1, from, 1, CONTEXT(1), 0));
	cq_expect(end->rx, 1, 0);
	CHECK_EQ(letter, *end->memory);
}

static int next_error(struct fid_cq *cq, void *context)
{
	const struct fi_cq_err_entry entry = cq_next(cq);

	CHECK(entry.op_context == context);
	return entry.err;
}

TEST_F(ends, one_connection_is_made_on_first_use)
{
	EXPECT_TRUE(cq_stays_empty(a.tx));
	EXPECT_EQ(0, count_peers());
	EXPECT_TRUE(end_reaches(&a, &b, 8));
	EXPECT_TRUE(end_reaches(&b, &a, 8));
	EXPECT_EQ(2, count_peers());
}

/* Every end sends its letter to every end, itself too, before any receives. */
static void all_to_all(void)
{
	struct end *ends[] = { &a, &b, &c };
	fi_addr_t addresses[3][3];

	for (int i = 0; i < 3; i++) {
		for (int j = 0; j < 3; j++) {
			addresses[i][j] = end_aim(ends[i], &ends[j]->card);
			FI(fi_tinject(ends[i]->ep, &"abcdefghi"[3 * i + j], 1, addresses[i][j], 1));
		}
	}
	for (int j = 0; j < 3; j++)
		for (int i = 2; i >= 0; i--)
			expect_letter(ends[j], addresses[j][i], 'a' + 3 * i + j);
}

TEST_F(ends, directed_receives_tell_domains_apart)
{
	end_open(&c);
	all_to_all();
}

TEST_F(ends, directed_receives_tell_the_endpoints_of_one_domain_apart)
{
	end_close(&b);
	end_open(&b, .beside = &a);
	end_open(&c, .beside = &a);
	all_to_all();
}

TEST_F(ends, without_the_capability_a_source_is_ignored)
{
	reopen_a(.caps = FI_TAGGED);
	FI(fi_tinject(b.ep, "b", 1, b.peer, 1));
	expect_letter(&a, end_aim(&a, &a.card), 'b');
}

TEST_F(ends, both_ends_may_dial_at_once)
{
	for (int round = 0; round < 4; round++) {
		reopen_a();
		FI(trecv_with(&a, a.memory, 1, a.peer, 1, CONTEXT(1), 0));
		FI(trecv_with(&b, b.memory, 1, b.peer, 1, CONTEXT(2), 0));
		FI(fi_tinject(a.ep, &"1234"[round], 1, a.peer, 1));
		FI(fi_tinject(b.ep, &"5678"[round], 1, b.peer, 1));
		cq_expect(a.rx, 1, 0);
		cq_expect(b.rx, 2, 0);
		EXPECT_EQ('5' + round, *a.memory);
		EXPECT_EQ('1' + round, *b.memory);
	}
}

TEST_F(ends, a_stranger_with_a_wrong_secret_stays_out)
{
	struct card forged = b.card;
	size_t length = 0;

	/* The secret ends the name. */
	EXPECT_EQ(-FI_ETOOSMALL, fi_getname(&b.ep->fid, NULL, &length));
	forged.name[length - 1] = forged.name[length - 1] == '0' ? '1' : '0';
	FI(trecv_with(&b, b.memory, 1, ANY, 1, NULL, 0));
	end_open(&c);
	end_aim(&c, &forged);
	FI(tsend_with(&c, "x", 1, 1, CONTEXT(1), 0));
	cq_expect(c.tx, 1, FI_EKEYREJECTED);
	FI(write_with(&c, "x", 1, 0, CONTEXT(2), FI_DELIVERY_COMPLETE));
	cq_expect(c.tx, 2, FI_EKEYREJECTED);
	EXPECT_TRUE(cq_stays_empty(b.rx));
	EXPECT_EQ(0, *b.memory);
	EXPECT_TRUE(end_reaches(&a, &b, 8));
}

TEST_F(ends, a_peek_finds_a_send_that_was_delivered)
{
	for (size_t tag = 0; tag < scaled(400); tag++) {
		FI(tsend_with(&a, "x", 1, tag, CONTEXT(1), FI_DELIVERY_COMPLETE));
		cq_expect(a.tx, 1, 0);
		FI(trecv_with(&b, NULL, 0, ANY, tag, CONTEXT(2), FI_PEEK));
		cq_expect(b.rx, 2, 0);
	}
}

TEST_F(ends, without_the_context_mode_a_failed_inject_has_an_entry)
{
	reopen_a(.no_contexts = true);
	FI(fi_inject_write(a.ep, "x", 1, a.peer, END_SIZE, a.peer_key));
	cq_expect(a.tx, 0, FI_EACCES);
}

TEST_F(ends, a_closed_senders_injects_can_be_received)
{
	for (int i = 0; i < 3; i++)
		FI(fi_tinject(a.ep, &"xyz"[i], 1, a.peer, 1));
	end_close(&a);
	for (int i = 0; i < 3; i++)
		expect_letter(&b, b.peer, "xyz"[i]);
	FI(trecv_with(&b, NULL, 0, b.peer, 1, CONTEXT(2), 0));
	EXPECT_NE(0, next_error(b.rx, CONTEXT(2)));
}

TEST_F(ends, closing_drops_what_is_outstanding_and_spares_the_domain)
{
	end_open(&c, .beside = &a);
	end_join(&c, &b);
	FI(trecv_with(&c, c.memory, 8, ANY, 9, NULL, 0));
	FI(tsend_with(&c, c.memory, LONG_MESSAGE, 2, NULL, 0));
	FI(tsend_with(&b, b.memory, LONG_MESSAGE, 3, CONTEXT(1), 0));
	end_await(&b, ANY, 2);
	end_await(&c, ANY, 3);
	end_close_endpoint(&c);
	EXPECT_TRUE(cq_stays_empty(c.tx) && cq_is_empty(c.rx));
	/* Its message was discarded, or its peer went first: either way it ends. */
	next_error(b.tx, CONTEXT(1));
	EXPECT_TRUE(end_reaches(&a, &b, LONG_MESSAGE));
}

/* A child opens the third end, aims it at the first, runs @body, and stops. */
static pid_t start_child(void (*body)(void))
{
	struct card *card = map_shared(PAGE);
	const pid_t pid = fork_child();
	int status;

	if (!pid) {
		end_open(&c);
		end_aim(&c, &a.card);
		*card = c.card;
		body();
		raise(SIGSTOP);
		cq_expect(c.rx, 1, 0);
		_exit(!is_filled(c.memory, LONG_MESSAGE, 1));
	}
	CHECK_EQ(pid, waitpid(pid, &status, WUNTRACED));
	CHECK(WIFSTOPPED(status));
	end_aim(&a, card);
	return pid;
}

static void kill_child(pid_t pid)
{
	CHECK(!kill(pid, SIGKILL));
	CHECK_EQ(-SIGKILL, reap(pid));
}

static void post_receive(void)
{
	FI(fi_trecv(c.ep, c.memory, LONG_MESSAGE, c.desc, ANY, 1, 0, CONTEXT(1)));
}

TEST_F(ends, a_stopped_target_connects_receives_and_serves_memory)
{
	const pid_t pid = start_child(post_receive);
	const size_t at = END_SIZE - 8;
	uint64_t old = 0;

	fill(a.memory, LONG_MESSAGE, 1);
	FI(tsend_with(&a, a.memory, LONG_MESSAGE, 1, CONTEXT(1), FI_MATCH_COMPLETE));
	cq_expect(a.tx, 1, 0);
	FI(write_with(&a, &(uint64_t){ 40 }, 8, at, CONTEXT(2), FI_DELIVERY_COMPLETE));
	cq_expect(a.tx, 2, 0);
	FI(fi_fetch_atomic(a.ep, &(uint64_t){ 2 }, 1, NULL, &old, NULL, a.peer, at, a.peer_key,
			   FI_UINT64, FI_SUM, CONTEXT(3)));
	cq_expect(a.tx, 3, 0);
	FI(fi_read(a.ep, a.memory, 8, a.desc, a.peer, at, a.peer_key, CONTEXT(4)));
	cq_expect(a.tx, 4, 0);
	EXPECT_EQ(40, old);
	EXPECT_EQ(42, *(uint64_t *)a.memory);
	CHECK(!kill(pid, SIGCONT));
	EXPECT_EQ(0, reap(pid));
}

static void send_and_close(void)
{
	FI(tsend_with(&c, "x", 1, 1, NULL, 0));
	cq_drain(c.tx, 1);
	FI(fi_tinject(c.ep, "y", 1, c.peer, 1));
	end_close(&c);
}

TEST_F(ends, messages_outlive_the_process_that_sent_them)
{
	kill_child(start_child(send_and_close));
	expect_letter(&a, a.peer, 'x');
	expect_letter(&a, a.peer, 'y');
}

TEST_F(ends, a_killed_peer_fails_all_that_names_it_and_nothing_else)
{
	const pid_t pid = start_child(post_receive);
	uintptr_t failed = 0;
	struct fi_cq_tagged_entry entry;
	int64_t death;
	ssize_t ret;

	FI(trecv_with(&a, a.memory, 1, ANY, 1, CONTEXT(9), 0));
	FI(trecv_with(&a, NULL, 0, a.peer, 2, CONTEXT(8), 0));
	FI(tsend_with(&a, a.memory + PAGE, LONG_MESSAGE, 2, CONTEXT(1), 0));
	FI(tsend_with(&a, NULL, 0, 2, CONTEXT(2), FI_MATCH_COMPLETE));
	FI(tsend_with(&a, NULL, 0, 2, CONTEXT(7), 0));
	cq_expect(a.tx, 7, 0);
	kill_child(pid);
	death = now_ms();
	EXPECT_NE(0, next_error(a.rx, CONTEXT(8)));
	for (int i = 0; i < 2; i++) {
		const struct fi_cq_err_entry error = cq_next(a.tx);

		failed |= error.err ? (uintptr_t)error.op_context : 0;
	}
	EXPECT_EQ(1 | 2, failed);
	EXPECT_LE(now_ms() - death, DEFAULT_DEADLINE_MS);

	FI(fi_read(a.ep, a.memory, 8, a.desc, a.peer, 0, a.peer_key, CONTEXT(3)));
	EXPECT_NE(0, next_error(a.tx, CONTEXT(3)));
	FI(fi_tinject(a.ep, NULL, 0, a.peer, 1));
	/* This program has said FI_CONTEXT, so no entry comes without one. */
	ret = fi_cq_sread(a.tx, &entry, 1, NULL, patience_ms());
	EXPECT_TRUE(ret == -FI_ECONNREFUSED || ret == -FI_ECONNRESET);
	FI(fi_tinject(b.ep, "b", 1, b.peer, 1));
	cq_expect(a.rx, 9, 0);
}

FABRIC_MAIN
