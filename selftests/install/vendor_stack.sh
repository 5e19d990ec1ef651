#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full host timeout=2400
#
# Builds the module for a stand-in for a vendor's RDMA stack, gathers what a guest
# without a network needs, and has vendor/guest.sh do the testing there.
set -euo pipefail
unset MAKEFLAGS MAKELEVEL

rig=selftests/qemu
media=$(readlink -m build/vendor)
work=$media/dkms/onesided/$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)/build
kernel=$($rig/kernel 6.12)
stand_in=$(selftests/install/vendor/stand-in)

rm -rf "$media"
mkdir -p "$work"
ln -s "$stand_in" "$media/stand-in"
$rig/archive 13 update
$rig/archive 13 unpack "$media/package" dkms

# An emulated CPU would take many minutes to compile the module. So this runs at the
# path where the guest's DKMS will build, and the objects go along with the source.
# kbuild reuses one only if the command line is the same, and so has the same tree.
cp -R Makefile Kbuild dkms.conf kmod uapi "$work"
make -s -C "$work" -j"$(nproc)" module KDIR="$kernel/build" RDMA_TREE="$stand_in/tree" 2>&1 |
	tee "$media/make.log"
objects=$work/build/kmod/host
strip -g -o "$media/onesided.ko" "$objects/onesided.ko"
rm "$objects"/{onesided.*,Module.symvers,.built} "$objects.rdma"
find "$objects" -name '*.o' -exec strip -g {} +
mv "$work" "$media/source"

exec $rig/run --kernel 6.12 --memory 2G --timeout 1500 -- selftests/install/vendor/guest.sh
