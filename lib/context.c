// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening and closing a context, and its options. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

const char *onesided_version(void)
{
	return ONESIDED_VERSION;
}

static const char *open_reason(int error)
{
	switch (error) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return "the module is not loaded; run 'sudo modprobe onesided'";
	case EACCES:
	case EPERM:
		return "no permission; join the group that owns it ('sudo usermod -aG rdma $USER') and log in again";
	case EMFILE:
		return "the process has too many descriptors (see 'ulimit -n'), or the user too many contexts";
	default:
		return strerror(error);
	}
}

/* Gives the link that the environment asks for, or an error. */
static int wanted_link(void)
{
	static const char blanks[] = " \t\r\n";
	static const char *const names[] = {
		[ONESIDED_LINK_ANY] = "any",
		[ONESIDED_LINK_VERBS] = "verbs",
	};
	const char *text = secure_getenv("ONESIDED_LINK");
	size_t length;

	text = text ? text + strspn(text, blanks) : "";
	length = strlen(text);
	while (length && strchr(blanks, text[length - 1]))
		length--;
	if (!length)
		return ONESIDED_LINK_ANY;
	for (size_t link = 0; link < sizeof(names) / sizeof(*names); link++)
		if (length == strlen(names[link]) && !strncasecmp(text, names[link], length))
			return (int)link;
	return onesided_fail_fast(EINVAL, "ONESIDED_LINK must be 'verbs', 'any' or empty");
}

int onesided_open(struct onesided **ctx)
{
	const int link = wanted_link();
	int fd, error;

	*ctx = NULL;
	if (link < 0)
		return link;
	fd = open(ONESIDED_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return onesided_fail(errno, "cannot open %s: %s", ONESIDED_DEVICE,
				     open_reason(errno));

	*ctx = malloc(sizeof(**ctx));
	if (!*ctx) {
		close(fd);
		return onesided_fail_fast(ENOMEM, "out of memory");
	}
	**ctx = (struct onesided){
		.fd = fd,
		.opener = getpid(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	error = link ? onesided_set_option(*ctx, ONESIDED_OPT_LINK, link) : 0;
	if (error) {
		onesided_close(*ctx);
		*ctx = NULL;
	}
	return error;
}

int onesided_close_call(int fd, unsigned long request)
{
	struct onesided_cmd_close cmd = { .size = sizeof(cmd) };

	if (!ioctl(fd, request, &cmd) || errno != ECOMM)
		return 0;
	return onesided_fail_fast(
		ECOMM, "an inject was lost at the close; its receiver had gone, or took nothing");
}

int onesided_close(struct onesided *ctx)
{
	struct onesided_ring *ring, *next;
	struct onesided_waiter *waiter;
	int ret;

	if (!ctx)
		return 0;

	/*
	 * The module refuses this in a forked child, which so only drops its
	 * descriptors. No lock is taken, as the child may have inherited it held.
	 */
	ret = onesided_close_call(ctx->fd, ONESIDED_IOC_CLOSE);
	for (ring = LIST_FIRST(&ctx->rings); ring; ring = next) {
		next = LIST_NEXT(ring, link);
		onesided_ring_free(ring);
	}
	while ((waiter = SLIST_FIRST(&ctx->idle_waiters))) {
		SLIST_REMOVE_HEAD(&ctx->idle_waiters, link);
		free(waiter);
	}
	close(ctx->fd);
	free(ctx);
	return ret;
}

int onesided_fd(const struct onesided *ctx)
{
	return ctx->fd;
}

int onesided_set_option(struct onesided *ctx, enum onesided_option option, uint64_t value)
{
	struct onesided_cmd_option cmd = {
		.size = sizeof(cmd),
		.flags = ONESIDED_OPTION_SET,
		.option = option,
		.value = value,
	};

	if (ioctl(ctx->fd, ONESIDED_IOC_OPTION, &cmd))
		return onesided_refused(errno, NULL, "cannot set option %u to %" PRIu64, cmd.option,
					value);
	return 0;
}

int onesided_get_option(struct onesided *ctx, enum onesided_option option, uint64_t *value)
{
	struct onesided_cmd_option cmd = {
		.size = sizeof(cmd),
		.option = option,
	};

	if (ioctl(ctx->fd, ONESIDED_IOC_OPTION, &cmd))
		return onesided_refused(errno, NULL, "cannot read option %u", cmd.option);
	*value = cmd.value;
	return 0;
}

int onesided_handle_call(struct onesided *ctx, unsigned long request, uint32_t handle,
			 const char *action)
{
	struct onesided_cmd_handle cmd = {
		.size = sizeof(cmd),
		.handle = handle,
	};

	if (ioctl(ctx->fd, request, &cmd))
		return onesided_refused(errno, NULL, "cannot %s %" PRIu32, action, handle);
	return 0;
}
