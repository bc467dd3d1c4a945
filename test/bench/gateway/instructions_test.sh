#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The gateway's instructions, against l3fwd's and with large tables.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=../guard.sh
. "$TOP/test/bench/guard.sh"

guard '^fwd_' "${ROUTER_CASES[@]}"
