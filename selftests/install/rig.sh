#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: host full timeout=1800
#
# The rig's own test: it passes on what it should, and fails for the right
# reason when a module misbehaves.
# shellcheck disable=SC2016,SC2317 # guests expand the commands; check calls the tests

. selftests/support/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
fault=/sys/module/faulty/parameters/fault

# run KERNEL OPTION... -- COMMAND...: leaves $status, $tmp/out and $tmp/err.
run() {
	if [[ ! -d $tmp/$1 ]]; then
		cp -r selftests/qemu/faulty "$tmp/$1"
		make -s -C "$(selftests/qemu/kernel "$1")/build" M="$tmp/$1" modules
	fi
	ONESIDED_RIG_KO=$tmp/$1/faulty.ko selftests/qemu/run --kernel "$@" >"$tmp/out" 2>"$tmp/err"
	status=$?
	cat "$tmp/err"
}

# fails_with STATUS REASON EVIDENCE KERNEL OPTION... -- COMMAND...
fails_with() {
	run "${@:4}"
	same "$1" "$status" && tail -n 1 "$tmp/err" | grep -q "$2" && grep -q "$3" "$tmp/err"
}

passes_through() {
	local words=("it's" '"a  b"' '' '$HOME *' $'x\ny\\' --kernel)

	head -c 3000000 /dev/urandom >"$tmp/data"
	run 6.1 --rdma none -- sh -c 'cat "$0" >/dev/stdout; printf "%s|" "$@" >/dev/stderr; exit 7' \
		"$tmp/data" "${words[@]}"
	same 7 "$status" && cmp "$tmp/data" "$tmp/out" && cmp <(printf '%s|' "${words[@]}") "$tmp/err"
}

is_furnished() {
	run "$@" -- bash -ec '
		touch /run/a /tmp/a /dev/shm/a "$HOME/a" "$XDG_CONFIG_HOME/a"
		touch a 2>/dev/null && exit 1
		test -r "$GUEST_KERNEL_IMAGE" -a -e /sys/fs/cgroup/cgroup.procs
		modprobe veth
		tc qdisc add dev "$GUEST_NETDEV" root netem loss 1%
		unshare --user true
		rdma link show "${GUEST_RDMA}0/1" | grep -q ACTIVE
		# A leftover that holds the output open must not hold up the run.
		sleep 1000 &'
	same 0 "$status" && same "" "$(cat "$tmp/out" "$tmp/err")"
}

survivors_carry_on() {
	run 6.1 --guests "$1" -- bash -ec '
		for address in $GUEST_ADDRS $GUEST_ADDRS6; do
			busybox ping -c 1 -s 4000 "$address" >/dev/null
		done
		guest-barrier
		((GUEST)) || { echo dying; guest-die; }
		guest-barrier
		busybox ping -c 1 -W 1 "${GUEST_ADDRS%% *}" >/dev/null && exit 1
		busybox ping -c 1 "${GUEST_ADDRS##* }" >/dev/null'
	same 0 "$status" && same dying "$(<"$tmp/out")"
}

# The RTC follows the host's clock. A busy host only makes the sleep longer.
clock_is_not_fast() {
	run 6.1 --rdma none -- bash -ec '
		start=$(</sys/class/rtc/rtc0/since_epoch)
		sleep 4
		(($(</sys/class/rtc/rtc0/since_epoch) - start >= 3))'
	same 0 "$status"
}

boots_on_one_cpu() {
	run latest --rdma none -- sh -c 'nproc; dmesg | grep -oE "out-of-tree|Booting Node 0 Processor 1"'
	same "2 out-of-tree Booting Node 0 Processor 1" "$(xargs <"$tmp/out")"
}

# With --icount the CPU is emulated even on a host that has KVM.
copies_by_words() {
	run latest --rdma none --icount -- grep -cwE 'erms|fsrm|fsrs' /proc/cpuinfo
	same 0 "$(<"$tmp/out")"
}

counts_instructions() {
	cc -O2 -o "$tmp/nops" -xc - <<-'EOF' || return
		#include <stdio.h>
		#include <x86intrin.h>
		int main(void)
		{
			unsigned long least = -1, start, count;

			for (int i = 0; i < 5; i++) {
				start = __rdtsc();
				asm volatile(".rept 1000; nop; .endr");
				count = __rdtsc() - start;
				least = count < least ? count : least;
			}
			printf("%lu\n", least / 10);
		}
	EOF
	run latest --icount -- "$tmp/nops"
	same 0 "$status" && same 100 "$(<"$tmp/out")"
}

# verdicts TAP STATUS: what check makes of a program that printed TAP.
verdicts() {
	printf '#rig begin t\n%b\n#rig end t %d 0\n' "$1" "$2" |
		awk -v expected=t:1 -f selftests/qemu/tap.awk | grep -oE '^(pass|skip|fail)' | xargs
}

reads_tap() {
	same "pass skip fail" "$(verdicts '1..3\nok 1\nok 2 # SKIP\nnot ok 3' 1)" &&
		same "pass fail" "$(verdicts '1..2\nok 1' 0)" &&
		same "pass fail" "$(verdicts 'ok 1' 0)" &&
		same "pass fail" "$(verdicts '1..1\nok 1' 139)" &&
		same "fail" "$(verdicts '' 0)"
}

check "failures, skips and broken plans are counted" reads_tap
check "arguments, output and status pass through" passes_through
check "a 6.12 guest has what tests need" is_furnished 6.12
check "a guest of the latest kernel has too" is_furnished latest
check "a debug guest has what tests need, and no leak" is_furnished debug --rdma siw
check "one of two guests may die" survivors_carry_on 2
check "one of three guests may die" survivors_carry_on 3
check "a guest's clock is not fast" clock_is_not_fast
check "the second CPU starts only after the modules have loaded" boots_on_one_cpu
check "an emulated CPU has no string copy by bytes" copies_by_words
check "rdtsc counts instructions" counts_instructions
check "a warning fails the run" \
	fails_with 125 "kernel warning" provoked latest -- sh -c "echo warn >$fault"
check "a report that does not panic fails the run" \
	fails_with 125 "kernel warning: BUG: provoked" provoked 6.1 -- sh -c "echo 'BUG: provoked' >/dev/kmsg"
check "a leak fails the run" \
	fails_with 125 leaked "unreferenced object" debug -- sh -c "echo leak >$fault"
check "a hung guest fails the run" \
	fails_with 125 "silent: no answer" faulty 6.1 -- sh -c "echo hang >$fault"
check "a guest that powers off fails the run" \
	fails_with 125 "silent: it stopped" faulty 6.1 -- busybox poweroff -f
check "a failed rmmod fails the run" \
	fails_with 125 "failed to rmmod" "references: 1" 6.1 -- sh -c "echo pin >$fault"
check "a timeout fails the run" \
	fails_with 124 "timed out" nanosleep 6.1 --timeout 3 -- sleep 1000
finish
