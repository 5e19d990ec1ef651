#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full guests=2 kernels=6.1 packages=mpi,netpipe,hpcc prepare=mpi-tests timeout=1800
#
# Open MPI across two guests: the other lines and sizes, and programs that are not ours.
. selftests/mpi/support/programs.sh

suite messages 2 "${message_groups[@]}"
suite windows 2 window
check "NetPIPE finds each message intact" netpipe
check "HPC Challenge passes its residual checks" hpcc 2
links="local verbs"
suite messages 4 "${message_groups[@]}"
finish
