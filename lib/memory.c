// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Regions, and the keys that open them. */
#include <inttypes.h>

#include "internal.h"

int onesided_register(struct onesided *ctx, const void *memory, size_t length, unsigned int flags,
		      uint32_t *region)
{
	struct onesided_cmd_register cmd = {
		.size = sizeof(cmd),
		.flags = flags,
		.address = (uintptr_t)memory,
		.length = length,
	};

	if (!ioctl(ctx->fd, ONESIDED_IOC_REGISTER, &cmd)) {
		*region = cmd.out_handle;
		return 0;
	}
	if (errno == EFAULT)
		return onesided_fail(
			EFAULT,
			"cannot register %zu bytes at %p: they are not all mapped, or cannot be pinned; read-only memory needs ONESIDED_REGION_READ_ONLY",
			length, memory);
	return onesided_refused(errno, &cmd.out_limit, "cannot register %zu bytes", length);
}

int onesided_deregister(struct onesided *ctx, uint32_t region)
{
	return onesided_handle_call(ctx, ONESIDED_IOC_DEREGISTER, region, "deregister region");
}

int onesided_key_create(struct onesided *ctx, uint32_t region, uint64_t offset, uint64_t length,
			unsigned int rights, uint64_t *key)
{
	struct onesided_cmd_key_create cmd = {
		.size = sizeof(cmd),
		.region = region,
		.rights = rights,
		.offset = offset,
		.length = length,
	};

	if (ioctl(ctx->fd, ONESIDED_IOC_KEY_CREATE, &cmd))
		return onesided_refused(errno, &cmd.out_limit,
					"cannot make a key to %" PRIu64 " bytes at offset %" PRIu64
					" of region %" PRIu32,
					length, offset, region);
	*key = cmd.out_key;
	return 0;
}

int onesided_revoke(struct onesided *ctx, uint64_t key)
{
	struct onesided_cmd_key_revoke cmd = { .size = sizeof(cmd), .key = key };

	if (ioctl(ctx->fd, ONESIDED_IOC_KEY_REVOKE, &cmd))
		return onesided_refused(errno, NULL, "cannot revoke the key");
	return 0;
}
