#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Several adapters in a node, their removal, failing set-up calls, and a counter in sysfs.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

devices() {
	softib exec "$1" ibv_devices | awk 'NR > 2 { print $1 }' | xargs
}

out_of_buffer() {
	softib exec n2 grep -qx "$1" /sys/class/infiniband/mlx5_0/ports/1/hw_counters/out_of_buffer
}

printf '[node n1]\n[node n2]\n[node both]\nlink_layer = ethernet\n[node second]\nhost = both\n' \
	>fabric.ini
softib up fabric.ini

step "an Ethernet adapter and an InfiniBand one in a node"
expect_equal devices "$(devices both)" "mlx5_0 mlx5_1"
expect_match first "$(softib exec both ibv_devinfo -d mlx5_0)" 'link_layer:\s+Ethernet'
expect_match second "$(softib exec both ibv_devinfo -d mlx5_1)" "port_lid:\s+$(lid_of second)$"
expect_match "umad" "$(softib exec both smpquery -C mlx5_1 -D nodedesc 0)" 'both mlx5_1$'
expect_failure "further adapter of node both" softib exec second true

step "each turns into the other, one under a new name"
expect_failure "remove it first" softib adapter both insert
softib adapter both remove
expect_equal devices "$(devices both)" mlx5_1
expect_equal state "$(status .nodes.both.state)" REMOVED
expect_failure "already has a device mlx5_1" softib adapter both insert infiniband mlx5_1
expect_failure "is no device name" softib adapter both insert infiniband ../x
expect_failure "is no link layer" softib adapter both insert token-ring
softib adapter both insert infiniband ibp59s0
softib adapter second remove
exchange n1 both
softib adapter second insert ethernet
expect_equal devices "$(devices both)" "ibp59s0 mlx5_1"
expect_match second "$(softib exec both ibv_devinfo -d mlx5_1)" 'link_layer:\s+Ethernet'
expect_equal "discovered" "$(softib exec n1 ibhosts | grep -o 'both [a-z0-9_]*')" "both ibp59s0"

step "removal under a program that destroys everything, and under one that gives up"
RDMAV_ALLOW_DISASSOC_DESTROY=1 softib exec n1 softib_removal_cases
expect_equal "leaks" "$(status .nodes.n1.violations.leak)" 0
MLX5_DEVICE_FATAL_CLEANUP=1 softib exec n1 softib_removal_cases
expect_equal "leaks" "$(status .nodes.n1.violations.leak)" 1

step "each set-up call fails in its turn"
failed=()
for ((call = 1; ; call++)); do
	softib fault n1 setup "$call"
	softib exec n1 softib_peer join >peer.log 2>&1 || [ $? -eq 1 ] || fail "call $call: a crash"
	name=$(status .nodes.n1.setup_fault.failed) || break
	failed+=("$name")
done
expect_equal "the calls" "$(printf '%s\n' "${failed[@]}" | sort -u | xargs)" \
	"$(xargs <<<"alloc_async_events alloc_pd alloc_uar create_comp_channel create_cq create_qp
		get_context mmap modify_qp open reg_mr umad_open umad_register")"
expect_match "the status" "$(softib status)" 'set-up call 1 from now will fail'
softib fault n1 clear
exchange n2 n1

step "out_of_buffer counts, and starts again with the adapter"
listen empty n2 buffers=0
send n1 lid="$(lid_of n2)" qpn="$QPN" count=123
wait_for "the counter" out_of_buffer 123
kill_hard empty
softib adapter n2 remove
softib adapter n2 insert
listen empty n2 buffers=0
send n1 lid="$(lid_of n2)" qpn="$QPN" count=4
wait_for "the counter" out_of_buffer 4
