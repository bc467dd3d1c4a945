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
	elif printf '%s\n' driver driver_all "${ROUTER_CASES[@]}" | grep -qxF -- "$word"; then
		groups+=("$word")
	else
		die "unknown argument '$word'; expected --json, --profile, or any of: driver driver_all ${ROUTER_CASES[*]}"
	fi
done
is_whole=false
if [ ${#groups[@]} -eq 0 ]; then
	is_whole=true
	groups=(driver_all "${ROUTER_CASES[@]}")
fi

# report FILTER: applies a function of report.jq or chart.jq to the costs.
report() {
	jq -r -L "$TOP/test/bench" --slurpfile targets "$TOP/test/bench/targets.json" \
		--slurpfile figures figures.json "include \"report\"; include \"chart\"; $1" costs.json
}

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
: >figures.txt
if $is_whole && [ "$output" = table ]; then
	run_driver_cases driver figures >figures.txt
fi
softib down >&2
to_json <figures.txt >figures.json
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
	# shellcheck disable=SC2016 # jq's variables
	report 'tables($targets[0]; $figures[0])'
	$is_whole || exit 0
	mkdir -p "$RESULTS"
	report chart >"$RESULTS/chart.svg"
	printf '\nThe chart is in %s.\n' "$RESULTS/chart.svg"
	;;
esac
