#!/usr/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# In a guest: runs each line from the second serial port as a command, and answers with the
# command's output and then a line that gives its exit status.
set -eu

exec </dev/ttyS1 >/dev/ttyS1
stty raw -echo 115200
echo ready
cd /tmp
count=0
while read -r command; do
	status=0
	# Through a file, so that what a command leaves running cannot disturb a later answer.
	output=/run/output-$((count += 1))
	(eval "$command") </dev/null >"$output" 2>&1 || status=$?
	# With builtins alone, because starting a program is slow here.
	while IFS= read -r line || [ -n "$line" ]; do
		printf '%s\n' "$line"
	done <"$output"
	echo "guest-exit-status $status"
done
