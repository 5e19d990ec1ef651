#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1,latest slow=latest-rxe
# shellcheck disable=SC2317 # check calls the functions
#
# The example program does what the manual says, and is what the manual shows.
. selftests/support/cli.sh

hello=$top/build/examples/hello
source=$top/lib/examples/hello.c

greets() {
	serve 5 && "$hello" "$address" m && logged_visit "put 5 bytes at offset 0, data 42" &&
		same hello "$(onesided get "$address" m -)"
}

reports_failure() {
	serve 4 || return
	"$hello" "$address" m 2>stderr
	same 1 $? && one_line "hello: the range does not lie within the key's; *" stderr
}

is_short() {
	(($(wc -l <"$source") < 30))
}

is_in_manual() {
	[[ $(<"$top/docs/start/examples.md") == *"$(tail -n +2 "$source")"* ]]
}

check "it puts, with a notification" greets
check "it reports a put that fails" reports_failure
check "it has fewer than 30 lines" is_short
check "the manual shows it as it is" is_in_manual
finish
