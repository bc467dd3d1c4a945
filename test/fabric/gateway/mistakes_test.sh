#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# What an operator sees after a mistake on the command line, in the file or in the set-up.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# exits STATUS COMMAND...
exits() {
	local status=0
	"${@:2}" >/dev/null 2>&1 || status=$?
	expect_equal "status of '${*:2}'" $status "$1"
}

# with_device DEVARGS [LINE]: writes one.ini.
with_device() {
	printf '[interface eth0]\ndevice = %s\naddress = 192.0.2.1/24\n%s\n' "$1" "${2:-}" >one.ini
}

printf '%s\n' 'Default=0x7fff, ipoib : ALL=full;' 'Bare=0x0007 : ALL=full;' >partitions.conf
softib up "$TOP/config/fabric.ini" --partitions partitions.conf

step "the command lines"
expect_match help "$(ipoib-fwd --help)" '^Usage: ipoib-fwd'
expect_match help "$(ipoibctl --help)" '^Usage: ipoibctl'
expect_match version "$(ipoib-fwd --version)" '^ipoib-fwd [0-9]+\.'
expect_match version "$(ipoibctl --version)" '^ipoibctl [0-9]+\.'
expect_failure 'expected --config FILE' ipoib-fwd
expect_failure 'expected a value after --config' ipoib-fwd --config
expect_failure "followed by '--'.* -l" ipoib-fwd -l 0 --config one.ini
expect_failure "unknown command 'neighbours'; expected .*neighbors" ipoibctl neighbours
expect_failure 'cannot reach a gateway at /run/ipoib-fwd/control.sock' ipoibctl stats
exits 2 ipoibctl
exits 2 ipoibctl mode ib0
exits 2 ipoibctl --count 0 capture ib0 -
exits 3 ipoibctl stats

step "--check judges the file even where there is no device"
for example in "$TOP"/config/gateway*.ini; do
	expect_match check "$(softib exec bare ipoib-fwd --config "$example" --check)" ': ok '
done
with_device net_null0 'address = 2001:db8::1'
expect_failure '^one.ini:4: address: expected ADDRESS/LENGTH' ipoib-fwd --config one.ini --check
exits 2 ipoib-fwd --config one.ini
expect_failure 'cannot open absent.ini' ipoib-fwd --config absent.ini
with_device net_ipoib0,mode=conected
expect_failure "^one.ini:2: device: .*mode='conected'" ipoib-fwd --config one.ini --check
exits 2 ipoib-fwd --config one.ini --check
expect_failure 'Is a directory' ipoib-fwd --config .
expect_failure 'zero byte' ipoib-fwd --config /dev/zero

step "--check names each fault of the host, and its cure"
# check NODE [DEVARGS]
check() {
	with_device "net_ipoib0${2:+,$2}"
	softib exec "$1" ipoib-fwd --no-huge -- --config one.ini --check --strict
}
expect_failure '^FAULT +hugepages: .*dpdk-hugepages.py' \
	softib exec bare ipoib-fwd -m 900000000 -- --config "$TOP/config/gateway.ini" --check --strict
expect_failure '^FAULT +memory limit: .* 0 MiB.*ulimit -l' \
	setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock bash -c "$(declare -f check with_device); ulimit -S -l 64; check n1"
report=$(check n1 || true)
for subject in 'adapter: mlx5_0' 'subnet manager' 'broadcast group: .*MTU 2044' ib_cm; do
	expect_match check "$report" "^ok +eth0: $subject"
done
expect_failure '^FAULT +eth0: adapter: .*[Nn]o .*(device|adapter)' check bare
expect_failure '^FAULT +eth0: adapter: .*net_mlx5' check roce
report=$(check n1 ibdev=mlx5_7 || true)
expect_match "the cause" "$report" '^FAULT +eth0: adapter: no RDMA port matches ibdev=mlx5_7'
expect_match "the choices" "$report" '^ +ibdev=mlx5_0,port=1 '
expect_failure '^FAULT +eth0: partition: .*Add port GUID.*\(line 2\)' check n1 pkey=0x0005
with_device net_ipoib0 'queues = 17'
expect_failure '^FAULT +eth0: adapter: .*at most 16 receive queues' \
	softib exec n1 ipoib-fwd --no-huge -- --config one.ini --check --strict
expect_failure '^FAULT +eth0: broadcast group: .*ipoib flag' check n1 pkey=0x0007
expect_failure '^FAULT +eth0: ib_cm: .*ib_cm' check stock mode=connected
expect_match check "$(check stock || true)" '^note +eth0: ib_cm: '

step "the memory that --check names is enough for IPoIB on eight lcores"
with_device net_ipoib0,mode=connected 'arp_source = 192.0.2.2'
cp one.ini many.ini
printf '[eal]\noptions = --no-huge --lcores %s\n' "$(lab_lcores 8)" >>many.ini
mib=$(softib exec n1 ipoib-fwd --config many.ini --check | sed -n 's/.*needs about \([0-9]*\) MiB.*/\1/p')
echo "options = -m $mib" >>many.ini
start_gateway many softib exec n1
wait_for_link many eth0 up
stop_gateway many

step "where ib_cm is loaded, a switch to connected mode fails and says why"
with_device net_ipoib0
printf '[eal]\noptions = --no-huge\n' >>one.ini
start_gateway one softib exec stock
expect_failure 'eth0 keeps its mode: .*ib_cm' ctl one mode eth0 connected
exits 1 ctl one mode eth0 connected
ctl_holds one interfaces '.mode == "datagram" and (.link_address | startswith("00:"))'
stop_gateway one

step "--check without a subnet manager"
softib sm stop
expect_failure '^FAULT +eth0: subnet manager: .*sminfo' check n1
softib down

step "set-up"
with_device net_null0
expect_failure 'too little memory for the neighbour table. Raise -m' \
	ipoib-fwd --no-huge -m 4 -- --config one.ini
expect_failure 'too little memory for [0-9]+ mbufs' ipoib-fwd --no-huge -m 24 -- --config one.ini
expect_failure 'no usable hugepages.*--no-huge' \
	ipoib-fwd --huge-dir "$LAB" --file-prefix lab -- --config one.ini
expect_failure 'DPDK did not start' ipoib-fwd --no-huge --bogus -- --config one.ini
expect_failure "expected an EAL option, found 'stray'" ipoib-fwd --no-huge stray -- --config one.ini
for device in net_bogus0 net_af_packet0,iface=absent; do
	with_device $device
	expect_failure "interface eth0: DPDK made no port from '$device' \(line 2\)" \
		ipoib-fwd --no-huge -- --config one.ini
done
with_device lo
expect_failure "interface eth0: lo is the kernel's name.* \(line 2\)" ipoib-fwd --no-huge -- --config one.ini
with_device net_af_packet0,iface=lo 'mtu = 9000'
expect_failure 'refuses mtu = 9000 \(line 4\)' ipoib-fwd --no-huge -- --config one.ini
exits 1 ipoib-fwd --no-huge -- --config one.ini
