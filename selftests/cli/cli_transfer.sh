#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: slow=debug-rxe,debug-siw,latest-rxe
# shellcheck disable=SC2317 # check calls the functions
#
# The bytes that put, get and bench move, and those that they refuse to.
. selftests/support/cli.sh

# More than the command's buffer, and no multiple of anything.
big=$((2 * 1024 * 1024 + 2 * 1024 * 1024 / slow + 4097))

# holds TEXT: the server's memory, with dots for zeros.
holds() {
	local IFS=. parts

	mapfile -d '' parts < <(onesided get "$address" m -)
	wait $! && same "$1" "${parts[*]}"
}

round_trip() {
	random in "$big" && serve $((big + 3)) &&
		onesided put --offset 3 "$address" m in &&
		logged_visit "put $big bytes at offset 3" &&
		onesided get "$address" m out && logged_visit &&
		cmp out <(printf '\0\0\0' && cat in)
}

pipes() {
	random in 300001 &&
		onesided put "$address" m - < <(cat in) &&
		logged_visit "put 300001 bytes at offset 0" &&
		cmp in <(onesided get "$address" m - --length 300001)
}

get_unread() {
	onesided get "$address" m - > >(true)
}

exact_fit() {
	serve 8 && printf abc >in && onesided put "$address" m in --offset=5 &&
		logged_visit "put 3 bytes at offset 5" && holds .....abc && logged_visit
}

empty_file() {
	: >in && onesided put "$address" m in --offset 8 && logged_visit "put 0 bytes at offset 8"
}

range() {
	same ab "$(onesided get --offset 5 "$address" --length 2 m -)"
}

at_the_end() {
	echo old >out && onesided get "$address" m out --offset 8 && same 0 "$(stat -c %s out)"
}

past_the_end() {
	fails "offset 9 is past the end of 'm', which has 8 bytes" \
		onesided put "$address" m /dev/null --offset 9 &&
		fails "--length 4 goes past the end of 'm', which has 3 bytes after offset 5" \
			onesided get "$address" m - --offset 5 --length 4 &&
		fails '--length 18446744073709551615 goes past *' \
			onesided get "$address" m - --offset 1 --length 0xffffffffffffffff
}

rest_of_stdin() {
	printf 'a long first line\nxy' >in &&
		{ read -r _ && onesided put "$address" m -; } <in && holds xy...abc
}

file_too_big() {
	random in $((300 * 1024 + 1)) && serve 300k &&
		fails "in does not fit: it has 307201 bytes, and 'm' has room for 307200 at offset 0" \
			onesided put "$address" m in &&
		logged '* is up' && logged '* is down: *' &&
		cmp <(onesided get "$address" m -) <(head -c 300k /dev/zero) && logged_visit
}

stdin_too_big() {
	fails "standard input does not fit: 'm' has room for 307200 bytes at offset 0*" \
		onesided put "$address" m - </dev/zero &&
		logged '* is up' && logged '* is down: *'
}

size_overstated() {
	serve 6 && onesided put "$address" m /sys/class/net/lo/mtu &&
		logged_visit 'put 6 bytes at offset 0'
}

size_unknown() {
	onesided put "$address" m /proc/sys/kernel/ostype && logged_visit "put 6 bytes at offset 0"
}

empty_memory() {
	serve 0 && holds '' && fails "'m' is empty; *" onesided bench "$address" m
}

sizes() {
	local pair

	for pair in 010=10 64k=65536 1.5G=1610612736 2MiB=2097152 '3 mb=3145728' .1K=102 0xfF=255 \
		16383.99999999999999999p=18446744073709551615; do
		fails "offset ${pair#*=} is past *" \
			onesided get "$address" m - --offset "${pair%=*}" || return
	done
}

bench() {
	random in 5000 && serve 5000 && onesided put "$address" m in &&
		onesided bench "$address" m --seconds 0.01 >table &&
		same 'bytes 8 64 512 4096 5000 ' "$(awk '{ printf "%s ", $1 }' table)" &&
		awk 'NR > 1 && !(NF == 5 && $2 > 0 && $3 > 0) { exit 1 }
			END { exit !($4 > 0 && $5 > 0) }' table &&
		cmp in <(onesided get "$address" m -)
}

# script(1) gives the command a terminal.
progress() {
	script -qec "stty cols 50; onesided put $address m in" /dev/null >screen </dev/null &&
		matches "$(<screen)" $'*\r100% \\[##################\\]    4.9 KiB *B/s*' &&
		same '' "$(onesided put "$address" m in 2>&1)"
}

check "a file comes back the same, and put sends one notification" round_trip
check "- is a pipe in both directions" pipes
check "a closed pipe is one line and exit 1" \
	fails 'cannot write standard output: Broken pipe' get_unread
check "a file may end at the last byte" exact_fit
check "an empty file at the end is put and announced" empty_file
check_if_fast "get takes a range, with options anywhere" range
check_if_fast "get at the end gives an empty file" at_the_end
check_if_fast "a range past the end is refused" past_the_end
check_if_fast "put takes what is left of a redirected file" rest_of_stdin
check_if_fast "a file that does not fit moves no byte" file_too_big
check_if_fast "endless input fails, with no notification" stdin_too_big
check_if_fast "a file that hides its size is read to its end" size_unknown
check_if_fast "a file that overstates its size is read to its end" size_overstated
check "empty memory can be served" empty_memory
check_if_fast "sizes are read as people type them" sizes
check "bench prints each size, and leaves the memory as it was" bench
check_if_fast "only a terminal gets a progress bar" progress
finish
