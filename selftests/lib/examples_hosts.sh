#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: guests=2 kernels=6.1,latest
# shellcheck disable=SC2317 # check calls the functions
#
# The cache hand-off and the heat stencil, between two hosts.
. selftests/support/tap.sh

examples=$PWD/build/examples
host=${GUEST_ADDRS%% *}
pages=4096
export ONESIDED_SECRET="the examples' own secret"
cd "$(mktemp -d)" || exit

# prefill FATE STATUS OUTPUT
prefill() {
	local output

	output=$(timeout 30 "$examples/handoff" prefill "$host:7460" "$1")
	same "$2 $3" "$? $output"
}

# heat STEPS FILE RANK RANK: runs this guest's two ranks.
heat() {
	local status

	timeout 30 "$examples/heat" "$1" "$2" "$host:7461" "$3" &
	timeout 30 "$examples/heat" "$1" "$2" "$host:7461" "$4"
	status=$?
	wait $! && return "$status"
}

# The ranks of a guest lie on a diagonal, so every row and column crosses the link.
if ((GUEST)); then
	status=0
	guest-barrier
	prefill cancel 0 $'cut short: Required key not available\nrefused: Required key not available' ||
		status=1
	prefill die 137 "" || status=1
	prefill whole 0 "sent $pages pages" || status=1
	heat 61 unused 1 2 || status=1
	exit "$status"
fi >&2

# Takes decode's next line.
next() {
	line=
	read -r -t 30 -u "$log" line
	note "$line"
}

# in_mid_request CAUSE: when the key was revoked, some pages had landed and some had not.
in_mid_request() {
	[[ $line =~ ^"$1: "([0-9]+)" of $pages pages, " ]] &&
		((BASH_REMATCH[1] > 0 && BASH_REMATCH[1] < pages))
}

stayed_clean() {
	same "counter 0, 0 dirty after reuse" "${line#*pages, }"
}

# refuses TEXT PROGRAM ARGUMENT...
refuses() {
	local output

	output=$("$examples/$2" "${@:3}" 2>&1)
	same "1 $2: $1" "$? $output"
}

equals_serial() {
	"$examples/heat" 61 serial && same $((128 * 96 * 8)) "$(stat -c %s serial)" &&
		cmp serial parallel
}

# pixel FILE Y X: its red, green and blue, after the header's 14 bytes.
pixel() {
	od -An -tu1 -j $((14 + 3 * (128 * ($2 - 1) + $3 - 1))) -N3 "$1"
}

# The spot's leftmost cell and three of its neighbours start at 1, and the fourth at 0.152. One
# step leaves their mean, 0.8304, which has 49% of the blue.
draws() {
	"$examples/heat" 1 heat.ppm && same $'P6\n128 96\n255' "$(head -c 14 heat.ppm)" &&
		same $((14 + 128 * 96 * 3)) "$(stat -c %s heat.ppm)" &&
		same " 255 255 125" "$(pixel heat.ppm 56 97)"
}

mkfifo log
"$examples/handoff" decode "$host:7460" >log &
decode=$!
exec {log}<log
next
check "decode listens" same "listening on $host:7460" "$line"
guest-barrier
next
check "a request is cancelled with its put under way" in_mid_request "Operation canceled"
check "its pages stay clean, though the sender tries again" stayed_clean
next
check "a sender is killed with its put under way" in_mid_request "Connection reset by peer"
check "its pages stay clean" stayed_clean
next
check "the next request arrives whole, and counts once" same \
	"Arrived: $pages of $pages pages, counter 1, 0 dirty after reuse" "$line"
disown "$decode"
kill "$decode"

check "four processes run the stencil" heat 61 parallel 0 3
check "their field equals a serial run's, bit for bit" equals_serial
check "the picture shows heat leaving the hot spot" draws
check "heat refuses a fifth rank" refuses "RANK must be a number from 0 to 3" heat 1 out "$host" 4
check "handoff refuses an unknown ending" refuses \
	"usage: handoff decode ADDRESS, or handoff prefill ADDRESS whole|cancel|die" \
	handoff prefill "$host" never
finish
