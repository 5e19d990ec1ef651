#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1-rxe,latest-none
# shellcheck disable=SC2317 # check calls the functions
#
# The tutorial's programs, which selftests/Makefile builds from the page, print
# what its sessions show. The porting guide names only what the headers have.
. selftests/support/cli.sh

programs=$top/build/examples/tutorial
mapfile -t page <"$top/docs/start/tutorial.md"
# By terminal: its process, the descriptor of its output, and the status it owes.
declare -A pids=() outputs=() statuses=()

# type_in TERMINAL TEXT
type_in() {
	local words fd

	if [[ $2 == ^C ]]; then
		statuses[$1]=130
		kill -INT "${pids[$1]}"
		return
	fi
	[[ ! ${pids[$1]-} ]] || { echo "terminal $1 is busy" && return 1; }
	read -ra words <<<"$2"
	# A script's background jobs would ignore SIGINT.
	env -C "$programs" --default-signal=INT "${words[@]}" &>"terminal-$1" &
	pids[$1]=$! statuses[$1]=0
	exec {fd}<"terminal-$1"
	outputs[$1]=$fd
}

# prints TERMINAL TEXT
prints() {
	local line

	read -r -t "$patience" -u "${outputs[$1]}" line || line="(no line)"
	same "$2" "$line"
}

# ends TERMINAL: with nothing more to say, and the right status.
ends() {
	local line pid=${pids[$1]}

	read -r -t "$patience" -u "${outputs[$1]}" line
	same "1 " "$? $line" || { echo "terminal $1 did not end there" && return 1; }
	unset "pids[$1]"
	wait "$pid"
	same "${statuses[$1]}" $?
}

play() {
	local step terminal

	for step; do
		case $step in
		[ab]'$ '*) type_in "${step:0:1}" "${step:3}" ;;
		[ab]'> '*) prints "${step:0:1}" "${step:3}" ;;
		*) echo "neither typed nor printed: $step" && false ;;
		esac || return
	done
	for terminal in "${!pids[@]}"; do
		ends "$terminal" || return
	done
}

# replays LINE...: one session, which leaves nothing behind even if it fails.
replays() {
	local status=0 pid fd

	play "$@" || status=1
	for pid in "${pids[@]}"; do
		kill -KILL "$pid"
		wait "$pid"
	done
	for fd in "${outputs[@]}"; do
		exec {fd}<&-
	done
	pids=() outputs=()
	return "$status"
}

check_sessions() {
	local line heading session=() inside=0

	for line in "${page[@]}"; do
		if [[ $line == '```console' ]]; then
			inside=1 session=()
		elif ((!inside)); then
			[[ $line != '## '* ]] || heading=${line:3}
		elif [[ $line == '```' ]]; then
			inside=0
			check "the session of \"$heading\"" replays "${session[@]}"
		else
			session+=("$line")
		fi
	done
}

leaves_no_code_out() {
	local i files=0 name='^// ([a-z]+)\.([ch])$'

	for i in "${!page[@]}"; do
		[[ ${page[i]} == '```c' ]] || continue
		files=$((files + 1))
		[[ ${page[i + 1]} =~ $name ]] || { echo "line $((i + 2)) names no file" && return 1; }
		[[ ${BASH_REMATCH[2]} == h || ${page[*]} == *"\$ ./${BASH_REMATCH[1]} "* ]] ||
			{ echo "no session runs ${BASH_REMATCH[1]}" && return 1; }
	done
	((files))
}

# names_exist PAGE...
names_exist() {
	local name='\<(onesided|ONESIDED)_[[:alnum:]_]+'

	grep -ohE "$name" "$top"/lib/onesided/*.h "$top/uapi/linux/onesided.h" >known &&
		grep -ohE "$name" "$@" >used && same "" "$(grep -vxFf known used)"
}

mkfifo terminal-a terminal-b
check_sessions
check "every C block is built, and every program run" leaves_no_code_out
check "the pages name only what the headers have" names_exist "$top"/docs/{start/tutorial,guides/porting}.md
finish
