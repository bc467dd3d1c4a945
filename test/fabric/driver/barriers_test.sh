#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=barriers.sh
. "$TOP/test/fabric/driver/barriers.sh"

check_barriers "$(uname -m)" "$BUILD"
