#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full kernels=6.1-rxe,latest-none packages=mpi timeout=600
#
# libfabric's own programs, in one guest, at all sizes.
. selftests/support/pingpong.sh

every_tool all
finish
