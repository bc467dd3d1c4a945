#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Each kind of fault once, under ASan and UBSan, and in another order under ThreadSanitizer.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=run.sh
. "$TOP/test/fabric/soak/run.sh"

start address run_soak soak_address 0 1
start thread run_soak soak_thread 0 2
finish address
finish thread
cat address.log thread.log
