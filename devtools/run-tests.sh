#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# run-tests.sh [PREFIX...]: runs the unit programs and every test/**/*_test.sh.
# TEST_JOBS of them run at once. The default is low, because polling lcores are greedy.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

TIME_LIMIT=400
JOBS=${TEST_JOBS:-$(($(nproc) > 1 ? 2 : 1))}
logs=$BUILD/test-logs

# Prints NAME and PROGRAM for each test. Meson's list leaves out programs of older builds.
list_tests() {
	local path name
	meson introspect --targets "$BUILD" | jq -r '.[].filename[] | select(test("/test/unit/.*_test$"))' |
		while read -r path; do
			name=${path##*/}
			printf 'unit/%s\t%s\n' "${name%_test}" "$path"
		done
	find "$TOP/test" -name '*_test.sh' | sort | while read -r path; do
		name=${path#"$TOP/test/"}
		printf '%s\t%s\n' "${name%_test.sh}" "$path"
	done
}

# run_test NAME PROGRAM
run_test() {
	local log=$logs/${1//\//-}.log start=$SECONDS status=0 limit=$TIME_LIMIT
	# These emulate the gateway's CPUs and its card, beside another guest.
	[[ $1 != linux/cards/* ]] || limit=$((2 * TIME_LIMIT))
	LAB_TIME_LIMIT=$((limit - 5)) timeout --foreground --kill-after=5 "$limit" "$2" \
		>"$log" 2>&1 </dev/null || status=$?
	if [ "$status" -eq 0 ]; then
		printf 'ok    %-52s %3d s\n' "$1" $((SECONDS - start))
		return
	fi
	printf 'FAIL  %-52s %3d s, exit status %d\n%s\n' "$1" $((SECONDS - start)) "$status" \
		"$(tail -n 300 "$log" | sed 's/^/    /')"
	return 1
}

all=$(list_tests)
chosen=
for prefix in "${@:-}"; do
	found=$(awk -v prefix="$prefix" 'prefix == "" || index($0, prefix) == 1' <<<"$all")
	[ -n "$found" ] ||
		die "no test is named '$prefix...'; the suites are: $(cut -d/ -f1 <<<"$all" | uniq | xargs)"
	chosen+=$found$'\n'
done
chosen=$(printf '%s' "$chosen" | awk '!seen[$0]++')$'\n'

# Only these tests need QEMU and a kernel, which are large.
! grep -q '^linux/' <<<"$chosen" || "$TOP/devtools/guest-image.sh"
! grep -q '^arm64/' <<<"$chosen" || "$TOP/devtools/arm64.sh" --driver
! grep -Eq '^(bench|fabric/stock)/' <<<"$chosen" || "$TOP/devtools/stock-programs.sh"
! grep -q '^linux/redundancy/' <<<"$chosen" || "$TOP/devtools/routing-daemons.sh"

mkdir -p "$logs"
export -f run_test
export TIME_LIMIT logs
printf '%s' "$chosen" | tr '\t' '\n' |
	xargs -d '\n' -n 2 -P "$JOBS" bash -c 'run_test "$@"' run_test | tee "$logs/results" || true
passed=$(grep -c '^ok ' "$logs/results" || true)
failed=$(($(printf '%s' "$chosen" | wc -l) - passed))
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
