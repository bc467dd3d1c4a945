#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# fuzz.sh [SECONDS] [TARGET...]: runs libFuzzer on each target in turn, for that much CPU time.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

FUZZ=$BUILD/fuzz
PROGRAMS=(test/fuzz/fuzz_{driver,gateway,softib})

seconds=300
if [[ ${1:-} =~ ^[0-9] ]]; then
	[[ $1 =~ ^[1-9][0-9]{0,6}$ ]] || die "expected 1 to 9999999 seconds, found '$1'"
	seconds=$1
	shift
fi

# The driver headers are those that the main build has fetched, if it had to.
[ -f "$FUZZ/build.ninja" ] || CC=clang meson setup -Dtests=true -Dfuzz=true -Doptimization=1 \
	-Dc_args="-isystem '$BUILD/drivers/dpdk-sdk'" "$FUZZ" "$TOP" >&2
ninja -C "$FUZZ" "${PROGRAMS[@]}" >&2

declare -A program_of
targets=()
for program in "${PROGRAMS[@]}"; do
	for target in $(env -u FUZZ_TARGET "$FUZZ/$program"); do
		program_of[$target]=$FUZZ/$program
		targets+=("$target")
	done
done
for target; do
	[ -n "${program_of[${target:-?}]:-}" ] || die "there is no target '$target'; there are: ${targets[*]}"
done
[ $# -eq 0 ] || targets=("$@")

failed=0
for target in "${targets[@]}"; do
	corpus=$FUZZ/corpus/$target log=$FUZZ/$target.log
	mkdir -p "$corpus"
	if FUZZ_TARGET=$target FUZZ_CORPUS=$corpus FUZZ_SECONDS=$seconds "${program_of[$target]}" \
		-max_len=4096 -timeout=30 -close_fd_mask=2 -print_final_stats=1 -print_coverage=1 \
		-artifact_prefix="$FUZZ/$target-" "$corpus" >"$log" 2>&1; then
		awk -v target="$target" '/ cov: / { sub(/.* cov: /, ""); edges = $1 }
			/^stat::number_of_executed_units/ { inputs = $2 }
			END { printf "ok    %-8s %10d inputs, %5d edges\n", target, inputs, edges }' "$log"
	else
		echo "FAIL  $target; see $log"
		grep -E 'does not hold|runtime error|^SUMMARY|Test unit written' "$log" | sed 's/^/    /' || true
		failed=1
	fi
done
exit $failed
