#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: host packages=fuzz prepare=fuzzer
#
# The module's protocol under libFuzzer, for a fixed number of inputs.

. selftests/fuzz/runs.sh

check "every record type is accepted from a seed" seeds_are_lawful
# What is compared includes addresses, so learning from it would make each run another.
check "mutations of the seeds break no rule" \
	fuzz build/fuzz/frames "$scratch/corpus" -seed=1 -runs=10000 -use_cmp=0 -use_memmem=0
note_totals
finish
