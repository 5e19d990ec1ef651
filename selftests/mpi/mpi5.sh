#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=latest slow=latest-rxe prepare=debian13-tests timeout=600
#
# The test mpi, on Debian 13's Open MPI 5.
exec selftests/mpi/in-debian13 bash selftests/mpi/mpi.sh
