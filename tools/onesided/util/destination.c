// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Where get writes. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "destination.h"
#include "output.h"

#define ACL "system.posix_acl_access"
#define MAX_LINKS 40

/* The name is random, so a clean-up may unlink it without knowing whether it was created. */
static char temporary[PATH_MAX + 32];

static _Noreturn void failed(const struct destination *destination)
{
	die("cannot write %s: %m", destination->name);
}

static void remove_temporary(void)
{
	unlink(temporary);
}

static void interrupted(int number)
{
	unlink(temporary);
	raise(number);
}

static void remove_temporary_at_end(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	const struct sigaction action = { .sa_handler = interrupted, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	atexit(remove_temporary);
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
}

/* With its last slash, if it has one. */
static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

static void set_target(struct destination *destination, int keep, const char *rest)
{
	if (snprintf(destination->target + keep, PATH_MAX - keep, "%s", rest) >= PATH_MAX - keep) {
		errno = ENAMETOOLONG;
		failed(destination);
	}
}

/*
 * Unlike realpath(3), this also follows a link to a file that is not there yet.
 * It returns false at a link in /proc, as behind /dev/stdout: that stands for an
 * open file, whose holder would not see a replacement.
 */
static bool find_target(struct destination *destination)
{
	char *const target = destination->target;
	struct stat proc = { 0 }, link;

	stat("/proc/self", &proc);
	set_target(destination, 0, destination->name);
	for (int links = 0; links <= MAX_LINKS; links++) {
		char contents[PATH_MAX] = "";

		if (lstat(target, &link) || !S_ISLNK(link.st_mode))
			return true;
		if (link.st_dev == proc.st_dev)
			return false;
		if (readlink(target, contents, sizeof(contents) - 1) < 0)
			failed(destination);
		set_target(destination, *contents == '/' ? 0 : folder_length(target), contents);
	}
	errno = ELOOP;
	failed(destination);
}

static bool is_mount_point(const char *path)
{
	struct statx status;

	return !statx(AT_FDCWD, path, 0, 0, &status) &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/*
 * For a target that is a mount point, the data is first collected in a temporary file elsewhere: in
 * a container the target's own folder is often read-only.
 */
static void open_spool(struct destination *destination)
{
	const char *const folders[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm" };

	destination->mounted = true;
	for (size_t i = !folders[0]; i < sizeof(folders) / sizeof(*folders); i++) {
		destination->fd = open(folders[i], O_RDWR | O_TMPFILE, 0600);
		if (destination->fd >= 0)
			return;
	}
	die("cannot write %s: it is a mount point, and no folder takes a copy; set TMPDIR",
	    destination->name);
}

static void open_temporary(struct destination *destination, mode_t mode)
{
	const int length = folder_length(destination->target);
	char folder[PATH_MAX + 1];
	uint64_t unique;

	if (getentropy(&unique, sizeof(unique)))
		failed(destination);
	snprintf(folder, sizeof(folder), "%.*s.", length, destination->target);
	snprintf(temporary, sizeof(temporary), "%sonesided-%016" PRIx64, folder, unique);
	remove_temporary_at_end();

	/* A file with no name is gone even after SIGKILL, but NFS has no such thing. */
	destination->fd = open(folder, O_WRONLY | O_TMPFILE, mode);
	destination->unnamed = destination->fd >= 0;
	if (!destination->unnamed && errno == EOPNOTSUPP)
		destination->fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
	if (destination->fd < 0)
		die("cannot write %s: cannot make a file in its folder: %m", destination->name);
}

void destination_open(struct destination *destination, const char *path)
{
	struct stat status;
	bool exists;

	*destination = (struct destination){ .name = path, .fd = STDOUT_FILENO, .direct = true };
	if (!strcmp(path, "-")) {
		destination->name = "standard output";
		if (fstat(STDOUT_FILENO, &status))
			failed(destination);
		return;
	}

	/* stat() also fails on a symbolic link that the kernel forbids following. */
	exists = !stat(path, &status);
	if (exists ? eaccess(path, W_OK) : errno != ENOENT || !*path)
		failed(destination);

	if (exists && !S_ISREG(status.st_mode)) {
		destination->fd = open(path, O_WRONLY | O_NOCTTY);
	} else if (find_target(destination)) {
		destination->direct = false;
		if (is_mount_point(destination->target))
			open_spool(destination);
		else
			open_temporary(destination, exists ? 0600 : 0666);
	} else {
		destination->fd = open(path, O_WRONLY | O_APPEND);
	}
	if (destination->fd < 0)
		failed(destination);
}

void destination_write(const struct destination *destination, const void *data, size_t length)
{
	if (!write_all(destination->fd, data, length))
		failed(destination);
}

/* Copies the ACL. With one, the mode's group bits are its mask, and alone they could grant more. */
static void keep_access_list(const struct destination *destination)
{
	static char list[XATTR_SIZE_MAX];
	const ssize_t size = getxattr(destination->target, ACL, list, sizeof(list));

	if (size < 0)
		fremovexattr(destination->fd, ACL);
	else if (fsetxattr(destination->fd, ACL, list, size, 0))
		failed(destination);
}

static void keep_access(const struct destination *destination)
{
	struct stat old;

	if (stat(destination->target, &old))
		return;
	/* Only root can give a file away, and a set-ID bit must not change hands. */
	if (fchown(destination->fd, old.st_uid, -1))
		old.st_mode &= ~S_ISUID;
	if (fchown(destination->fd, -1, old.st_gid))
		old.st_mode &= ~S_ISGID;
	keep_access_list(destination);
	if (fchmod(destination->fd, old.st_mode & ALLPERMS))
		failed(destination);
}

/* The room is taken first and signals wait, so only a failing disk leaves it half written. */
static void write_over(const struct destination *destination)
{
	const off_t size = lseek(destination->fd, 0, SEEK_CUR);
	const int fd = open(destination->target, O_WRONLY);
	off_t done = 0;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	if (fd < 0 || (size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP))
		failed(destination);
	while (done < size)
		if (sendfile(fd, destination->fd, &done, size - done) <= 0)
			failed(destination);
	if (ftruncate(fd, size) || fsync(fd) || close(fd))
		failed(destination);
}

void destination_commit(const struct destination *destination)
{
	char self[32];

	if (destination->direct) {
		if (close(destination->fd))
			failed(destination);
		return;
	}

	if (destination->mounted) {
		write_over(destination);
		return;
	}

	keep_access(destination);
	snprintf(self, sizeof(self), "/proc/self/fd/%d", destination->fd);
	if (fsync(destination->fd) ||
	    (destination->unnamed &&
	     linkat(AT_FDCWD, self, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW)) ||
	    close(destination->fd) || rename(temporary, destination->target))
		failed(destination);
}
