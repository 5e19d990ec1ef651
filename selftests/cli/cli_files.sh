#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: kernels=latest slow=latest-rxe
# shellcheck disable=SC2317 # check calls the functions
#
# What get does to FILE, when it succeeds and when it does not.
. selftests/support/cli.sh

get() {
	onesided get "$address" m "$1" --length 3
}

shopt -s dotglob

# Gives a folder d, holding only the file f.
fresh() {
	[[ $(echo d/*) == d/f ]] || { rm -rf d && mkdir -m 777 d; } || return
	echo old >d/f
}

untouched() {
	same d/f "$(echo d/*)" && same old "$(<d/f)"
}

new_file() {
	fresh && (umask 027 && get d/new) && same '640 new' "$(stat -c %a d/new) $(<d/new)"
}

keeps_mode() {
	fresh && chown 7:8 d/f && chmod 2751 d/f && get d/f &&
		same '2751 7:8 new d/f' "$(stat -c '%a %u:%g' d/f) $(<d/f) $(echo d/*)"
}

follows_links() {
	fresh && ln -s f d/near && ln -s "$PWD/d/near" far && get far &&
		[[ -L far && -L d/near ]] && same new "$(<d/f)"
}

dangling_link() {
	fresh && ln -s absent d/link && get d/link && [[ -L d/link ]] && same new "$(<d/absent)"
}

longest_name() {
	local name

	printf -v name %0255d 0
	get "$name" && same new "$(<"$name")"
}

named_pipe() {
	local text

	mkfifo fifo && { get fifo && read -r -N 3 -t "$patience" text; } <>fifo &&
		same new "$text" && [[ -p fifo ]]
}

device() {
	fails 'cannot write /dev/full: No space left on device' get /dev/full && [[ -c /dev/full ]]
}

open_file() {
	fresh && get /dev/stdout >>d/f && same $'old\nnew' "$(<d/f)"
}

no_such_name() {
	fresh && fails "cannot look up 'x\\\\x0ay': the peer has published no such name*" \
		onesided get "$address" $'x\ny' d/f && untouched
}

read_only_file() {
	fresh && fails 'cannot write d/f: Permission denied' \
		"${nobody[@]}" onesided get "$address" m d/f && untouched
}

size_limit() {
	fresh && fails 'cannot write d/f: File too large' \
		prlimit --fsize=5000 onesided get "$address" m d/f && untouched
}

full_disk() {
	local status

	fresh && mount -t tmpfs -o size=16k none d && echo old >d/f || return
	fails 'cannot write d/f: No space left on device' onesided get "$address" m d/f && untouched
	status=$?
	umount d
	return "$status"
}

interrupted() {
	local signal

	fresh || return
	for signal in INT KILL; do
		same "$(kill -l "$signal")" "$(signal_at_secret "$signal" onesided get "$address" m d/f)" &&
			untouched || return
	done
}

# Like NFS, mqueue has no O_TMPFILE.
named_temporary() {
	local status

	fresh && mount -t mqueue none d || return
	same 15 "$(signal_at_secret TERM onesided get "$address" m d/f)" &&
		fails 'cannot look up *' onesided get "$address" x d/f && same 'd/*' "$(echo d/*)"
	status=$?
	umount d
	return "$status"
}

# signal_at_secret SIGNAL COMMAND...: prints the number of the signal that ended it.
# The secret is read after FILE is opened, and a lease on its file holds get there.
signal_at_secret() {
	[[ -e onesided ]] || install -D -m 600 /dev/null onesided/secret
	# shellcheck disable=SC2016 # perl's variables
	env -u ONESIDED_SECRET --default-signal XDG_CONFIG_HOME="$PWD" perl -e '
		my ($signal, $pid) = shift;
		$SIG{IO} = sub { kill $signal, $pid };
		open my $secret, "+<", "onesided/secret" or die $!;
		fcntl $secret, 1024, 1 or die $!; # F_SETLEASE, F_WRLCK
		$pid = fork or exec @ARGV;
		waitpid $pid, 0;
		print $? & 127' "$@"
}

mounted_file() {
	local status

	fresh && echo 'older and longer' >real && mount --bind real d/f || return
	get d/f
	status=$?
	umount d/f && same '0 new' "$status $(<real)" && untouched
}

start() {
	serve 64k && printf new | onesided put "$address" m -
}

check "a server holds the bytes to get" start
check "a new file obeys the umask" new_file
check "an old file keeps its mode and owner" keeps_mode
check "links are followed, and stay links" follows_links
check "a dangling link gets its file" dangling_link
check "a name may have the greatest length" longest_name
check "a named pipe is written directly" named_pipe
check "a mounted file is written over" mounted_file
check "a device is written directly" device
check "/dev/stdout adds to the open file" open_file
check "an unknown name leaves the file" no_such_name
check "a read-only file is not replaced" read_only_file
check "a file size limit leaves the file" size_limit
check "a full disk leaves the file" full_disk
check "a signal leaves the file, and no temporary" interrupted
check "a temporary with a name is removed too" named_temporary
finish
