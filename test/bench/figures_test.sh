#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Every case of the driver's runs, and the adapter is given no more work than the manual says.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=measure.sh
. "$TOP/test/bench/measure.sh"

run_driver_cases driver_all figures >figures.txt
cat figures.txt

while read -r figure; do
	grep -qxF "$figure" figures.txt || fail "expected: $figure"
done <<-EOF
	ud_stock doorbells 0.031
	ud_native wqe_bytes 128.0
	ud_native doorbells 0.031
	ud_native send_completions 0.031
	ud_native_burst1 doorbells 1.000
	ud_native_burst1 send_completions 1.000
	ud_native_inline wqe_bytes 128.0
	ud_native_compact_av wqe_bytes 64.0
	rc_native wqe_bytes 64.0
	rc_native doorbells 0.031
	rc_native send_completions 0.031
EOF
