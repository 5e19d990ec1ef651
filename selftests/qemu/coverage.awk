# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Reads the hashes of kmod's files, and then coverage's records. Prints the share
# of lines run, and writes the others to the file "unrun".

function row(name, run, lines) {
	printf "%6.1f%% %5d of %5d  %s\n", 100 * run / lines, run, lines, name
}

function tally(file,    text, line, run, lines) {
	while ((getline text <file) > 0) {
		if (!((file, ++line) in ran))
			continue
		lines++
		if (ran[file, line])
			run++
		else
			print file ":" line ":" text >unrun
	}
	close(file)
	row(file, run, lines)
	all_run += run
	all_lines += lines
}

NR == FNR { hash[$2] = $1; files[++count] = $2; next }
hash[$2] != $1 { outdated[$2] = 1; next }
{ counted[$2] = 1; ran[$2, $3] += $4 }

END {
	printf "" >unrun
	for (n = 1; n <= count; n++)
		if (files[n] in counted)
			tally(files[n])
		else if (files[n] in outdated)
			print "left out, since it changed after its last run:", files[n]
	if (!all_lines)
		exit 1
	row("total", all_run, all_lines)
}
