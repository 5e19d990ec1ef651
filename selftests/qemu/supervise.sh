# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154 # the settings come from run
#
# Part of run: leads the guests through a run together, and judges it.
# guest/agent is the other end.
#
#   guest says     host answers, once every living guest has
#   ready          start
#   ended STATUS   finish
#   clean          (the guest powers off)
#
# Only "clean" is success, so a guest that says nothing fails.

splat='^(\[[^]]*\] *)*(WARNING:|BUG[: ]|kernel BUG|Oops|general protection fault|UBSAN:'
splat+='|INFO: (task|possible|trying)|rcu: INFO:|watchdog: BUG|Kernel panic|Out of memory:'
splat+='|unregister_netdevice: waiting|kmemleak: Kernel memory leak detector disabled)'

# Seconds allowed to boot, to unload and scan, and to answer a ping.
boot_limit=300 finish_limit=180 silence_limit=60

state=() heard=() waiting=()
status=0 failure='' culprit=0

fail() {
	[[ ! $failure ]] || return 0
	culprit=$1 failure=$2 status=${3:-125}
}

# Read-write, so that the open cannot block on a guest that has just gone.
tell() {
	echo "$2" 1<>"control$1.in"
}

# Sets $laggard to a guest in state $1, if there is one.
any_guest() {
	for laggard in "${!state[@]}"; do
		[[ ${state[laggard]} != "$1" ]] || return 0
	done
	return 1
}

# A guest that has died, or whose COMMAND has ended, is not waited for.
open_barrier() {
	local n

	for n in "${!state[@]}"; do
		[[ ${state[n]} != running || ${waiting[n]-} ]] || return 0
	done
	for n in "${!waiting[@]}"; do
		tell "$n" pass
	done
	waiting=()
}

# On one line, since a summary may be all that is kept of a run.
last_words() {
	tail -q -n 2 "console$1" "qemu$1" | tr -s '\r\n' ' '
}

handle_event() {
	local n=$1 word=$2 value=$3

	heard[n]=$SECONDS
	case $word in
	ready | clean) state[n]=$word ;;
	ended)
		[[ ${state[n]} == killed ]] || state[n]=ended
		((status)) || status=$value
		;;
	die)
		kill_guest "$n"
		state[n]=killed
		;;
	gone)
		unset "qemu_pids[n]"
		[[ ${state[n]} =~ clean|killed ]] ||
			fail "$n" "went silent: it stopped without a result while ${state[n]}: $(last_words "$n")"
		state[n]=gone
		;;
	barrier) waiting[n]=1 ;;
	failed) fail "$n" "$value" ;;
	unread) fail "$n" "has output that nobody reads" 141 ;;
	esac
	open_barrier
}

# Prints the stacks of a guest's processes on its console, if it still can.
dump_tasks() {
	local n word

	tell "$1" dump
	while read -r -t 10 -u "$events" n word _; do
		[[ "$n $word" != "$1 dumped" ]] || break
	done
}

check_health() {
	local n

	for n in "${!state[@]}"; do
		# Not every report panics.
		! grep -qaE "$splat" "console$n" || fail "$n" "logged a kernel warning"
		# A ping would show in an instruction count.
		((!icount)) || continue
		[[ ${state[n]} =~ running|ended|finishing ]] || continue
		((SECONDS - heard[n] < silence_limit)) ||
			fail "$n" "went silent: no answer for $silence_limit s"
		tell "$n" ping
	done
}

# await STATE LIMIT COMPLAINT [STATUS]: handle events until no guest is in STATE.
await() {
	local start=$SECONDS checked=$SECONDS n word value line part=''

	while [[ ! $failure ]] && any_guest "$1"; do
		if (($2 && SECONDS - start > $2)); then
			fail "$laggard" "$3" "${4-}"
			dump_tasks "$laggard"
		elif IFS= read -r -t 1 -u "$events" line; then
			read -r n word value <<<"$part$line"
			part=''
			handle_event "$n" "$word" "$value"
		else
			part+=$line
		fi
		if ((SECONDS - checked >= 5)); then
			checked=$SECONDS
			check_health
		fi
	done
}

# advance FROM TO ORDER
advance() {
	local n

	[[ ! $failure ]] || return 0
	for n in "${!state[@]}"; do
		[[ ${state[n]} == "$1" ]] || continue
		state[n]=$2 heard[n]=$SECONDS
		tell "$n" "$3"
	done
}

supervise() {
	local n

	for ((n = 0; n < guests; n++)); do
		state[n]=booting
	done
	await booting "$boot_limit" "went silent: it did not boot in $boot_limit s"
	advance ready running start
	await running "$timeout" "timed out after $timeout s" 124
	advance ended finishing finish
	await finishing "$finish_limit" "is stuck in rmmod or the leak scan"
	# Powering off flushes the console.
	await clean "$silence_limit" "went silent: it did not power off"
}

show_console() {
	local n=$1 first

	first=$(grep -naE -m1 "$splat" "console$n" | cut -d: -f1) || true
	if [[ $first ]]; then
		sed -n "$((first > 20 ? first - 20 : 1)),$((first + 300))p" "console$n"
	else
		tail -n 200 "console$n"
	fi | tr -d '\r' | cat - "qemu$n" | sed "s/^/guest $n: /"
}

# The first report's title and innermost callers, for a summary of one line.
headline() {
	grep -aE -m1 -A80 "$splat" "console$1" | tr -d '\r' | sed -E 's/^(\[[^]]*\] *)*//' |
		awk -F+ 'NR == 1 { printf "%s;", $0; next }
			/^[[:alnum:]_.]+\+0x/ && shown++ < 14 { printf " %s", $1 }'
}

report() {
	local n

	for n in "${!state[@]}"; do
		if [[ ${ONESIDED_RIG_LOGS-} ]]; then
			cp "console$n" "$ONESIDED_RIG_LOGS/console$n.log"
		fi
		# A warning explains whatever else went wrong.
		if grep -qaE "$splat" "console$n"; then
			failure=''
			fail "$n" "logged a kernel warning: $(headline "$n")"
		fi
	done
	if [[ $failure ]] && ((status != 141)); then
		for n in "${!state[@]}"; do
			if ((n == culprit)) || grep -qaE "$splat" "console$n"; then
				show_console "$n" >&2
			fi
		done
		echo "run: guest $culprit $failure" >&2
	fi
	return "$status"
}
