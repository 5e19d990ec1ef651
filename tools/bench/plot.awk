# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Turns the output of `compare --sizes` into an SVG: time and bandwidth by size.

BEGIN {
	WIDTH = 350; HEIGHT = 260; TOP = 96
	split("onesided put, verbs link|libibverbs write|onesided put, same-host link|process_vm_writev", label, "|")
	# One hue for each link. Baselines are dashed, so that colour is not needed.
	split("#0b62b0 #0b62b0 #c2500a #c2500a", colour, " ")
}

function die(why) {
	print "plot: " why >"/dev/stderr"
	failed = 1
	exit 1
}

function log10(value) {
	return log(value) / log(10)
}

function floor(value) {
	return int(value) - (int(value) > value)
}

function size_text(size) {
	return size >= 2^20 ? size / 2^20 " MiB" : size >= 2^10 ? size / 2^10 " KiB" : size " B"
}

function power_text(power) {
	return sprintf("%." (power < 0 ? -power : 0) "f", 10^power)
}

function text(x, y, anchor, words, more) {
	printf "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\"%s>%s</text>\n", x, y, anchor, more, words
}

function rule(x1, y1, x2, y2) {
	printf "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"#d5d9de\"/>\n", x1, y1, x2, y2
}

function curve(series, path) {
	printf "<path d=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"2\"%s/>\n", path,
		colour[series], series % 2 ? "" : " stroke-dasharray=\"5 4\""
}

function mark(series, x, y) {
	printf "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" stroke=\"%s\" fill=\"%s\"/>\n", x, y,
		colour[series], series % 2 ? colour[series] : "#ffffff"
}

function x_of(left, size) {
	return left + WIDTH * log(size / sizes[1]) / log(sizes[count] / sizes[1])
}

function y_of(power, low, high) {
	return TOP + HEIGHT * (high - power) / (high - low)
}

# The vertical axis runs over whole powers of ten.
function panel(left, title, values,    low, high, key, power, i, series, path, x, y, labelled) {
	low = 99; high = -99
	for (key in values) {
		power = floor(log10(values[key]))
		if (power < low) low = power
		if (power + 1 > high) high = power + 1
	}
	for (power = low; power <= high; power++) {
		y = y_of(power, low, high)
		rule(left, y, left + WIDTH, y)
		text(left - 8, y + 4, "end", power_text(power))
	}
	for (i = 1; i <= count; i++) {
		x = x_of(left, sizes[i])
		rule(x, TOP, x, TOP + HEIGHT)
		# Closer labels would run together.
		if (i == 1 || x - labelled >= 48) {
			text(x, TOP + HEIGHT + 17, "middle", size_text(sizes[i]), " font-size=\"11\"")
			labelled = x
		}
	}
	text(left + WIDTH / 2, TOP + HEIGHT + 38, "middle", "Size of one transfer")
	text(-(TOP + HEIGHT / 2), left - 62, "middle", title, " transform=\"rotate(-90)\"")
	for (series = 4; series >= 1; series--) {
		path = ""
		for (i = 1; i <= count; i++) {
			x = x_of(left, sizes[i])
			y = y_of(log10(values[series, sizes[i]]), low, high)
			path = path sprintf("%s%.1f %.1f", i == 1 ? "M" : "L", x, y)
			mark(series, x, y)
		}
		curve(series, path)
	}
}

function legend(    series, x) {
	for (series = 1; series <= 4; series++) {
		x = 60 + (series - 1) * 205 + (series == 4) * 45
		curve(series, "M" x " 72h32")
		mark(series, x + 16, 72)
		text(x + 40, 76, "start", label[series])
	}
}

$2 ~ /^(wire|host)[0-9]+[km]?$/ {
	kernel = $1
	size = int(substr($2, 5)) * ($2 ~ /k$/ ? 2^10 : $2 ~ /m$/ ? 2^20 : 1)
	if (size > sizes[count] + 0)
		sizes[++count] = size
	for (side = 1; side <= 2; side++) {
		if ($(2 + side) + 0 <= 0)
			die("the row " $2 " lacks a time")
		series = side + 2 * ($2 ~ /^host/)
		micros[series, size] = $(2 + side)
		rate[series, size] = size / $(2 + side)
		points++
	}
}

END {
	if (failed)
		exit 1
	if (count < 2 || points != 4 * count)
		die("the input is not the whole output of 'compare --sizes'")
	print "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"920\" height=\"410\" viewBox=\"0 0 920 410\"" \
		" font-family=\"sans-serif\" font-size=\"12\" fill=\"#1f2328\">"
	print "<title>Latency and bandwidth by size</title>"
	# A background of its own keeps it legible on a page of any colour.
	print "<rect width=\"920\" height=\"410\" rx=\"8\" fill=\"#ffffff\"/>"
	text(460, 26, "middle", "Latency and bandwidth by size, with one transfer in flight", " font-size=\"16\"")
	text(460, 46, "middle", "Software RDMA (rxe) under emulation (QEMU), Linux " kernel \
		". These figures do not carry over to adapters.")
	legend()
	panel(86, "Latency (&#181;s)", micros)
	panel(540, "Bandwidth (MB/s)", rate)
	print "</svg>"
}
