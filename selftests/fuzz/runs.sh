# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What the short and the long test of frames share. An input that fails is kept
# in build/fuzz/found; give its path to build/fuzz/frames to see it again.

. selftests/support/tap.sh

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
mkdir -p "$scratch/seeds" "$scratch/corpus" build/fuzz/found
# The fuzzer counts allocations itself, and LeakSanitizer needs ptrace.
export ASAN_OPTIONS=detect_leaks=0

seeds_are_lawful() {
	build/fuzz/seeds "$scratch/seeds" && FUZZ_LAWFUL=1 build/fuzz/frames "$scratch"/seeds/*
}

# fuzz PROGRAM CORPUS OPTION...: the log stays in $scratch/log.
fuzz() {
	"$1" "$2" "$scratch/seeds" -max_len=8192 -len_control=0 -reload=0 -timeout=60 \
		-artifact_prefix=build/fuzz/found/ "${@:3}" &>"$scratch/log" && return
	tail -n 80 "$scratch/log"
	return 1
}

note_totals() {
	note "$(grep -E '^INFO: Seed:|DONE' "$scratch/log")"
}
