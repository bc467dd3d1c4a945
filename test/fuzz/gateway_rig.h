/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A whole gateway with no thread and no device, on a clock of ours. Its ports are rings. For the
 * IPoIB ones, gateway_ipoib.c answers in the place of the driver's API.
 */

#ifndef FUZZ_GATEWAY_RIG_H
#define FUZZ_GATEWAY_RIG_H

#include "datapath/worker.h"
#include "target.h"

/* The IDs of the ports. */
enum {
	RIG_IB0,
	RIG_IB1, /* with two receive queues */
	RIG_ETH0,
	RIG_TRUNK,
	RIG_PORTS,
};

#define RIG_VLAN 20
#define RIG_DATAGRAM_MTU 2044

#define RIG_CONFIG(keys_of_ib1)                                                                    \
	"[interface ib0]\ndevice = net_ipoib0\naddress = 192.0.2.2/24\naddress = 2001:db8::2/64\n" \
	"address = 198.18.0.1/16\nproxy_arp = yes\ndhcp_relay = 198.51.100.2\n"                    \
	"[interface ib1]\ndevice = net_ipoib1,pkey=0x10\naddress = 203.0.113.1/25\nqueues = 2\n"   \
	"address = 2001:db8:3::1/64\nrelay = yes\n" keys_of_ib1                                    \
	"[interface eth0]\ndevice = net_ring0\naddress = 198.51.100.1/24\nmtu = 9000\n"            \
	"address = 2001:db8:1::1/64\naddress = 198.18.0.1/16\nproxy_arp = yes\n"                   \
	"dhcp_relay = 192.0.2.1\n"                                                                 \
	"[interface narrow]\ndevice = net_ring1\naddress = 203.0.113.129/25\nmtu = 576\n"          \
	"[interface tagged]\ndevice = net_ring1\nvlan = 20\naddress = 10.0.0.1/8\nrelay = no\n"    \
	"[routes]\nroute = 172.16.0.0/12 via 192.0.2.1 via 198.51.100.2\n"                         \
	"route = 2001:db8:8::/48 via 2001:db8::1\n"                                                \
	"[neighbors]\nreachable_time = 100ms\nstale_time = 100ms\nprobe_interval = 50ms\n"         \
	"probes = 2\nhold_packets = 4\nlimit = 8\nsolicit_rate = 1000000\n"                        \
	"[forwarding]\nidle = spin\nmss_clamp = yes\nicmp_error_rate = 1000000\n"

extern const struct rte_ether_addr rig_mac;
extern struct gateway *rig;

/* `judge` sees each frame that is sent, and may be NULL. */
void rig_start(const char *text, void (*judge)(uint16_t port, struct rte_mbuf *m));
void rig_offer(uint16_t port, struct rte_mbuf *m);
/* Runs until it is idle, lets the time pass, and does so again. */
void rig_wait(unsigned int ms);
/* Lets time pass until the neighbours are forgotten, and checks that they have left nothing. */
void rig_settle(void);

/* The largest IP packet that a handle takes, or 0 if it is not open. */
unsigned int ipoib_handle_mtu(rte_pmd_ipoib_peer_t peer);
unsigned int ipoib_open_handles(void);
void ipoib_reset_mode(void);

#endif /* FUZZ_GATEWAY_RIG_H */
