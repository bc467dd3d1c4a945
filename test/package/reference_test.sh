#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The header, the library, the list for DPDK's own build and the reference name the same calls.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"

DRIVER=$TOP/drivers/net/ipoib

names() {
	grep -Eo 'rte_pmd_ipoib_\w+' | sort
}

declared=$(grep -Eo '^\w.*[ *]rte_pmd_ipoib_\w+\(' "$DRIVER/rte_pmd_ipoib.h" | names)
inline=$(grep -Eo '^rte_pmd_ipoib_\w+\(' "$DRIVER/rte_pmd_ipoib.h" | names)
expect_match "the header" "$declared" '^rte_pmd_ipoib_peer_open$'
expect_equal "the library's exports" \
	"$(nm -D --defined-only "$BUILD/drivers/librte_net_ipoib.so" | names)" "$declared"
expect_equal "ipoib_exports.c" "$(names <"$DRIVER/ipoib_exports.c")" "$declared"
# shellcheck disable=SC2016 # Markdown's quotes
expect_equal "the calls in doc/api.md" "$(grep -Eo '^\| `rte_pmd_ipoib_\w+\(' "$TOP/doc/api.md" | names)" \
	"$(sort <<<"$declared"$'\n'"$inline")"
