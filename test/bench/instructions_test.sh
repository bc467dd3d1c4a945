#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The driver's instructions, against stock verbs'.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=guard.sh
. "$TOP/test/bench/guard.sh"

guard '^(ud|rc)_' driver
