// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The baseline within a host: process_vm_writev, which also copies once. */
#include "copy.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fail.h"
#include "message.h"

/* Of the other end. */
static struct process {
	long pid;
	void *inbox;
} peer;

static void copy_open(const struct end *end)
{
	struct process mine = { getpid(), end_inbox(end) };

	message_send(end->partners[0], &mine, sizeof(mine));
	message_receive(end->partners[0], &peer, sizeof(peer));
	/* Yama keeps siblings out. A kernel without it refuses the call. */
	require(!prctl(PR_SET_PTRACER, peer.pid) || errno == EINVAL, "PR_SET_PTRACER");
}

void copy_write(const struct end *end, unsigned int count)
{
	struct iovec from = { end_outbox(end), end->size };
	struct iovec to = { peer.inbox, end->size };

	while (count--)
		require(process_vm_writev((pid_t)peer.pid, &from, 1, &to, 1, 0) ==
				(ssize_t)end->size,
			"process_vm_writev");
}

const struct transport copy = { .open = copy_open };
