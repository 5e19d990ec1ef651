#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1,latest slow=latest-rxe
# shellcheck disable=SC2317 # check calls the functions
#
# The example's table stays exact when a client is killed in mid-update.
. selftests/support/tap.sh

hashtable=$PWD/build/examples/hashtable
address=${GUEST_ADDRS%% *}:7450
keys=(apple pear plum fig quince lime)
rounds=10
cd "$(mktemp -d)" || exit

# member RANK: becomes that one of two servers and four clients.
member() {
	exec "$hashtable" "$address" "$1" 6 2 <"in$1" >"out$1" 2>"err$1"
}

all_stopped() {
	local pid

	for pid; do
		until [[ $(<"/proc/$pid/stat") == *") T "* ]]; do
			[[ -e /proc/$pid ]] && ((SECONDS < 60)) || return
			sleep 0.05
		done
	done
}

all_answered() {
	local file

	for file; do
		until [[ -s $file ]]; do
			((SECONDS < 60)) || return
			sleep 0.05
		done
	done
}

adds() {
	for ((round = 0; round < rounds; round++)); do
		printf 'add %s\n' "${keys[@]}"
	done
}

ended_well() {
	wait "${pids[$1]}" || ! cat "err$1"
}

touch in0 in1
mkfifo in2 in3 in4 in5
for rank in 5 4 3 2 1 0; do
	member "$rank" &
	pids[rank]=$!
done
exec 3>in3 4>in4 5>in5 6>in2

# Stopping the servers has to wait until every client has their keys.
echo "get apple" | tee /dev/fd/3 /dev/fd/4 >&5
check "the clients get their first answers" all_answered out3 out4 out5
printf 'add apple\nstall apple\n' >&6
check "a client stops in mid-update, holding a lock" all_stopped "${pids[2]}"
kill -STOP "${pids[0]}" "${pids[1]}"
check "the servers are stopped" all_stopped "${pids[0]}" "${pids[1]}"
adds >&3
adds >&4
exec 3>&- 4>&-
disown "${pids[@]:0:3}"
kill -KILL "${pids[2]}"
check "a second client carries on after it is killed" ended_well 3
check "so does a third" ended_well 4

printf 'get %s\n' "${keys[@]}" absent >&5
exec 5>&-
check "a fourth reads the table" ended_well 5
check "the finished add counts, and the unfinished one is undone" same \
	"apple $((2 * rounds + 1))
$(printf "%s $((2 * rounds))\n" "${keys[@]:1}")
absent 0" "$(tail -n +2 out5)"
check "the shard was repaired once" same 1 "$(cat err* | grep -c repaired)"
kill -KILL "${pids[0]}" "${pids[1]}"
finish
