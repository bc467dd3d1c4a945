# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Instruction counts do not depend on the machine's load, so they can guard against regressions.

# shellcheck source=measure.sh
. "$TOP/test/bench/measure.sh"
# shellcheck source=../lib/plugins.sh
. "$TOP/test/lib/plugins.sh"

# guard REGEX GROUP...: each ratio in targets.json whose first case matches must meet its target.
guard() {
	keep_few_plugins
	softib up
	measure_instructions "${@:2}" >costs.txt
	softib down
	cat costs.txt

	to_json <costs.txt | jq -r -L "$TOP/test/bench" --arg cases "$1" \
		--slurpfile targets "$TOP/test/bench/targets.json" '
		include "report";
		($targets[0][] | select(.of | test($cases))) as $target
		| $target.instructions as $limit
		| ratio($target; "instructions") | select(. > 0 and meets($target; $limit) | not)
		| "\($target.of) / \($target.to) is \(fixed(3)), but must be at \($target.at) \($limit)"' \
		>missed.txt
	[ ! -s missed.txt ] || fail "$(cat missed.txt)"
}
