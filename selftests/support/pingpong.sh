# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# For tests that run libfabric's fi_pingpong. The server is in guest 0, and the
# client in the last guest.

. selftests/support/tap.sh

read -ra hosts <<<"$GUEST_ADDRS"
link=verbs port=7480
[[ $GUEST_RDMA != none ]] || link=local
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

meet() {
	((${#hosts[@]} == 1)) || guest-barrier
}

all_alive() {
	kill -0 "${ends[@]}"
}

# start OPTION...: sets ends, to this guest's processes.
start() {
	local command=(fi_pingpong -p onesided -e rdm -c "$@")

	ends=() port=$((port + 1))
	if ((!GUEST)); then
		"${command[@]}" -B "$port" >"$scratch/table" &
		ends+=($!)
		# The client tries only once.
		while all_alive && [[ ! $(ss -Hltn "sport = $port") ]]; do
			sleep 0.1
		done
	fi
	meet
	if ((GUEST == ${#hosts[@]} - 1)); then
		"${command[@]}" -P "$port" "${hosts[0]}" >/dev/null &
		ends+=($!)
	fi
}

# sizes MODE usual|all: each message is answered, at each of those sizes.
sizes() {
	local end status=0 options=() expected="6 64 1m"

	[[ $2 == usual ]] || options=(-S all) expected="46 0 6m"
	start -m "$1" -I 1 "${options[@]}"
	for end in "${ends[@]}"; do
		wait "$end" || status=1
	done
	((!status)) || return
	((GUEST)) || same "$expected" "$(awk '$2 == 1 && $3 == "=1" { size[++rows] = $1 }
		END { print rows, size[1], size[rows] }' "$scratch/table")"
}

has_carried_a_mebibyte() {
	local pattern='"link":"'$link'"[^}]*"bytes_out":([0-9]+),"bytes_in":([0-9]+)' line

	while read -r line; do
		[[ $line =~ $pattern ]] && ((BASH_REMATCH[1] >> 20 && BASH_REMATCH[2] >> 20)) && return
	done < <(onesided show --json)
	return 1
}

# counted MODE: statistics go with their process, so this looks at a run that has no end.
counted() {
	local limit=$((SECONDS + 120)) status=0

	start -m "$1" -I 2000000000 -S 65536
	until has_carried_a_mebibyte; do
		if ! all_alive || ((SECONDS > limit)); then
			onesided show
			status=1
			break
		fi
		sleep 0.1
	done
	meet
	# One may have ended already, for the loss of the other.
	kill -KILL "${ends[@]}"
	wait "${ends[@]}"
	return "$status"
}

describes() {
	local info word

	info=$(fi_info -p onesided -t FI_EP_RDM -c 'FI_MSG|FI_TAGGED' -d "$GUEST_NETDEV") || return
	for word in "provider: onesided" "domain: $GUEST_NETDEV" "type: FI_EP_RDM"; do
		grep -q "$word\$" <<<"$info" || { echo "no '$word' in: $info" && return 1; }
	done
}

# every_tool usual|all
every_tool() {
	check "fi_info describes the provider" describes
	check "fi_pingpong checks messages of $1 sizes" sizes msg "$1"
	check "fi_pingpong checks tagged messages of $1 sizes" sizes tagged "$1"
	check "the module counts its bytes on the $link link" counted tagged
}
