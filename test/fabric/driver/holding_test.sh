#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=program.sh
. "$TOP/test/fabric/driver/program.sh"

run_everywhere holding "${CONNECTED_FABRIC[@]}"
