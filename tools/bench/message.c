// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Untimed talk between the benchmark's processes. A receiver sleeps. */
#include "message.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fail.h"

void message_sockets(int sockets[2])
{
	require(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), "socketpair");
}

static struct sockaddr_un locate(const char *directory, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", directory, name);

	if ((size_t)length >= sizeof(address.sun_path))
		fail("%s is too long a path for a socket; set TMPDIR", directory);
	return address;
}

static int open_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	require(fd >= 0, "socket");
	return fd;
}

int message_listen(const char *directory, const char *name)
{
	struct sockaddr_un address = locate(directory, name);
	int fd = open_socket();

	require(!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 1),
		address.sun_path);
	return fd;
}

void message_unlisten(int listener, const char *directory, const char *name)
{
	struct sockaddr_un address = locate(directory, name);

	close(listener);
	require(!unlink(address.sun_path), address.sun_path);
}

int message_call(const char *directory, const char *name)
{
	struct sockaddr_un address = locate(directory, name);
	int fd = open_socket();

	require(!connect(fd, (struct sockaddr *)&address, sizeof(address)), address.sun_path);
	return fd;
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
