#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# lint.sh [FILE...]: checks the named files, or all of them.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# These need a kernel's headers and flags.
MODULE='^test/linux/module/.*\.c$'

files=()
for file; do
	files+=("$(realpath --relative-to="$TOP" "$file")")
done
cd "$TOP"
[ $# -gt 0 ] || mapfile -t files < <(find dev .ci app devtools drivers examples test -type f | sort)

matching() {
	printf '%s\n' "${files[@]}" | grep -E "$1" || true
}

# Unit tests compile a source again, twice. Checking its first compilation is enough.
database=$BUILD/lint
mkdir -p "$database"
jq 'unique_by(.file)' "$BUILD/compile_commands.json" >"$database/compile_commands.json"

# DPDK includes all of x86's intrinsics, and reading them is a third of clang-tidy's time. Under this
# macro clang's header gives only those of the enabled instruction sets.
tidy=(clang-tidy --quiet -p "$database")
[ "$(uname -m)" != x86_64 ] || tidy+=(--extra-arg=-D__SCE__ --extra-arg=-mavx2)

# tidy_file COMMAND... FILE: the analyser's time goes to the few functions that use up its budget of steps. With
# its default of 225,000, it alone would take a third of CI's time.
tidy_file() {
	local steps=50000
	[[ ${!#} != test/* ]] || steps=15000
	"$@" --extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg=max-nodes=$steps
}
export -f tidy_file

status=0
matching '\.[ch]$' | xargs -r clang-format --dry-run --Werror || status=1
matching '\.sh$|^dev$|^\.ci/run$' | xargs -r shellcheck || status=1
[ $# -gt 0 ] || devtools/macro-names.sh || status=1
exec 3> >(grep -v 'warnings\? generated\.$' >&2)
matching '\.c$' | sed "\\|$MODULE|d" |
	xargs -r -n 1 -P "$(nproc)" bash -c 'tidy_file "$@"' tidy_file "${tidy[@]}" 2>&3 || status=1
if [ -n "$(matching "$MODULE")" ]; then
	devtools/guest-image.sh
	matching "$MODULE" | xargs -n 1 -P "$(nproc)" devtools/tidy-module.sh 2>&3 || status=1
fi
[ "$status" -eq 0 ] || die "lint failed; 'clang-format -i FILE' mends the layout"
say "lint: clean"
