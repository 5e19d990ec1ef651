# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# For the scripts that fill the rig's cache, which all checkouts of a user share.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/onesided

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# key TEXT...: a short hash, for naming an entry after what it is made from.
key() {
	echo "$*" | sha256sum | cut -c1-12
}

# cached NAME RECIPE...: print the directory of this entry. Unless it is there
# already, RECIPE first makes it, in that directory, which it also finds in $dir.
#
# Build trees record their own path, so an entry is made in place and counts
# only once its stamp is there.
cached() {
	local dir=$cache/$1

	if [[ ! -e $dir/.complete ]]; then
		[[ $cache != *[!A-Za-z0-9_./+~@-]* ]] ||
			die "kbuild cannot work in '$cache'; set XDG_CACHE_HOME to a plain path, with no spaces"
		mkdir -p "$cache"
		exec 9>"$dir.lock"
		if ! flock -n 9; then
			echo "Waiting for another process to finish $dir" >&2
			flock 9
		fi
	fi
	if [[ ! -e $dir/.complete ]]; then
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir" || exit
		"${@:2}" >&2
		touch .complete
	fi
	echo "$dir"
}
