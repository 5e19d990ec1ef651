/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_CM_DIAL_H
#define OS_CM_DIAL_H

#include "cm/cm.h"

/* Whether @admission, of a live or a dead peer, shows that it is the peer that @target names. */
bool os_dial_matches(const struct os_dial_target *target, const struct os_admission *admission);
long os_dial_ioctl(struct os_call *call);

#endif
