#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The demo checks what it shows. Its shell must reach the guest too.
set -euo pipefail

output=$("$(dirname "$0")/../../devtools/demo.sh" --linux --shell <<<'guest linux ip link show ib0')
echo "$output"
grep -q 'link/infiniband' <<<"$output"
