/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Included before every source file. The module is written for the newest
 * kernel that it supports, and this supplies what older ones lack. Kbuild finds
 * each feature in the kernel's headers, since distributions backport.
 */
#ifndef OS_COMPAT_H
#define OS_COMPAT_H

/* A vendor's own compat header comes before this one, and has included printk.h. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <crypto/blake2s.h>
#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/version.h>

#ifndef OS_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef OS_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef OS_HAVE_EVENTFD_SIGNAL_COUNT
#define eventfd_signal(ctx) eventfd_signal(ctx, 1)
#endif

#ifdef OS_HAVE_BLAKE2S_OUT_FIRST
#define blake2s(key, key_length, in, in_length, out, out_length) \
	blake2s(out, in, key, out_length, in_length, key_length)
#endif

#ifndef OS_HAVE_DEV_DMA_COHERENT
#define dev_dma_coherent(dev) ((dev)->dma_coherent)
#endif

/* Kernel threads used to have the root of the first process at all times. */
#ifndef OS_HAVE_WITH_INIT_FS
#define scoped_with_init_fs()
#endif

/* No header shows this. */
#define OS_VMALLOC_CHECKS_FLAGS (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 19, 0))

#ifdef OS_HAVE_GUP_VMAS
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#endif
