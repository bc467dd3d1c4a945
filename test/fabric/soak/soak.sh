#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# soak.sh PROGRAM MINUTES SEED: the long run of ./dev soak.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=run.sh
. "$TOP/test/fabric/soak/run.sh"

run_soak "$1" $((10#$2 * 60)) "$3"
