#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full kernels=6.1-rxe,latest-none packages=mpi,netpipe,hpcc prepare=mpi-tests timeout=1800
#
# Open MPI in one guest: four ranks, and programs that are not ours.
. selftests/mpi/support/programs.sh

suite messages 4 "${message_groups[@]}"
suite windows 4 window
check "NetPIPE finds each message intact" netpipe
check "HPC Challenge passes its residual checks" hpcc 2
finish
