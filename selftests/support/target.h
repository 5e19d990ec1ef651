/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A listening node in a child process, which can be stopped and killed. */
#ifndef SUPPORT_TARGET_H
#define SUPPORT_TARGET_H

#include <sys/types.h>

#include "node.h"

struct target {
	pid_t pid;
	int socket;
	/*
	 * The node and its memory are shared, so the parent can look at both.
	 * Only the child can use the context.
	 */
	struct node *node;
	/* The child's copy of the parent's memory is stale: this is not. */
	char *argument;
};

/* Follows the page of the argument, for what is not text. */
struct target_mail {
	struct onesided_entry entry;
	unsigned int count;
	struct onesided_op ops[ONESIDED_BUFFERS_MAX];
};

typedef void target_function(struct node *node, const char *argument);

/* Takes the options of node_open(). The child dies with the calling thread. */
#define target_start(target, ...) target_start_with(target, (struct node_options){ __VA_ARGS__ })
void target_start_with(struct target *target, struct node_options options);

/* Has the child run @function; only target_call() waits for it to return. */
void target_begin(struct target *target, target_function *function, const char *argument);
void target_call(struct target *target, target_function *function, const char *argument);

/* Each returns once the child is in that state. */
void target_stop(struct target *target);
void target_continue(struct target *target);
void target_kill(struct target *target);

/* fork(), for a child that must not outlive the calling thread. */
pid_t fork_child(void);
/* The child's exit status, or the negated signal that ended it. */
int reap(pid_t pid);

#endif
