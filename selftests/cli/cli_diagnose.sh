#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1 rdma=rxe
# shellcheck disable=SC2317 # check calls the functions
#
# ping and doctor, with each fault caused in turn.

# What this mounts goes away with it.
[[ ${1-} == unshared ]] || exec unshare -m bash "$0" unshared
. selftests/support/cli.sh

device=${GUEST_RDMA}0
spare_host=203.0.113.1

# Later tests need the guest's own device, however this one ends.
restore() {
	[[ ! -e /sys/class/infiniband/spare0 ]] || rdma link delete spare0
	[[ ! -e /sys/class/net/spare ]] || ip link delete spare
	[[ -e /sys/class/infiniband/$device ]] ||
		rdma link add "$device" type "$GUEST_RDMA" netdev "$GUEST_NETDEV"
}
trap '[[ ! ${server-} ]] || stop_server KILL; restore; rm -rf "$scratch"' EXIT

# finds FAULT ADVICE [COMMAND...]: doctor, run by COMMAND, fails with this alone.
finds() {
	local status

	"${@:3}" onesided doctor >out 2>err
	status=$?
	matches "$(<out)" "*FAIL  $1"$'\n'"  $2*" && same 1 "$status" &&
		same 'onesided: 1 check failed' "$(<err)"
}

# Runs the command that doctor last printed.
follow_advice() {
	local advice

	advice=$(<out)
	advice=${advice#*  fix sudo }
	eval "${advice%%$'\n'*}"
}

# over FILE PATH COMMAND...: runs COMMAND while FILE hides PATH.
over() {
	local status

	mount --bind "$1" "$2" || return
	"${@:3}"
	status=$?
	umount "$2" && return "$status"
}

stopped_server() {
	local time='[0-9]*.[0-9] us'

	serve 4 && kill -STOP "$server" && eventually is_stopped "$server" &&
		onesided ping "$address" --count 2 >out &&
		matches "$(<out)" "answer 1 from $address in $time
answer 2 from $address in $time
2 answered over RDMA: least $time, mean $time, most $time"
}

wrong_secret() {
	ONESIDED_SECRET='a secret that is wrong' fails "cannot connect to $address: wrong secret; *" \
		onesided ping "$address"
}

dying_server() {
	local client answers first

	mkfifo answers || return
	fails "no answer from $address: the peer's process ended*" \
		onesided ping "$address" --count 1000000000 >answers &
	client=$!
	exec {answers}<answers
	read -r -u "$answers" first
	stop_server KILL
	cat <&"$answers" >/dev/null
	exec {answers}<&-
	wait "$client" && matches "$first" 'answer 1 *'
}

bad_counts() {
	fails "--count '0' is not *" onesided ping :0 --count 0 &&
		fails "--count '-1' is not *" onesided ping :0 --count -1
}

healthy() {
	(
		unset ONESIDED_SECRET ONESIDED_LINK
		XDG_CONFIG_HOME=$scratch/config exec "${nobody[@]}" onesided doctor >out
	) && matches "$(<out)" "ok    module: loaded
ok    device node: /dev/onesided opens
ok    port: $device/1 is active
ok    memlock: pinned *
ok    address: $host on $GUEST_NETDEV
ok    MTU: $GUEST_NETDEV has 4200
ok    transfer: 128* KiB to $host:* and back" && [[ ! -e config ]]
}

missing_node() {
	local number

	mkdir dev && number=$(</sys/class/misc/onesided/dev) &&
		over dev /dev finds 'device node: /dev/onesided is missing' \
			"fix sudo mknod -m 660 /dev/onesided c ${number/:/ }"
}

refusals() {
	chmod 660 node &&
		finds 'permission: * open to no group *' 'fix *sudo chgrp rdma /dev/onesided' \
			"${nobody[@]}" &&
		chgrp daemon node &&
		finds 'permission: * not in the group daemon, *' 'fix sudo usermod -aG daemon nobody' \
			"${nobody[@]}" &&
		mount -o remount,bind,nodev /dev/onesided &&
		finds 'device node: its mode admits this user, *' 'try findmnt '
}

permission() {
	cp -a /dev/onesided node && over node /dev/onesided refusals
}

no_device() {
	rdma link delete "$device" && finds 'RDMA device: there is none' \
		"fix sudo rdma link add rxe0 type rxe netdev $GUEST_NETDEV"
}

same_host() {
	local -x ONESIDED_LINK=any

	serve 4 && onesided ping "$address" --count 1 >out && stop_server TERM &&
		matches "$(<out)" '*1 answered over the same-host link: least *'
}

port_down() {
	ip link add spare mtu 351 type dummy && rdma link add spare0 type rxe netdev spare &&
		finds 'port: spare0/1 is down, *' 'fix sudo ip link set spare up' && follow_advice
}

# The RDMA core learns of a new address a little later, and gives no event.
has_gid() {
	grep -qs 'ffff:cb00:7101$' /sys/class/infiniband/spare0/ports/1/gids/[0-3]
}

small_mtu() {
	ip address add "$spare_host/24" dev spare && eventually has_gid &&
		finds 'MTU: spare has 351, *' 'fix sudo ip link set spare mtu 1500' && follow_advice &&
		onesided doctor
}

# The same-host link would answer for the guest's first address, which now has no device.
only_verbs() {
	local link

	for link in any nonsense; do
		ONESIDED_LINK=$link onesided doctor >out &&
			matches "$(grep transfer: out)" "ok    transfer: * to $spare_host:* and back" &&
			same 1 "$(grep -c address: out)" || return
	done
}

# offers ADDRESS [COMMAND...]: what serve, run by COMMAND, prints for a wildcard.
offers() {
	start_server env ONESIDED_LINK=any "${@:2}" onesided serve m 4 && stop_server TERM &&
		same "$1:7417" "$address"
}

failed_transfer() {
	ip route replace table local prohibit "$spare_host" || return
	finds "transfer: to $spare_host:*: there is no route *" 'try ip route '
	local status=$?

	ip route delete table local prohibit "$spare_host" && return "$status"
}

check "ping is answered while the server is stopped" stopped_server
check "ping: a wrong secret" wrong_secret
check "ping stops when the server dies" dying_server
check "ping: nobody listens" fails "cannot connect to $host: nobody listens *" onesided ping "$host"
check "ping: no route" fails '*: there is no route *' unshare -n onesided ping "$host"
check "ping needs a count above zero" bad_counts

check "doctor passes an ordinary user, and makes no secret file" healthy
check "doctor: no module" over /dev/null /proc/misc \
	finds 'module: not loaded' 'fix sudo modprobe onesided'
check "doctor: no device node" missing_node
check "doctor: another driver's node" over /dev/null /dev/onesided \
	finds "device node: * is not the module's" 'fix sudo rm /dev/onesided && sudo mknod '
check "doctor: no permission" permission
check "doctor: a low memlock limit" finds 'memlock: cannot pin * share 64* KiB' \
	'fix sudo prlimit --memlock=unlimited ' prlimit --memlock=65536 "${nobody[@]}"
check "doctor: another network namespace" finds "address: $device/1 has no interface in *" \
	'fix sudo nsenter ' unshare -n

# From here on the guest lacks its own device, and each step builds on the last.
check "doctor: no RDMA device" no_device
check "ping: no RDMA device" fails '*: there is no RDMA device on the route *' onesided ping "$host"
check "ping: the same-host link needs none" same_host
check "serve: no RDMA device" fails 'no RDMA device has an address *' \
	timeout "$patience" onesided serve m 4
check "doctor: a port that is down" port_down
check "doctor: no address" finds 'address: spare has none *' \
	'fix sudo ip address add ADDRESS/PREFIX dev spare'
check "doctor: a small MTU, and no fault once that is mended" small_mtu
check "doctor tries the RDMA device, whatever ONESIDED_LINK says" only_verbs
check "serve prefers an address that has an RDMA device" offers "$spare_host"
check "serve falls back on the loopback address" offers 127.0.0.1 \
	unshare -n sh -c 'ip link set lo up && exec "$@"' sh
check "doctor: a transfer that fails" failed_transfer
check "the guest has its device again" restore
finish
