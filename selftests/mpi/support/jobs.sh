# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# For tests that start MPI jobs, in one guest or two. Only guest 0 comes back
# from this file, in an empty folder; guest 1 runs what mpirun sends it.

. selftests/support/tap.sh

top=$PWD
programs=$top/build/selftests/mpi-programs
read -ra hosts <<<"$GUEST_ADDRS"
# The same in each guest. Open MPI and the loader split paths at spaces, which
# the checkout's may have.
scratch=/run/mpi
mkdir "$scratch" && cp selftests/mpi/support/agent "$programs/witness.so" "$scratch" && cd "$scratch" || exit

export TMPDIR=$scratch AGENT_PORT=7470 FIRST_RANK_ADDRESS=${hosts[0]}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# Open MPI 5 leaves the starting and binding of ranks to PRRTE, which has its own variables.
export OMPI_MCA_plm_rsh_agent=$scratch/agent PRTE_MCA_plm_ssh_agent=$scratch/agent
# Ranks share CPUs with each other and with the software RDMA device.
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none
export PRTE_MCA_hwloc_default_binding_policy=none
# Loading hwloc's plugins takes an emulated CPU seconds.
export HWLOC_PLUGINS_PATH=$scratch/none
# Where there is a device, a job says for itself whether it insists on it.
unset ONESIDED_LINK

leave() {
	((${#hosts[@]} == 1)) || guest-barrier
	rm -rf "$scratch"
}

if ((GUEST)); then
	/run/rig/busybox nc -ll -p "$AGENT_PORT" -e "$scratch/agent" &
	until [[ $(ss -Hltn "sport = $AGENT_PORT") ]]; do
		kill -0 $! || exit
	done
	guest-barrier
	leave
	kill $!
	exit 0
fi
((${#hosts[@]} == 1)) || guest-barrier
trap leave EXIT

# The links that a job must use, and no others, as "local", "verbs" or "local verbs".
links=verbs
[[ $GUEST_RDMA != none ]] || links=local

# Open MPI's major version.
major=$(mpirun --version | sed -nE '1s/[^0-9]*([0-9]+).*/\1/p')
# What the line for messages can run. Only Open MPI 4 turns a window's operations into messages.
message_groups=(point collective progress)
((major > 4)) || message_groups+=(window)

# launch LINE RANKS ARGUMENT...: the command under "# LINE, Open MPI N" in docs/guides/mpi.md,
# with ARGUMENTs for its program. Each guest gets an equal share of the ranks.
launch() {
	# Open MPI 5.0.7 finds no slots on its own host if that is given as an address.
	local line words places=("$HOSTNAME" "${hosts[@]:1}") link=any

	places=("${places[@]/%/:$(($2 / ${#hosts[@]}))}")
	line=$(sed -n "/^# $1, Open MPI $major\$/,/program\$/{/^#/d;s/\\\\\$//;p}" "$top/docs/guides/mpi.md")
	[[ $line == 'mpirun -n 4 '*' ./program' ]] || { echo "the page has no line for $1" && return 1; }
	read -rd '' -a words <<<"${line%./program}"
	[[ $links != verbs ]] || link=verbs
	mpirun -n "$2" --host "$(IFS=, && echo "${places[*]}")" -x ONESIDED_LINK="$link" \
		"${words[@]:3}" "${@:3}" </dev/null
}

# carried PAYLOAD LOCAL VERBS: the module counted that much, and on no other link.
carried() {
	(($1 > 0 && $2 + $3 >= $1)) && [[ $2 == 0 || $links == *local* ]] &&
		[[ $3 == 0 || $links == *verbs* ]] && [[ $3 != 0 || $links == local ]] && return
	echo "wanted $1 bytes over $links; the module counted $2 local and $3 verbs"
	return 1
}

# suite LINE RANKS GROUP...: a result for each test in these groups, and one for the job.
suite() {
	local job="$1, $2 ranks, $links" start=$SECONDS status word payload near far name seen=''

	launch "$1" "$2" "$programs/suite" "${@:3}" >output 2>&1
	status=$?
	while read -r word payload near far name; do
		[[ $word == passed ]] || continue
		((!near)) || seen+=" local"
		if carried "$payload" "$near" "$far" >reason; then
			pass "$job: $name"
		else
			note "$(<reason)"
			fail "$job: $name"
		fi
		seen+=" ${name%%:*}"
	done <output
	for word in "${@:3}" ${links%verbs}; do
		[[ "$seen " == *" $word "* ]] || status+=", and nothing for $word"
	done
	if [[ $status == 0 ]]; then
		pass "$job: the job ends well"
	else
		note "$(<output)"$'\n'"exit status $status"
		fail "$job: the job ends well"
	fi
	note "$((SECONDS - start)) s"
}

# witnessed BYTES RANKS COMMAND...: a job of somebody else's program, which
# leaves its output in "output" and moves at least BYTES.
witnessed() {
	local near far

	launch messages "$2" -x LD_PRELOAD="$scratch/witness.so" "${@:3}" >output 2>&1 ||
		{ cat output && return 1; }
	read -r _ near far < <(grep '^traffic ' output)
	carried "$1" "${near:-0}" "${far:-0}"
}
