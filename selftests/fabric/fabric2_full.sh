#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full kernels=latest prepare=debian13-tests timeout=900
#
# The provider's other tests of one guest, on Debian 13's libfabric 2.
. selftests/support/tap.sh

for name in memory message peers regress wait; do
	check "fabric_$name" selftests/mpi/in-debian13 "build/selftests/fabric_$name"
done
check fabric_tools selftests/mpi/in-debian13 bash selftests/fabric/fabric_tools.sh
finish
