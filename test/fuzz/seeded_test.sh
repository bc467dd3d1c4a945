#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Runs each fuzz target on a fixed series of mutated seeds, under the sanitizers.
set -euo pipefail
# shellcheck source=../../devtools/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../devtools/common.sh"

for program in "$BUILD"/test/fuzz/fuzz_{driver,gateway,softib}; do
	targets=$("$program")
	for target in ${targets:?}; do
		"$program" "$target"
	done
done
