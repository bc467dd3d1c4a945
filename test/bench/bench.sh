#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# bench.sh [--json | --profile] [GROUP...]
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=measure.sh
. "$TOP/test/bench/measure.sh"

RESULTS=$BUILD/bench

output=table
groups=()
for word; do
	if [ "$word" = --json ] || [ "$word" = --profile ]; then
		[ "$output" = table ] || die "give only one of --json and --profile"
		output=${word#--}
	elif printf '%s\n' driver "${ROUTER_CASES[@]}" | grep -qxF -- "$word"; then
		groups+=("$word")
	else
		die "unknown argument '$word'; expected --json, --profile, or any of: driver ${ROUTER_CASES[*]}"
	fi
done
[ ${#groups[@]} -gt 0 ] || groups=(driver l3fwd_lpm fwd_ipv4)

# Inlined code is listed under the function that holds it, by the file that it came from.
print_profile() {
	sort -k 1,1 -k 2,2gr profile.txt | awk '$1 != name { name = $1; printf "\n%s\n", name }
		$2 >= 0.05 { printf "%8.2f  %s %s\n", $2, $3, $4 }'
	mkdir -p "$RESULTS"
	cp ./*.callgrind "$RESULTS"
	printf '\nFor each line of source: callgrind_annotate --auto=yes %s/GROUP.callgrind\n' "$RESULTS"
}

softib up >&2
measure_instructions "${groups[@]}" >costs.txt
[ "$output" = profile ] || measure_cycles "${groups[@]}" >>costs.txt
softib down >&2
to_json <costs.txt >costs.json

case $output in
json)
	cat costs.json
	;;
profile)
	cat costs.txt
	print_profile
	;;
table)
	jq -r -L "$TOP/test/bench" --slurpfile targets "$TOP/test/bench/targets.json" \
		'include "report"; tables($targets[0])' costs.json
	;;
esac
