# SPDX-License-Identifier: GPL-2.0-only OR MIT
# What the scripts that write man pages share. They are given "version".

function escape(text) {
	gsub(/\\/, "\\\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/~/, "\\(ti", text)
	gsub(/\^/, "\\(ha", text)
	return text
}

# A line that starts with a dot would be a request.
function line(text) {
	return (text ~ /^\./ ? "\\&" : "") text "\n"
}

# Sets each match in a font, without its first "head" and last "tail" characters.
function set_font(text, pattern, head, tail, font,    done) {
	while (match(text, pattern)) {
		done = done substr(text, 1, RSTART - 1) "\\f" font \
			substr(text, RSTART + head, RLENGTH - head - tail) "\\fR"
		text = substr(text, RSTART + RLENGTH)
	}
	return done text
}

function trim(text) {
	gsub(/^[ \t]+|[ \t]+$/, "", text)
	return text
}

# Long names must not be hyphenated, and whole ones leave holes in justified text.
function title(name, section, summary) {
	return ".TH " name " " section " \"\" \"onesided " version "\"\n.nh\n.ad l\n" \
		".SH NAME\n" name " \\- " escape(summary) "\n"
}

function die(message) {
	print FILENAME ":" FNR ": " message > "/dev/stderr"
	exit 1
}
