#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full host timeout=1200
# shellcheck disable=SC2317 # check calls the functions
#
# The module builds without a warning for one kernel of each series that the
# archives of Debian 12 and 13 have headers for. Nothing runs.
. selftests/support/tap.sh

unset MAKEFLAGS MFLAGS MAKELEVEL
out=build/series
series=$(selftests/qemu/kernel series) || exit

builds() {
	local dir

	dir=$(selftests/qemu/kernel "headers-$1") &&
		make -s -j"$(nproc)" module B="$out" KERNEL="$1" KDIR="$dir/build" KCFLAGS=-Werror &&
		[[ $(/sbin/modinfo -F vermagic "$out/kmod/$1/onesided.ko") == "$1"[-.+]* ]]
}

# stops WARNING CODE: with gcc 12, which by itself would only warn of that.
stops() {
	local said

	echo "void os_take(char *text); static inline void os_give(long n) { $2; }" >"$out/wrong.h"
	! said=$(make -s module B="$out" KERNEL=wrong KDIR="$(selftests/qemu/kernel 6.1)/build" \
		KCFLAGS="-include $PWD/$out/wrong.h" 2>&1) && grep -F -- "-Werror=$1" <<<"$said"
}

check "the archives have Linux 6.1 and 6.12" same 2 "$(grep -cxE '6\.12?' <<<"$series")"
for name in $series; do
	check "the module builds for Linux $name" builds "$name"
done
check "an integer for a pointer stops the build" stops int-conversion 'os_take(n)'
check "so does a pointer of another type" stops incompatible-pointer-types 'os_take(&n)'
finish
