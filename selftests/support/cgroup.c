// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

/* Named after the process, so that a test that fails leaves nothing in the next one's way. */
static char directory[64];

static const char *path_of(const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, file);
	return path;
}

void cgroup_set(const char *file, const char *format, ...)
{
	int fd = open(path_of(file), O_WRONLY | O_CLOEXEC);
	va_list args;

	va_start(args, format);
	if (fd < 0 || vdprintf(fd, format, args) < 0)
		FAIL("cannot write %s: %m", file);
	va_end(args);
	close(fd);
}

int64_t cgroup_get(const char *file, const char *label)
{
	int fd = open(path_of(file), O_RDONLY | O_CLOEXEC);
	char text[512] = "";
	const char *at;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		FAIL("cannot read %s: %m", file);
	close(fd);
	at = strstr(text, label);
	CHECK(at);
	return strtoll(at + strlen(label), NULL, 10);
}

void cgroup_create(const char *controller)
{
	snprintf(directory, sizeof(directory), "/sys/fs/cgroup/onesided-%d", getpid());
	CHECK(!mkdir(directory, 0755));
	cgroup_set("../cgroup.subtree_control", "+%s", controller);
	cgroup_set("cgroup.subtree_control", "+%s", controller);
	CHECK(!mkdir(path_of("inner"), 0755));
}

void cgroup_remove(void)
{
	EVENTUALLY(!rmdir(path_of("inner")));
	EVENTUALLY(!rmdir(directory));
}

void cgroup_enter(void)
{
	cgroup_set("inner/cgroup.procs", "0");
}

void cgroup_leave(void)
{
	cgroup_set("../cgroup.procs", "0");
}
