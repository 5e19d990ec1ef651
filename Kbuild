# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m := onesided.o

onesided-y += $(addprefix kmod/base/,alloc.o call.o report.o span.o trace.o tree.o user.o)
onesided-y += $(addprefix kmod/link/,link.o port.o)
onesided-y += $(addprefix kmod/link/local/,cm.o io.o)
onesided-y += $(addprefix kmod/link/verbs/,cm.o drivers.o io.o iwarp.o limits.o mr.o qp.o \
	rxe.o)
onesided-y += $(addprefix kmod/mem/,invalidate.o key.o mem.o overdraft.o region.o \
	user_buf.o)
onesided-y += $(addprefix kmod/core/,barrier.o cancel.o context.o flow.o frame.o gather.o \
	grant.o import.o inbox.o index.o mm_work.o peer.o progress.o proto.o queue.o request.o \
	revoke.o ring.o sq.o stale.o start.o submit.o wait.o)
onesided-y += $(addprefix kmod/cm/,admit.o attempt.o cm.o dial.o listener.o proof.o)
onesided-y += $(addprefix kmod/proto/counter/,count.o counter.o gate.o table.o)
onesided-y += $(addprefix kmod/proto/rma/,flush.o lookup.o notify.o rma.o shape.o \
	vector.o)
onesided-y += $(addprefix kmod/proto/atomic/,atomic.o element.o float.o)
onesided-y += $(addprefix kmod/proto/lock/,initiator.o lock.o section.o table.o target.o)
onesided-y += $(addprefix kmod/proto/msg/,arrival.o departed.o match.o msg.o offer.o \
	receive.o reserve.o rndv_recv.o rndv_send.o send.o store.o)
onesided-y += $(addprefix kmod/abi/,device.o dump.o main.o monitor.o netlink.o protos.o)
onesided-$(CONFIG_CGROUP_RDMA) += kmod/link/account.o kmod/link/rdma_max.o

# RDMA_TREE holds a vendor's RDMA headers and symbol versions; kmod/rdma-tree.sh
# finds it. The compiler takes the first header that it finds, and modpost the
# last version that it reads, so the vendor's win in both.
ifneq ($(RDMA_TREE),)
onesided-y += kmod/abi/vendor.o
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
ccflags-y += $(call os-feature,DEV_DMA_COHERENT,DEV_FLAG_DMA_COHERENT,linux/device.h)
ccflags-y += $(call os-feature,HRTIMER_SETUP,void hrtimer_setup.struct,linux/hrtimer.h)
ccflags-y += $(call os-feature,VM_FLAGS_SET,void vm_flags_set,linux/mm.h)
ccflags-y += $(call os-feature,EVENTFD_SIGNAL_COUNT,eventfd_signal.struct eventfd_ctx .ctx. __u64,linux/eventfd.h)
ccflags-y += $(call os-feature,GUP_VMAS,vm_area_struct ..vmas. int .locked,linux/mm.h)
