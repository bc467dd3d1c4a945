# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause

# shellcheck disable=SC2034 # for the scripts that source this file
CONNECTED_FABRIC=("$TOP/test/lib/two-adapters.ini"
	--partitions "$TOP/test/fabric/driver/two-partitions.conf")

# run_program NAME [FABRIC_OPTION...]: runs a cmocka program on node n1 of a fresh fabric.
run_program() {
	softib up "${@:2}"
	softib exec n1 "$BUILD/test/fabric/driver/$1"
	expect_no_violations
	softib down
}

# in_background DEVARGS NAME [FABRIC_OPTION...]
in_background() {
	SOFTIB_DIR=$LAB/fabric-$2-$1 TEST_DEVARGS=$1 start "$2-$1" run_program "${@:2}"
}

# run_everywhere NAME [FABRIC_OPTION...]: as shipped and under the sanitizers on direct verbs, and
# under the sanitizers on portable verbs. They mostly wait, so they run side by side.
run_everywhere() {
	local run
	in_background datapath=mlx5 "$@"
	in_background datapath=mlx5 "$1_sanitized" "${@:2}"
	in_background datapath=verbs "$1_sanitized" "${@:2}"
	for run in "$1-datapath=mlx5" "$1"_sanitized-datapath={mlx5,verbs}; do
		finish "$run"
	done
}
