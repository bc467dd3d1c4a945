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

extern const char rig_config[];
extern const struct rte_ether_addr rig_mac;
extern struct gateway *rig;

/* `judge` sees each frame that is sent, and may be NULL. */
void rig_start(void (*judge)(uint16_t port, struct rte_mbuf *m));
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
