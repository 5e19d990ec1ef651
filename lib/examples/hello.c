// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <err.h>
#include <onesided.h>

int main(int argc, char **argv)
{
	struct onesided_op put = { .opcode = ONESIDED_OP_PUT, .length = 5, .data = 42 };
	struct onesided_queue *queue;
	struct onesided_entry done;
	struct onesided_ring *ring;
	struct onesided *ctx;
	uint64_t key;

	if (argc != 3)
		errx(1, "usage: hello ADDRESS NAME");
	if (onesided_open(&ctx) || onesided_connect(ctx, argv[1], NULL, &put.peer) ||
	    onesided_lookup(ctx, put.peer, argv[2], &key, NULL) ||
	    onesided_ring_create(ctx, 1, 0, &ring) || onesided_queue_create(ring, 1, 0, &queue))
		errx(1, "%s", onesided_last_error());
	put.key = key;
	put.local = (uintptr_t)"hello";
	put.flags = ONESIDED_F_INLINE | ONESIDED_F_NOTIFY;
	if (onesided_submit(queue, &put, 1) < 0 || onesided_wait(ring, &done, 1, 1, -1) < 0)
		errx(1, "%s", onesided_last_error());
	if (done.status)
		errx(1, "%s", onesided_status_text(done.status));
	onesided_close(ctx);
}
