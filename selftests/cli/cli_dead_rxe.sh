#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: alone kernels=latest rdma=rxe
# shellcheck disable=SC2317 # check calls the functions
#
# An rxe whose interface refuses one packet of its connection manager's connects no more.
. selftests/support/cli.sh

absent=192.0.2.78

kill_manager() {
	ip neighbour add "$absent" lladdr 02:00:00:00:00:78 dev "$GUEST_NETDEV" &&
		tc qdisc replace dev "$GUEST_NETDEV" root pfifo limit 0 &&
		fails "cannot connect to $absent: *run 'onesided doctor'*" onesided ping "$absent" &&
		tc qdisc del dev "$GUEST_NETDEV" root
}

cured_by_advice() {
	local advice

	! onesided doctor >out 2>err && matches "$(<out)" "*FAIL  port: rxe0/1 can make no connection*
  fix sudo rdma link delete rxe0
  fix sudo rdma link add rxe0 type rxe netdev $GUEST_NETDEV*" || return
	while read -r advice; do
		eval "$advice" || return
	done < <(sed -n 's/^  fix sudo //p' out)
	onesided doctor
}

check "a dial that times out points to doctor" kill_manager
check "doctor gives the two commands that cure it" cured_by_advice
finish
