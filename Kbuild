# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m := onesided.o

onesided-y := $(addprefix kmod/, \
	main.o alloc.o device.o call.o context.o user.o dispatch.o span.o trace.o \
	watch/netlink.o watch/dump.o watch/monitor.o \
	op/rma.o op/notify.o op/flush.o op/lookup.o op/atomic.o \
	op/element.o op/float.o op/lock.o op/claim.o op/section.o \
	op/send.o op/offer.o op/loan.o op/arrival.o op/receive.o op/pull.o \
	op/count.o op/gate.o op/shape.o op/vector.o \
	queue/ring.o queue/inbox.o queue/request.o queue/queue.o queue/start.o \
	queue/cancel.o queue/filing.o queue/submit.o queue/wait.o queue/chore.o queue/match.o \
	queue/store.o queue/reserve.o queue/departed.o queue/counter.o \
	mem/region.o mem/key.o mem/revoke.o mem/grant.o mem/import.o mem/lock.o \
	mem/stage.o mem/watch.o mem/stale.o mem/overdraft.o \
	peer/peer.o peer/admit.o peer/dial.o peer/proof.o peer/listener.o \
	peer/attempt.o peer/frame.o peer/flow.o peer/failure.o peer/progress.o \
	link/link.o link/port.o link/local_cm.o link/local_io.o \
	link/verbs_cm.o link/verbs_qp.o link/verbs_io.o link/verbs_mr.o \
	link/verbs_limits.o link/verbs_budget.o)
onesided-$(CONFIG_CGROUP_RDMA) += kmod/link/account.o kmod/link/rdma_max.o

# RDMA_TREE holds a vendor's RDMA headers and symbol versions; kmod/rdma-tree.sh
# finds it. The compiler takes the first header that it finds, and modpost the
# last version that it reads, so the vendor's win in both.
ifneq ($(RDMA_TREE),)
onesided-y += kmod/vendor.o
LINUXINCLUDE := -I$(RDMA_TREE)/include -I$(RDMA_TREE)/include/uapi $(LINUXINCLUDE)
KBUILD_EXTRA_SYMBOLS += $(RDMA_TREE)/Module.symvers
# MLNX_OFED's headers expect this one before them.
subdir-ccflags-y := $(addprefix -include ,$(wildcard $(RDMA_TREE)/include/linux/compat-2.6.h))
# An upgrade's headers can be older than our objects. The checksum then changes
# the command line, so that no stale object is linked with the new versions.
subdir-ccflags-y += -DOS_RDMA_TREE='"$(RDMA_TREE)"' \
	-DOS_RDMA_CHECKSUM=$(firstword $(shell cksum $(RDMA_TREE)/Module.symvers))
endif

# $(call os-feature,NAME,pattern,header) defines OS_HAVE_NAME for kmod/compat.h.
os-feature = $(shell grep -Eqs '$(2)' $(srctree)/include/$(3) && echo -DOS_HAVE_$(1))

ccflags-y := -I$(src)/kmod -I$(src)/uapi -include $(src)/kmod/compat.h
ccflags-y += -DONESIDED_VERSION='"$(shell sed -n 's/^PACKAGE_VERSION="*\([^"]*\)"*/\1/p' $(src)/dkms.conf)"'
# Before gcc 14 these only warn, and a call that a kernel has changed would oops.
ccflags-y += -Werror=int-conversion -Werror=incompatible-pointer-types
ccflags-y += $(call os-feature,BLAKE2S_OUT_FIRST,void blake2s.u8 .out,crypto/blake2s.h)
ccflags-y += $(call os-feature,WITH_INIT_FS,define scoped_with_init_fs,linux/fs_struct.h)
ccflags-y += $(call os-feature,VM_FLAGS_SET,void vm_flags_set,linux/mm.h)
ccflags-y += $(call os-feature,EVENTFD_SIGNAL_COUNT,eventfd_signal.struct eventfd_ctx .ctx. __u64,linux/eventfd.h)
ccflags-y += $(call os-feature,GUP_VMAS,vm_area_struct ..vmas. int .locked,linux/mm.h)
