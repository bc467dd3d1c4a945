/* SPDX-License-Identifier: BSD-3-Clause */

/* What each test starts with: a running port, and a verbs host with two queue pairs beside it. */

#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include "port.h"
#include "verbs_host.h"
#include "wait.h"

#define BROADCAST_QPN 0xffffff
#define DESCRIPTORS 256
#define HELD_PER_PEER 128

extern struct rte_mempool *pool;
extern uint16_t port;
extern struct verbs_host *host;
extern struct rte_pmd_ipoib_mbuf_layout layout;

void fixture_open(const char *devargs);
void fixture_open_with(const char *devargs, const struct rte_eth_conf *conf, uint16_t rx_queues,
		       uint16_t tx_queues);
int set_up_native(void **state);
int set_up_ethernet(void **state);
/* Fails unless every mbuf has returned. The fabric fails the test if a verbs object is left. */
int tear_down(void **state);
/* The variable TEST_FILTER may name the tests to run, with wildcards. */
int run_with_eal(const struct CMUnitTest *tests, size_t count);

/* For a test that opens the fixture itself. */
#define plain_test(test) cmocka_unit_test_teardown(test, tear_down)
#define native_test(test) cmocka_unit_test_setup_teardown(test, set_up_native, tear_down)
#define ethernet_test(test) cmocka_unit_test_setup_teardown(test, set_up_ethernet, tear_down)

void run_command(const char *command);
/* How many the first adapter has, as the fabric counts them. */
unsigned int verbs_objects(void);
void assert_packet_equal(const struct rte_mbuf *m, const void *bytes, uint32_t len);

/* A native IPv4 datagram whose bytes depend on its number. Valid until the next call. */
const uint8_t *numbered_datagram(uint32_t number, uint32_t len);
/* A chain, if one mbuf does not hold the bytes. */
struct rte_mbuf *mbuf_with(struct rte_mempool *from, const void *bytes, uint32_t len);
struct rte_mbuf *addressed(struct rte_mbuf *m, rte_pmd_ipoib_peer_t peer);
struct rte_mbuf *numbered_mbuf(rte_pmd_ipoib_peer_t peer, uint32_t number, uint32_t len);
rte_pmd_ipoib_peer_t peer_at(struct rte_pmd_ipoib_addr addr);
/* A handle for a port that the fabric does not have. */
rte_pmd_ipoib_peer_t peer_without_path(uint32_t number);
/* A handle for one of the host's queue pairs, whose path is known. */
rte_pmd_ipoib_peer_t ready_peer(unsigned int qp);
struct rte_pmd_ipoib_peer_info peer_info(rte_pmd_ipoib_peer_t peer);

void port_send(struct rte_mbuf *m);
struct rte_mbuf *port_receive_chain(uint16_t queue);
struct rte_mbuf *port_receive(void);
/* These take the next packet and compare it. */
void port_expect(const void *bytes, uint32_t len);
const struct verbs_packet *host_expect(const void *bytes, uint32_t len);
/* Polls, and so fails if a packet arrives, until the xstat has this value. */
void expect_xstat(const char *name, uint64_t value);
/* Shows with one packet each way that the port works, and that nothing else was on its way. */
void expect_native_traffic(rte_pmd_ipoib_peer_t peer);

#endif /* TEST_FIXTURE_H */
