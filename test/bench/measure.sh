# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Runs the benchmark's programs, on a fabric that is up. The measure_* functions take groups of
# cases: "driver", "driver_all" with those that have no target, or any of ROUTER_CASES.

# shellcheck source=../../devtools/two-gateways.sh
. "$TOP/devtools/two-gateways.sh"
# shellcheck source=gateway/routers.sh
. "$TOP/test/bench/gateway/routers.sh"

CALLGRIND=(valgrind --quiet --tool=callgrind --fair-sched=yes --instr-atstart=no
	--collect-atstart=no --combine-dumps=yes --compress-strings=no --compress-pos=no)

# run_driver_cases GROUP MODE [COMMAND...]
run_driver_cases() {
	local mode=("$2")
	[ "$1" = driver ] || mode+=(all)
	local -x SOFTIB_DIR=$LAB/driver-fabric
	softib up "$TOP/test/bench/fabric.ini" --partitions "$TOP/test/bench/partitions.conf" >&2
	LD_BIND_NOW=1 softib exec n1 "${@:3}" "$BUILD/test/bench/bench" "${mode[@]}"
	softib down >&2
}

# Prints lines of "CASE INSTRUCTIONS FUNCTION (FILE)", and leaves each GROUP.callgrind.
measure_profile() {
	local group
	for group; do
		if [[ $group == driver* ]]; then
			run_driver_cases "$group" instructions "${CALLGRIND[@]}" \
				--toggle-collect='counted_*' \
				--callgrind-out-file="$LAB/$group.callgrind" >&2
		else
			count_router "$group"
		fi
		awk -f "$TOP/test/bench/profile.awk" "$LAB/$group.callgrind"
	done
}

# This and the next print lines of "CASE KIND VALUE".
measure_instructions() {
	measure_profile "$@" >"$LAB/profile.txt"
	awk '!($1 in sum) { order[++count] = $1 } { sum[$1] += $2 }
		END { for (i = 1; i <= count; i++) printf "%s instructions %.1f\n", order[i], sum[order[i]] }' \
		"$LAB/profile.txt"
}

measure_cycles() {
	local group routers=()
	for group; do
		if [[ $group == driver* ]]; then
			run_driver_cases "$group" cycles | awk '{ print $1, "cycles", $2 }'
		else
			routers+=("$group")
		fi
	done
	[ ${#routers[@]} -gt 0 ] || return 0
	time_routers "${routers[@]}" >"$LAB/rounds.txt"
	sort -k 2,2g "$LAB/rounds.txt" | awk -v middle=$((TIMED_ROUNDS / 2 + 1)) \
		'++seen[$1] == middle { printf "%s cycles %.1f\n", $1, $2 }'
}

# Turns such lines into one object: {"CASE": {"KIND": VALUE}}.
to_json() {
	jq -Rn 'reduce (inputs | split(" ")) as [$case, $kind, $value] ({};
		.[$case][$kind] = ($value | tonumber))'
}
