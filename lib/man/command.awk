# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Writes onesided(1) from what the program "command" prints for --help.

# Fills lines[1..n], and returns n.
function read_help(arguments, lines,    pipe, text, n) {
	pipe = command " " arguments " --help"
	while ((pipe | getline text) > 0)
		lines[++n] = text
	if (close(pipe) || lines[1] !~ /^usage: /)
		die("'" pipe "' gave no help")
	return n
}

# An indented line with a gap in it is an option and its meaning.
function body(lines, first, last,    i, text, done, fresh) {
	for (i = first; i <= last; i++) {
		text = trim(lines[i])
		if (text == "") {
			fresh = 1
			continue
		}
		if (lines[i] ~ /^  [^ ]/ && match(text, /  +/)) {
			done = done ".TP\n\\fB" escape(substr(text, 1, RSTART - 1)) "\\fR\n"
			text = substr(text, RSTART + RLENGTH)
		} else if (fresh) {
			done = done ".PP\n"
		} else if (lines[i] ~ /^  [^ ]/) {
			done = done ".br\n"
		}
		fresh = 0
		done = done line(escape(text))
	}
	return done
}

# Every help ends with the same paragraph of terms, which is printed once.
function last_gap(lines, n) {
	while (n > 1 && lines[n] != "")
		n--
	return n
}

BEGIN {
	count = read_help("", general)
	for (i = 1; i < last_gap(general, count); i++) {
		if (general[i] !~ /^  [a-z]/)
			continue
		split(general[i], words, " ")
		n = read_help(words[1], own)
		usage = "\\fBonesided " words[1] "\\fR" \
			escape(substr(own[1], length("usage: onesided " words[1]) + 1)) "\n"
		synopsis = synopsis usage ".br\n"
		commands = commands ".SS " words[1] "\n" usage body(own, 2, last_gap(own, n))
	}
	printf "%s", title("onesided", 1, "use, watch and diagnose one-sided RDMA") \
		".SH SYNOPSIS\n" synopsis \
		"\\fBonesided\\fR [COMMAND] \\-\\-help\n.br\n\\fBonesided\\fR \\-\\-version\n" \
		".SH DESCRIPTION\n" line(escape(general[3])) \
		body(general, last_gap(general, count), count) \
		".SH COMMANDS\n" commands \
		".SH EXIT STATUS\n0 on success, and 1 on any failure.\n" \
		".SH SEE ALSO\n.BR onesided_open (3),\n.BR onesided (7),\n.BR rdma (8)\n"
}
