# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
#   make             user space and the manual, then the module for the running kernel or KDIR
#   make user        the library, the command, the examples and the libfabric provider
#   make module      the module alone, as build/kmod/host/onesided.ko; RDMA_TREE=DIR|none
#   make manual      the man pages, in build/man
#   make install     user space and the manual, by PREFIX and DESTDIR; or uninstall
#   make dkms-install  the module, for each kernel now and later; or dkms-uninstall
#   make dist        a source archive, in build
#   make deb         Debian's packages, in build
#   make demo        two guests show what it does
#   make check       linters, then selftests in guests; T=name K=kernel picks
#   make check-full  the same, with the slow tests, and the share of kmod's lines that they run
#   make coverage    only the debug kernel's part of that; KEEP=1 adds to earlier runs
#   make bench       compare with libibverbs, libfabric and MPI; ROWS="a b" picks
#   make bench-plot  measure puts by size, and redraw docs/reference/sizes.svg
#   make instructions  count the instructions of a put, ours and the driver's
#   make lint, make format, make clean

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
VERSION_FLAG := -DONESIDED_VERSION=\"$(VERSION)\"

B := build
RIG := selftests/qemu
KDIR ?= /lib/modules/$(shell uname -r)/build
# Names the module's build directory. In the one called gcov, it counts its lines.
KERNEL := host
# A vendor's RDMA headers and symbol versions, or none. If empty, they are looked
# for. The other build directories are for guests, which lack this machine's stack.
RDMA_TREE ?= $(if $(filter host,$(KERNEL)),,none)

CFLAGS ?= -O2 -g
ALL_CPPFLAGS = -Ilib -Iuapi -D_GNU_SOURCE $(VERSION_FLAG) $(CPPFLAGS)
# C23, by the name that Debian 12's gcc 12 knows too. The module takes its kernel's dialect.
ALL_CFLAGS = -std=gnu2x -pthread -Wall -Wextra $(if $(WERROR),-Werror) $(CFLAGS)
COMPILE = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

objects = $(patsubst %.c,$(B)/obj/%.o,$(1))

# $(call remember,NAME,TEXT) gives a file that changes when TEXT does. As a
# prerequisite, it notices a deleted source or another KDIR.
remember = $(B)/obj/$(1).list$(if $(call differ,$(file <$(B)/obj/$(1).list),$(2)),$(shell \
	mkdir -p $(B)/obj)$(file >$(B)/obj/$(1).list,$(strip $(2))))
differ = $(subst <$(strip $(1))>,,<$(strip $(2))>)

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all user module kernel-check demo check check-full coverage bench lint format clean

all: user
	@$(MAKE) module

# DKMS copies only the module's part of the tree.
include $(wildcard lib/Makefile lib/fabric/Makefile lib/man/Makefile tools/Makefile \
	tools/packaging/Makefile tools/bench/meter/Makefile tools/bench/mpi/Makefile selftests/Makefile)
-include $(shell find $(B)/obj -name '*.d' 2>/dev/null)

$(B)/obj/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(COMPILE)

$(B)/obj/%.list:
	@mkdir -p $(@D)
	@touch $@

# kbuild puts objects beside their sources, so it is given a tree of links. It
# cannot bear spaces in a path, so there it comes in through one more link.
MODULE_DIR := $(B)/kmod/$(KERNEL)
MODULE_TREE := Kbuild dkms.conf kmod uapi
MODULE_SOURCES := $(shell find $(MODULE_TREE) -type f -not -name '.*' 2>/dev/null | sort)
FIND_RDMA_TREE = sh kmod/rdma-tree.sh "$(KDIR)" "$(RDMA_TREE)"

module: $(MODULE_DIR)/.built

kernel-check:
	@refuse() { echo "Cannot build the module: $$*." >&2; exit 1; }; \
	test -e "$(KDIR)/Makefile" || refuse "there are no kernel headers in $(KDIR);" \
		"install them (Debian: linux-headers-$$(uname -r)) or set KDIR"; \
	code=$$(sed -n 's/.* LINUX_VERSION_CODE //p' "$(KDIR)/include/generated/uapi/linux/version.h"); \
	test "$${code:-0}" -ge $$((0x060100)) || refuse "it needs Linux 6.1 or later," \
		"and $(KDIR) is $$((code >> 16)).$$((code >> 8 & 255))"; \
	for option in INFINIBAND_ADDR_TRANS MMU_NOTIFIER; do \
		grep -qs "^CONFIG_$$option=y" "$(KDIR)/include/config/auto.conf" || \
			refuse "the kernel in $(KDIR) lacks CONFIG_$$option"; \
	done; \
	$(FIND_RDMA_TREE) >/dev/null

# This file changes when a vendor's stack is installed, upgraded or removed.
$(MODULE_DIR).rdma: kernel-check
	@set -e; mkdir -p $(@D); tree=$$($(FIND_RDMA_TREE)); \
	now=$${tree:+$$(cksum "$$tree/Module.symvers")}; \
	echo "$$now" | cmp -s - $@ || echo "$$now" >$@

$(MODULE_DIR)/.built: $(MODULE_SOURCES) $(wildcard $(KDIR)/.config) $(MODULE_DIR).rdma \
		$(call remember,kmod-$(KERNEL),$(KDIR) $(MODULE_SOURCES))
	+@set -e; mkdir -p $(@D); exec 9>$(@D).lock; flock 9; \
	touch $(@D)/.started; \
	find $(@D) -type l -delete; \
	cp -rs $(foreach f,$(MODULE_TREE),"$$PWD/$(f)") $(@D); \
	dir=$$(pwd -P)/$(@D); \
	case $$dir in *[!A-Za-z0-9_./+~-]*) \
		tmp=$$(mktemp -d); trap 'rm -r "$$tmp"' EXIT; \
		ln -s "$$dir" "$$tmp/onesided"; dir=$$tmp/onesided;; \
	esac; \
	tree=$$($(FIND_RDMA_TREE)); \
	$(MAKE) -C "$(KDIR)" M="$$dir" RDMA_TREE="$$tree" \
		$(if $(filter gcov,$(KERNEL)),GCOV_PROFILE=y) modules; \
	mv $(@D)/.started $@

# These are not sub-makes: what they build must not see this make's variables.
SCRIPT := env -u MAKEFLAGS -u MAKELEVEL

demo:
	@$(RIG)/packages build guest
	@$(SCRIPT) $(RIG)/demo

check check-full coverage:
	@$(SCRIPT) $(RIG)/check $(if $(filter check-full,$@),--full) \
		$(if $(filter coverage,$@),--coverage) $(if $(filter 1,$(KEEP)),--keep) \
		$(foreach t,$(T),--test $(t)) $(foreach k,$(K),--kernel $(k))

.PHONY: bench-programs bench-plot

bench-programs:
	@$(RIG)/packages build guest verbs fabric mpi
	@$(MAKE) -s user $(B)/bench/compare $(B)/bench/rank

bench bench-plot:
	@$(RIG)/packages build
	@mkdir -p $(B)
	@flock $(B)/user.lock $(MAKE) -s bench-programs
	@$(SCRIPT) ROWS="$(ROWS)" tools/bench/$(if $(filter bench,$@),run,plot)

lint:
	@$(SCRIPT) .ci/lint

format:
	@$(SCRIPT) .ci/lint format

clean:
	rm -rf $(B)
