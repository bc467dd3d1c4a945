#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Instruction counts do not depend on the machine's load, so they can guard against regressions.
# A ratio must meet its target in targets.json or, where one is given, its "guard".
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=measure.sh
. "$TOP/test/bench/measure.sh"

mapfile -t routers < <(routers_with_targets)
softib up
measure_instructions driver "${routers[@]}" >costs.txt
softib down
cat costs.txt

to_json <costs.txt | jq -r -L "$TOP/test/bench" --slurpfile targets "$TOP/test/bench/targets.json" '
	include "report";
	$targets[0][] as $target | ($target.guard // $target.instructions) as $limit
	| ratio($target; "instructions") | select(. > 0 and meets($target; $limit) | not)
	| "\($target.of) / \($target.to) is \(fixed(3)), but must be at \($target.at) \($limit)"' >missed.txt
[ ! -s missed.txt ] || fail "$(cat missed.txt)"
