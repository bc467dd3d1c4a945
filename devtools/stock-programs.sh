#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Unpacks the programs of others that drive the port in tests, and builds l3fwd for the benchmark.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=packages.sh
. "$TOP/devtools/packages.sh"

install_packages "${STOCK_PACKAGES[@]}"
unpack_packages "${STOCK_UNPACKED_PACKAGES[@]}"
# Unmodified, and with the flags of its own makefile.
env -u CFLAGS -u LDFLAGS make --silent -C "$UNPACKED/usr/share/dpdk/examples/l3fwd" >&2
