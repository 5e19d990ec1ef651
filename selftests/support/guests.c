// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "guests.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MEETING_PORT 7000

static int door = -1, line = -1;

static struct sockaddr_in meeting_place(void)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(MEETING_PORT),
		.sin_addr.s_addr = inet_addr(guest_host(0, AF_INET)),
	};
}

static int tcp_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	CHECK(fd >= 0);
	CHECK(!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	CHECK(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	return fd;
}

void guests_prepare(void)
{
	struct sockaddr_in place = meeting_place();

	if (this_guest() == 0) {
		door = tcp_socket();
		CHECK(!bind(door, (struct sockaddr *)&place, sizeof(place)));
		CHECK(!listen(door, 1));
	}
	/* Neighbour discovery needs the link-local address, which is tentative just after boot. */
	EVENTUALLY(system("ip -6 address show tentative | grep -q ."));
	shell("guest-barrier");
}

void guests_meet(void)
{
	struct sockaddr_in place = meeting_place();

	if (this_guest() == 0) {
		line = accept4(door, NULL, NULL, SOCK_CLOEXEC);
		CHECK(line >= 0);
	} else {
		line = tcp_socket();
		CHECK(!connect(line, (struct sockaddr *)&place, sizeof(place)));
	}
	guests_step();
}

void guests_swap(const void *mine, void *theirs, size_t size)
{
	if (send(line, mine, size, MSG_NOSIGNAL) != (ssize_t)size ||
	    recv(line, theirs, size, MSG_WAITALL) != (ssize_t)size)
		FAIL("the other guest has failed");
}

void guests_step(void)
{
	char token = 0;

	guests_swap(&token, &token, 1);
}

const char *guests_listen(struct node *node, int family)
{
	static char address[ONESIDED_ADDRESS_SIZE];

	node_listen_at(node, guest_host(this_guest(), family));
	guests_swap(node->address, address, sizeof(address));
	return address;
}

void guests_join(struct node *node, int family)
{
	const char *address = guests_listen(node, family);

	if (this_guest() == 0)
		node_connect(node, address);
	else
		node_accept(node);
	guests_swap(&node->key, &node->peer_key, sizeof(node->key));
}

bool guests_exchange(struct node *node, size_t length)
{
	size_t half = node->size / 2;
	bool arrived;

	fill(node->memory, length, this_guest());
	run(node, notifying(put_op(node, 0, half, length), 1), 0);
	CHECK_EQ(length, expect(node->events, ONESIDED_EVENT_PUT, 0).length);
	arrived = is_filled(node->memory + half, length, !this_guest());
	memset(node->memory, 0, length);
	run(node, flagged(get_op(node, 0, half, length), ONESIDED_F_FENCE), 0);
	guests_step();
	return arrived && is_filled(node->memory, length, this_guest());
}

void link_set_mtu(int bytes)
{
	shell("ip link set $GUEST_NETDEV mtu %d", bytes);
}

/* It queues 1,000 packets, as an interface does by default. */
#define NETEM "root handle 1: netem"

/*
 * The interface refuses packets while its queue is being replaced. One of those
 * from rdma_cm, such as the disconnect of a test that has just ended, would leave
 * rxe unable to connect ever again. So there is no rxe device meanwhile.
 */
void link_replace_queue(const char *how)
{
	const bool on_rxe = !strcmp(rig_variable("GUEST_RDMA"), "rxe");

	if (on_rxe)
		shell("rdma link delete rxe0");
	shell("tc qdisc %s", how);
	if (on_rxe)
		shell("rdma link add rxe0 type rxe netdev $GUEST_NETDEV");
}

static void give_link_back(void)
{
	link_replace_queue("del dev $GUEST_NETDEV root");
}

void link_take(void)
{
	link_replace_queue("replace dev $GUEST_NETDEV " NETEM);
	atexit(give_link_back);
}

FILE *link_start_tc(void)
{
	FILE *tc = popen("exec tc -batch -", "we");

	CHECK(tc);
	return tc;
}

void link_impair_by(FILE *tc, const char *how)
{
	fprintf(tc, "qdisc change dev %s " NETEM " %s\n", rig_variable("GUEST_NETDEV"), how);
	CHECK_EQ(0, pclose(tc));
}

void link_impair(const char *how)
{
	shell("tc qdisc change dev $GUEST_NETDEV " NETEM " %s", how);
}

void link_mend(void)
{
	link_impair("loss 0% rate 0");
}

void link_cut(void)
{
	shell("guest-barrier");
	link_impair("loss 100%");
	shell("guest-barrier");
}
