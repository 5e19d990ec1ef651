#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# rig: host
# shellcheck disable=SC2317 # check calls the functions
#
# The man pages cover all that is public, and say what their sources say. The
# links between the Markdown pages lead somewhere.
. selftests/support/tap.sh
set -o pipefail
export LC_ALL=C

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
man=$tmp/man

# shows PAGE TEXT...: the formatted page has each text, whatever the spacing.
shows() {
	local page text

	page=$(groff -man -Tascii -P-cbou -rLL=2000n "$man/$1" | tr -s ' \n' ' ') || return
	for text in "${@:2}"; do
		[[ $page == *"$text"* ]] || { echo "$1 lacks: $text" && return 1; }
	done
}

# Reads names, of which there must be some.
have_pages() {
	local name count=0 status=0

	while read -r name; do
		count=$((count + 1))
		[[ -s $man/man3/$name.3 ]] || { echo "$name has no page" && status=1; }
	done
	((count && !status))
}

exported() {
	nm -D --defined-only build/lib/libonesided.so |
		awk '$2 != "A" { sub(/@.*/, ""); print $3 }' | have_pages
}

# The compiler lists them, so that one with no comment is found too.
declared() {
	cc -Ilib -Iuapi -fsyntax-only -aux-info "$tmp/declared" -x c lib/onesided.h &&
		sed -nE 's,^/\* lib/[^(]*[ *]([a-z0-9_]+) \(.*,\1,p' "$tmp/declared" >"$tmp/names" &&
		grep -qx onesided_submit "$tmp/names" && have_pages <"$tmp/names"
}

references() {
	local name section status=0

	while read -r _ name section; do
		section=${section//[(),]/}
		[[ -e $man/man${section:0:1}/$name.$section ]] ||
			{ echo "$name($section) is named, and has no page" && status=1; }
	done < <(grep -rh '^\.BR onesided' "$man" | sort -u)
	return "$status"
}

no_warnings() {
	same "" "$(groff -man -Tutf8 -k -ww -z "$man"/man?/* 2>&1)"
}

commands() {
	local name lines names

	names=$(build/bin/onesided --help | sed -n 's/^  \([a-z][a-z-]*\).*/\1/p')
	[[ $names == *serve* ]] || return
	for name in $names; do
		mapfile -t lines < <(build/bin/onesided "$name" --help |
			sed 's/^usage: //; s/  */ /g; s/^ //; s/ $//')
		shows man1/onesided.1 "${lines[@]}" || return
	done
}

contract() {
	local clauses

	mapfile -t clauses < <(sed -n 's/^### //p' docs/contract.md)
	((${#clauses[@]} >= 9)) &&
		shows man7/onesided.7 "${clauses[@]}" "ECONNREFUSED No context listens there."
}

# anchors PAGE: one for each heading outside a code block, as GitHub forms them.
# shellcheck disable=SC2016 # the backquotes are Markdown's
anchors() {
	sed -n '/^```/,/^```/d; s/^##* //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

links() {
	local page link file status=0

	for page in ./*.md docs/*.md docs/*/*.md; do
		while read -r link; do
			file=${page%/*}/${link%%#*}
			[[ $link != '#'* ]] || file=$page
			if [[ $link == *'#'* ]]; then
				grep -qxFe "${link#*#}" <(anchors "$file")
			else
				[[ -e $file ]]
			fi || { echo "$page: $link leads nowhere" && status=1; }
		done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
	done
	return "$status"
}

stray_comment() {
	printf '/**\n * onesided_a() - do a\n */\nint onesided_b(void);\n' >"$tmp/stray.h"
	! awk -v out="$tmp" -f lib/man/roff.awk -f lib/man/header.awk "$tmp/stray.h" 2>"$tmp/said" &&
		grep "stray.h:4: .*onesided_a" "$tmp/said"
}

# The command is built already, and must not be linked again under other tests.
check "the manual is made" make -s -o build/bin/onesided MAN="$man" manual
check "every exported symbol has a page" exported
check "every declared or inline function has a page" declared
check "every page that is named exists" references
check "groff has no warning" no_warnings
check "a function's page has all of its comment" shows man3/onesided_open.3 \
	"onesided_open - open a context" "int onesided_open(struct onesided **ctx);" \
	"ctx receives the context" "DESCRIPTION A context owns" "RETURN VALUE 0, or a negative errno" \
	"NOTES Conventions"
check "an inline function's page has its prototype alone" shows man3/onesided_submit.3 \
	"unsigned int count); PARAMETERS"
check "a structure's page has its members" shows man3/onesided_op.3type \
	"#include <linux/onesided.h>" "__u16 opcode;" "MEMBERS opcode"
check "onesided(1) has every line of every command's help" commands
check "onesided(7) has the contract" contract
check "a comment above the wrong function is refused" stray_comment
check "every relative link and anchor of the Markdown pages exists" links
finish
