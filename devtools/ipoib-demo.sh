#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The demo's installed command. The build fills in the version and the folder of its scripts.
set -euo pipefail

usage() {
	cat <<-EOF
		Usage: ipoib-demo [--shell]
		Carries ping and TCP through two gateways and an emulated InfiniBand fabric.

		  --shell    stay inside the running lab
		  --help     print this text
		  --version  print the version
	EOF
}

case $* in
'' | --shell) ;;
-h | --help) usage && exit ;;
--version) echo "ipoib-demo @VERSION@" && exit ;;
*) usage >&2 && exit 2 ;;
esac

programs=$(dirname "$(readlink -f "$0")")
export PATH=$programs:$PATH:/usr/sbin:/sbin
for need in ip:iproute2 ping:iputils-ping mount:mount ethtool iperf3 jq tshark; do
	command -v "${need%:*}" >/dev/null && continue
	echo "ipoib-demo: ${need%:*} is missing; install the package ${need#*:}" >&2
	exit 1
done
exec bash "$programs/@SCRIPTS@/demo.sh" "$@"
