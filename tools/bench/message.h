/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_MESSAGE_H
#define BENCH_MESSAGE_H

#include <stddef.h>

void message_sockets(int sockets[2]);
/* For a process that inherits no socket: it calls one that has a name in a directory. */
int message_listen(const char *directory, const char *name);
void message_unlisten(int listener, const char *directory, const char *name);
int message_call(const char *directory, const char *name);
void message_send(int socket, const void *message, size_t size);
void message_receive(int socket, void *message, size_t size);

#endif /* BENCH_MESSAGE_H */
