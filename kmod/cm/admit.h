/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Admission is the handshake in which both ends prove that they know the secret. It
 * takes three steps, so that the secret never travels and a replay is of no use: the
 * dialler's greeting and the listener's answer, both as rdma_cm private data, and
 * then a HELLO record each way, whose proof covers both ends' nonces.
 */
#ifndef OS_CM_ADMIT_H
#define OS_CM_ADMIT_H

#include "cm/cm.h"

/* These check the arguments of both the listen and the connect ioctl. */
int os_admit_check_address(const struct onesided_address *address);
int os_admit_take_secret(const struct onesided_cmd_endpoint *cmd, u8 secret[BLAKE2S_KEY_SIZE]);

bool os_admit_request(void *owner, struct os_link *link, const void *greeting, size_t length);
int os_admit_execute_hello(struct os_peer *peer, const struct os_record *record);
/* Stops counting the peer as half open. Needs the peer's lock, and may be repeated. */
void os_admit_leave_half_open(struct os_peer *peer);

/* For dial.c. */
extern const struct os_link_events os_admit_events;
/* Whether the greeting's claim proves that its sender listens at @address, with @secret. */
bool os_admit_claims(const struct os_admission *greeting,
		     const struct onesided_address *address, const u8 *secret);
/* Makes a dial's greeting claim @listener as the place where this end listens. */
void os_admit_name_listener(struct os_admission *admission, const struct os_listener *listener);

#endif
