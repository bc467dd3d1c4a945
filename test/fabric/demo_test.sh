#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The demo runs in a lab inside this one, so whatever it leaves behind shows here.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"

at_first=(/proc/[0-9]*)

nothing_is_left() {
	local processes=(/proc/[0-9]*)
	[ "${processes[*]}" = "${at_first[*]}" ]
}

step "it passes, and shows what it promises"
"$TOP/devtools/demo.sh" >demo.log 2>&1
for line in 'mlx5 direct verbs' 'icmp_seq=3 ' 'receiver$' 'fe80::.* 2044 ' 'InfiniBand \(32\)' \
	'demo passed'; do
	expect_match "the demo" "$(cat demo.log)" "$line"
done
wait_for "the demo's processes to end" nothing_is_left

step "its shell is inside the running lab"
"$TOP/devtools/demo.sh" --shell >shell.log 2>&1 <<<'ipoibctl routes; exit'
expect_match "the shell" "$(cat shell.log)" '^203\.0\.113\.0/24 .*192\.0\.2\.2'
wait_for "the demo's processes to end" nothing_is_left

step "Ctrl-C ends it"
# As at a terminal, the demo gets a process group of its own, and all of that gets the signal.
set -m
start interrupted "$TOP/devtools/demo.sh"
set +m
logged interrupted 'Connecting to host'
kill -INT -- "-${LAB_PIDS[interrupted]}"
status=0
wait "${LAB_PIDS[interrupted]}" || status=$?
expect_equal "the status" "$status" 130
wait_for "the demo's processes to end" nothing_is_left

step "it fails loudly when what it shows is wrong"
printf '#!/bin/sh\necho "3 packets transmitted, 2 received"\n' >lossy-ping
chmod +x lossy-ping
mount --bind lossy-ping "$(command -v ping)"
expect_failure 'FAILED: ping' "$TOP/devtools/demo.sh"
