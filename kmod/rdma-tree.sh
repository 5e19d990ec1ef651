# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
#
# rdma-tree.sh KDIR [TREE|none]: print the directory that has the headers and the
# symbol versions of the vendor's RDMA stack, such as MLNX_OFED or DOCA, that is
# installed for this kernel. Print nothing if the kernel uses its own.
#
# The module reads members of struct ib_device. With a vendor's symbol versions
# and the kernel's headers it would load, and then read the wrong bytes.
set -eu

PATH=$PATH:/usr/sbin:/sbin
kdir=$1 named=${2-}

refuse() {
	echo "Cannot build the module: $*." >&2
	exit 1
}

# Prints the file of a module, looking in depmod's usual order. depmod's index
# cannot be asked, since DKMS may build for a new kernel before there is one.
installed() {
	for place in updates extra weak-updates kernel; do
		[ ! -d "/lib/modules/$release/$place" ] ||
			find "/lib/modules/$release/$place/" -xtype f \
				\( -name "$1.ko" -o -name "$1.ko.[gx]z" -o -name "$1.ko.zst" \)
	done | head -n 1
}

# Prints what is wrong with a tree, if anything.
fault() {
	if [ ! -f "$1/include/rdma/ib_verbs.h" ] || [ ! -f "$1/include/rdma/rdma_cm.h" ]; then
		echo "$1 lacks the headers in include/rdma"
	elif [ ! -s "$1/Module.symvers" ]; then
		echo "$1 lacks Module.symvers"
	elif ! echo "$exports" | awk '
		NR == FNR { version[$2] = $1 ""; next }
		NF && $1 !~ /^0x0+$/ && version[$2] != $1 "" { exit 1 }' "$1/Module.symvers" -; then
		echo "$1 is for another kernel, or another version of them"
	fi
}

# A link such as "default" can move, so the build is given its target.
accept() {
	tree=$(readlink -f "$1")
	case $tree in *[!A-Za-z0-9_./+~@-]*) refuse "kbuild cannot use the path '$tree'" ;; esac
	echo "$tree"
	exit
}

[ "$named" != none ] || exit 0
# Debian's include/config/kernel.release is not always what uname -r says.
release=$(sed -n 's/.* UTS_RELEASE "\(.*\)"/\1/p' "$kdir/include/generated/utsrelease.h")
core=$(installed ib_core)
exports='' context=''
if [ "$core" ] && [ "$(modinfo -F intree "$core")" != Y ]; then
	context="Linux $release has a vendor's RDMA modules in ${core%/*}, but "
	for file in "$core" $(installed rdma_cm); do
		exports=$(echo "$exports" && modprobe --show-exports "$file") ||
			refuse "${context}modprobe cannot read $file"
	done
fi

if [ "$named" ]; then
	[ -d "$named" ] || refuse "RDMA_TREE is $named, which is not a directory"
	set -- "$named"
elif [ "$context" ]; then
	set -- /usr/src/ofa_kernel/*/"$release" /usr/src/ofa_kernel-dkms/*/"$release" \
		"/usr/src/ofa_kernel/$release"
	# Only symbol versions can tell whether this one is for our kernel.
	! grep -q '^CONFIG_MODVERSIONS=y' "$kdir/include/config/auto.conf" ||
		set -- "$@" /usr/src/ofa_kernel/default
else
	exit 0
fi

first=''
for tree; do
	[ -d "$tree" ] || continue
	wrong=$(fault "$tree")
	[ "$wrong" ] || accept "$tree"
	first=${first:-$wrong}
done
refuse "$context${first:-/usr/src/ofa_kernel has no tree for that kernel};" \
	"install the vendor's headers for this kernel, or set RDMA_TREE"
