#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1,6.12 slow=6.12-rxe packages=mpi
#
# libfabric's own programs, in one guest.
. selftests/mpi/pingpong.sh

every_tool usual
finish
