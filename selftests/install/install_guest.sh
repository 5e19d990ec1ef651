#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full alone kernels=6.1,latest memory=2G timeout=2400 prepare=install-media rdma=rxe
# shellcheck disable=SC2317 # check calls the functions
#
# Installs as an administrator would, from a clone and then from the packages,
# in a guest whose root is made writable. On Linux 6.1, an update to the latest
# kernel follows each time. On that one, only the packages are installed.

if [[ ${1-} != writable ]]; then
	[[ ${GUEST-} ]] || { echo "This changes the system, so it runs only in a guest." && exit 1; }
	set -e
	mkdir -p /run/install/{upper,work,root}
	cd /run/install
	mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work install root
	for dir in dev proc sys tmp; do
		mount --rbind "/$dir" "root/$dir"
	done
	mount -t tmpfs run root/run
	exec chroot root env -C "$OLDPWD" "$0" writable
fi
. selftests/support/cli.sh

# Nothing of the build tree's may stand in for what is installed.
PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
unset FI_PROVIDER_PATH LD_LIBRARY_PATH
media=$(readlink -f "$top/build/media")
export DEBIAN_KERNEL_USE_CCACHE=1
export CCACHE_DIR=$media/ccache CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=/run/ccache
# Hashing the kernel's headers again for each object takes an emulated CPU ten minutes a build.
export CCACHE_SLOPPINESS=file_stat_matches,file_stat_matches_ctime
export DEBIAN_FRONTEND=noninteractive SYSTEMD_IGNORE_CHROOT=1
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$top/dkms.conf")
packages=(onesided-dkms libonesided0 libonesided-dev onesided-libfabric onesided-tools)
running=$(uname -r) new=$(<"$media/latest/release")
member=(setpriv --reuid=65534 --regid=65534 --groups=rdma)

# As much of a kernel's packages as DKMS and modprobe look at.
add_kernel() {
	local release from to

	release=$(<"$media/$1/release")
	from=$media/$1/root/lib/modules/$release to=/lib/modules/$release
	mkdir -p "$to/kernel" && cp "$from"/modules.{builtin,builtin.modinfo,order} "$to" &&
		cp -R "$from/kernel/drivers/infiniband/core" "$from/kernel/fs/configfs" "$to/kernel" &&
		ln -s "$(readlink -f "$media/$1/build")" "$to/build" && depmod "$release"
}

set_up() {
	# Indexing every man page of the host's would take longer than all the rest.
	rm -f /var/lib/man-db/auto-update
	# The guest reads the host's files as whoever runs the rig, so perhaps not these.
	rm -f /etc/{,g}shadow{,-}
	# See selftests/qemu/install-media.
	mount -t tmpfs dkms "$media/dkms" && ln -s "$media/dkms" /var/lib/dkms || return
	rmmod onesided && add_kernel "$GUEST_KERNEL" && dpkg -i "$media"/dkms_*.deb &&
		echo "dkms_tree=${media@Q}/dkms" >>/etc/dkms/framework.conf &&
		{ ! getent group rdma || groupdel rdma; } && /lib/systemd/systemd-udevd --daemon
}

# built_for RELEASE
built_for() {
	matches "$(modinfo -k "$1" -F vermagic onesided)" "$1 *" &&
		same "$version" "$(modinfo -k "$1" -F version onesided)"
}

show_build_log() {
	tail -n 40 /var/lib/dkms/onesided/*/build/make.log
	return 1
}

install_packages() {
	local name files=()

	for name in "${packages[@]}"; do
		files+=("$top/build/${name}_${version}_"*.deb)
	done
	dpkg -i "${files[@]}" || show_build_log && built_for "$running"
}

# The checkout is committed afresh, so that this tests what is in the tree.
install_clone() {
	mkdir origin && tar -C origin --strip-components=1 -xf "$top/build/onesided-$version.tar.gz" &&
		git -C origin init -q && git -C origin add . &&
		git -C origin -c user.name=test -c user.email=test@onesided.invalid commit -qm all &&
		git clone -q "file://$PWD/origin" clone && make -s -j2 -C clone CFLAGS=-O0 install && ldconfig &&
		{ make -s -C clone dkms-install || show_build_log; } && built_for "$running"
}

kernel_update() {
	add_kernel latest && { /etc/kernel/header_postinst.d/dkms "$new" || show_build_log; } &&
		built_for "$new"
}

loads() {
	udevadm control --reload && modprobe onesided && udevadm settle &&
		same 'root:rdma 660' "$(stat -c '%U:%G %a' /dev/onesided)" &&
		cat /{etc,usr/lib}/modules-load.d/* | grep -x onesided
}

member_runs() {
	# shellcheck disable=SC2016 # the member's shell expands it
	"${member[@]}" env PATH=/usr/bin sh -c 'cc -o hello -xc - $(pkg-config --cflags --libs onesided)' \
		<"$top/lib/examples/hello.c" &&
		start_server "${member[@]}" onesided serve --listen "$host:0" m 5 &&
		"${member[@]}" ./hello "$address" m && logged_visit "put 5 bytes at offset 0, data 42" &&
		stop_server TERM
}

provider_is_found() {
	matches "$("${member[@]}" fi_info -p onesided)" '*provider: onesided*'
}

stranger_is_refused() {
	"${nobody[@]}" ./hello "$host" m 2>stderr
	same 1 $? && one_line 'hello: *group*rdma*' stderr
}

# leaves_nothing COMMAND...
leaves_nothing() {
	local upper=/proc/1/root/run/install/upper

	rmmod onesided && "$@" && ldconfig && rm -r hello "/lib/modules/$new/build" || return
	# Whatever was written is in the upper layer. The checkout may have our name too.
	same '' "$(find "$upper" "$media/dkms" -mindepth 1 ! -path "$upper$top" \
		! -type c -iname '*onesided*')" &&
		! grep -r onesided /lib/modules/*/modules.dep && rm -r "/lib/modules/$new"
}

use() {
	[[ $running == "$new" ]] || check "$1: a new kernel gets the module too" kernel_update
	check "$1: it loads, for the group rdma, and will at boot" loads
	check "$1: a member compiles the README's program and runs it" member_runs
	check "$1: libfabric finds the provider by itself" provider_is_found
	check "$1: a stranger is told of the group" stranger_is_refused
}

check "the guest has DKMS and udev" set_up
if [[ $running != "$new" ]]; then
	check "clone: it installs" install_clone
	use clone
	check "clone: uninstalling leaves nothing" leaves_nothing make -s -C clone uninstall dkms-uninstall
fi
check "packages: they install" install_packages
use packages
check "packages: purging leaves nothing" leaves_nothing dpkg --purge "${packages[@]}"
finish
