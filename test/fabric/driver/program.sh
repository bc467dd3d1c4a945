# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause

# run_program NAME [FABRIC_OPTION...]: runs a cmocka program on node n1 of a fresh fabric.
run_program() {
	softib up "${@:2}"
	softib exec n1 "$BUILD/test/fabric/driver/$1"
	expect_equal "broken rules and leaks" "$(softib status --json | jq '[.nodes.n1.violations[]] | add')" 0
	softib down
}
