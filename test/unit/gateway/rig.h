/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef GATEWAY_TEST_RIG_H
#define GATEWAY_TEST_RIG_H

/* A whole gateway on ring ports, with no thread. Tests drive its one worker, and set its clock. */

#include <stdlib.h>

#include "datapath/worker.h"
#include "support.h"
#include "wire/arp.h"
#include "wire/ipv4.h"
#include "wire/nd.h"

/* The ports net_ring_0 and so on, which are also the first interfaces. */
enum {
	WEST,
	EAST,
	NORTH,
	RIG_PORTS,
};

#define WEST_SECTION "[interface west]\ndevice = net_ring_0\naddress = 198.51.100.1/24\n"
#define EAST_SECTION "[interface east]\ndevice = net_ring_1\naddress = 203.0.113.1/24\n"
#define A "198.51.100.2"
#define B "203.0.113.2"

struct frame {
	struct rte_ether_hdr ether;
	union {
		struct {
			struct rte_ipv4_hdr ip;
			uint8_t payload[9216];
		};
		struct {
			struct ipv6_header ip6;
			uint8_t payload6[9196];
		};
	};
} __rte_aligned(2);

extern struct gateway *rig;

/* Starts on a config, and lets the addresses be tested and announced. */
void rig_start(const char *config);
/* The tear-down of every test that starts it. It fails the test if an mbuf has leaked. */
int rig_stop(void **state);
#define RIG_TEST(name) cmocka_unit_test_teardown(name, rig_stop)

/* A MAC that ends in the host's IP address. */
struct rte_ether_addr mac_of(const char *host);

/* Frames for the gateway's MAC. The first is of the addresses' IP version. */
struct rte_mbuf *udp_frame(const char *source, const char *destination, uint16_t ip_size);
struct rte_mbuf *arp_frame(uint16_t opcode, const char *sender, const char *target);
struct rte_mbuf *nd_frame(const struct nd_message *message);

static inline struct frame *
frame_of(const struct rte_mbuf *m)
{
	return rte_pktmbuf_mtod(m, struct frame *);
}

/* Corrects the IPv4 header's checksum after a change. */
struct rte_mbuf *sealed(struct rte_mbuf *m);
struct rte_mbuf *tagged(struct rte_mbuf *m, uint16_t vlan);

/* Puts a frame on a port's receive ring. The second also runs the gateway until it is idle. */
void rig_offer(unsigned int port, struct rte_mbuf *m);
void rig_receive(unsigned int port, struct rte_mbuf *m);
void rig_run(void);
void rig_wait(unsigned int ms);
/* As an lcore would receive it while the resolver's is busy. */
void rig_receive_while_busy(unsigned int iface, struct rte_mbuf *m);

/* Takes the next frame that was sent, or gives NULL. It stays readable until the next call. */
const struct frame *rig_next(unsigned int port, uint16_t *size);
/* The same for the only frame that was sent anywhere, whose size past the Ethernet header is known.
 */
const struct frame *rig_sent(unsigned int port, uint16_t size);
/* Frees all that was sent, and says how many frames that was. */
unsigned int rig_discard_sent(void);

/* Makes a host known, as its question for the gateway's address and an answer would. */
void rig_introduce(unsigned int port, const char *host);
/* Has a host answer a request. Next hops are asked every second, and fail without this. */
void rig_answer(unsigned int port, const char *host);

/* Takes all that the lcore has logged, and says how many lines had this text. */
unsigned int rig_logged(const char *text);

const struct counters *rig_counters(unsigned int iface);
uint64_t rig_all_drops(void);
const struct neighbor_info *rig_neighbor(unsigned int iface, const char *host);

void expect_for(const struct frame *frame, const char *neighbor);
/* It is the only frame that was sent. */
const struct frame *expect_arp(unsigned int port, uint16_t opcode, const char *sender,
			       const char *target);
/* The frame comes in on WEST, which counts it. */
void expect_silent_drop(struct rte_mbuf *m, enum drop reason);

#endif /* GATEWAY_TEST_RIG_H */
