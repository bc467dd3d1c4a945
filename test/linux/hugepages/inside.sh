#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The guest's part of hugepages_test.sh.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

softib up
softib exec n1 "$BUILD/test/linux/hugepages_memory" --no-pci --no-telemetry --log-level 5
expect_equal "broken rules and leaks" "$(softib status --json | jq '[.nodes.n1.violations[]] | add')" 0
softib down
