#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: host
# shellcheck disable=SC2317 # check calls the functions
#
# Command lines that are answered before the module is needed. The address :0
# names no host, so none could go further.
. selftests/support/cli.sh

version() {
	same "onesided $(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$top/dkms.conf")" \
		"$(onesided --version)"
}

general_help() {
	local text

	text=$(onesided --help) &&
		matches "$text" 'usage: *serve *put *get *bench *show *top *monitor *ping *doctor *ONESIDED_SECRET*'
}

command_help() {
	local name text

	for name in serve put get bench show top monitor ping doctor; do
		text=$(onesided "$name" --help) && matches "$text" "usage: onesided $name *" || return
	done
	text=$(onesided get operand --help) && matches "$text" 'usage: onesided get *'
}

nonsense_repeats() {
	local value

	for value in '' 0 -1 ' 1' 1.5 1k 18446744073709551616; do
		fails "--count '$value' is not *" onesided top --count "$value" &&
			fails "--count '$value' is not *" onesided monitor --count "$value" || return
	done
	for value in '' 0 -1 1s nan inf 3601; do
		fails "--interval '$value' is not *" onesided top --interval "$value" || return
	done
}

nonsense_sizes() {
	local size

	for size in '' ' ' k -1 +1 ' 1' 1x 1kk 1ib 1kbb 1e3 1.5 1.5B 1. 1.k . 1.2.3k 1,000 '1 000' \
		0x 0xg 0x-1 nan inf; do
		fails "--length '$size' is not a size; *" onesided get :0 m - --length "$size" || return
	done
}

huge_sizes() {
	local size

	for size in 18446744073709551616 16384P 17179869184g 0x10000000000000000 \
		99999999999999999999999999.5k; do
		fails "--offset '$size' is too large" onesided put :0 m - --offset "$size" || return
	done
}

full_output() {
	fails '*No space left on device' onesided --help >/dev/full
}

closed_streams() {
	fails 'cannot write standard output: Bad file*' onesided get :0 m - >&- &&
		fails 'cannot read standard input: Bad file*' bash -c 'exec onesided put :0 m - <&-'
}

no_module() {
	local name

	for name in show top monitor; do
		fails 'the module is not loaded; *' onesided "$name" || return
	done
}

link_loop() {
	ln -s loop loop && fails 'cannot write loop: Too many levels*' onesided get :0 m loop
}

check "--version gives the release" version
check "--help lists every command" general_help
check "each command has its own help" command_help
check "help that cannot be written fails" full_output
check "no command" fails 'no command given; *' onesided
check "an unknown command" fails "unknown command 'pot'; *" onesided pot
check "an unknown option" fails "unknown option '--length'; usage: onesided put *" \
	onesided put :0 m f --length 1
check "the secret is no option" fails "unknown option '--secret'; *" onesided serve --secret s m 1
check "an option with no value" fails "no value after '--offset'; *" onesided get :0 m f --offset
check "a missing operand" fails "missing operand after 'm'; *" onesided get :0 m
check "an extra operand" fails "extra operand 'x'; *" onesided serve m 1 x
check "options follow operands under POSIXLY_CORRECT" fails "--length 'x' is not a size*" \
	env POSIXLY_CORRECT=1 onesided get :0 m f --length=x
check "-- ends the options" fails 'cannot read --offset: No such file*' onesided put -- :0 m --offset
check "nonsense is no size" nonsense_sizes
check "serve says which operand is no size" fails "SIZE 'x' is not a size; *" onesided serve m x
check "a size cannot overflow" huge_sizes
check "bench needs a time above zero" fails "--seconds '0' is not *" onesided bench :0 m --seconds 0
check "bench needs a size above zero" fails '--max-size must *' onesided bench :0 m --max-size 0
check "a flag takes no value" fails "unknown option '--json=1'; *" onesided show --json=1
check "nor the word after it" fails "extra operand 'x'; *" onesided show --json x
check "nonsense is no count or interval" nonsense_repeats
check "control characters are escaped, and letters are not" \
	fails 'cannot read é\\x0a\\x1b\\xc2\\x9b\\xff: *' onesided put :0 m $'é\n\e\xc2\x9b\xff'
check "put refuses a folder" fails 'cannot read .: Is a directory' onesided put :0 m .
check "get refuses a folder" fails 'cannot write .: Is a directory' onesided get :0 m .
check "get refuses :0 missing folder" fails 'cannot write no/f: *No such file*' onesided get :0 m no/f
check "get refuses an empty name" fails 'cannot write : No such file*' onesided get :0 m ''
check "get refuses a loop of links" link_loop
check "closed standard streams" closed_streams
[[ -e /sys/module/onesided ]] || check "watching needs the module" no_module
finish
