#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Tries the installation whose programs are on PATH, and uses nothing of a build.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=../../devtools/two-gateways.sh
. "$TOP/devtools/two-gateways.sh"
# shellcheck source=../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

prefix=$(dirname "$(dirname "$(command -v ipoib-fwd)")")
version=$(pkg-config --modversion libdpdk-ipoib)

# The options and commands that a program's help begins its lines with.
words_in_help() {
	"$1" --help | sed -nE '/^Faults/q; s/^  (--)?([a-z][-a-z]*).*/\1\2/p'
}

# completions PROGRAM WORD...: what bash offers for the last word.
completions() (
	# shellcheck source=/dev/null
	. "$prefix/share/bash-completion/completions/$1"
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	if declare -F "_$1" >/dev/null; then
		"_$1"
		printf '%s\n' "${COMPREPLY[@]}"
	else
		complete -p "$1" | tr " '" '\n'
	fi
)

step "each program tells its version, and its manual page and completion know what its help does"
for program in ipoib-fwd ipoibctl softib ipoib-demo; do
	expect_match "$program --version" "$("$program" --version)" "^$program $version( |$)"
	expect_match "$program --help" "$("$program" --help)" "^Usage: $program "
	page=$(zcat -f "$prefix"/share/man/man?/"$program".* | sed 's/\\-/-/g')
	words=$(words_in_help "$program")
	for word in ${words:?}; do
		expect_match "the manual page of $program" "$page" "^\.B.* $word\b"
		[ "$program" = ipoib-demo ] ||
			expect_match "the completion of $program" "$(completions "$program" "${word:0:2}")" "^$word$"
	done
done

step "the demo"
ipoib-demo >demo.log 2>&1
expect_match "the demo" "$(cat demo.log)" 'demo passed'

step "stock testpmd finds the driver by itself"
softib up
expect_equal "softib's nodes" "$(completions softib exec n | xargs)" "n1 n2 n3 n4"
expect_equal "softib's faults" "$(completions softib fault n1 sa- | sort | head -n 3 | xargs)" \
	"$(softib --help | grep -Eo '\bsa-[a-z]+' | sort -u | head -n 3 | xargs)"
TESTPMD_DRIVER=()
start_testpmd echo n2 -a mlx5 --vdev net_ipoib -- --forward-mode=icmpecho
start_tap_host host n1 192.0.2.1/24
ip netns exec host ping -c 1 -W "$WAIT_SECONDS" 192.0.2.2
stop_testpmd host
stop_testpmd echo
softib down

step "the example builds with pkg-config"
# shellcheck disable=SC2046 # a list of flags
cc -Wall -Wextra -Werror "$prefix/share/doc/dpdk-ipoib/examples/echo.c" -o "${TMPDIR:-/tmp}/ipoib-echo" \
	$(pkg-config --cflags --libs libdpdk-ipoib)
"$TOP/test/package/example.sh" "${TMPDIR:-/tmp}/ipoib-echo"
