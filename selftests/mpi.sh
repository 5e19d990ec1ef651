#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1,latest slow=latest-rxe packages=mpi prepare=mpi-tests timeout=600
#
# Open MPI in one guest, by the lines of docs/mpi.md.
. selftests/mpi/jobs.sh

suite messages 2 "${message_groups[@]}"
suite windows 2 point window
finish
