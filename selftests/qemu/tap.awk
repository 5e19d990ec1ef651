# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Reads what batch printed, and gives check one line for each verdict: "pass",
# "skip WHAT" or "fail WHAT", and "show TEXT" for the user. A program's output
# is shown if it failed, or if "verbose" is set.

function short(path) {
	sub(/.*\//, "", path)
	sub(/(\.sh)?(:[0-9]+)?$/, "", path)
	return path
}

function fail(why) {
	print "fail", name ": " why
	bad++
}

function finish(status, seconds,    i) {
	if (status == "")
		fail("never ended")
	else if (status == 124)
		fail("timed out")
	else if (status != 0 && !bad && !(status == 4 && skips))
		fail("exit status " status)
	else if (plan == "")
		fail("printed no plan")
	else if (plan != results)
		fail("planned " plan " tests and reported " results)
	else if (!results && !skips)
		fail("ran no test")
	if (bad || verbose)
		for (i = 1; i <= lines; i++)
			print "show", output[i]
	print "show", name ": " (bad ? "FAILED" : "ok") " (" results " tests" \
		(status == "" ? "" : ", " seconds " s") ")"
	name = ""
}

/^#rig begin / {
	name = short($3)
	began[name] = 1
	plan = ""
	results = skips = bad = lines = 0
	next
}
/^#rig end / { finish($4, $5); next }
/^#rig other / { print "fail", short($3) ": exit status " $4 " in guest " $5; next }
name == "" || $0 == "" { next }

{ output[++lines] = $0 }
/^1\.\.[0-9]+/ { plan = substr($1, 4) + 0 }
/^(not )?ok( |$)/ { results++ }
/^not ok( |$)/ || /^Bail out!/ { fail($0); next }
/^(ok |1\.\.0 )/ && toupper($0) ~ /# *SKIP/ { print "skip", name ": " $0; skips++; next }
/^ok( |$)/ { print "pass" }

END {
	if (name != "")
		finish("")
	count = split(expected, entries)
	for (n = 1; n <= count; n++)
		if (!(short(entries[n]) in began))
			print "fail", short(entries[n]) ": did not run"
}
