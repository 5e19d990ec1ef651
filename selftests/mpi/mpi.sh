#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1,latest slow=latest-rxe packages=mpi prepare=mpi-tests timeout=600
# shellcheck disable=SC2317 # check calls the functions
#
# Open MPI in one guest, by the lines of docs/guides/mpi.md.
. selftests/mpi/support/jobs.sh

deserted() {
	OMPI_MCA_orte_allowed_exit_without_sync=1 launch messages 2 "$programs/deserted" >output 2>&1
	cat output
	grep -qE 'the survivor got an error|Error returned from fi_cq_read' output &&
		! grep -q 'Segmentation fault' output
}

check "a send to a rank that has exited gives an error or an orderly abort" deserted
suite messages 2 "${message_groups[@]}"
suite windows 2 point window
finish
