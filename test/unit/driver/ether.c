/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing's translations, on heap buffers of exact size. */

#include "datapath/ether.h"
#include "check.h"
#include "datapath/rx_queue.h"
#include "linux_bytes.h"
#include "start_eal.h"

/* The port is Linux's host B, without the flag for connected mode. */
#define OWN_ADDR "00000148" GID_B
#define OWN_MAC "020000000002"
#define MAC_OF_A "025438566855"

static struct ipoib_waker waker = {.signalled = true};
static struct ipoib_tables tables;
static struct ipoib_rxq rxq = {.tables = &tables};
static rte_pmd_ipoib_peer_t peer_a;
static uint8_t wire[IPOIB_MAX_DATAGRAM];

static uint64_t
mac_key(const char *hex)
{
	uint64_t key = 0;

	unhex(hex, &key);
	return key;
}

static int
set_up(void **state __rte_unused)
{
	struct rte_pmd_ipoib_info info = {0};
	struct rte_pmd_ipoib_addr a;

	require(ipoib_tables_init(&tables, IPOIB_FRAMING_ETHERNET, &waker, SOCKET_ID_ANY) == 0);
	require(rte_pmd_ipoib_mbuf_layout_get(&rxq.layout) == 0);
	unhex(OWN_ADDR, &info.addr);
	unhex("00ffffff" BROADCAST_MGID, &info.broadcast);
	IPOIB_LATCH_WRITE(&tables.info, &info);
	tables.own_mac = mac_key(OWN_MAC);
	unhex(ADDR_A, &a);
	require(ipoib_peer_table_open(&tables.peers, &a, &peer_a) == 0);
	ipoib_key_map_set(tables.peer_of_mac, mac_key(MAC_OF_A), peer_a);
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	ipoib_tables_fini(&tables);
	return 0;
}

static struct rte_mbuf
mbuf_of(const uint8_t *bytes, size_t len, uint16_t headroom)
{
	struct rte_mbuf m = {
		.buf_addr = malloc(headroom + len + (len == 0)),
		.buf_len = headroom + len,
		.data_off = headroom,
		.data_len = len,
		.pkt_len = len,
		.nb_segs = 1,
	};

	require(m.buf_addr != NULL);
	memcpy(rte_pktmbuf_mtod(&m, void *), bytes, len);
	unhex("0000 0002 00 000048", rte_pmd_ipoib_mbuf_sender(&m, &rxq.layout));
	return m;
}

static void
assert_received_as(const char *datagram, uint64_t flags, const char *frame)
{
	uint8_t bytes[512];
	struct rte_mbuf m = mbuf_of(bytes, unhex(datagram, bytes), IPOIB_ETHER_GROWTH);

	m.ol_flags = flags;
	assert_int_equal(ipoib_ether_receive(&rxq, &m, NULL), IPOIB_NO_DROP);
	assert_hex_equal(rte_pktmbuf_mtod(&m, void *), m.pkt_len, frame);
	free(m.buf_addr);
}

static void
assert_sent_as(const char *frame, rte_pmd_ipoib_peer_t peer, const char *expected)
{
	uint8_t bytes[512];
	struct rte_mbuf m = mbuf_of(bytes, unhex(frame, bytes), 0);
	struct ipoib_datagram datagram;

	assert_int_equal(ipoib_datagram_describe(&tables, 0, &m, &datagram), IPOIB_NO_DROP);
	assert_int_equal(datagram.peer, peer);
	assert_int_equal(ipoib_datagram_copy(&tables, &m, &datagram, wire), IPOIB_NO_DROP);
	assert_hex_equal(wire, datagram.len, expected);
	assert_hex_equal(m.buf_addr, m.pkt_len, frame);
	free(m.buf_addr);
}

static void
linux_asks_and_the_application_answers(void **state __rte_unused)
{
	struct ipoib_request request;

	assert_received_as(LINUX_ARP_REQUEST, rxq.layout.rx_multicast | rxq.layout.rx_broadcast,
			   "ffffffffffff" MAC_OF_A "0806 0001080006040001" MAC_OF_A
			   "c0000201 000000000000 c0000202");
	require(rte_ring_dequeue_elem(tables.requests, &request, sizeof(request)) == 0);
	assert_int_equal(request.type, IPOIB_REQUEST_LEARN);
	assert_hex_equal(&request.learn.addr, sizeof(request.learn.addr), ADDR_A);

	assert_sent_as(MAC_OF_A OWN_MAC "0806 0001080006040002" OWN_MAC "c0000202" MAC_OF_A
					"c0000201 000000000000000000000000000000000000",
		       peer_a, "08060000 0020080014040002" OWN_ADDR "c0000202" ADDR_A "c0000201");
}

static void
the_application_asks_and_linux_answers(void **state __rte_unused)
{
	assert_sent_as("ffffffffffff" OWN_MAC "0806 0001080006040001" OWN_MAC
		       "c0000202 ffffffffffff c0000201",
		       RTE_PMD_IPOIB_PEER_BROADCAST,
		       "08060000 0020080014040001" OWN_ADDR "c0000202" NO_ADDR "c0000201");
	assert_received_as("08060000 0020080014040002" ADDR_A "c0000201" ADDR_B "c0000202", 0,
			   OWN_MAC MAC_OF_A "0806 0001080006040002" MAC_OF_A "c0000201" OWN_MAC
					    "c0000202");
}

static void
a_mac_that_is_taken_is_not_given_again(void **state __rte_unused)
{
	struct rte_pmd_ipoib_addr other;
	rte_pmd_ipoib_peer_t owner;

	unhex("00000049" GID_A, &other);
	require(ipoib_peer_table_open(&tables.peers, &other, &owner) == 0);
	ipoib_key_map_set(tables.peer_of_mac, mac_key(MAC_OF_A), owner);
	assert_received_as(LINUX_ARP_REQUEST, 0,
			   OWN_MAC "0239a1543848 0806 0001080006040001 0239a1543848"
				   "c0000201 000000000000 c0000202");
}

/* The frame that a datagram becomes, with its ICMPv6 checksum verified. */
static struct rte_mbuf
receive_nd(const char *datagram, uint64_t flags)
{
	uint8_t bytes[512] __rte_aligned(4);
	struct rte_mbuf m = mbuf_of(bytes, unhex(datagram, bytes), IPOIB_ETHER_GROWTH);

	m.ol_flags = flags;
	assert_int_equal(ipoib_ether_receive(&rxq, &m, NULL), IPOIB_NO_DROP);
	memcpy(bytes, rte_pktmbuf_mtod_offset(&m, void *, 14), m.pkt_len - 14);
	assert_int_equal(rte_ipv6_udptcp_cksum_verify((struct rte_ipv6_hdr *)bytes, bytes + 40), 0);
	return m;
}

/* With the port as the message's own author, sending the frame must give the message again. */
static void
assert_nd_round_trip(const char *datagram, const char *author, enum rte_pmd_ipoib_nd_form form,
		     uint32_t frame_len)
{
	struct rte_mbuf m = receive_nd(datagram, rxq.layout.rx_multicast);
	struct rte_pmd_ipoib_info info;
	struct ipoib_datagram sent;

	assert_int_equal(m.pkt_len, frame_len);
	IPOIB_LATCH_READ(&tables.info, &info);
	unhex(author, &info.addr);
	IPOIB_LATCH_WRITE(&tables.info, &info);
	assert_int_equal(ipoib_datagram_describe(&tables, 0, &m, &sent), IPOIB_NO_DROP);
	sent.nd_form = form;
	assert_int_equal(ipoib_datagram_copy(&tables, &m, &sent, wire), IPOIB_NO_DROP);
	assert_hex_equal(wire, sent.len, datagram);
	free(m.buf_addr);
}

/* Moving two zero bytes does not change the checksum. */
#define FREEBSD_SOLICITATION                                                        \
	"86dd0000 6000000000303aff" LINK_LOCAL_A "ff0200000000000000000001ff000b02" \
	"8700cdbb00000000" LINK_LOCAL_B "0103" ADDR_A "0000"

static void
neighbor_discovery_changes_form_both_ways(void **state __rte_unused)
{
	struct rte_mbuf m = receive_nd(FREEBSD_SOLICITATION, rxq.layout.rx_multicast);
	struct ipoib_request request;

	assert_hex_equal(rte_pktmbuf_mtod(&m, void *), 22,
			 "3333ff000b02" MAC_OF_A "86dd 6000000000203aff");
	assert_hex_equal(rte_pktmbuf_mtod_offset(&m, void *, 78), m.pkt_len - 78, "0101" MAC_OF_A);
	free(m.buf_addr);
	require(rte_ring_dequeue_elem(tables.requests, &request, sizeof(request)) == 0);
	assert_int_equal(request.learn.nd_form, RTE_PMD_IPOIB_ND_FREEBSD);

	assert_nd_round_trip(FREEBSD_SOLICITATION, ADDR_A, RTE_PMD_IPOIB_ND_FREEBSD, 86);
	assert_nd_round_trip(LINUX_NEIGHBOR_SOLICITATION, ADDR_A, RTE_PMD_IPOIB_ND_STANDARD, 86);
	assert_nd_round_trip(LINUX_NEIGHBOR_ADVERTISEMENT, ADDR_B, RTE_PMD_IPOIB_ND_STANDARD, 86);
	assert_nd_round_trip(LINUX_ROUTER_SOLICITATION, ADDR_A, RTE_PMD_IPOIB_ND_STANDARD, 70);
	assert_nd_round_trip(LINUX_DAD_PROBE, ADDR_A, RTE_PMD_IPOIB_ND_STANDARD, 86);
}

static void
ip_loses_its_padding_and_a_stranger_is_named_by_its_queue_pair(void **state __rte_unused)
{
#define SHORT_IP "45000015 00000000 40ff0000 c0000201 c0000202 ab"
	assert_sent_as(MAC_OF_A OWN_MAC "0800" SHORT_IP "00000000000000000000000000000000000000",
		       peer_a, "08000000" SHORT_IP);
	assert_received_as("08000000" SHORT_IP, 0, OWN_MAC "060000480002 0800" SHORT_IP);
}

static uint64_t
source_mac_from(const char *gid)
{
	uint8_t bytes[64];
	struct rte_mbuf m = mbuf_of(bytes, unhex("08000000" SHORT_IP, bytes), IPOIB_ETHER_GROWTH);
	struct ipoib_grh grh = {0};
	uint64_t mac;

	unhex(gid, &grh.sgid);
	assert_int_equal(ipoib_ether_receive(&rxq, &m, &grh), IPOIB_NO_DROP);
	mac = ipoib_mac_key(&rte_pktmbuf_mtod(&m, struct rte_ether_hdr *)->src_addr);
	free(m.buf_addr);
	return mac;
}

/* Both guests have LID 2 and QPN 0x48, and route for the same IP address. */
static void
virtual_functions_with_one_lid_and_qpn_have_their_own_macs(void **state __rte_unused)
{
#define GID_OF_SIBLING "fe80000000000000 0002c90300000a77"
	const struct rte_pmd_ipoib_sender sender = {.lid = RTE_BE16(2), .qpn = {0, 0, 0x48}};
	struct ipoib_request request;
	uint64_t mac;

	ipoib_key_map_set(tables.mac_of_sender, ipoib_sender_key(&sender), mac_key(MAC_OF_A));
	ipoib_key_map_set(tables.mac_of_sender,
			  ipoib_ip_sender_key(sender.lid, (uint8_t[]){192, 0, 2, 1}, 4),
			  mac_key(MAC_OF_A));
	assert_int_equal(source_mac_from(GID_A), mac_key(MAC_OF_A));
	assert_true(rte_ring_empty(tables.requests));

	mac = source_mac_from(GID_OF_SIBLING);
	assert_int_not_equal(mac, mac_key(MAC_OF_A));
	require(rte_ring_dequeue_elem(tables.requests, &request, sizeof(request)) == 0);
	assert_int_equal(ipoib_mac_key(&request.learn.mac), mac);
	assert_hex_equal(&request.learn.addr, sizeof(request.learn.addr),
			 "00000048" GID_OF_SIBLING);
	assert_int_equal(source_mac_from(GID_A), mac_key(MAC_OF_A));
}

static void
damaged_packets_are_translated_or_given_a_reason(void **state __rte_unused)
{
	static const char *const samples[] = {LINUX_ARP_REQUEST,
					      LINUX_ARP_REPLY,
					      LINUX_ECHO_REQUEST,
					      LINUX_NEIGHBOR_SOLICITATION,
					      LINUX_NEIGHBOR_ADVERTISEMENT,
					      LINUX_ROUTER_SOLICITATION,
					      LINUX_DAD_PROBE};
	uint64_t seed = 8;
	int round_trips = 0;

	for (int round = 0; round < 100000; round++) {
		uint8_t bytes[512];
		size_t len = unhex(samples[round % RTE_DIM(samples)], bytes);
		struct ipoib_datagram datagram;
		struct ipoib_request request;
		struct rte_mbuf frame;
		struct rte_mbuf m;

		if (round % 4 == 0)
			len = IPOIB_HDR_LEN + next_random(&seed) % (len - IPOIB_HDR_LEN);
		damage(&seed, bytes, len);
		m = mbuf_of(bytes, len, IPOIB_ETHER_GROWTH);
		m.ol_flags = rxq.layout.rx_multicast | rxq.layout.rx_broadcast;
		if (ipoib_ether_receive(&rxq, &m, NULL) == IPOIB_NO_DROP) {
			assert_true(m.data_off + m.pkt_len <= m.buf_len);
			len = round % 5 == 0 ? next_random(&seed) % m.pkt_len : m.pkt_len;
			frame = mbuf_of(rte_pktmbuf_mtod(&m, uint8_t *), len, 0);
			damage(&seed, frame.buf_addr, len);
			if (ipoib_datagram_describe(&tables, 0, &frame, &datagram) ==
				    IPOIB_NO_DROP &&
			    ipoib_datagram_copy(&tables, &frame, &datagram, wire) ==
				    IPOIB_NO_DROP) {
				assert_memory_equal(wire, (uint8_t *)frame.buf_addr + 12, 2);
				round_trips++;
			}
			free(frame.buf_addr);
		}
		free(m.buf_addr);
		while (rte_ring_dequeue_elem(tables.requests, &request, sizeof(request)) == 0)
			tables.unlearned--;
	}
	assert_in_range(round_trips, 20000, 90000);
}

#define with_tables(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		with_tables(linux_asks_and_the_application_answers),
		with_tables(the_application_asks_and_linux_answers),
		with_tables(neighbor_discovery_changes_form_both_ways),
		with_tables(a_mac_that_is_taken_is_not_given_again),
		with_tables(ip_loses_its_padding_and_a_stranger_is_named_by_its_queue_pair),
		with_tables(virtual_functions_with_one_lid_and_qpn_have_their_own_macs),
		with_tables(damaged_packets_are_translated_or_given_a_reason),
	};
	int failures;

	start_eal();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failures;
}
