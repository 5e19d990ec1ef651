/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef DESTINATION_H
#define DESTINATION_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * A file that is written whole or not at all, or a device or pipe that is
 * written directly. A process may have one. Every call dies on failure.
 */
struct destination {
	const char *name;
	int fd;
	bool direct;
	/* Otherwise: the file to replace, with symbolic links followed. */
	char target[PATH_MAX];
	/* Whether the file being written has no name yet. */
	bool unnamed;
	/* Whether the target is a mount point, which can only be written over. */
	bool mounted;
};

void destination_open(struct destination *destination, const char *path);
void destination_write(const struct destination *destination, const void *data, size_t length);
void destination_commit(const struct destination *destination);

#endif /* DESTINATION_H */
