# SPDX-License-Identifier: BSD-3-Clause
# Ratios and tables. The input is {"CASE": {"instructions": N, "cycles": N}}.

def fixed($places):
	(. * pow(10; $places) | round | tostring) as $digits
	| (("0" * ($places + 1 - ($digits | length))) // "") + $digits
	| .[:-$places] + "." + .[-$places:];

def spaces($count): if $count > 0 then " " * $count else "" end;

# Lays out an array of rows: the first column to the left, and the others to the right.
def table:
	(transpose | map(map(length) | max)) as $widths
	| "", (.[] | [to_entries[] | spaces($widths[.key] - (.value | length)) as $gap
		| if .key == 0 then .value + $gap else $gap + .value end]
		| join("  ") | sub(" +$"; ""));

def ratio($target; $kind): .[$target.of][$kind] / .[$target.to][$kind];

def meets($target; $limit): if $target.at == "least" then . >= $limit else . <= $limit end;

def has_cases($target): has($target.of) and has($target.to);

def ratio_cells($target; $kind):
	ratio($target; $kind)
	| fixed(2), if $target[$kind] == null then "", "" else
		"at \($target.at) \($target[$kind])",
		if meets($target; $target[$kind]) then "met" else "MISSED" end
	end;

def cost_cell: if . == null then "" else fixed(1) end;

# The figures are {"CASE": {"KIND": N}}.
def tables($targets; $figures):
	"CPU cost per packet, on an emulated adapter. These are not packet rates.",
	([["case", "instructions", "cycles"],
		(to_entries[] | [.key, (.value.instructions, .value.cycles | cost_cell)])] | table),
	([["ratio", "instructions", "target", "", "cycles", "target", ""],
		($targets[] as $target | select(has_cases($target))
		| ["\($target.of) / \($target.to)", ratio_cells($target; "instructions", "cycles")])]
		| select(length > 1) | table),
	([["figure", "value"],
		($figures | to_entries[] | .key as $case | .value | to_entries[]
		| ["\($case) \(.key)", (.value | tostring)])]
		| select(length > 1) | table);
