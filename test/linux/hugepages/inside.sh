#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The guest's part of hugepages_test.sh.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

softib up
PATH=$BUILD/test/linux:$PATH softib exec n1 hugepages_primary --no-pci --no-telemetry --log-level 5
expect_no_violations
softib down
