#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Instruction counts do not depend on the machine's load, so they can guard against regressions.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=measure.sh
. "$TOP/test/bench/measure.sh"

measure_instructions >results.json
cat results.json

# at_least RATIO CASE
at_least() {
	jq -e ".$2.instructions > 0 and .ud_stock.instructions >= $1 * .$2.instructions" results.json ||
		fail "ud_stock must take at least $1 times the instructions of $2"
}

at_least 3 ud_native
at_least 2 ud_ethernet
