#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full host prepare=install-media
#
# Debian's packages follow its policy.
. selftests/support/tap.sh

version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
packages=(onesided-dkms libonesided0 libonesided-dev onesided-libfabric onesided-tools)

# shellcheck disable=SC2317 # check calls it
needing_libfabric() {
	local name needing=()

	for name in "${packages[@]}"; do
		[[ $(dpkg-deb -f "build/${name}_${version}_"*.deb Depends Recommends) != *libfabric* ]] ||
			needing+=("$name")
	done
	same "$1" "${needing[*]}"
}

for name in "${packages[@]}"; do
	check "$name has no lintian error" lintian --fail-on error "build/${name}_${version}_"*.deb
done
check "only the provider brings libfabric with it" needing_libfabric onesided-libfabric
finish
