// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Publishing a key under a name, and looking one up. */
#include <string.h>

#include "internal.h"

static int name_length(const char *name)
{
	const size_t length = strlen(name);

	if (!length || length > ONESIDED_NAME_MAX)
		return onesided_fail(EINVAL, "the name has %zu bytes and needs 1 to %d", length,
				     ONESIDED_NAME_MAX);
	return (int)length;
}

int onesided_publish(struct onesided *ctx, uint64_t key, const char *name)
{
	const int length = name_length(name);
	struct onesided_cmd_key_publish cmd = {
		.size = sizeof(cmd),
		.name_length = length,
		.name = (uintptr_t)name,
		.key = key,
	};

	if (length < 0)
		return length;
	if (ioctl(ctx->fd, ONESIDED_IOC_KEY_PUBLISH, &cmd))
		return onesided_refused(errno, NULL, "cannot publish '%s'", name);
	return 0;
}

int onesided_lookup(struct onesided *ctx, uint32_t peer, const char *name, uint64_t *key,
		    uint64_t *length)
{
	int ret = name_length(name);
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_LOOKUP,
		.peer = peer,
		.local = (uintptr_t)name,
		.length = ret,
	};
	struct onesided_entry entry = { 0 };

	if (ret < 0)
		return ret;
	ret = onesided_block(ctx, &op, sizeof(op), WAIT_ENDS_UNLESS_RESTART, &entry, -1);
	if (ret < 0)
		return ret;
	if (ret && entry.status == -ECANCELED)
		return onesided_interrupted();
	if (entry.status)
		return onesided_fail(-entry.status, "cannot look up '%s': %s", name,
				     onesided_status_text(entry.status));

	*key = entry.key;
	if (length)
		*length = entry.length;
	return 0;
}
