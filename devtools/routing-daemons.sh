#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Unpacks keepalived and FRR, which tests run beside gateways.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=packages.sh
. "$TOP/devtools/packages.sh"

install_packages "${ROUTING_PACKAGES[@]}"
unpack_packages "${ROUTING_UNPACKED_PACKAGES[@]}"
