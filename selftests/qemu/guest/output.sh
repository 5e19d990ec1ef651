# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=dash
#
# COMMAND writes to FIFOs that a relay copies to the host, because a virtio port
# can be opened only once and so would not do as /dev/stdout.

# Tells the host something about this guest, after what was printed so far. The
# wait for that is bounded, since another process may go on printing.
send_event() {
	local guest

	drain_output 100
	read -r guest </run/rig/number
	echo "$guest $1" >/run/rig/events
}

start_relay() {
	mkfifo -m 666 "/run/rig/$1"
	cat "/run/rig/$1" >"$2" &
	echo $! >>/run/rig/relays
}

# drain_output [ROUNDS]: a relay sleeps only on an empty FIFO, with everything
# that it read already on the host.
drain_output() {
	local pid state rounds

	while read -r pid; do
		kill -CONT "$pid" 2>/dev/null
		rounds=${1:--1}
		while read -r _ _ state _ <"/proc/$pid/stat" && [ "$state" != S ]; do
			[ $((rounds -= 1)) != 0 ] || break
			usleep 2000
		done
	done </run/rig/relays
}
