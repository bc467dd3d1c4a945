#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The gateway on three of DPDK's PCI drivers, each with a host at the other end of its cable.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

card_to_host virtio "$VIRTIO,mq=on,vectors=10" 4
card_to_host e1000e e1000e
card_to_host vmxnet3 vmxnet3
boot_gateway_guest
host_up virtio 9000 198.51.100.2/24 2001:db8:1::2/64
host_up e1000e 9000 203.0.113.2/24 2001:db8:2::2/64
host_up vmxnet3 9000 198.18.0.2/24 2001:db8:3::2/64

# write_config [LINE]: the line is for the virtio card.
write_config() {
	printf '[eal]\noptions = %s\n' "$FOUR_LCORES" >gw.ini
	printf '[interface %s]\ndevice = %s\nmtu = 9000\naddress = %s/24\naddress = %s/64\n' \
		vmxnet3 "${CARD_ADDRESS[vmxnet3]}" 198.18.0.1 2001:db8:3::1 \
		e1000e "${CARD_ADDRESS[e1000e]}" 203.0.113.1 2001:db8:2::1 \
		virtio "${CARD_ADDRESS[virtio]}" 198.51.100.1 2001:db8:1::1 >>gw.ini
	echo "${1:-}" >>gw.ini
}

# Hosts solicit by multicast, which the cards filter.
all_forward() {
	addresses_ready gw
	forget_neighbors virtio e1000e vmxnet3
	answers e1000e -M 'do' -s 8952 2001:db8:1::2
	answers vmxnet3 -M 'do' -s 8952 2001:db8:1::2
	answers virtio -M 'do' -s 8972 203.0.113.2
	answers virtio -M 'do' -s 8972 198.18.0.2
}

step "--check names each card's kernel driver"
write_config
report=$(shared gw ipoib-fwd --config "$LAB/gw.ini" --check)
for address in "${CARD_ADDRESS[@]}"; do
	expect_match --check "$report" "^ok .*$address.* vfio-pci"
done

step "jumbo frames and neighbour discovery on each card"
start_card_gateway
all_forward
transfer e1000e virtio 198.51.100.2
transfer virtio vmxnet3 2001:db8:3::2

step "four lcores poll four queues, each of which carries traffic, and no flow is lost"
flows_arrive virtio e1000e 203.0.113.2
flows_arrive vmxnet3 virtio 198.51.100.2
ctl_holds gw interfaces '.name == "virtio" and (.lcores | sort) == [0, 1, 2, 3]'
counted gw virtio '([.port["rx_q\(range(4))_good_packets"]] | all(. > 0))'

step "a cable is pulled"
for card in virtio e1000e vmxnet3; do
	set_cable $card out
	logged ipoib-fwd "$card: link down: no carrier"
	wait_for_link gw $card down
	set_cable $card in
done
all_forward

step "a card with fewer queues than lcores loses no flow"
write_config 'queues = 2'
ctl gw reload
all_forward
flows_arrive virtio e1000e 203.0.113.2

step "a card is unplugged; the others go on, and so do reloads"
unplug_card virtio
logged ipoib-fwd "virtio: ${CARD_ADDRESS[virtio]} has failed or was removed"
answers e1000e 198.18.0.2
expect_failure 'Destination Host Unreachable' on e1000e ping -n -c 1 -W "$WAIT_SECONDS" 198.51.100.2
printf '[routes]\nroute = 198.19.0.0/24 via 203.0.113.2\n' >>gw.ini
ctl gw reload

step "it is plugged in again"
plug_card virtio
logged ipoib-fwd "virtio: ${CARD_ADDRESS[virtio]} is attached again"
all_forward
flows_arrive virtio e1000e 203.0.113.2

step "a card loses its right to do DMA, and its driver raises no event"
shared gw setpci -s "${CARD_ADDRESS[vmxnet3]}" COMMAND=0:4
logged ipoib-fwd "vmxnet3: ${CARD_ADDRESS[vmxnet3]} was reset"
logged ipoib-fwd "vmxnet3: ${CARD_ADDRESS[vmxnet3]} is attached again"
all_forward

step "a card is reset, and the kernel hides that by restoring its PCI registers"
start stream ip netns exec e1000e ping -n -i 0.02 198.51.100.2
logged stream 'bytes from'
guest gw sh -c "echo 1 >/sys/bus/pci/devices/${CARD_ADDRESS[virtio]}/reset"
wait_for "its second return" awk '/virtio: .* is attached again/ { n++ } END { exit n < 2 }' ipoib-fwd.log
kill "${LAB_PIDS[stream]}"
all_forward

expect_equal "cards that were closed" "$(grep -c 'will be attached again' ipoib-fwd.log)" 3
stop_card_gateway
stop_gateway_guest
