// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Where a secret comes from, and how its text becomes the bytes that the module
 * hashes. Hosts with different releases read one file, so that mapping, which
 * docs/guides/connecting.md states, must never change.
 */
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

#define VARIABLE "ONESIDED_SECRET"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

int onesided_secret_generate(char secret[ONESIDED_SECRET_SIZE])
{
	unsigned char bytes[ONESIDED_SECRET_SIZE / 2];

	if (getentropy(bytes, sizeof(bytes)))
		return onesided_fail(errno, "cannot get random bytes: %m");
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
	explicit_bzero(bytes, sizeof(bytes));
	return 0;
}

static int from_text(const char *text, const char *source, struct onesided_secret *secret)
{
	size_t length = 0;
	const char *end;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	text += strspn(text, BLANKS);
	for (end = strchr(text, '\0'); end > text && strchr(BLANKS, end[-1]);)
		end--;

	/* A text longer than the module takes wraps round, so all of it counts. */
	memset(secret->bytes, 0, sizeof(secret->bytes));
	for (; text < end; text++)
		if (text[0] != '\r' || text[1] != '\n')
			secret->bytes[length++ % ONESIDED_SECRET_MAX] +=
				*text == '\r' ? '\n' : (unsigned char)*text;

	if (length < ONESIDED_SECRET_MIN)
		return onesided_fail(
			EINVAL,
			"the secret in %s is too short: it has %zu bytes and needs %d or more",
			source, length, ONESIDED_SECRET_MIN);
	secret->length = length < ONESIDED_SECRET_MAX ? length : ONESIDED_SECRET_MAX;
	return 0;
}

static int find_path(char path[PATH_MAX])
{
	const char *base = secure_getenv("XDG_CONFIG_HOME"), *folder = "";
	struct passwd entry, *user = NULL;
	char strings[4096];

	if (!base || *base != '/') {
		base = secure_getenv("HOME");
		folder = "/.config";
	}
	if (!base || !*base) {
		getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &user);
		if (!user)
			return onesided_fail(
				ENOENT,
				"there is no home folder to keep the secret in; set HOME or " VARIABLE);
		base = user->pw_dir;
	}
	if (snprintf(path, PATH_MAX, "%s%s/onesided/secret", base, folder) >= PATH_MAX)
		return onesided_fail(
			ENAMETOOLONG,
			"the configuration folder's name is too long; set XDG_CONFIG_HOME or " VARIABLE);
	return 0;
}

static int file_failed(const char *verb, const char *path)
{
	return onesided_fail(errno, "cannot %s the secret file %s: %m; mend that, or set " VARIABLE,
			     verb, path);
}

static int make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		int ret;

		*slash = '\0';
		ret = mkdir(path, 0700);
		*slash = '/';
		if (ret && errno != EEXIST)
			return file_failed("create", path);
	}
	return 0;
}

/*
 * The file gets its name only when it is whole, and by link(2), which replaces
 * nothing even over NFS. So of several first users one wins, and all read that.
 */
static int create_file(char *path)
{
	char temporary[PATH_MAX + sizeof(".XXXXXX")], text[ONESIDED_SECRET_SIZE];
	int fd, ret = make_parents(path);

	if (ret)
		return ret;
	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return file_failed("create", path);

	ret = onesided_secret_generate(text);
	if (!ret && (dprintf(fd, "%s\n", text) < 0 || fsync(fd) ||
		     (link(temporary, path) && errno != EEXIST)))
		ret = file_failed("create", path);
	explicit_bzero(text, sizeof(text));
	close(fd);
	unlink(temporary);
	return ret;
}

static int check_file(const char *path, const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		return onesided_fail(
			EINVAL,
			"the secret file %s is not a regular file; remove it to have one made",
			path);
	if (status->st_mode & (S_IRWXG | S_IRWXO))
		return onesided_fail(
			EACCES, "other users have access to the secret file; run: chmod 600 '%s'",
			path);
	return 0;
}

static int read_file(FILE *file, const char *path, struct onesided_secret *secret)
{
	char *text = NULL;
	size_t size = 0;
	const ssize_t length = getdelim(&text, &size, '\0', file);
	int ret;

	if (ferror(file) || (length < 0 && !feof(file)))
		ret = file_failed("read", path);
	else if (length > 0 && !text[length - 1])
		ret = onesided_fail(
			EINVAL,
			"the secret file %s holds a NUL byte; save it as plain text in UTF-8",
			path);
	else
		ret = from_text(length > 0 ? text : "", path, secret);
	if (text)
		explicit_bzero(text, size);
	free(text);
	return ret;
}

static int from_file(struct onesided_secret *secret)
{
	char path[PATH_MAX];
	struct stat status;
	int ret = find_path(path);
	FILE *file;

	if (!ret && stat(path, &status) && errno == ENOENT)
		ret = create_file(path);
	if (ret)
		return ret;

	/* Before it is opened, because opening a FIFO would block. */
	if (stat(path, &status))
		return file_failed("read", path);
	ret = check_file(path, &status);
	if (ret)
		return ret;

	file = fopen(path, "re");
	if (!file)
		return file_failed("read", path);
	/* Leaves no copy in a freed buffer. */
	ret = setvbuf(file, NULL, _IONBF, 0) ? file_failed("read", path) :
					       read_file(file, path, secret);
	fclose(file);
	return ret;
}

int onesided_secret_load(const char *given, struct onesided_secret *secret)
{
	size_t length;

	if (!given) {
		const char *text = secure_getenv(VARIABLE);

		return text ? from_text(text, VARIABLE, secret) : from_file(secret);
	}

	length = strlen(given);
	if (length < ONESIDED_SECRET_MIN || length > ONESIDED_SECRET_MAX)
		return onesided_fail(EINVAL, "the secret has %zu bytes and needs %d to %d", length,
				     ONESIDED_SECRET_MIN, ONESIDED_SECRET_MAX);
	secret->length = length;
	memcpy(secret->bytes, given, length);
	return 0;
}
