#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: host
# shellcheck disable=SC2317 # check calls the functions
#
# Everything in abi_stable.txt still holds. "abi_stable.sh --record" adds what is
# new to that list, and refuses if something in it has changed.
set -o pipefail

list=selftests/abi/abi_stable.txt
library=build/lib/libonesided.so
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

measure() {
	awk -f selftests/abi/abi_stable.awk uapi/linux/*.h lib/onesided/*.h |
		cc -Ilib -Iuapi -x c -o "$tmp/print" - || return
	{
		"$tmp/print" &&
			objdump -p "$library" | awk '$1 == "SONAME" { print "soname libonesided", $2 }' &&
			nm -D --defined-only "$library" | awk '$2 != "A" { sub(/@+/, " "); print "symbol", $3, $4 }'
	} >"$tmp/now"
}

# compatible OLD NEW. An ioctl's structure and an operation travel with their
# size, so those alone may grow.
compatible() {
	awk 'FILENAME == ARGV[1] { now[$1, $2] = $3; next }
		/^#/ { next }
		{ listed++ }
		!(($1, $2) in now) { print $1, $2, "is gone"; broken = 1; next }
		$1 == "size" && $2 ~ /^onesided_(cmd_.*|op)$/ && now[$1, $2] + 0 > $3 + 0 { next }
		now[$1, $2] "" != $3 "" { print $1, $2, "was", $3, "and is", now[$1, $2]; broken = 1 }
		END { exit broken || !listed }' "$2" "$1"
}

if [[ ${1-} == --record ]]; then
	measure && compatible "$list" "$tmp/now" || exit
	{ grep '^#' "$list" && cat "$tmp/now"; } >"$tmp/list" && cp "$tmp/list" "$list"
	exit
fi

# verdict STATUS SED-SCRIPT: the comparison's answer to such a change.
verdict() {
	sed -E "$2" "$list" >"$tmp/changed"
	! cmp -s "$list" "$tmp/changed" || { echo "$2 changes nothing" && return 1; }
	compatible "$list" "$tmp/changed"
	same "$1" $?
}

. selftests/support/tap.sh
check "the headers and the library can be measured" measure
check "nothing in the list has changed or gone" compatible "$list" "$tmp/now"
check "an addition passes" verdict 0 '/^soname/i symbol onesided_new LIBONESIDED_9'
check "a longer operation passes" verdict 0 's/^(size onesided_op) .*/\1 4096/'
check "a shorter operation fails" verdict 1 's/^(size onesided_op) .*/\1 64/'
check "a longer entry fails" verdict 1 's/^(size onesided_entry) .*/\1 4096/'
check "a moved member fails" verdict 1 's/^(member onesided_op.peer) .*/\1 8+4/'
check "another ioctl number fails" verdict 1 's/^(ioctl ONESIDED_IOC_SUBMIT) .*/\1 1/'
check "another opcode fails" verdict 1 's/^(value ONESIDED_OP_GET) .*/\1 3/'
check "a lost symbol fails" verdict 1 '/^symbol onesided_open /d'
finish
