# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Writes onesided(7) from docs/contract.md, and knows only the Markdown used there.

function markup(text,    target) {
	while (match(text, /\[[^]]*\]\([^)]*\)/)) {
		split(substr(text, RSTART + 1, RLENGTH - 2), target, /\]\(/)
		sub(/#.*/, "", target[2])
		text = substr(text, 1, RSTART - 1) target[1] \
			(target[2] ~ /\.md$/ ? " (docs/" target[2] ")" : "") \
			substr(text, RSTART + RLENGTH)
	}
	text = set_font(escape(text), "`[^`]+`", 1, 1, "B")
	return line(set_font(text, "[*][*][^*]+[*][*]", 2, 2, "I"))
}

function end_paragraph() {
	if (paragraph != "")
		printf "%s%s", lead, markup(paragraph)
	paragraph = ""
	lead = ".PP\n"
}

# A table is too wide for a terminal, so each row becomes a tagged paragraph.
function row(    cells, n, i) {
	n = split($0, cells, /[ ]*[|][ ]*/) - 1
	printf ".TP\n%s", markup(cells[2])
	for (i = 3; i <= n; i++)
		if (cells[i] != "")
			printf "%s%s", (i > 3 ? ".br\n" : ""),
				markup((n > 3 ? columns[i] ": " : "") cells[i])
}

/^# / {
	printf "%s.SH DESCRIPTION\n", title("onesided", 7, "the contract of one-sided RDMA")
	next
}

/^##+ / {
	end_paragraph()
	heading = substr($0, length($1) + 2)
	printf "%s", ($1 == "##" ? ".SH " markup(toupper(heading)) : ".SS " markup(heading))
	next
}

/^[|]/ {
	if (++rows == 1)
		split($0, columns, /[ ]*[|][ ]*/)
	else if (rows > 2)
		row()
	next
}

/^$/ {
	end_paragraph()
	rows = 0
	next
}

/^([0-9]+\.|-) / {
	end_paragraph()
	lead = ".IP " ($1 == "-" ? "\\(bu" : $1) " 4\n"
	$1 = ""
}

{
	paragraph = paragraph (paragraph == "" ? "" : " ") trim($0)
}

END {
	end_paragraph()
	print ".SH SEE ALSO\n.BR onesided (1),\n.BR onesided_open (3),\n.BR onesided_submit (3),"
	print ".BR onesided_op (3type),\n.BR onesided_entry (3type)"
}
