#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: full guests=2 kernels=6.1 rdma=rxe prepare=bench-programs
# shellcheck disable=SC2317 # check calls the functions
#
# The benchmark between two hosts, with nc in the place of ssh. No timing is judged.
. selftests/support/tap.sh

compare=build/bench/compare
there=${GUEST_ADDRS##* }
port=7470

if ((GUEST)); then
	busybox nc -l -l -p "$port" -e "$compare" --serve --address "$there" &
	server=$!
	until [[ $(ss -Hltn "sport = $port") ]]; do
		kill -0 "$server" || exit
	done
	guest-barrier
	guest-barrier
	kill "$server"
	exit
fi

across() {
	"$compare" --seconds 0.01 --via "busybox nc $there $port" "$@"
}

packets_sent() {
	cat "/sys/class/net/$GUEST_NETDEV/statistics/tx_packets"
}

# times_rows ROW...: each has a time for both sides. compare itself checks the data.
times_rows() {
	local table

	table=$(across "$@") || return
	same "$*" "$(awk 'NR > 1 && !/^#/ && $3 > 0 && $4 > 0 { print $2 }' <<<"$table" | xargs)"
}

# Each side has at least 11 rounds, and a MiB is at least 256 packets.
crosses_the_link() {
	local before

	before=$(packets_sent)
	times_rows put1m && (($(packets_sent) - before >= 2 * 11 * 256))
}

# The baseline's eight pollers take minutes between two guests, so only ours runs.
contends() {
	local table

	table=$(across --only ours lock8) || return
	same lock8 "$(awk 'NR == 2 && $3 > 0 { print $2 }' <<<"$table")"
}

leaves_out_local_rows() {
	same "mpi8 mpi4k mpi1m hostmpi8 hostmpi64k mpistream mpistream1k local8 local1m" \
		"$(grep -vxFf <(across --list) <("$compare" --list) | xargs)"
}

# refuses TEXT COMMAND...
refuses() {
	local output

	output=$("${@:2}" 2>&1)
	same 1 $? || return
	[[ $output == *"$1"* ]] || same "$1" "$output"
}

guest-barrier
check "puts go to the other host" crosses_the_link
check "a batch of gets is timed" times_rows get8x64
check "rows with an answering target are timed" times_rows notify8 tag8
check "eight initiators share one target" contends
check "only the same-host rows are left out" leaves_out_local_rows
check "naming one is refused" refuses "needs both ends on one host" across local8
check "a command that ends is reported" refuses "lost the other host" "$compare" --via true put8
check "so is one that prints something else" refuses "lost the other host" \
	"$compare" --via "echo Welcome to this host; cat >/dev/null" put8
check "--serve refuses other input" refuses "takes its input from --via" \
	"$compare" --serve </dev/zero
guest-barrier
finish
