# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034 # the tests read these variables
#
# For tests that install modules. It comes in place of cli.sh, and gives the test
# a writable system of its own, with the guest's RDMA modules in /lib/modules.

[[ ${GUEST-} ]] || { echo "This changes the system, so it runs only in a guest." && exit 1; }
[[ ${1-} == unshared ]] || exec unshare -m bash "$0" unshared
. selftests/support/cli.sh

# The rig's own modprobe would look in the cache.
PATH=$top/build/bin:/usr/sbin:/usr/bin:/sbin:/bin
release=$(uname -r)
modules=/lib/modules/$release
kernel_root=${GUEST_KERNEL_IMAGE%/root/*}/root

for dir in /usr /etc; do
	layer=$(mktemp -d -p /run) && mkdir "$layer"/{upper,work} &&
		mount -t overlay -o "lowerdir=$dir,upperdir=$layer/upper,workdir=$layer/work" layer "$dir" ||
		exit
done
# The host's own modules, and any vendor's stack that it has, are hidden.
for dir in /lib/modules /usr/src/ofa_kernel{,-dkms}; do
	mkdir -p "$dir" && mount -t tmpfs -o mode=755 empty "$dir" || exit
done
mkdir -p "$modules"/{kernel,updates/dkms} &&
	touch "$modules"/modules.{builtin,builtin.modinfo,order} &&
	ln -s "$kernel_root/usr/src/linux-headers-$release" "$modules/build" || exit
for name in ib_core rdma_cm; do
	xz -dcf "$kernel_root$modules/kernel/drivers/infiniband/core/$name".ko* \
		>"$modules/kernel/$name.ko" || exit
done

# imitate_vendor DIRECTORY: installs the kernel's own RDMA modules there, without
# the mark that they were built in its tree. They are for reading, not for loading.
imitate_vendor() {
	local name

	mkdir -p "$modules/$1" || return
	for name in ib_core rdma_cm; do
		LC_ALL=C sed 's/intree=Y/vendor=Y/' "$modules/kernel/$name.ko" >"$modules/$1/$name.ko" ||
			return
	done
}

# diagnosed FAULT FIX...: for an ordinary user, doctor begins with these, and no more
# is said of the module.
diagnosed() {
	"${nobody[@]}" onesided doctor >out
	same 1 $? &&
		matches "$(grep -A1 --no-group-separator ' module: ' out)" \
			"$(printf 'FAIL  module: %s\n  fix %s\n' "$@")"
}
