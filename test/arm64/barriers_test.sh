#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# On the driver that `./dev arm64 --driver` has built.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=../fabric/driver/barriers.sh
. "$TOP/test/fabric/driver/barriers.sh"

check_barriers aarch64 "$BUILD/arm64/build"
