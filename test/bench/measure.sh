# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Each function prints one JSON object, which maps each case to its cost per packet.

# measure KIND COMMAND...: COMMAND prints lines of "CASE VALUE", on a fabric of its own.
measure() {
	softib up >&2
	"${@:2}" >"$LAB/$1.txt"
	softib down >&2
	jq -Rn --arg kind "$1" '[inputs | split(" ") | {(.[0]): {($kind): (.[1] | tonumber)}}] | add' \
		"$LAB/$1.txt"
}

run_under_callgrind() {
	LD_BIND_NOW=1 softib exec n1 valgrind --quiet --tool=callgrind --fair-sched=yes \
		--instr-atstart=no --collect-atstart=no --toggle-collect='counted_*' \
		--combine-dumps=yes --callgrind-out-file="$LAB/callgrind.out" \
		"$BUILD/test/bench/bench" instructions >&2
	awk '/^desc: Trigger: Client Request: case / { name = $6; packets = $7 }
		/^totals:/ && name { printf "%s %.1f\n", name, $2 / packets; name = "" }' \
		"$LAB/callgrind.out"
}

measure_instructions() {
	measure instructions run_under_callgrind
}

measure_cycles() {
	measure cycles softib exec n1 "$BUILD/test/bench/bench" cycles
}
