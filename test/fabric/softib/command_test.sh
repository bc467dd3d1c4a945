#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The softib command: instances, clean-up, installation and mistakes.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

is_gone() {
	[ ! -e "/proc/$1" ] || grep -q '^State:.Z' "/proc/$1/status"
}

step "mistakes name their cure"
expect_match help "$(softib --help)" '^  exec NODE COMMAND'
expect_match version "$(softib --version)" '^softib [0-9]'
expect_failure "unknown command 'upp'" softib upp
expect_failure "no fabric is up in $SOFTIB_DIR; start one" softib status
expect_failure "cannot read missing.ini" softib up missing.ini
printf '[node a]\n\nmtu = 1500\n' >bad.ini
expect_failure "bad.ini:3: mtu is '1500'; expected 4096, 2048" softib up bad.ini
echo 'nonsense' >bad.conf
expect_failure "OpenSM rejects bad.conf" softib up --partitions bad.conf
# shellcheck disable=SC2016 # the inner shell expands it
expect_failure "opensm is not on PATH, .* without its service, run" unshare --mount \
	sh -c 'mount -t tmpfs empty /usr/sbin && PATH=/nowhere exec "$0" up' "$(command -v softib)"
mkdir broken
printf '#!/bin/sh\necho no licence\n' >broken/opensm
chmod +x broken/opensm
PATH=$LAB/broken:$PATH expect_failure "no licence" softib up
[ ! -e "$SOFTIB_DIR" ] || fail "a failed start left $(ls -R "$SOFTIB_DIR")"
mkdir -p mine/nodes
SOFTIB_DIR=mine expect_failure "mine/nodes exists and is not softib's" softib up

step "up returns with every port active, and keeps none of its caller's pipes"
softib up 3>&1 2>&1 | cat
expect_equal "states" "$(status '[.nodes[].state] | join(" ")')" "ACTIVE ACTIVE ACTIVE ACTIVE"
expect_failure "already up" softib up
expect_failure "there is no node 'n9'; the nodes are: n1 n2 n3 n4" softib exec n9 true
expect_failure "cannot run no-such-program" softib exec n1 no-such-program
expect_failure "expected up or down" softib link n1 sideways
expect_failure "no unicast LID" softib lid n1 0xc000
expect_failure "expected send-error, recv-error" softib fault n1 melt
SOFTIB_ENGINE=manul expect_failure "expected thread or manual" softib exec n1 true

step "exec nests, and a program that loses its node sees no adapter"
expect_match nested "$(softib exec n1 softib exec n2 ibstat)" "Port GUID: $(status .nodes.n2.guid)"
expect_failure "Failed to get IB devices" softib exec n1 env -u SOFTIB_NODE -u SYSFS_PATH \
	ibv_devinfo

step "on a machine with adapters, a program without the library cannot use them"
mkdir -p dev/infiniband
touch dev/null
# The request is IB_USER_MAD_ENABLE_PKEY, on a file that does not know it.
# shellcheck disable=SC2016 # for perl
unloaded=(env -u LD_PRELOAD perl -e 'ioctl(STDIN, 0x1b03, 0) or die "$!\n"')
with_adapters=(unshare --mount sh -c 'mount --bind /dev/null dev/null && mount --rbind dev /dev && exec "$@"' sh)
expect_failure "Inappropriate ioctl" "${with_adapters[@]}" "${unloaded[@]}" </dev/null
expect_failure "not permitted" "${with_adapters[@]}" softib exec n1 "${unloaded[@]}" </dev/null
expect_failure "not permitted" "${with_adapters[@]}" setpriv --bounding-set=-all --inh-caps=-all \
	softib exec n1 "${unloaded[@]}" </dev/null
expect_match "with it" "$("${with_adapters[@]}" softib exec n1 sminfo)" SMINFO_MASTER
expect_match "with it" "$("${with_adapters[@]}" softib exec n1 ibv_devinfo)" PORT_ACTIVE

step "a second fabric, installed, unprivileged and in a long path with a space"
DESTDIR="$LAB/a place" meson install -C "$BUILD" --no-rebuild --quiet
second=(env "SOFTIB_DIR=$LAB/$(printf 'long %.0s' {1..24})" setpriv --bounding-set=-all --inh-caps=-all
	"$(find "$LAB/a place" -type f -path '*/bin/softib')")
"${second[@]}" up "$TOP/config/fabric.ini"
expect_match "its node" "$("${second[@]}" exec old ibv_devinfo)" PORT_ACTIVE
"${second[@]}" down
expect_match "the first fabric" "$(softib exec n1 sminfo)" SMINFO_MASTER

step "down leaves no process and no file"
mapfile -t pids < <(status '.pid, .sm.pid')
softib down
[ ! -e "$SOFTIB_DIR" ] || fail "down left $(ls -R "$SOFTIB_DIR")"
is_gone "${pids[1]}" || fail "OpenSM outlived the fabric"
wait_for "the fabric to end" is_gone "${pids[0]}"
softib down

step "a killed fabric takes OpenSM with it, and the next one starts over its files"
softib up
mapfile -t pids < <(status '.pid, .sm.pid')
kill -KILL "${pids[0]}"
wait_for "OpenSM to end" is_gone "${pids[1]}"
softib up

step "a fabric whose socket is deleted ends"
pid=$(status .pid)
rm "$SOFTIB_DIR/softib.socket"
wait_for "the fabric to end" is_gone "$pid"
