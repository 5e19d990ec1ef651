# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Reads the public headers, and writes a C program that prints their layouts and
# values, one "KIND NAME VALUE" to a line.

function fact(kind, name, format, value) {
	printf "\tprintf(\"%s %s %s\\n\", %s);\n", kind, name, format, value
}

BEGIN {
	print "#include <stddef.h>\n#include <stdio.h>"
	for (i = 1; i < ARGC; i++)
		print "#include \"" ARGV[i] "\""
	print "int main(void)\n{"
}

/^#define ONESIDED_[A-Z0-9_]+[ \t]/ {
	if ($3 ~ /^"/)
		fact("value", $2, "%s", $2)
	else
		fact($2 ~ /_IOC_/ ? "ioctl" : "value", $2, "%llu", "(unsigned long long)" $2)
}

/^\tONESIDED_[A-Z0-9_]+(,| =)/ {
	sub(/,/, "", $1)
	fact("value", $1, "%lld", "(long long)" $1)
}

/^struct onesided_[a-z0-9_]+ [{]/ {
	name = $2
	fact("size", name, "%zu", "sizeof(struct " name ")")
	fact("alignment", name, "%zu", "_Alignof(struct " name ")")
}

/^}/ {
	name = ""
}

name != "" && /;/ && $1 !~ /^}/ {
	flexible = /\[\];/
	sub(/(\[.*)?;.*/, "")
	sub(/.*[ \t*]/, "")
	fact("member", name "." $0, "%zu+%zu", "offsetof(struct " name ", " $0 "), " \
	     (flexible ? "(size_t)0" : "sizeof(((struct " name " *)0)->" $0 ")"))
}

END {
	print "}"
}
