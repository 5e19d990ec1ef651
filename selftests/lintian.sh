#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full host prepare=install-media
#
# Debian's packages follow its policy.
. selftests/support/tap.sh

version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)

for name in onesided-dkms libonesided0 libonesided-dev onesided-tools; do
	check "$name has no lintian error" lintian --fail-on error "build/${name}_${version}_"*.deb
done
finish
