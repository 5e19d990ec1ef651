#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=6.1,latest slow=latest-rxe
# shellcheck disable=SC2317 # check calls the functions
#
# Addresses, signals and limits, between serve and its clients.
. selftests/support/cli.sh

put_word() {
	printf word | onesided put "$1" m -
}

default_address() {
	start_server onesided serve m 4 && same "$host:7417" "$address" &&
		put_word "$host" && logged "peer * ($host:*) is up" &&
		logged "notification from peer * ($host:*): put 4 bytes at offset 0" && logged '* is down*'
}

both_families() {
	put_word "[$host6]:7417" && logged "peer * (\\[$host6\\]:*) is up"
}

host_name() {
	echo "$host some-host" >hosts &&
		same word "$(with_hosts onesided get some-host:7417 m -)"
}

# with_hosts COMMAND...: the file "hosts" is /etc/hosts.
with_hosts() {
	unshare -m sh -c 'mount --bind hosts /etc/hosts && exec "$@"' sh "$@"
}

# In one order or the other, the listener's address is not the resolver's first.
several_addresses() {
	local each

	printf '%s both\n' "$host" "$host6" >hosts
	for each in "$host" "[$host6]"; do
		start_server onesided serve m 4 --listen "$each:7418" &&
			with_hosts onesided get both:7418 m out || return
	done
	fails "cannot connect to both:7419 (tried *:7419, *:7419): nobody listens *" \
		with_hosts onesided get both:7419 m out
}

only_this_host() {
	start_server env -u ONESIDED_LINK onesided serve m 4 --listen 127.0.0.1:0 &&
		logged 'only this host can reach that address'
}

port_in_use() {
	fails '*:7417: the port is in use; *' onesided serve m 1 &&
		fails '*:7417: the port is in use; *' onesided serve m 1 --listen "$host"
}

wrong_secret() {
	ONESIDED_SECRET='a secret that is wrong' fails "cannot connect to $host: wrong secret; *" \
		onesided get "$host" m -
}

ends_cleanly() {
	stop_server "$1"
	same 0 $? && same '' "$(<server.err)"
}

ipv6_listener() {
	start_server onesided serve m 4 --listen "[$host6]:0" &&
		matches "$address" "\\[$host6\\]:[1-9]*" &&
		put_word "$address" && logged_visit "put 4 bytes at offset 0"
}

stopped_server() {
	serve 4 && kill -STOP "$server" && eventually is_stopped "$server" &&
		put_word "$address" && same word "$(onesided get "$address" m -)" &&
		is_stopped "$server" && ! read -r -t 0 -u "$log" &&
		kill -TERM "$server" && stop_server CONT &&
		matches "$(cat <&"$log")" '*notification from *: put 4 bytes at offset 0*'
}

stalled_reader() {
	serve 4 || return
	dd if=/dev/zero of=log bs=4k oflag=nonblock 2>/dev/null
	put_word "$address" && ends_cleanly TERM
}

lost_reader() {
	serve 4 || return
	exec {log}<&-
	log=
	put_word "$address"
	reap_server
	same 1 $? && one_line 'onesided: cannot write to standard output: Broken pipe' server.err
}

# Its input stays open and silent.
waiting_put() {
	local client

	serve 4 && mkfifo silent || return
	fails "cannot put into 'm' at $address: the peer's process ended*" \
		onesided put "$address" m - <>silent &
	client=$!
	logged '* is up' && eventually waits_for_input "$client" && stop_server KILL
	wait "$client"
}

# waits_for_input SHELL: its child has got as far as that.
waits_for_input() {
	grep -qs 'do_sys_poll' "/proc/$(pgrep -P "$1")/stack"
}

# limited BYTES COMMAND...: as an ordinary user with this memlock limit.
limited() {
	(exec_limited "$@")
}

exec_limited() {
	exec prlimit --memlock="$1" "${nobody[@]}" "${@:2}"
}

shared_limit() {
	random in $((1024 * 1024 / slow + 1)) &&
		start_server exec_limited 8388608 onesided serve m 8100k --listen :0 &&
		limited 8388608 onesided put "$address" m in &&
		cmp in <(limited 8388608 onesided get "$address" m - --length "$(stat -c %s in)")
}

spent_limit() {
	random in 30001 && limited $((8100 * 1024)) onesided put "$address" m in --offset 1 &&
		cmp in <(onesided get "$address" m - --offset 1 --length 30001) &&
		fails '*memlock limit* is 8294400 bytes, with 8294400 in use and 4096 asked for; *ulimit -l*' \
			limited $((8100 * 1024)) onesided get "$address" m -
}

check "serve prints an address that works, with the default port" default_address
check "the default listener takes IPv6 too" both_families
check "a host name" host_name
check "a port in use" port_in_use
check "a wrong secret" wrong_secret
check "SIGINT ends serve cleanly" ends_cleanly INT
check "nobody listens afterwards" fails "cannot connect to $host: nobody listens *" \
	onesided get "$host" m -
check "an IPv6 listener on a free port" ipv6_listener
check "SIGTERM ends serve cleanly" ends_cleanly TERM
check "a stopped server is put into, and reports it before it ends" stopped_server
check "a stalled reader does not keep serve from ending" stalled_reader
check "serve fails when its reader has gone" lost_reader
check "put learns of a dead server while it waits for input" waiting_put
check "put and get fit in what serve leaves of the memlock limit" shared_limit
check "with none of it left, put works and get gives the amounts" spent_limit
check "serve refuses more than there is memory for" fails 'cannot allocate 1125899906842624 bytes*' \
	onesided serve m 1P
check "each of a name's addresses is tried, and named" several_addresses
check "serve says that only this host reaches a loopback address" only_this_host
finish
