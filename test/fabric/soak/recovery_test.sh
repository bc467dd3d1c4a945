#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Error completions on each kind of queue, with each form of descriptor and each kind of adapter.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

# recover NAME ADAPTER COMPACT_AV DEVARGS
recover() {
	export SOFTIB_DIR=$LAB/$1 TEST_DEVARGS=$4
	printf '[node n1]\nadapter = %s\ndevice = mlx5_0\ncompact_av = %s\n' "$2" "$3" >"$1.ini"
	printf '[node far]\nadapter = %s\ndevice = mlx5_1\nhost = n1\n' "$2" >>"$1.ini"
	softib up "$1.ini"
	softib exec n1 "$BUILD/test/fabric/soak/recovery" "$2"
	expect_no_violations
	softib down
}

start full recover full mlx5 off datapath=mlx5
start compact recover compact mlx5 on datapath=mlx5
start verbs recover verbs mlx5 off datapath=verbs
start hfi1 recover hfi1 hfi1 off datapath=auto
for run in full compact verbs hfi1; do
	finish "$run"
	logged "$run" 'restarting the send queue of QP .* \(syndrome 0x04\)'
	logged "$run" 'resetting QP .* \(receive syndrome 0x04'
	logged "$run" 'a completion queue has failed.*attach the port again'
done
