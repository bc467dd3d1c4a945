# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Interactive testpmd on the node n2, and the witness (see witness.c) on n1. Source lab.sh first.
# shellcheck disable=SC2034 # variables for lab.sh, and for the scripts that source this file


# tell COMMAND...: waits until testpmd has run each, and leaves what it printed in $printed.
tell() {
	local size
	size=$(stat -c %s testpmd.log)
	printf '%s\n' "$@" >&"$to_testpmd"
	prompts=$((prompts + $#))
	wait_for "testpmd to run '$*'" has_prompted
	printed=$(tail -c +$((size + 1)) testpmd.log)
	! grep -Ei 'bad arguments|command not found|\<fail|invalid|please stop' <<<"$printed" ||
		fail "testpmd refused one of: $*"
}

has_prompted() {
	[ "$(grep -o 'testpmd> ' testpmd.log | wc -l)" -ge "$prompts" ]
}

# witness COMMAND...: leaves its answer in $answer.
witness() {
	echo "$*" >&"$to_witness"
	read -r -u "$from_witness" answer || fail "the witness objects to '$*'"
}

# start_dialogue mlx5|verbs [OPTION...]: unicast to unknown MACs goes to the witness's first host.
start_dialogue() {
	local lid peer
	lid=$(softib status --json | jq .nodes.n2.lid)
	rm -f ./*.pipe
	mkfifo {testpmd,witness,answers}.pipe

	softib exec n1 "$BUILD/test/fabric/stock/witness" "$lid" <witness.pipe >answers.pipe \
		2>witness.log &
	LAB_PIDS['witness']=$!
	exec {to_witness}>witness.pipe {from_witness}<answers.pipe
	read -r -u "$from_witness" peer || fail "the witness did not start"

	# Events are masked, because another thread prints them, even into the middle of a prompt.
	: >testpmd.log
	stdbuf -oL softib exec n2 dpdk-testpmd --no-huge -m 256 --no-pci --no-shconf \
		--lcores "$(lab_lcores 3)" -d librte_net_ipoib.so --vdev "net_ipoib,peer=$peer,datapath=$1" -- \
		--interactive --no-mlockall --no-flush-rx --total-num-mbufs 16384 --mask-event all \
		"${@:2}" >>testpmd.log 2>&1 <testpmd.pipe &
	LAB_PIDS['testpmd']=$!
	exec {to_testpmd}>testpmd.pipe
	prompts=1
	wait_for "testpmd's prompt" has_prompted
	logged testpmd "link up.*\((portable )?$1"
}

end_dialogue() {
	echo quit >&"$to_testpmd"
	finish testpmd
	logged testpmd '^Port 0 is closed'
	exec {to_testpmd}>&- {to_witness}>&- {from_witness}<&-
	finish witness
}

# expect_no_drops: by the driver, since its statistics were last cleared.
expect_no_drops() {
	tell 'show port xstats 0'
	expect_equal "the port's drops" \
		"$(grep -E '^(.x_drop_|.x_(missed_|mbuf_allocation_)?errors).*: [1-9]' <<<"$printed")" ""
}
