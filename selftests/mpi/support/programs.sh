# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# NetPIPE and HPC Challenge, as Debian builds them.
. selftests/mpi/support/jobs.sh

# Its sizes are the powers of two, and the halves between, up to 1 MiB.
netpipe() {
	witnessed $((4 << 20)) 2 NPopenmpi -i -n 3 -u $((1 << 20)) "$@" || return
	cat output
	! grep -qi fail output && grep -qE ' 786433 bytes .*Integrity check passed' output
}

# hpcc reads the first words of each line, and skips the first two lines and the 32nd.
hpcc_input() {
	printf '%s\n' - - unused 8 \
		1 200 1 20 `# one matrix, of order 200 in blocks of 20` \
		0 1 2 $(($1 / 2)) `# one grid of ranks` \
		16.0 `# the highest scaled residual that passes` \
		1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 `# one variant of the factorization` \
		- 0 0 0 0 `# no further sizes for PTRANS`
}

# below NAME LIMIT: a figure of hpcc's summary.
below() {
	awk -F= -v name="$1" -v limit="$2" '$1 == name && $2 ~ /^[0-9]/ && $2 < limit { good = 1 }
		END { exit !good }' hpccoutf.txt || { echo "$1 is not below $2" && return 1; }
}

# hpcc RANKS
hpcc() {
	hpcc_input "$1" >hpccinf.txt
	rm -f hpccoutf.txt
	witnessed $((4 << 20)) "$1" hpcc || return
	grep -iE 'resid|error|fail|pass|success' hpccoutf.txt
	grep -qx Success=1 hpccoutf.txt && ! grep -q FAILED hpccoutf.txt &&
		same "1 5" "$(awk '/tests completed and passed residual/ { print $1 }' hpccoutf.txt |
			sort -n | xargs)" &&
		! grep -E '^Node\(s\) with error [^0]' hpccoutf.txt &&
		below PTRANS_residual 16 && below MPIFFT_maxErr 1e-12 &&
		below MPIRandomAccess_Errors 1 && below MPIRandomAccess_LCG_Errors 1
}
