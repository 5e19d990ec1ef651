#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1,latest slow=latest-rxe,latest-none packages=mpi
#
# libfabric's own programs, in one guest.
. selftests/support/pingpong.sh

every_tool usual
finish
