#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# RC queue pairs and SRQs, case by case. With no grace, the timers are as short as they are set.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

printf '[fabric]\nreceive_grace_ms = 0\n[node n1]\ncompact_av = on\n' >fabric.ini
softib up fabric.ini
export SOFTIB_ENGINE=manual

step "RC"
softib exec n1 softib_rc_cases
step "RC with 128-byte CQEs"
MLX5_CQE_SIZE=128 softib exec n1 softib_rc_cases
step "RC without scatter-to-CQE"
MLX5_SCATTER_TO_CQE=0 softib exec n1 softib_rc_cases
step "SRQs"
softib exec n1 softib_srq_cases
step "WQEs and doorbells written by hand"
softib exec n1 softib_direct_cases
expect_no_violations
