#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Ports on the kernel's interfaces get frames as they were on the wire.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# Its /sys must show this namespace, to lead from an interface to those below it.
mount -t sysfs sysfs /sys
ethernet_gateway 1
ip link add above link h2 type macvlan
ip link set above addrgenmode none up
sed -i 's/net_af_packet1,iface=h2/net_pcap1,iface=above,phy_mac=1/' gw.ini
ethtool -K h1 gro on
ethtool -K h2 gro on

step "a gateway that may not turn GRO off refuses to lose TCP"
powerless=(setpriv --bounding-set -net_admin --inh-caps -net_admin ipoib-fwd --config gw.ini)
expect_failure '^FAULT +eth0: GRO or LRO joins packets on h1' "${powerless[@]}" --check --strict
expect_failure "ethtool -K h1 gro off" "${powerless[@]}"

step "any other turns it off, down to the card"
expect_match check "$(ipoib-fwd --config gw.ini --check --strict)" '^note +eth0: GRO .* will turn that off'
expect_match "h1 after --check" "$(ethtool -k h1)" '^generic-receive-offload: on'
start_gateway gw
transfer h1 h2 $HOST2 4000000
transfer h2 h1 $HOST1 4000000
for interface in eth0 eth1; do
	expect_equal "packets cut short on $interface" "$(counter gw $interface .drops.ip_bad_length)" 0
done
for cable in h1 h2; do
	logged gw "turned GRO and LRO off on $cable"
	expect_match $cable "$(ethtool -k $cable)" '^generic-receive-offload: off'
done
stop_gateway gw

step "a veth whose other end cannot be read gets one hint, also from below"
report=$(ipoib-fwd --config gw.ini --check --strict)
for cable in h1 h2; do
	hint="$cable is a veth.* 'ethtool -K PEER tx off'"
	expect_match check "$report" "^note +eth.: $hint"
	expect_equal "hints for $cable" "$(grep -c "$hint" "$LAB/gw.log")" 1
done

step "one whose other end leaves checksums unfinished is a fault, until that is mended"
ip link add name near type veth peer name far
ip link set dev near up
cp gw.ini hosts.ini
sed -i 's/iface=h1/iface=near/' gw.ini
cure="eth0: near is a veth .* 'ethtool -K far tx off'"
expect_failure "^FAULT +$cure" ipoib-fwd --config gw.ini --check --strict
ip link set dev far up
start_gateway gw
logged gw "$cure"
stop_gateway gw
ethtool -K far tx off
report=$(ipoib-fwd --config gw.ini --check --strict)
[[ $report != *'near is a veth'* ]] || fail "--check still warns:"$'\n'"$report"
mv hosts.ini gw.ini

step "net_pcap passes fragments"
sed -i 's/net_af_packet0,iface=h1/net_pcap0,iface=h1,phy_mac=1/; s/iface=above/iface=h2/' gw.ini
ip -n h2 neighbour flush all
start_gateway gw
answers h1 -s 20000 $HOST2
stop_gateway gw

step "a device comes back with its arguments from the EAL options, until the file gives others"
sed -i 's/^options = /&--vdev net_pcap1,iface=h2,phy_mac=1 /; s/^\(device = net_pcap1\),.*/\1/' gw.ini
start_gateway gw
sed -i 's/^device = net_pcap1/&\nmtu = 1400/' gw.ini
ctl gw reload
answers h1 $HOST2
ip link delete h2
ip netns delete h2
logged gw 'eth1: net_pcap1 has failed or was removed'
add_host h2 "$HOST2/24" 203.0.113.1
wait_for_link gw eth1 up
add_host h3 203.0.113.3/24 203.0.113.1
sed -i 's/^device = net_pcap1/&,iface=h3,phy_mac=1/' gw.ini
ctl gw reload
answers h1 203.0.113.3
stop_gateway gw
