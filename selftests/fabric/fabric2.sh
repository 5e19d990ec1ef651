#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=latest slow=latest-rxe prepare=debian13-tests
#
# The tests that depend on libfabric's version, on Debian 13's libfabric 2.
. selftests/support/tap.sh

for name in info instances version; do
	check "fabric_$name" selftests/mpi/in-debian13 "build/selftests/fabric_$name"
done
finish
