# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# The cases that run a whole router, l3fwd or the gateway, on net_bench (see vdev.c).

# The family, the neighbours and the static routes, of which each side has half. Without routes,
# packets go to the neighbours themselves.
declare -A ROUTER_SCENARIOS=(
	[l3fwd_lpm]='4 500 0'
	[fwd_ipv4]='4 500 0'
	[l3fwd_lpm6]='6 500 0'
	[fwd_ipv6]='6 500 0'
	[fwd_ipv4_10k_routes]='4 1000 10000'
	[fwd_ipv4_100k_routes]='4 10000 100000'
)
# shellcheck disable=SC2034 # for the scripts that source this file
ROUTER_CASES=(l3fwd_lpm fwd_ipv4 l3fwd_lpm6 fwd_ipv6 fwd_ipv4_10k_routes fwd_ipv4_100k_routes)
L3FWD=$UNPACKED/usr/share/dpdk/examples/l3fwd/build/l3fwd
COUNTED_ROUNDS=8
TIMED_ROUNDS=101

# write_scenario CASE: makes the folder CASE, with the routes for both routers.
write_scenario() {
	local family neighbors routes
	read -r family neighbors routes <<<"${ROUTER_SCENARIOS[$1]}"
	rm -rf "${LAB:?}/$1"
	mkdir "$LAB/$1"
	awk -v folder="$LAB/$1" -v family="$family" -v neighbors="$neighbors" -v routes="$routes" \
		-f "$TOP/test/bench/gateway/scenario.awk"
}

# start_router CASE CPUS [COMMAND...]: starts its router, under COMMAND.
start_router() {
	local name=$1 folder=$LAB/$1
	local eal=(--no-huge -m 1024 --no-pci --no-shconf --no-telemetry --lcores "0@($2)"
		-d librte_net_bench.so)
	local environment=(env LD_BIND_NOW=1 "LD_LIBRARY_PATH=$BUILD/test/bench/gateway:$LD_LIBRARY_PATH")
	shift 2
	if [[ $name == l3fwd_* ]]; then
		start "$name" "${environment[@]}" "$@" "$L3FWD" "${eal[@]}" \
			--vdev "net_bench0,folder=$folder" --vdev "net_bench1,folder=$folder" -- \
			-p 3 --config '(0,0,0),(1,0,0)' --lookup lpm --parse-ptype \
			--rule_ipv4 "$folder/l3fwd4.rules" --rule_ipv6 "$folder/l3fwd6.rules"
	else
		start "$name" "${environment[@]}" softib exec n1 "$@" ipoib-fwd "${eal[@]}" -- \
			--config "$folder/gateway.ini" --socket "$folder/control.sock"
	fi
}

# count_router CASE: leaves a dump for each lap in CASE.callgrind.
count_router() {
	write_scenario "$1"
	seq "$COUNTED_ROUNDS" >"$LAB/$1/turns"
	start_router "$1" "$(lab_cpus)" "${CALLGRIND[@]}" --callgrind-out-file="$LAB/$1.callgrind"
	finish "$1"
}

# time_routers CASE...: prints "CASE CYCLES" for each round. The routers take turns on one CPU, so
# that a change in the machine's load hits all alike.
time_routers() {
	local name round line descriptor
	local -A turns results
	for name; do
		write_scenario "$name"
		mkfifo "$LAB/$name"/{turns,results}
		start_router "$name" "$(lab_cpu 1)"
	done
	# Only now, or a router would inherit the others' pipes, and hide their end from them.
	for name; do
		exec {descriptor}<>"$LAB/$name/turns"
		turns[$name]=$descriptor
		exec {descriptor}<>"$LAB/$name/results"
		results[$name]=$descriptor
	done
	for ((round = 1; round <= TIMED_ROUNDS; round++)); do
		for name; do
			echo "$round" >&"${turns[$name]}"
			until read -r -t 1 -u "${results[$name]}" line; do
				kill -0 "${LAB_PIDS[$name]}" 2>/dev/null || fail "$name ended early"
			done
			echo "$line"
		done
	done
	for name; do
		descriptor=${turns[$name]}
		exec {descriptor}>&-
		finish "$name"
	done
}
