/* SPDX-License-Identifier: BSD-3-Clause */

/* The driver's Ethernet framing both ways, with ARP, ND, DHCP, IGMP, MLD and its "too big". */

#include "control/reporters.h"
#include "datapath/ether.h"
#include "datapath/rx_queue.h"
#include "packet.h"
#include "start_eal.h"
#include "wire/arp.h"
#include "wire/membership.h"
#include "wire/nd.h"
#include "wire/notice.h"

#define WAY_TRANSMIT 0x01
/* An index into the MACs. On receive, all but the first stand for a group. */
#define WAY_DESTINATION 0x06
#define WAY_TWO_QUEUES 0x08
#define WAY_FREEBSD 0x10
#define WAY_GRH 0x20
#define WAY_NATIVE 0x40

#define OWN_MAC "020000000002"
#define MAC_OF_A "025438566855"
#define IP_A "c0000201"
#define IP_B "c0000202"
#define GROUP_6 "ff0200000000000000000001ff000b02"

enum {
	ARP_IN,
	ND_IN,
	DHCP_IN,
	ARP_OUT,
	ND_OUT,
	DHCP_OUT,
	MEMBERSHIP,
	TOO_BIG
};
static const char *const goals[] = {"a received ARP", "a received ND", "a received DHCP reply",
				    "a sent ARP",     "a sent ND",     "a sent DHCP request",
				    "a group",	      "a \"too big\"", NULL};

static const char *const seeds[] = {
	"02" AS_IT_IS IPOIB_ARP("0001", ADDR_A, IP_A, NO_ADDR, IP_B) "|01" AS_IT_IS ETHER_ARP(
		"0002", OWN_MAC, IP_B, MAC_OF_A, IP_A),
	"0b" AS_IT_IS ETHER_ARP("0001", OWN_MAC, IP_B, "000000000000",
				IP_A) "|08" AS_IT_IS IPOIB_ARP("0002", ADDR_A, IP_A, ADDR_B,
							       "00000000"),
	"02" MENDED SOLICITATION(LINK_LOCAL_A, GROUP_6, LINK_LOCAL_B,
				 "01030000" ADDR_A) "|01" MENDED ADVERTISEMENT(LINK_LOCAL_B,
									       LINK_LOCAL_A,
									       "0201" OWN_MAC),
	"0d" MENDED SOLICITATION(
		LINK_LOCAL_B, GROUP_6, LINK_LOCAL_A,
		"0101" OWN_MAC "0e01010203040506") "|00" MENDED ADVERTISEMENT(LINK_LOCAL_A,
									      LINK_LOCAL_B,
									      "0203" ADDR_A "0000"),
	"00" MENDED IPV6("3a", LINK_LOCAL_A, LINK_LOCAL_B) "89000000 00000000" GID_A GID_B
							   "02030000" ADDR_A,
	"11" MENDED IPV6("3a", LINK_LOCAL_B, LINK_LOCAL_A) "89000000 00000000" GID_A GID_B
							   "0201" MAC_OF_A,
	"02" MENDED IPV6("3a", LINK_LOCAL_A, ALL_NODES) "86000000"
							"400007080000000000000000"
							"05010000000007fc 01030000" ADDR_A,
	"03" MENDED IPV4("11", "00000000", "ffffffff") UDP("0044", "0043") DHCP(
		"01010600", "00000000", OWN_MAC, "00ff") "|02" MENDED IPV4("11", IP_A, "ffffffff")
		UDP("0043", "0044") DHCP("02200000", "00000000", "000000000000",
					 "3d11ff00000002 00030020 0200000000000b02 ff"),
	"03" MENDED IPV4("11", "00000000", "ffffffff") UDP("0044", "0043")
		DHCP("01010600", "00000000", OWN_MAC, "3d0701" OWN_MAC "ff"),
	"05" MENDED IPV4("02", IP_B,
			 "e0000016") "22000000 00000002 04000000 ef010203 01000001 e8010101" IP_A,
	"05" MENDED IPV4("02", IP_B, "ef010203") "16000000 ef010203",
	"05" MENDED IPV6("00", LINK_LOCAL_B,
			 GROUP_6) "3a00050200000100 8f000000 00000001 04000000" GROUP_6,
	"05" MENDED IPV6("00", LINK_LOCAL_B, GROUP_6) "3a00050200000100 83000000 00000000" GROUP_6,
	"01" MENDED_2045 IPV4_DF("01", IP_B, IP_A) "08000000"
						   "|01" MENDED_9000 IPV6("06", GID_B, GID_A),
	"01" AS_IT_IS "0800 45000015 00000000 40ff0000" IP_B IP_A "ab" ZEROS_16
	"000000000000000000",
	"20" MENDED_65520_CHAIN IPV4("06", IP_A, IP_B) "|41" MENDED IPV4("06", IP_B, IP_A),
	NULL,
};

static const struct rte_pmd_ipoib_addr addr_a = {
	0x80, {0, 0, 0x48}, {0xfe, 0x80, [8] = 2, [14] = 0x0a, 1}};
static const struct rte_pmd_ipoib_info own_info = {
	.addr = {0, {0, 1, 0x48}, {0xfe, 0x80, [8] = 2, [14] = 0x0b, 2}},
	.broadcast = {0,
		      {0xff, 0xff, 0xff},
		      {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 0xff, 0xff, 0xff, 0xff}},
};
static const struct rte_ether_addr own_mac = {{2, 0, 0, 0, 0, 2}};
static const struct rte_ether_addr destinations[] = {
	{{0x02, 0x54, 0x38, 0x56, 0x68, 0x55}},
	{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}},
	{{0x33, 0x33, 0xff, 0x00, 0x0b, 0x02}},
	{{0x02, 0x00, 0x00, 0x00, 0x00, 0x99}},
};

static struct ipoib_waker waker = {.signalled = true};
static struct ipoib_tables tables;
static struct ipoib_rxq rxq = {.tables = &tables};

static void
start(void)
{
	rte_pmd_ipoib_peer_t peer;

	start_eal();
	CHECK(ipoib_tables_init(&tables, IPOIB_FRAMING_ETHERNET, &waker, SOCKET_ID_ANY) == 0);
	CHECK(rte_pmd_ipoib_mbuf_layout_get(&rxq.layout) == 0);
	IPOIB_LATCH_WRITE(&tables.info, &own_info);
	tables.own_mac = ipoib_mac_key(&own_mac);
	tables.qp_count = 2;
	tables.qpns[0] = 0x148;
	tables.qpns[1] = 0x149;
	CHECK(ipoib_peer_table_open(&tables.peers, &addr_a, &peer) == 0);
	CHECK(ipoib_key_map_set(tables.peer_of_mac, ipoib_mac_key(&destinations[0]), peer));
}

static struct rte_mbuf
segment_of(size_t headroom, size_t size)
{
	const struct rte_mbuf m = {
		.buf_addr = calloc(1, headroom + size), .data_off = headroom, .data_len = size};

	CHECK(m.buf_addr != NULL);
	return m;
}

/* On heap buffers with no byte to spare. The link header is left zero. */
static void
make_chain(struct rte_mbuf chain[2], const struct packet *packet, size_t headroom, size_t header)
{
	const size_t size = RTE_MIN(packet->size, (size_t)RTE_PMD_IPOIB_MAX_MTU);
	const size_t first = packet->split != 0 ? packet->split : size;

	chain[0] = segment_of(headroom, header + first);
	chain[1] = segment_of(1, size - first);
	memcpy(rte_pktmbuf_mtod_offset(&chain[0], void *, header), packet->data, first);
	memcpy(rte_pktmbuf_mtod(&chain[1], void *), packet->data + first, size - first);
	chain[0].pkt_len = header + size;
	chain[0].nb_segs = first < size ? 2 : 1;
	chain[0].next = first < size ? &chain[1] : NULL;
}

/* Translation neither hides damage nor does any. Returns whether the packet has changed. */
static bool
check_translation(const struct packet *before, const uint8_t *after, size_t size)
{
	if (size <= before->size && memcmp(before->data, after, size) == 0)
		return false;
	CHECK(packet_faults(before->type, after, size) ==
	      packet_faults(before->type, before->data, before->size));
	return true;
}

static void
check_frame(struct packet *packet, const struct rte_mbuf *m)
{
	const uint8_t *frame = rte_pktmbuf_mtod(m, const uint8_t *);
	const size_t size = m->data_len - RTE_ETHER_HDR_LEN;

	CHECK(m->data_off == 0 &&
	      m->pkt_len == m->data_len + (m->next != NULL ? m->next->data_len : 0u));
	CHECK(be16_at(frame + 2 * RTE_ETHER_ADDR_LEN) == packet->type);
	CHECK(rte_is_valid_assigned_ether_addr((const void *)(frame + RTE_ETHER_ADDR_LEN)));
	CHECK((frame[0] & RTE_ETHER_GROUP_ADDR) == ((packet->way & WAY_DESTINATION) != 0));
	if (packet->type == TYPE_ARP) {
		CHECK(size == sizeof(struct rte_arp_hdr));
		fuzz_reach(ARP_IN);
	} else if (m->next == NULL && check_translation(packet, frame + RTE_ETHER_HDR_LEN, size)) {
		/* The burst functions would have let it by. */
		CHECK(!ipoib_is_plain_ip(rte_cpu_to_be_16(packet->type), packet->data,
					 RTE_BE16(IPOIB_DHCP_CLIENT_PORT)));
		fuzz_reach(packet->type == TYPE_IPV4 ? DHCP_IN : ND_IN);
	}
}

static void
receive(struct packet *packet)
{
	const struct ipoib_grh grh = {.sgid = *ipoib_addr_gid(&addr_a)};
	struct ipoib_request request;
	struct rte_mbuf chain[2];

	/* One mbuf never holds so much. */
	if (packet->split == 0 && packet->size > IPOIB_MAX_FOREIGN_DATAGRAM)
		packet->split = RTE_MBUF_DEFAULT_DATAROOM;
	make_chain(chain, packet, IPOIB_ETHER_GROWTH, IPOIB_HDR_LEN);
	ipoib_hdr_write(rte_pktmbuf_mtod(chain, uint8_t *), rte_cpu_to_be_16(packet->type));
	*rte_pmd_ipoib_mbuf_sender(chain, &rxq.layout) =
		(struct rte_pmd_ipoib_sender){.lid = RTE_BE16(2), .qpn = {0, 0, 0x48}};
	chain->ol_flags = (packet->way & WAY_DESTINATION) != 0 ? rxq.layout.rx_multicast : 0;
	if (ipoib_ether_receive(&rxq, chain, (packet->way & WAY_GRH) != 0 ? &grh : NULL) ==
	    IPOIB_NO_DROP)
		check_frame(packet, chain);
	for (; rte_ring_dequeue_elem(tables.requests, &request, sizeof(request)) == 0;
	     tables.unlearned--) {
		CHECK(request.type == IPOIB_REQUEST_LEARN);
		CHECK(request.learn.kind < IPOIB_SEEN_IN_ARP ||
		      ipoib_addr_is_unicast(&request.learn.addr));
	}
	free(chain[0].buf_addr);
	free(chain[1].buf_addr);
}

static void
check_group(void *reporters, const struct ipoib_group_record *record)
{
	const struct ipoib_gid *broadcast = ipoib_addr_gid(&own_info.broadcast);
	const struct ipoib_gid mgid = ipoib_mgid_of_group(broadcast, &record->group);
	const bool listens = ipoib_reporters_update(reporters, &own_mac, record);

	CHECK(ipoib_mgid_is_on_link(broadcast, &mgid));
	CHECK(listens || !ipoib_record_is_join(record));
	fuzz_reach(MEMBERSHIP);
}

/* What control does with the frames that are passed to it. */
static void
read_as_control(const struct packet *packet, const uint8_t *frame, size_t size)
{
	uint8_t answer[IPOIB_NOTICE_MAX_LEN];
	const size_t answered = ipoib_notice_too_big(answer, frame, size, 2044);
	struct ipoib_reporters reporters = {0};

	ipoib_membership_scan(rte_cpu_to_be_16(packet->type), frame + RTE_ETHER_HDR_LEN,
			      size - RTE_ETHER_HDR_LEN, check_group, &reporters);
	ipoib_reporters_free(&reporters);
	if (answered == 0)
		return;
	CHECK(packet_faults(packet->type, answer + RTE_ETHER_HDR_LEN,
			    answered - RTE_ETHER_HDR_LEN) == 0);
	fuzz_reach(TOO_BIG);
}

/* What the burst functions take for plain must be so. */
static void
check_shortcut(const struct rte_mbuf *m, enum ipoib_counter drop,
	       const struct ipoib_datagram *datagram)
{
	uint32_t size = m->data_len;
	const rte_pmd_ipoib_peer_t peer = ipoib_ether_plain_peer(
		ipoib_key_map_view(tables.peer_of_mac), RTE_PMD_IPOIB_PEER_NONE,
		rte_pktmbuf_mtod(m, const uint8_t *), &size);

	if (peer == RTE_PMD_IPOIB_PEER_NONE)
		return;
	CHECK(drop == IPOIB_NO_DROP && datagram->form == IPOIB_FORM_REFRAMED);
	CHECK(datagram->peer == peer && datagram->len == size - IPOIB_ETHER_GROWTH);
}

static void
check_datagram(const struct packet *packet, const struct ipoib_datagram *datagram,
	       const uint8_t *wire)
{
	const size_t size = datagram->len - IPOIB_HDR_LEN;

	CHECK(datagram->len <= IPOIB_MAX_DATAGRAM && be16_at(wire) == packet->type &&
	      be16_at(wire + 2) == 0);
	if (packet->type == TYPE_ARP) {
		CHECK(size == sizeof(struct rte_pmd_ipoib_arp));
		fuzz_reach(ARP_OUT);
	} else if (check_translation(packet, wire + IPOIB_HDR_LEN, size)) {
		CHECK(datagram->form == IPOIB_FORM_REWRITTEN);
		fuzz_reach(packet->type == TYPE_IPV4 ? DHCP_OUT : ND_OUT);
	}
}

static void
transmit(const struct packet *packet)
{
	const struct rte_ether_hdr header = {destinations[(packet->way & WAY_DESTINATION) >> 1],
					     own_mac, rte_cpu_to_be_16(packet->type)};
	const bool is_native = (packet->way & WAY_NATIVE) != 0;
	static uint8_t wire[IPOIB_MAX_DATAGRAM];
	struct ipoib_datagram datagram;
	struct rte_mbuf chain[2];
	enum ipoib_counter drop;

	make_chain(chain, packet, 0, sizeof(header));
	memcpy(chain->buf_addr, &header, sizeof(header));
	tables.framing = is_native ? IPOIB_FRAMING_NATIVE : IPOIB_FRAMING_ETHERNET;
	drop = ipoib_datagram_describe(&tables, rxq.layout.peer_offset, chain, &datagram);
	if (!is_native && chain->next == NULL)
		check_shortcut(chain, drop, &datagram);
	if ((packet->way & WAY_FREEBSD) != 0)
		datagram.nd_form = RTE_PMD_IPOIB_ND_FREEBSD;
	if (drop == IPOIB_NO_DROP &&
	    ipoib_datagram_copy(&tables, chain, &datagram, wire) == IPOIB_NO_DROP && !is_native)
		check_datagram(packet, &datagram, wire);
	read_as_control(packet, chain->buf_addr, chain->data_len);
	CHECK(memcmp(rte_pktmbuf_mtod_offset(chain, void *, sizeof(header)), packet->data,
		     chain->data_len - sizeof(header)) == 0);
	free(chain[0].buf_addr);
	free(chain[1].buf_addr);
}

static void
run(const uint8_t *data, size_t size)
{
	struct bytes input = {data, size}, record;

	memset(&tables.dhcp_clients, 0, sizeof(tables.dhcp_clients));
	memset(&tables.own_addresses, 0, sizeof(tables.own_addresses));
	while (fuzz_next_record(&input, &record)) {
		struct packet packet = packet_of_record(record);

		tables.rx_queues = (packet.way & WAY_TWO_QUEUES) != 0 ? 2 : 1;
		if ((packet.way & WAY_TRANSMIT) != 0)
			transmit(&packet);
		else
			receive(&packet);
	}
}

const struct fuzz_target ether_target = {"ether",	start, run, 100000, .hex_seeds = seeds,
					 .goals = goals};
