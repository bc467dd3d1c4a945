#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# What --no-huge never runs: memory that comes and goes, and secondary processes. softib, OpenSM and
# DPDK all run inside a guest, so that this machine's hugepages are left alone.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=../lib/plugins.sh
. "$TOP/test/lib/plugins.sh"

GUEST_SECONDS=270
keep_few_plugins
run_with_hugepages "$TOP/test/linux/hugepages/inside.sh"
