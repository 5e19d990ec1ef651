#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full host packages=debug,arm64 timeout=1200
#
# The module and the library compile for arm64 without a warning. Nothing runs.
. selftests/support/tap.sh

source=$(selftests/qemu/kernel source) || exit
out=build/arm64
target=aarch64-linux-gnu
tools=${source%/*}/arm64-gcc
PATH=$PATH:$tools/usr/bin
cross=(ARCH=arm64 "CROSS_COMPILE=$target-")
options=(SMP MODULES MODULE_UNLOAD MULTIUSER NET INET IPV6 INFINIBAND INFINIBAND_ADDR_TRANS
	INFINIBAND_USER_ACCESS INFINIBAND_ON_DEMAND_PAGING CGROUPS MEMCG CGROUP_RDMA EVENTFD
	COMPAT TRANSPARENT_HUGEPAGE PROC_FS SYSFS PRINTK BUG FTRACE ENABLE_DEFAULT_TRACERS
	CC_OPTIMIZE_FOR_PERFORMANCE)
unset MAKEFLAGS MFLAGS MAKELEVEL

# The compiler's own package conflicts with gcc-multilib, which the other tests
# need. So it is unpacked, over links to its parts that can be installed.
# shellcheck disable=SC2317 # check calls it
compiler() (
	exec 9>"$tools.lock"
	flock 9
	[[ ! -e $tools/usr/bin/$target-gcc ]] || return 0
	rm -rf "$tools"
	mkdir "$tools" && cd "$tools" &&
		apt-get -qq -o APT::Sandbox::User=root download "gcc-12-$target" &&
		dpkg -x ./*.deb . && rm ./*.deb &&
		cp -rsn /usr/lib/gcc-cross usr/lib &&
		ln -s "/usr/$target" usr &&
		ln -s "$target-gcc-12" "usr/bin/$target-gcc"
)

# headers DIR PAGES: enough of a kernel to compile against, kept beside the others.
# shellcheck disable=SC2317 # check calls it
headers() (
	local option wanted=("${options[@]}" "ARM64_$2_PAGES")

	exec 9>"$1.lock"
	flock 9
	[[ -e $1/.complete && $(<"$1/.complete") == "${wanted[*]}" ]] && return
	rm -rf "$1"
	make -s -C "$source" O="$1" "${cross[@]}" tinyconfig || return
	printf 'CONFIG_%s=y\n' "${wanted[@]}" >>"$1/.config"
	make -s -C "$1" "${cross[@]}" olddefconfig || return
	for option in "${wanted[@]}"; do
		grep -qx "CONFIG_$option=y" "$1/.config" || { echo "$option was overruled"; return 1; }
	done
	make -s -C "$1" -j"$(nproc)" "${cross[@]}" modules_prepare || return
	echo "${wanted[*]}" >"$1/.complete"
)

# shellcheck disable=SC2317 # check calls it
is_arm64() {
	"$target-readelf" -h "$1" | grep -q 'Machine: *AArch64'
}

# No vmlinux was built, so modpost cannot look the kernel's symbols up.
# shellcheck disable=SC2317 # check calls it
module() {
	local kdir=${source%/*}/arm64-$1

	headers "$kdir" "$1" &&
		make -s -j"$(nproc)" module B="$out" KERNEL="$1" KDIR="$kdir" "${cross[@]}" \
			KCFLAGS=-Werror KBUILD_MODPOST_WARN=1 &&
		is_arm64 "$out/kmod/$1/onesided.ko"
}

# shellcheck disable=SC2317 # check calls it
library() {
	make -s -j"$(nproc)" B="$out" CC="$target-gcc" WERROR=1 "$out/lib/libonesided.so" &&
		is_arm64 "$out/lib/libonesided.so"
}

check "there is a compiler" compiler
check "the module compiles with 64 KiB pages" module 64K
check "the module compiles with 4 KiB pages" module 4K
check "the library compiles" library
finish
