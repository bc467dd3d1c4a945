# SPDX-License-Identifier: BSD-3-Clause
# Draws the costs as an SVG: a panel for each kind of cost, and in it a bar for each case.

# The first of each is the baseline. All bars of a panel share one scale.
def groups: [
	["ud_stock", "ud_native", "ud_ethernet"],
	["rc_stock", "rc_native"],
	["l3fwd_lpm", "fwd_ipv4"],
	["l3fwd_lpm6", "fwd_ipv6"]
];

def label_width: 110;
def panel_width: 320;
def longest_bar: 260;
def top: 56;
def row_height: 22;
def group_gap: 12;

def rows:
	. as $costs
	| reduce (groups[] | select(all(in($costs)))) as $group ({y: top, rows: []};
		.y as $y
		| .rows += [$group | to_entries[]
			| {name: .value, is_baseline: (.key == 0), y: ($y + .key * row_height)}]
		| .y += ($group | length) * row_height + group_gap)
	| .rows;

def text($x; $y; $attributes): "<text x=\"\($x)\" y=\"\($y)\"\($attributes)>\(.)</text>";

def panel($kind; $x):
	. as $costs
	| ([rows[] | $costs[.name][$kind]] | max) as $most
	| ($kind | text($x; top - 10; " font-weight=\"bold\"")),
	(rows[] | . as $row | $costs[.name][$kind]
		| (. / $most * longest_bar | round) as $width
		| "<rect x=\"\($x)\" y=\"\($row.y)\" width=\"\($width)\" height=\"16\" fill=\"\(
			if $row.is_baseline then "#9aa0a6" else "#1a66b3" end)\"/>",
		(round | text($x + $width + 6; $row.y + 13; "")));

def chart:
	(label_width + 2 * panel_width) as $width
	| (rows[-1].y + 2 * row_height + group_gap) as $height
	| "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"\($width)\" height=\"\($height)\" font-family=\"sans-serif\" font-size=\"13\">",
	"<rect width=\"100%\" height=\"100%\" fill=\"white\"/>",
	("CPU cost per packet: less is better" | text(10; 20; " font-size=\"15\" font-weight=\"bold\"")),
	(rows[] | .y as $y | .name | text(label_width - 8; $y + 13; " text-anchor=\"end\"")),
	panel("instructions"; label_width),
	panel("cycles"; label_width + panel_width),
	("Grey is stock libmlx5 or l3fwd. The adapter is emulated, so these are not packet rates."
		| text(10; $height - 12; " fill=\"#555\"")),
	"</svg>";
