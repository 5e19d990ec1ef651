#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: alone kernels=6.1 rdma=rxe
# shellcheck disable=SC2317 # check calls the functions
#
# doctor, when the module is installed and the kernel would refuse it. A kernel
# that has begun to demand signatures does so until it is rebooted.
. selftests/support/modules.sh

installed=$modules/updates/dkms/onesided.ko
version=$(modinfo -F version "$GUEST_MODULE")
rebuild="sudo dkms unbuild onesided/$version && sudo dkms install onesided/$version"
enrol='sudo mokutil --import /var/lib/dkms/mok.pub'
unsigned=('unsigned, and the kernel demands a signature (Secure Boot)' "$rebuild && $enrol # *")
for_kernel=("built for the kernel's own RDMA modules, but this host has a vendor's *" "$rebuild")

# add_module [SED_SCRIPT]: installs the guest's module, with those changes to its bytes.
add_module() {
	LC_ALL=C sed "${1-}" "$GUEST_MODULE" >"$installed" && depmod
}

# The field's name is as long as that of the one that it replaces.
add_module_for_vendor() {
	add_module 's/description=/rdma_tree=\/\//'
}

only_unloaded() {
	rmmod onesided && add_module && diagnosed 'not loaded' 'sudo modprobe onesided'
}

# other_version SYMBOL: the module wants a version that nothing has.
other_version() {
	local offset

	add_module && offset=$(grep -obUaP "\\x00{4}$1\\x00{16}" "$installed") &&
		printf 1234 | dd of="$installed" bs=1 seek=$((${offset%%:*} - 4)) conv=notrunc &&
		! insmod "$installed" && dmesg | grep "disagrees about version of symbol $1\$" &&
		diagnosed "built for another version of the kernel's own RDMA modules" "$rebuild"
}

vendor_removed() {
	add_module_for_vendor &&
		diagnosed "built for a vendor's * RDMA modules, but this host has the kernel's own" "$rebuild"
}

vendor_not_started() {
	imitate_vendor updates/vendor && add_module_for_vendor &&
		diagnosed "built for a vendor's RDMA modules, but others are still loaded" '* sudo reboot'
}

vendor_added() {
	add_module && diagnosed "${for_kernel[@]}"
}

locked_down() {
	mount -t securityfs security /sys/kernel/security &&
		diagnosed "${for_kernel[@]}" && echo integrity >/sys/kernel/security/lockdown &&
		diagnosed "${for_kernel[@]}" "${unsigned[@]}" &&
		rm -r "$modules/updates/vendor" && depmod && ! insmod "$installed" &&
		diagnosed "${unsigned[@]}"
}

# With securityfs gone, doctor sees the parameter alone.
enforced() {
	umount /sys/kernel/security && echo 1 >/sys/module/module/parameters/sig_enforce &&
		diagnosed "${unsigned[@]}"
}

# The key's name has an escape in it, which must not reach the terminal.
unknown_key() {
	openssl req -new -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
		-subj $'/CN=a \e[1mkey' -keyout key -outform DER -out certificate &&
		"$modules/build/scripts/sign-file" sha256 key certificate "$installed" &&
		! insmod "$installed" &&
		diagnosed 'not loaded; * (Secure Boot), and the key "a \\x1b\[1mkey" may not be enrolled' \
			"sudo modprobe onesided || $enrol # *"
}

check "a module that would load is only said not to be loaded" only_unloaded
check "another version of a symbol of ib_core" other_version ib_register_client
check "another version of a symbol of rdma_cm" other_version rdma_accept
check "a vendor's stack that has been removed" vendor_removed
check "a vendor's stack that is not running yet" vendor_not_started
check "a vendor's stack that came after the module" vendor_added
check "no signature under lockdown, beside that fault and alone" locked_down
check "no signature under sig_enforce" enforced
check "a key that the kernel does not know" unknown_key
finish
