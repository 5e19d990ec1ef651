# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034 # the tests read these variables
#
# For tests that run the command. It leaves the shell in an empty folder.

. selftests/support/tap.sh

top=$PWD
PATH=$top/build/bin:$PATH
scratch=$(mktemp -d -p /dev/shm)
chmod 777 "$scratch"
cd "$scratch" || exit
umask 022
mkfifo log
# Starting programs is most of the time in a guest, and this makes it longer.
unset LD_LIBRARY_PATH
export ONESIDED_SECRET="the selftests' own secret"

slow=${ONESIDED_TEST_SLOW:-1}
patience=$((10 * slow))
read -r host _ <<<"${GUEST_ADDRS-}"
read -r host6 _ <<<"${GUEST_ADDRS6-}"
# Goes before a command that is to run as an ordinary user.
nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

trap '[[ ! ${server-} ]] || stop_server KILL; rm -rf "$scratch"' EXIT

# Like check, for what is decided in user space: a slow kernel leaves it out.
check_if_fast() {
	((slow > 1)) || check "$@"
}

# matches TEXT PATTERN
matches() {
	# shellcheck disable=SC2053 # it is a pattern
	[[ $1 == $2 ]] && return
	printf 'expected: %s\n  actual: %s\n' "$2" "$1"
	return 1
}

# one_line PATTERN FILE
one_line() {
	local lines

	mapfile lines <"$2"
	same 1 "${#lines[@]}" && matches "${lines[0]}" "$1"$'\n' && return
	cat "$2"
	return 1
}

# fails PATTERN COMMAND...: it exits 1, with one line on stderr.
fails() {
	"${@:2}" 2>"$scratch/stderr"
	same 1 $? && one_line "onesided: $1" "$scratch/stderr"
}

# logged PATTERN: the server's next line.
logged() {
	read -r -t "$patience" -u "$log" line || { echo "the server printed no line" && return 1; }
	matches "$line" "$1"
}

# logged_visit [PATTERN]: a peer came, perhaps sent a notification, and left.
logged_visit() {
	local peer

	logged 'peer * (*:*) is up' || return
	peer=${line% is up}
	peer=${peer//[/\\[}
	((!$#)) || logged "notification from $peer: $1" || return
	logged "$peer is down: the peer disconnected"
}

# start_server COMMAND...: sets server, log and address, and ends the last server.
start_server() {
	[[ ! ${server-} ]] || stop_server KILL
	[[ ! ${log-} ]] || exec {log}<&-
	# The old one keeps its unread lines while any child still has it open.
	rm "$scratch/log" && mkfifo "$scratch/log" || return
	"$@" >"$scratch/log" 2>"$scratch/server.err" &
	server=$!
	exec {log}<"$scratch/log"
	logged 'listening on *' || { cat "$scratch/server.err" && return 1; }
	address=${line#listening on }
	[[ $GUEST_RDMA != none || $address == 127.* ]] || logged 'only this host *, until it has *'
}

# serve SIZE: publishes "m" on a free port.
serve() {
	start_server onesided serve --listen "$host:0" m "$1"
}

# reap_server: gives its exit status.
reap_server() {
	local pid=$server

	server=
	wait "$pid" 2>/dev/null
}

# stop_server SIGNAL
stop_server() {
	kill -"$1" "$server"
	reap_server
}

# For the few things that give no event.
eventually() {
	local end=$((SECONDS + patience))

	until "$@"; do
		((SECONDS < end)) || { echo "never true: $*" && return 1; }
		sleep 0.02
	done
}

is_stopped() {
	[[ $(<"/proc/$1/stat") == *') T '* ]]
}

# random FILE BYTES
random() {
	head -c "$2" /dev/urandom >"$1"
}
