#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: host full packages=fuzz prepare=fuzzer-full timeout=900
#
# The module's protocol under libFuzzer, with a new seed each time; and the
# fuzzer itself, against the faults that selftests/fuzz/Makefile plants.
# FUZZ_SECONDS sets the length of the search, and FUZZ_SEED its seed.
# shellcheck disable=SC2317 # check calls the functions

. selftests/fuzz/runs.sh

LEAST_PERCENT=85

finds() {
	local corpus

	corpus=$(mktemp -dp "$scratch")
	! fuzz "$1" "$corpus" -seed=1 -runs=1000000 -print_final_stats=1 -artifact_prefix="$scratch/" &&
		grep -E 'ERROR: AddressSanitizer|broken rule' "$scratch/log"
}

# Of the files that execute records. The rest also serve ioctls that no script makes.
covers() {
	LLVM_PROFILE_FILE=$scratch/raw build/fuzz/lines -runs=0 "$scratch/corpus" "$scratch/seeds" &&
		llvm-profdata merge -o "$scratch/profile" "$scratch/raw" &&
		llvm-cov report -instr-profile="$scratch/profile" build/fuzz/lines \
			kmod/proto/*/*.c kmod/core/{frame,grant,import}.c |
		awk -v least="$LEAST_PERCENT" '
			$10 ~ /%$/ { print $1, $8 - $9, "of", $8, "lines,", $10 }
			$1 == "TOTAL" { percent = $10 + 0 }
			END { exit percent < least }' >"$scratch/lines"
}

check "every record type is accepted from a seed" seeds_are_lawful
check "mutations of the seeds break no rule" fuzz build/fuzz/frames "$scratch/corpus" \
	-seed="${FUZZ_SEED:-0}" -max_total_time="${FUZZ_SECONDS:-180}"
note_totals
check "they run $LEAST_PERCENT% of the protocol's lines" covers
note "$(<"$scratch/lines")"
for source in build/fuzz/planted/*.c; do
	check "a planted fault is found: $(basename "$source" .c)" finds "${source%.c}"
	note "after $(sed -n 's/^stat::number_of_executed_units: *//p' "$scratch/log") inputs:" \
		"$(grep -m1 -oE 'AddressSanitizer: [a-z-]+|broken rule.*' "$scratch/log")"
done
finish
