#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# bench.sh [--json]
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=measure.sh
. "$TOP/test/bench/measure.sh"

[ $# -eq 0 ] || [ "$*" = --json ] || die "unknown option '$*'; the only one is --json"
measure_instructions >instructions.json
measure_cycles >cycles.json
jq -s '.[0] * .[1]' instructions.json cycles.json >results.json
if [ $# -eq 1 ]; then
	cat results.json
	exit
fi

echo "CPU cost of one receive and one send, on an emulated adapter. These are not packet rates."
printf '\n%-12s %12s %8s %28s\n' case instructions cycles "stock / case: instr., cycles"
jq -r '.ud_stock as $stock | to_entries[] | [.key, .value.instructions, .value.cycles,
	$stock.instructions / .value.instructions, $stock.cycles / .value.cycles] | @tsv' results.json |
	xargs -L 1 printf '%-12s %12.1f %8.1f %20.2f %7.2f\n'
