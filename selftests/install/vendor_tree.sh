#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full kernels=6.1 rdma=rxe
# shellcheck disable=SC2317 # check calls the functions
#
# Which tree of a vendor's RDMA stack make picks, and when it refuses. Nothing is
# compiled; vendor_stack.sh does that.
. selftests/support/modules.sh

trees=/usr/src/ofa_kernel
own=$trees/$(uname -m)/$release
record=build/kmod/host.rdma
has_vendor="Linux $release has a vendor's RDMA modules in $modules/updates/dkms, but"
advice="install the vendor's headers for this kernel, or set RDMA_TREE"

# As much as DKMS has.
cp -R "$top"/{Makefile,Kbuild,dkms.conf,kmod,uapi} . || exit

# add_tree DIRECTORY [SYMBOL]: one that fits the kernel, but for the version of SYMBOL.
add_tree() {
	mkdir -p "$1/include/rdma" && touch "$1"/include/rdma/{ib_verbs,rdma_cm}.h &&
		grep drivers/infiniband/core "$modules/build/Module.symvers" |
		sed "/\t${2-}\t/ s/^0x[0-9a-f]*/0x12345678/" >"$1/Module.symvers"
}

# picks TREE [VARIABLE...]
picks() {
	make -s "$record" "${@:2}" && matches "$(<"$record")" "${1:+* $1/Module.symvers}"
}

# refuses REASON [VARIABLE...]. If it does not, MAKE=false stops a long compilation.
refuses() {
	! make -s module MAKE=false "${@:2}" 2>said &&
		same "Cannot build the module: $1." "$(grep -v '^make' said)"
}

left_over() {
	add_tree "$trees/$(uname -m)/5.15.0" ib_register_client && add_tree "$own" &&
		ln -s "$(uname -m)/5.15.0" "$trees/default" && picks ''
}

# without FILE REASON
without() {
	add_tree "$own" && rm "$own/$1" && refuses "$has_vendor $own lacks $2; $advice"
}

other_kernel() {
	rm -r "$own" && refuses \
		"$has_vendor $trees/default is for another kernel, or another version of them; $advice"
}

other_version() {
	add_tree "$own" rdma_connect && refuses \
		"$has_vendor $own is for another kernel, or another version of them; $advice"
}

no_tree() {
	rm -r "${trees:?}"/* && refuses "$has_vendor $trees has no tree for that kernel; $advice"
}

layouts() {
	local tree

	for tree in "$trees/default" "$trees/$release" "${own/ofa_kernel/ofa_kernel-dkms}" "$own"; do
		add_tree "$tree" && picks "$tree" || return
	done
}

upgrade() {
	touch -d yesterday "$record" && picks "$own" && [[ ! $(find "$record" -mmin -60) ]] &&
		sed -i '1!G;h;$!d' "$own/Module.symvers" && picks "$own" &&
		[[ $(find "$record" -mmin -60) ]]
}

packaged_for_red_hat() {
	rm "$modules"/updates/dkms/* && imitate_vendor extra/mlnx-ofa_kernel/drivers/infiniband/core &&
		picks "$own"
}

named() {
	add_tree elsewhere && picks "$PWD/elsewhere" RDMA_TREE=elsewhere && picks '' RDMA_TREE=none
}

badly_named() {
	add_tree 'a space' && refuses "kbuild cannot use the path '$PWD/a space'" RDMA_TREE='a space' &&
		refuses "RDMA_TREE is absent, which is not a directory" RDMA_TREE=absent
}

check "a kernel with its own RDMA modules uses no tree that is left over" left_over
imitate_vendor updates/dkms || exit
check "with a vendor's, its tree is picked" picks "$own"
check "a tree without headers is refused" \
	without include/rdma/ib_verbs.h "the headers in include/rdma"
check "so is one without symbol versions" without Module.symvers Module.symvers
check "and another kernel's" other_kernel
check "and one that differs in a single symbol" other_version
check "and the lack of any" no_tree
check "each of the vendor's layouts is found" layouts
check "a changed tree causes a rebuild, and an unchanged one does not" upgrade
check "the vendor's modules are also found below extra" packaged_for_red_hat
check "RDMA_TREE names another tree, or none" named
check "a bad RDMA_TREE is refused" badly_named
finish
