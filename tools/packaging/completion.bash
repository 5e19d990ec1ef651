# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Bash completion for onesided. The words come from the command's own help.

_onesided() {
	local program=${1/#\~\//$HOME/} word=$2 words

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		words="--help --version $("$program" --help 2>/dev/null |
			sed -n 's/^  \([a-z][a-z-]*\).*/\1/p')"
	elif [[ $word == -* ]]; then
		words="--help $("$program" help "${COMP_WORDS[1]}" 2>/dev/null |
			sed -n 1p | grep -oE -e '--[a-z-]+')"
	else
		return 0
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _onesided onesided
