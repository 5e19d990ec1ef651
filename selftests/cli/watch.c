// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw,debug-rxe
/* What show, top and monitor print, and what fdinfo and the tracepoints give. */
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "support/harness.h"
#include "support/message.h"
#include "support/sync.h"

#define TRACING "/sys/kernel/debug/tracing"
#define RECEIVE_BUFFER "/proc/sys/net/core/rmem_default"
#define STABLE_LENGTH 77
#define CHURN_EVERY 10

static struct node here, there;

struct tool {
	pid_t pid;
	FILE *out;
};

/* Each test is a process of its own, so no text is freed. */
static __attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	CHECK(vasprintf(&text, format, args) >= 0);
	va_end(args);
	return text;
}

static char *read_all(FILE *file)
{
	size_t size = 0;
	char *text = NULL;

	CHECK(file);
	CHECK(getdelim(&text, &size, '\0', file) > 0);
	fclose(file);
	return text;
}

static void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC);

	CHECK(fd >= 0);
	CHECK_EQ(strlen(text), write(fd, text, strlen(text)));
	close(fd);
}

/* The saved id stays 0, so there is a way back; a program that is run loses it. */
static void act_as(uid_t user)
{
	CHECK(!setresuid(0, 0, 0));
	CHECK(!setresuid(user, user, 0));
}

static uid_t fresh_user(void)
{
	return 100000 + getpid();
}

static struct tool start_with(uid_t user, char *const *argv)
{
	/* The user may have no right to the directories above it. */
	int program = open("build/bin/onesided", O_PATH | O_CLOEXEC), ends[2];
	struct tool tool;

	CHECK(program >= 0);
	CHECK(!pipe2(ends, O_CLOEXEC));
	tool.pid = fork_child();
	if (!tool.pid) {
		dup2(ends[1], STDOUT_FILENO);
		act_as(user);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		fexecve(program, argv, (char *[]){ NULL });
		_exit(127);
	}
	close(program);
	close(ends[1]);
	tool.out = fdopen(ends[0], "r");
	return tool;
}

#define start(user, ...) start_with(user, (char *[]){ "onesided", __VA_ARGS__, NULL })

static char *finish(struct tool tool)
{
	char *text = read_all(tool.out);

	CHECK_EQ(0, reap(tool.pid));
	return text;
}

static void stop(struct tool tool)
{
	kill(tool.pid, SIGKILL);
	CHECK_EQ(-SIGKILL, reap(tool.pid));
}

/* Gives the text from the first line that matches a shell pattern. */
static const char *find_line(const char *where, const char *text, const char *pattern)
{
	for (const char *line = text; *line; line += strcspn(line, "\n"), line += !!*line)
		if (!fnmatch(pattern, strndup(line, strcspn(line, "\n")), 0))
			return line;
	fail_at(where, "no line matches '%s' in:\n%s", pattern, text);
}

#define HAS_LINE(text, ...) find_line(WHERE, text, text_of(__VA_ARGS__))

static void await_line(struct tool tool, const char *pattern)
{
	char line[1024];

	do {
		if (!fgets(line, sizeof(line), tool.out))
			FAIL("no line matches '%s'", pattern);
		printf("# %s", line);
		line[strcspn(line, "\n")] = '\0';
	} while (fnmatch(pattern, line, 0));
}

static struct tool listening(struct tool monitor)
{
	await_line(monitor, "??:??:??.??? listening for events");
	return monitor;
}

static char *fdinfo(const struct node *node)
{
	return read_all(fopen(node_fdinfo_path(node), "r"));
}

static unsigned int id_of(const struct node *node)
{
	return strtoul(strchr(HAS_LINE(fdinfo(node), "context:\t*"), '\t'), NULL, 10);
}

static void await_event(struct tool monitor, unsigned int context, const char *pattern)
{
	await_line(monitor,
		   text_of("* pid %d \"watch\" context %u: %s", getpid(), context, pattern));
}

/* A context's part of the JSON, or NULL. */
static char *part_of(const char *json, const struct node *node)
{
	const char *first = strstr(json, text_of("{\"context\":%u,", id_of(node)));
	const char *end = first ? strstr(first, "\n{\"context\":") : NULL;

	return first ? strndup(first, end ? end - first : strlen(first)) : NULL;
}

static char *shown(const struct node *node)
{
	char *part = part_of(finish(start(0, "show", "--json")), node);

	CHECK(part);
	return part;
}

static void check_no_key(const char *text, uint64_t key)
{
	CHECK(!strcasestr(text, text_of("%" PRIx64, key)));
	CHECK(!strstr(text, text_of("%" PRIu64, key)));
	CHECK(!strstr(text, SECRET));
}

/* Leaves @here aimed at a key with every right. */
static void join_both(void)
{
	node_open(&here, .size = LARGE);
	node_open(&there, .size = LARGE);
	node_allow_all(&there, NULL);
	node_join(&here, &there);
	here.peer_key = there.key;
}

static void leave_a_message(void)
{
	post(&here, send_op(&here, 0xfedcba9876543210, here.memory, 70));
	await_message(&there, 0xfedcba9876543210);
	drain(here.ring, 1);
}

TEST(show_gives_every_kind_of_object)
{
	const bool local = link_within_guest() == ONESIDED_LINK_LOCAL;
	const char *link = local ? "local" : "verbs";
	const char *device = local ? "null" : text_of("\"%s0\"", rig_variable("GUEST_RDMA"));
	const char *json, *mine, *theirs, *text;
	struct node third;
	uint32_t read_only;

	join_both();
	read_only = node_register(&there, map_private(2 * PAGE) + PAGE - 1, 2,
				  ONESIDED_REGION_READ_ONLY);
	run(&here, put_op(&here, 0, 0, 1000), 0);
	run(&here, get_op(&here, 0, 0, 300), 0);
	post(&here, get_op(&here, 0, LARGE - 1, 2));
	CHECK_EQ(-ERANGE, next_entry(here.ring).status);
	leave_a_message();
	run(&here, lock_op(&here, 24), 0);
	node_open(&third, .size = PAGE, .depth = 8);
	node_reach(&third, &there);
	wait_in_line(&third, shared_op(&third, 24));

	json = finish(start(0, "show", "--json"));
	mine = part_of(json, &here);
	theirs = part_of(json, &there);
	CHECK(mine && theirs && part_of(json, &third));
	HAS_LINE(theirs,
		 "*,\"pid\":%d,\"process\":\"watch\",\"uid\":0,\"region_count\":2,\"keys\":2,"
		 "\"pinned\":%zu,*,\"pin_limit\":null,\"messages\":1,*",
		 getpid(), LARGE + 2 * PAGE);
	HAS_LINE(theirs,
		 "{\"message_from\":%u,\"space\":0,\"tag\":\"0xfedcba9876543210\",\"length\":70}],",
		 there.peer);
	HAS_LINE(theirs, "{\"listener\":%u,\"address\":\"%s\"}],", there.listener, there.address);
	HAS_LINE(mine, "\"listeners\":\\[],");
	/* The lookup, the put, two gets, the send and the lock. */
	HAS_LINE(mine,
		 "{\"peer\":%u,\"address\":\"%s\",\"state\":\"up\",\"mirror\":false,"
		 "\"link\":\"%s\",\"device\":%s,\"bytes_out\":1070,\"bytes_in\":300,"
		 "\"operations\":6,\"errors\":1,\"frames_out\":[1-9]*,\"frames_in\":[1-9]*,"
		 "\"notify_credits\":%d,*,\"silent_ms\":[0-9]*}],",
		 here.peer, there.address, link, device, NOTIFY_CREDITS);
	HAS_LINE(theirs, "{\"peer\":%u,*,\"bytes_out\":0,\"bytes_in\":70,*,\"messages\":1,*",
		 there.peer);
	HAS_LINE(part_of(json, &third), "{\"queue\":*,\"depth\":8,\"pending\":1,*");
	HAS_LINE(theirs,
		 "{\"region\":%u,\"length\":%zu,\"pinned\":%zu,\"read_only\":false,\"keys\":2,"
		 "\"names\":\\[\"memory\"]}*",
		 there.region, LARGE, LARGE);
	HAS_LINE(theirs,
		 "{\"region\":%u,\"length\":2,\"pinned\":%zu,\"read_only\":true,\"keys\":0,"
		 "\"names\":\\[]}*",
		 read_only, 2 * PAGE);
	HAS_LINE(theirs,
		 "{\"lock_in_region\":%u,\"offset\":24,\"shared\":false,\"in_doubt\":false,"
		 "\"holder_count\":1,\"holders\":\\[%u],\"waiter_count\":1,\"waiters\":\\[%u]}]}*",
		 there.region, there.peer, expect(there.events, ONESIDED_EVENT_PEER_UP, 0).peer);

	text = finish(start(0, "show"));
	HAS_LINE(text, "context %u: pid %d, process \"watch\", uid 0, *, pinned 40.0 KiB, *",
		 id_of(&there), getpid());
	HAS_LINE(text, "  peer %u: address %s, state up, link \"%s\", *", here.peer, there.address,
		 link);
	HAS_LINE(text, "  region %u: length 2 B, pinned 8.0 KiB, read only, keys 0", read_only);
	for (int i = 0; i < 2; i++) {
		check_no_key(i ? json : text, here.key);
		check_no_key(i ? json : text, there.key);
	}

	text = fdinfo(&there);
	HAS_LINE(text, "peers:\t2");
	HAS_LINE(text, "regions:\t2");
	HAS_LINE(text, "keys:\t2");
	HAS_LINE(text, "pinned:\t%zu", LARGE + 2 * PAGE);
	HAS_LINE(text, "messages:\t1");
	check_no_key(text, there.key);
}

static atomic_bool stopping;
static uint32_t *churned;
static size_t churned_count;

static void *churn(void *unused)
{
	for (size_t i = 0; !stopping; i = (i + 1) % churned_count) {
		MUST(onesided_deregister(here.ctx, churned[i]));
		churned[i] = node_register(&here, here.memory, 1, 0);
	}
	return NULL;
}

static int compare_handles(const void *a, const void *b)
{
	const uint32_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

TEST(a_dump_gives_each_lasting_region_once_while_others_change)
{
	const size_t count = scaled(10000);
	uint32_t *stable = calloc(count, sizeof(*stable)), *seen = calloc(count, sizeof(*seen));
	const char *mark = text_of(",\"length\":%d,", STABLE_LENGTH);
	pthread_t thread;
	size_t found = 0;
	char *json, *end;

	node_open(&here, .size = PAGE);
	churned = calloc(count, sizeof(*churned));
	for (size_t i = 0; i < count; i++) {
		stable[i] = node_register(&here, here.memory, STABLE_LENGTH, 0);
		if (i % CHURN_EVERY == 0)
			churned[churned_count++] = node_register(&here, here.memory, 1, 0);
	}
	CHECK(!pthread_create(&thread, NULL, churn, NULL));
	json = shown(&here);
	stopping = true;
	pthread_join(thread, NULL);

	for (const char *line; (line = strsep(&json, "\n"));) {
		uint32_t handle;

		if (strncmp(line, "{\"region\":", strlen("{\"region\":")))
			continue;
		handle = strtoul(strchr(line, ':') + 1, &end, 10);
		if (strncmp(end, mark, strlen(mark)))
			continue;
		CHECK(found < count);
		seen[found++] = handle;
	}
	CHECK_EQ(count, found);
	qsort(stable, count, sizeof(*stable), compare_handles);
	qsort(seen, count, sizeof(*seen), compare_handles);
	CHECK(!memcmp(stable, seen, count * sizeof(*seen)));
	node_close(&here);
}

TEST(a_user_sees_only_their_own_and_root_sees_all)
{
	const struct rlimit memlock = { MIB, MIB };
	const uid_t user = fresh_user();
	struct tool users = listening(start(user, "monitor", "--count", "1"));
	struct tool roots = listening(start(0, "monitor"));
	const char *text;

	CHECK(!strcmp("{\"contexts\":[]}\n", finish(start(user, "show", "--json"))));
	node_open(&there, .size = PAGE);
	CHECK(!strcmp("no contexts\n", finish(start(user, "show"))));
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &memlock));
	act_as(user);
	node_open(&here, .size = PAGE);
	act_as(0);

	text = finish(start(user, "show", "--json"));
	CHECK(part_of(text, &here) && !part_of(text, &there));
	HAS_LINE(text, "*,\"uid\":%u,*,\"pinned\":%zu,\"user_pinned\":[1-9]*,\"pin_limit\":%zu,*",
		 user, PAGE, MIB);
	text = finish(start(0, "show", "--json"));
	CHECK(part_of(text, &here) && part_of(text, &there));

	/* Root's context was opened first, and would have been the one event. */
	HAS_LINE(finish(users), "* context %u: opened", id_of(&here));
	await_event(roots, id_of(&there), "opened");
	await_event(roots, id_of(&here), "opened");
	stop(roots);
}

TEST(another_network_namespace_is_hidden)
{
	const int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	struct tool monitor;
	const char *json;
	int away;

	CHECK(!unshare(CLONE_NEWNET));
	away = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	monitor = listening(start(0, "monitor", "--count", "1"));
	CHECK(!setns(home, CLONE_NEWNET));
	node_open(&here, .size = PAGE);
	CHECK(!setns(away, CLONE_NEWNET));
	node_open(&there, .size = PAGE);
	HAS_LINE(finish(monitor), "* context %u: opened", id_of(&there));

	json = finish(start(0, "show", "--json"));
	CHECK(part_of(json, &there) && !part_of(json, &here));
	CHECK(!setns(home, CLONE_NEWNET));
	json = finish(start(0, "show", "--json"));
	CHECK(part_of(json, &here) && !part_of(json, &there));
}

TEST(names_are_escaped)
{
	static const char name[] = "é\n\033\"\\\xc2\x9b\xff\xe2\x82";
	static const char text[] = "\"é\\x0a\\x1b\\x22\\x5c\\xc2\\x9b\\xff\\xe2\\x82\"";
	static const char json[] =
		"\"é\\\\x0a\\\\x1b\\\\x22\\\\x5c\\\\xc2\\\\x9b\\\\xff\\\\xe2\\\\x82\"";
	static const char longest[ONESIDED_NAME_MAX];
	struct onesided_cmd_key_publish publish = { .size = sizeof(publish),
						    .name = (uintptr_t)longest,
						    .name_length = sizeof(longest) };
	const uid_t user = fresh_user();
	struct tool monitor = listening(start(user, "monitor", "--count", "1"));
	const char *output;
	char *zeros = "";

	CHECK(!prctl(PR_SET_NAME, name));
	act_as(user);
	node_open(&here, .size = PAGE);
	act_as(0);
	MUST(onesided_publish(here.ctx, node_key(&here, 0, 1, READ_WRITE), name));
	publish.key = node_key(&here, 0, 1, READ_WRITE);
	CHECK_EQ(0, try_ioctl(onesided_fd(here.ctx), ONESIDED_IOC_KEY_PUBLISH, &publish));
	for (size_t i = 0; i < sizeof(longest); i++)
		zeros = text_of("%s\\x00", zeros);

	CHECK(strstr(finish(monitor), text));
	CHECK(strstr(finish(start(user, "top", "--count", "1", "--interval", "0.01")), text));
	output = finish(start(user, "show"));
	CHECK(strstr(output, text_of("process %s,", text)));
	CHECK(strstr(HAS_LINE(output, "  region *"), text));
	CHECK(strstr(output, text_of("\"%s\"", zeros)));
	output = shown(&here);
	CHECK(strstr(output, text_of("\"process\":%s,", json)));
	CHECK(strstr(HAS_LINE(output, "{\"region\":*"), json));
}

TEST(monitor_follows_a_connection)
{
	struct tool monitor = listening(start(0, "monitor"));
	unsigned int id;

	join_both();
	id = id_of(&there);
	await_event(monitor, id, "opened");
	await_event(monitor, id,
		    text_of("listener %u at %s listening", there.listener, there.address));
	await_event(monitor, id, text_of("peer %u at * up", there.peer));
	node_close(&here);
	await_event(monitor, id, text_of("peer %u at * down: * (ESHUTDOWN)", there.peer));
	MUST(onesided_unlisten(there.ctx, there.listener));
	await_event(monitor, id, text_of("listener %u at * closed", there.listener));
	node_close(&there);
	await_event(monitor, id, "closed: * (ESHUTDOWN)");
	stop(monitor);
}

TEST(monitor_says_that_events_were_lost_and_goes_on)
{
	const char *usual = read_all(fopen(RECEIVE_BUFFER, "r"));
	struct tool monitor;
	struct onesided *ctx;
	int status;

	/* Room for a few events only. */
	write_file(RECEIVE_BUFFER, "8192");
	monitor = listening(start(0, "monitor"));
	write_file(RECEIVE_BUFFER, usual);
	kill(monitor.pid, SIGSTOP);
	CHECK_EQ(monitor.pid, waitpid(monitor.pid, &status, WUNTRACED));
	for (int i = 0; i < 32; i++)
		MUST(onesided_open(&ctx));
	kill(monitor.pid, SIGCONT);
	await_line(monitor, "* events were lost: *");
	await_line(monitor, "* opened");
	stop(monitor);
}

static void *put_steadily(void *unused)
{
	while (!stopping)
		run(&here, put_op(&here, 0, 0, SMALL), 0);
	return NULL;
}

TEST(top_gives_the_rate_of_a_busy_peer_and_then_none)
{
	const char *peer, *idle;
	pthread_t thread;
	struct tool top;

	join_both();
	peer = text_of("  context %u peer %u at %s", id_of(&here), here.peer, there.address);
	CHECK(!pthread_create(&thread, NULL, put_steadily, NULL));
	top = start(0, "top", "--interval", "0.1");
	await_line(top,
		   text_of("*[1-9]*B        0 B *[1-9]*      0.0  pid %d \"watch\"", getpid()));
	await_line(top, text_of("*[1-9]*B        0 B *[1-9]*      0.0  %s", peer));
	stop(top);
	stopping = true;
	pthread_join(thread, NULL);

	idle = finish(start(0, "top", "--interval", "0.01", "--count", "2"));
	for (int table = 0; table < 2; table++)
		idle = strchr(HAS_LINE(idle, "       0 B        0 B        0.0      0.0  %s", peer),
			      '\n');
	CHECK(!strstr(idle, "ops/s"));
}

TEST(tracepoints_tell_of_each_step_and_of_no_key)
{
	static const char *const points[] = { "submit", "complete", "peer_state", "lock",
					      "recall" };
	const char *trace;

	write_file(TRACING "/trace", "");
	write_file(TRACING "/events/onesided/enable", "1");
	join_both();
	run(&here, put_op(&here, 0, 0, LARGE), 0);
	run(&here, lock_op(&here, 0), 0);
	run(&here, unlock_op(&here, 0), 0);
	MUST(onesided_revoke(there.ctx, there.key));
	write_file(TRACING "/events/onesided/enable", "0");

	trace = read_all(fopen(TRACING "/trace", "r"));
	for (size_t i = 0; i < ARRAY_SIZE(points); i++)
		HAS_LINE(trace, "* onesided_%s: context=%u *", points[i],
			 id_of(i < 3 ? &here : &there));
	check_no_key(trace, here.key);
	check_no_key(trace, there.key);
}

TEST_HARNESS_MAIN
