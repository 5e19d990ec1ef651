/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef ONESIDED_H
#define ONESIDED_H

#include <linux/onesided.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Every function that can fail returns a negative errno value, and leaves a
 * text for onesided_last_error(). <linux/onesided.h> says what each value
 * means, and defines struct onesided_op and struct onesided_entry.
 *
 * Threads may share a context and a queue. One thread at a time may take
 * entries from a ring or resize it.
 */

struct onesided;
struct onesided_ring;
struct onesided_queue;

#define ONESIDED_DEFAULT_PORT 7417
/* Room for any address as text, and for a secret made by the library. */
#define ONESIDED_ADDRESS_SIZE 80
#define ONESIDED_SECRET_SIZE 65

const char *onesided_version(void);
const char *onesided_last_error(void);
const char *onesided_status_text(int status);

int onesided_open(struct onesided **ctx);
void onesided_close(struct onesided *ctx);
int onesided_fd(const struct onesided *ctx);
int onesided_set_option(struct onesided *ctx, enum onesided_option option, uint64_t value);
int onesided_get_option(struct onesided *ctx, enum onesided_option option, uint64_t *value);

int onesided_secret_generate(char secret[ONESIDED_SECRET_SIZE]);
int onesided_address_parse(const char *text, struct onesided_address *address);
const char *onesided_address_text(const struct onesided_address *address,
				  char text[ONESIDED_ADDRESS_SIZE]);

int onesided_listen(struct onesided *ctx, const char *address, const char *secret,
		    struct onesided_address *bound, uint32_t *listener);
int onesided_unlisten(struct onesided *ctx, uint32_t listener);
int onesided_connect(struct onesided *ctx, const char *address, const char *secret, uint32_t *peer);
int onesided_disconnect(struct onesided *ctx, uint32_t peer);

int onesided_register(struct onesided *ctx, const void *memory, size_t length, unsigned int flags,
		      uint32_t *region);
int onesided_deregister(struct onesided *ctx, uint32_t region);
int onesided_key_create(struct onesided *ctx, uint32_t region, uint64_t offset, uint64_t length,
			unsigned int rights, uint64_t *key);
int onesided_publish(struct onesided *ctx, uint64_t key, const char *name);
int onesided_revoke(struct onesided *ctx, uint64_t key);
int onesided_lookup(struct onesided *ctx, uint32_t peer, const char *name, uint64_t *key,
		    uint64_t *length);

int onesided_ring_create(struct onesided *ctx, unsigned int entries, unsigned int event_entries,
			 struct onesided_ring **ring);
int onesided_ring_destroy(struct onesided_ring *ring);
int onesided_ring_resize(struct onesided_ring *ring, unsigned int entries,
			 unsigned int event_entries);
int onesided_ring_fd(const struct onesided_ring *ring);
#define ONESIDED_ARM_RESET (1U << 0)
int onesided_ring_arm(struct onesided_ring *ring, int eventfd, unsigned int flags);
int onesided_dequeue(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int max);
int onesided_wait(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int min,
		  unsigned int max, int timeout_ms);

int onesided_queue_create(struct onesided_ring *ring, unsigned int depth, uint64_t queue_data,
			  struct onesided_queue **queue);
void onesided_queue_destroy(struct onesided_queue *queue);
int onesided_queue_resize(struct onesided_queue *queue, unsigned int depth);
int onesided_queue_fd(const struct onesided_queue *queue);
int onesided_commit(struct onesided_queue *queue);
int onesided_cancel(struct onesided_queue *queue, uint64_t user_data);
int onesided_submit_sized(struct onesided_queue *queue, const struct onesided_op *ops,
			  size_t op_size, unsigned int count, unsigned int wait_entries,
			  int timeout_ms);

static inline int onesided_submit(struct onesided_queue *queue, const struct onesided_op *ops,
				  unsigned int count)
{
	return onesided_submit_sized(queue, ops, sizeof(*ops), count, 0, 0);
}

static inline int onesided_submit_and_wait(struct onesided_queue *queue,
					   const struct onesided_op *ops, unsigned int count,
					   unsigned int wait_entries, int timeout_ms)
{
	return onesided_submit_sized(queue, ops, sizeof(*ops), count, wait_entries, timeout_ms);
}

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_H */
