#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Every set-up call fails in its turn, on both kinds of adapter.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

# Most of the time passes in waiting for the driver to try again, so the calls are shared out.
SHARES=3
for kind in mlx5 hfi1; do
	for ((share = 1; share <= SHARES; share++)); do
		start_on "$kind-$share" "$kind" setup_faults "$share" "$SHARES"
	done
done
for name in "${!LAB_PIDS[@]}"; do
	finish "$name"
done

while read -r kind special; do
	calls=$(grep -h '^call' "$kind"-*.log)
	for call in open get_context mmap alloc_pd reg_mr create_comp_channel create_cq create_srq \
		create_qp modify_qp attach_mcast umad_open umad_register "$special"; do
		expect_match "the failed calls on $kind" "$calls" " is $call,"
	done
	echo "$kind: $(wc -l <<<"$calls") calls"
done <<-EOF
	mlx5 alloc_uar
	hfi1 create_ah
EOF
