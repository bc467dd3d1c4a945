#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The verbs and umad interfaces, case by case, and programs under checking tools.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

printf '[node n%d]\n' 1 2 3 4 >fabric.ini
echo 'cm = kernel' >>fabric.ini
softib up fabric.ini

step "verbs"
SOFTIB_ENGINE=manual softib exec n1 softib_verbs_cases

step "umad"
KERNEL_CM_LID=$(lid_of n4) softib exec n2 softib_umad_cases

step "a program under AddressSanitizer sends to one under valgrind"
start checked softib exec n3 valgrind -q --error-exitcode=9 --leak-check=full \
	--errors-for-leak-kinds=definite softib_peer listen count=50
logged checked '^listening'
qpn=$(sed -n 's/^listening on QP //p' checked.log)
softib exec n4 softib_sanitized_peer send lid="$(lid_of n3)" qpn="$qpn" count=50
finish checked
expect_no_violations
