// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Untimed talk between the benchmark's processes. A receiver sleeps. */
#include "message.h"

#include <sys/socket.h>

#include "fail.h"

void message_sockets(int sockets[2])
{
	require(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), "socketpair");
}

void message_send(int socket, const void *message, size_t size)
{
	if (send(socket, message, size, MSG_NOSIGNAL) != (ssize_t)size)
		fail("another process of the benchmark has failed");
}

void message_receive(int socket, void *message, size_t size)
{
	if (recv(socket, message, size, 0) != (ssize_t)size)
		fail("another process of the benchmark has failed");
}
