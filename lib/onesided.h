/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All of libonesided. Each subject has its header, which documents its functions. */
#ifndef ONESIDED_H
#define ONESIDED_H

#include <onesided/channel.h>
#include <onesided/context.h>
#include <onesided/counter.h>
#include <onesided/group.h>
#include <onesided/loop.h>
#include <onesided/memory.h>
#include <onesided/message.h>
#include <onesided/peer.h>
#include <onesided/queue.h>
#include <onesided/ring.h>
#include <onesided/window.h>

#endif /* ONESIDED_H */
