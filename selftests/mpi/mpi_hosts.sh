#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: guests=2 kernels=6.1,latest slow=latest-rxe packages=mpi prepare=mpi-tests timeout=600
#
# Open MPI across two guests with two ranks each, so that one job uses both links.
. selftests/mpi/support/jobs.sh

links="local verbs"
suite windows 4 point collective progress window
finish
