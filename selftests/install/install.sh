#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: host prepare=provider-tools
# shellcheck disable=SC2317 # check calls the functions
#
# From the source archive to a program that uses the installed library, and back
# to nothing. Everything is installed below a temporary directory.
. selftests/support/tap.sh
set -o pipefail
unset MAKEFLAGS PREFIX DESTDIR BINDIR LIBDIR INCLUDEDIR MANDIR COMPLETIONDIR UDEVDIR
unset PROVIDERDIR FABRIC FI_PROVIDER_PATH

tmp=$(mktemp -d) || exit
trap 'rm -rf "$tmp"' EXIT
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
source=$tmp/onesided-$version
stage="$tmp/a stage"
prefix=$tmp/prefix

mkdir "$tmp/bin"
printf '#!/bin/sh\ntouch "%s/git-was-run"\nexit 1\n' "$tmp" >"$tmp/bin/git"
# So that all of this happens on a host that the rig refuses.
printf '#!/bin/sh\n[ "$*" = -m ] && echo riscv64 || exec %s "$@"\n' "$(command -v uname)" >"$tmp/bin/uname"
chmod +x "$tmp"/bin/*
PATH=$tmp/bin:$PATH

in_source() {
	make -s -C "$source" -j"$(nproc)" CFLAGS=-O0 "$@"
}

archive() {
	make -s B="$tmp/dist" dist && tar -C "$tmp" -xf "$tmp/dist/onesided-$version.tar.gz" &&
		[[ ! -e $source/.git && ! -e $source/build ]] && in_source user &&
		[[ ! -e $tmp/git-was-run ]]
}

staged() {
	local file

	(umask 077 && in_source install DESTDIR="$stage" PREFIX="$prefix") || return
	for file in bin/onesided lib/libonesided.{a,so,so.0} lib/pkgconfig/onesided.pc \
		lib/libfabric/libonesided-fi.so \
		include/{onesided.h,onesided/ring.h,linux/onesided.h,linux/onesided_netlink.h} \
		share/man/{man1/onesided.1,man3/onesided_open.3,man7/onesided.7} \
		share/bash-completion/completions/onesided lib/udev/rules.d/70-onesided.rules; do
		[[ -s $stage$prefix/$file ]] || { echo "$file is missing" && return 1; }
	done
	[[ ! -e $prefix ]] && ! grep -rlF "$stage" "$stage"
}

modes() {
	same "" "$(find "$stage$prefix" ! -type l ! -perm 644 ! -perm 755)"
}

udev_rule() {
	same 'SUBSYSTEM=="misc", KERNEL=="onesided", GROUP="rdma", MODE="0660"' \
		"$(grep -v '^#' "$stage$prefix/lib/udev/rules.d/70-onesided.rules")"
}

# completes EXPECTED WORD...
completes() (
	# shellcheck source=tools/packaging/completion.bash
	. "$stage$prefix/share/bash-completion/completions/onesided" || exit
	COMP_WORDS=("$stage$prefix/bin/onesided" "${@:2}")
	COMP_CWORD=$(($# - 1))
	_onesided "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}"
	same "$1" "${COMPREPLY[*]}"
)

unstaged() {
	local other=$stage$prefix/share/man/man3/other.3

	touch "$other" && in_source uninstall DESTDIR="$stage" PREFIX="$prefix" &&
		same "$other" "$(find "$stage" ! -type d -o -name '*onesided*')"
}

ask() {
	PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$prefix/lib64/pkgconfig pkg-config "$@" onesided
}

# hello [--static]. With no arguments the program stops before it needs the module.
hello() {
	local flags

	read -ra flags < <(ask "$@" --cflags --libs)
	cc "$@" -Wall -Werror -o "$tmp/hello" lib/examples/hello.c "${flags[@]}" &&
		same "hello: usage: hello ADDRESS NAME" "$(LD_LIBRARY_PATH=$prefix/lib64 "$tmp/hello" 2>&1)"
}

versions() {
	same "$version" "$(ask --modversion)" &&
		same "onesided $version" "$("$prefix/bin/onesided" --version)" &&
		grep -qF "\"onesided $version\"" "$prefix/share/man/man3/onesided_open.3"
}

# Listing providers loads each, and opens no device.
provider_elsewhere() {
	local said

	said=$(in_source install PREFIX="$prefix" LIBDIR="$prefix/lib64") &&
		same "For libfabric to find the provider, set FI_PROVIDER_PATH=$prefix/lib64/libfabric" "$said" &&
		env -u LD_LIBRARY_PATH "${said##* }" fi_info --list | grep -x onesided:
}

provider_by_default() {
	local root=$tmp/system said

	said=$(in_source install DESTDIR="$root") && same "" "$said" &&
		same "$root$(pkg-config --variable=libdir libfabric)/libfabric/libonesided-fi.so" \
			"$(find "$root" -name '*-fi.so')" &&
		in_source uninstall DESTDIR="$root" && same "" "$(find "$root" ! -type d)"
}

# Headers that refuse to compile hide the real ones.
without_libfabric() {
	local root=$tmp/plain header said

	mkdir -p "$tmp/hidden/rdma/providers" || return
	for header in fabric.h providers/fi_prov.h; do
		echo '#error no libfabric' >"$tmp/hidden/rdma/$header"
	done
	rm -r "$source"/build/{lib/libfabric,obj/lib/fabric} &&
		said=$(in_source user install DESTDIR="$root" CPPFLAGS="-I$tmp/hidden") &&
		same "The libfabric provider is left out" "${said%%:*}" &&
		[[ -x $root/usr/local/bin/onesided ]] && same "" "$(find "$root" -name '*fabric*')" &&
		! readelf -d "$root"/usr/local/{bin/onesided,lib/libonesided.so} | grep libfabric
}

removed_twice() {
	in_source uninstall PREFIX="$prefix" LIBDIR="$prefix/lib64" &&
		same "" "$(find "$prefix" ! -type d)" &&
		in_source uninstall PREFIX="$prefix" LIBDIR="$prefix/lib64"
}

relative_prefix() {
	! in_source install DESTDIR="$tmp/refused/" PREFIX=usr 2>"$tmp/said" &&
		grep "not an absolute path" "$tmp/said" && [[ ! -e $tmp/refused ]]
}

# refused TEXT ARGUMENT...: make says that, in one line beside its own.
refused() {
	! in_source B="$tmp/refusing" "${@:2}" 2>"$tmp/said" &&
		same "$1" "$(grep -v '^make' "$tmp/said")"
}

# kernel_refused REASON VERSION_CODE OPTION...
kernel_refused() {
	local include=$tmp/kernel/include

	mkdir -p "$include"/{generated/uapi/linux,config} && touch "$tmp/kernel/Makefile" &&
		echo "#define LINUX_VERSION_CODE $(($2))" >"$include/generated/uapi/linux/version.h" &&
		printf 'CONFIG_%s=y\n' "${@:3}" >"$include/config/auto.conf" &&
		refused "Cannot build the module: $1." module KDIR="$tmp/kernel"
}

check "user space builds from the archive, with no git" archive
check "install puts everything below DESTDIR, and records it nowhere" staged
check "all may read and only the owner may write, whatever the umask" modes
check "the device is for the group rdma alone" udev_rule
check "bash completes a command" completes serve ser
check "bash completes an option" completes --offset get --o
check "uninstall leaves nothing but what others installed" unstaged
check "install takes another LIBDIR" in_source install PREFIX="$prefix" LIBDIR="$prefix/lib64"
check "a program builds with pkg-config" hello
check "and statically" hello --static
check "the version is that of dkms.conf" versions
check "with another PREFIX, libfabric loads the provider from where install says" provider_elsewhere
check "uninstall can be repeated" removed_twice
check "by default the provider goes where libfabric looks, and is removed" provider_by_default
check "without libfabric, the rest builds and installs" without_libfabric
check "a relative PREFIX is refused" relative_prefix
check "on a host that it does not know, the rig says what it needs" refused \
	"The test rig and make deb need Debian 12 or 13 on x86-64; make and make install do not." demo
check "an old kernel gets one line" kernel_refused \
	"it needs Linux 6.1 or later, and $tmp/kernel is 5.10" 0x050ab0 INFINIBAND_ADDR_TRANS MMU_NOTIFIER
check "so does one without RDMA" kernel_refused \
	"the kernel in $tmp/kernel lacks CONFIG_INFINIBAND_ADDR_TRANS" 0x060100 MMU_NOTIFIER
check "and a machine without libmnl" refused \
	"Cannot build the command: libmnl's headers are missing (Debian: libmnl-dev)." \
	"$tmp/refusing/obj/tools/onesided/main.o" CPPFLAGS=-nostdinc
finish
