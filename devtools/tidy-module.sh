#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# tidy-module.sh FILE: runs clang-tidy on a source of the guest's module, once that is built.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

source=$(realpath "$1")
name=$(basename "$1" .c)
# Of the flags that the kernel's build gave gcc, clang needs the paths and the definitions.
mapfile -t flags < <(head -n 1 "$BUILD/guest/module/.$name.o.cmd" |
	grep -oE ' (-I|-D|-include )[^ ]+' | xargs -n 1)
cd "$UNPACKED/usr/src/linux-headers-$(cat "$BUILD/guest/release")"
# The kernel's READ_ONCE takes the size of a pointer, on purpose.
clang-tidy --quiet --checks=-bugprone-sizeof-expression "$source" -- \
	-nostdinc -std=gnu11 -O2 -fshort-wchar -w "${flags[@]}"
