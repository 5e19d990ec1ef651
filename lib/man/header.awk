# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Turns the kernel-doc comments of headers into pages in the directory "out":
# NAME.3 for a function, and NAME.3type for a struct, enum or typedef.

function markup(text) {
	text = set_font(escape(text), "@[A-Za-z_][A-Za-z0-9_]*", 1, 0, "I")
	text = set_font(text, "%[A-Z][A-Z0-9_]*", 1, 0, "B")
	text = set_font(text, "&(struct|enum) [a-z0-9_]+", 1, 0, "B")
	return line(set_font(text, "onesided_[a-z0-9_]+[(][)]", 0, 0, "B"))
}

# Notes the pages that a text mentions.
function refer(text,    word, section) {
	while (match(text, /onesided_[a-z0-9_]+\(\)|&(struct|enum) onesided_[a-z0-9_]+/)) {
		word = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		section = sub(/\(\)/, "", word) ? "3" : "3type"
		sub(/.* /, "", word)
		if (word != name && !index(see, " " word " "))
			see = see ".BR " word " (" section "),\n"
	}
}

function begin_block(its_part, its_lead, text) {
	end_block()
	part = its_part
	lead = its_lead
	block = text
}

function end_block() {
	if (part == "head") {
		head = block
		name = head
		sub(/^(struct|enum|typedef) /, "", name)
		sub(/[( ].*/, "", name)
	} else if (block != "") {
		parts[part] = parts[part] (part in opened || lead != ".PP\n" ? lead : "") markup(block)
		opened[part] = 1
		refer(block)
	}
	block = ""
	if (part != "return")
		part = "description"
	lead = ".PP\n"
}

function comment_line(text,    colon) {
	if (text == "") {
		end_block()
	} else if (text ~ /^@[A-Za-z0-9_]+:/) {
		colon = index(text, ":")
		begin_block("members", ".TP\n.I " substr(text, 2, colon - 2) "\n",
			    trim(substr(text, colon + 1)))
	} else if (sub(/^Return: /, "", text)) {
		begin_block("return", ".PP\n", toupper(substr(text, 1, 1)) substr(text, 2))
	} else if (sub(/^- /, "", text)) {
		begin_block("description", ".IP \\(bu 2\n", text)
	} else {
		block = block (block == "" ? "" : " ") trim(text)
	}
}

function section(heading, text) {
	return text == "" ? "" : ".SH " heading "\n" text
}

# A prototype is broken afresh, a parameter to a line, so as to fit a terminal.
function prototype(text) {
	gsub(/[ \t\n]+/, " ", text)
	sub(/ ?;? ?$/, ";", text)
	if (length(text) > 70) {
		match(text, /\([^(]*$/)
		text = substr(text, 1, RSTART) "\n\t" substr(text, RSTART + 1)
		gsub(/, /, ",\n\t", text)
	}
	return text "\n"
}

function write_page(    is_function, is_list, number, file, code) {
	if (!index(head, " - ") || !index(declaration, name))
		die("the comment on '" name "' has no summary, or is not above its declaration")
	is_function = head ~ /^[a-z0-9_]+\(\)/
	is_list = head ~ /^(struct|enum) /
	number = is_function ? "3" : "3type"
	file = out "/" name "." number
	code = is_list ? declaration : prototype(declaration)
	gsub(/\t/, "    ", code)
	printf "%s", title(name, number, substr(head, index(head, " - ") + 3)) \
		section("LIBRARY", is_function ? "libonesided (\\fB\\-lonesided\\fR)\n" : "") \
		section("SYNOPSIS", ".nf\n.B #include <" include ">\n.PP\n" escape(code) ".fi\n") \
		section(is_list ? "MEMBERS" : "PARAMETERS", parts["members"]) \
		section("DESCRIPTION", parts["description"]) \
		section("RETURN VALUE", parts["return"]) \
		section("NOTES", is_function ? notes : "") \
		section("SEE ALSO", see ".BR onesided (7)\n") > file
	close(file)
}

FNR == 1 {
	notes = ""
	include = FILENAME
	if (!sub(/^uapi\//, "", include))
		include = "onesided.h"
}

$0 == "/**" {
	state = "comment"
	part = "head"
	see = declaration = ""
	split("", parts)
	split("", opened)
	next
}

# A DOC comment speaks for all the functions below it.
state == "comment" && $0 == " */" {
	end_block()
	state = head ~ /^DOC: / ? "" : "declaration"
	if (state == "")
		notes = notes ".SS " substr(head, 6) "\n" parts["description"]
	next
}

state == "comment" {
	sub(/^ \* ?/, "")
	comment_line($0)
}

state == "declaration" {
	if ($0 != "{")
		declaration = declaration $0 "\n"
	if (head ~ /^(struct|enum) / ? /^}/ : /;$|^[{]$/) {
		write_page()
		state = ""
	}
}
