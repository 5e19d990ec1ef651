/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_CM_DIAL_H
#define OS_CM_DIAL_H

#include "cm/cm.h"

/* Whether the peer that has or had this admission is one that the dial asks for. */
bool os_dial_matches(const struct os_dial_target *target, const struct os_admission *admission);
long os_dial_ioctl(struct os_call *call);

#endif
