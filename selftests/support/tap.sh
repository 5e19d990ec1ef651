# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# TAP for shell tests, which run in the top of the checkout:
#
#	. selftests/support/tap.sh
#	check "the version is printed" onesided --version
#	finish

tap_count=0 tap_failed=0
echo "TAP version 13"

pass() {
	echo "ok $((tap_count += 1)) $1"
}

fail() {
	echo "not ok $((tap_count += 1)) $1"
	tap_failed=1
}

# skip NAME REASON
skip() {
	pass "$1 # SKIP $2"
}

note() {
	printf '%s\n' "$*" | sed 's/^/# /'
}

# check NAME COMMAND...: one test, which passes if COMMAND does. COMMAND runs in
# this shell, and its output is shown only if it fails.
check() {
	local tap_name=$1 tap_log

	shift
	tap_log=$(mktemp)
	if "$@" >>"$tap_log" 2>&1; then
		pass "$tap_name"
	else
		note "$(<"$tap_log")"
		fail "$tap_name"
	fi
	rm -f "$tap_log"
}

# same EXPECTED ACTUAL
same() {
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\n  actual: %s\n' "$1" "$2"
	return 1
}

# The plan comes last, so a script that stops early has none, and fails.
finish() {
	echo "1..$tap_count"
	exit "$tap_failed"
}
