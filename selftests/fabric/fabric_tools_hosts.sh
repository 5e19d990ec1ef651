#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full guests=2 kernels=6.1,latest packages=mpi timeout=600
#
# libfabric's own programs, between two guests.
. selftests/support/pingpong.sh

every_tool all
finish
