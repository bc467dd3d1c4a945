/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef GATEWAY_TEST_RIG_H
#define GATEWAY_TEST_RIG_H

/*
 * A whole gateway with no ports. Tests hand frames to its first worker, and take what it would
 * send from that worker's backlogs.
 *
 *   WEST 198.51.100.1/24, MTU 1500    EAST 203.0.113.1/24 and 198.18.0.1/15, MTU 1000
 *   192.0.2.0/25 via 203.0.113.254
 */

#include <rte_ip.h>

#include "datapath/arp_codec.h"
#include "datapath/worker.h"
#include "support.h"

enum {
	WEST,
	EAST,
};

struct ipv4_frame {
	struct rte_ether_hdr ether;
	struct rte_ipv4_hdr ip;
	uint8_t payload[];
} __rte_packed __rte_aligned(2);

extern struct gateway *rig;

/* A cmocka test's set-up and tear-down. The latter fails the test if an mbuf has leaked. */
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

/* A MAC that ends in the host's IP address. */
struct rte_ether_addr mac_of(const char *host);

/* Frames for the gateway's MAC. */
struct rte_mbuf *udp_frame(const char *source, const char *destination, uint16_t ip_size);
struct rte_mbuf *arp_frame(uint16_t opcode, const char *sender, const char *target);

static inline struct ipv4_frame *
frame_of(const struct rte_mbuf *m)
{
	return rte_pktmbuf_mtod(m, struct ipv4_frame *);
}

/* Corrects the IP header's checksum after a change. */
struct rte_mbuf *sealed(struct rte_mbuf *m);

void rig_receive(unsigned int iface, struct rte_mbuf *m);

/* Takes the only frame that waits on the interface. It stays readable until the next call. */
const struct ipv4_frame *rig_sent(unsigned int iface, uint16_t size);

/* Frees all that waits to be sent, and says how many frames that was. */
unsigned int rig_discard_sent(void);

/* Makes a host known, as its ARP request for the gateway would. */
void rig_introduce(unsigned int iface, const char *host);

const struct counters *rig_counters(unsigned int iface);

/* In request_cases.c. */
void requests_are_answered_with_the_state(void **state);
void damaged_requests_are_answered_with_json(void **state);

#endif /* GATEWAY_TEST_RIG_H */
