/* SPDX-License-Identifier: BSD-3-Clause */

/* The gateway's whole packet path, from IPoIB and Ethernet ports. All that it sends is judged. */

#include <netinet/ip.h>
#include <stdlib.h>

#include "datapath/host_queues.h"
#include "gateway_rig.h"
#include "packet.h"
#include "resolver/resolver.h"

#define WAY_PORT 0x03
#define WAY_GROUP 0x04
#define WAY_TAGGED 0x08
#define WAY_RAW 0x10 /* the packet brings its own link header, or a part of one */
#define WAY_FROM_KERNEL (WAY_RAW | WAY_GROUP) /* through the twin of ib1 */
#define WAY_BURST 0x20 /* five copies, which is enough for the vector code */
#define WAY_JOIN_NEXT 0x40 /* in one burst */
#define WAY_THEN_WAIT 0x80

#define MAX_RECORDS 16
#define BURST_COPIES 5
#define HEADROOM 64
/* The fast loop reads a whole IPv6 header's worth, however short the frame. */
#define LEAST_ROOM 58

#define MAC_E "020100000002"
#define IP_A "c0000201"
#define IP_B "c0000203"
#define IP_OWN "c0000202"
#define IP_E "c6336402"
#define IP_OWN_E "c6336401"
#define IP6(subnet, host) "20010db8" subnet "000000000000000000" host
#define IP6_A IP6("0000", "01")
#define IP6_OWN IP6("0000", "02")
#define IP6_E IP6("0001", "02")
#define IP6_OWN_E IP6("0001", "01")
#define SYN "30390050 00000001 00000000 7002ffff 00000000 02042300 01030307"

/* A and E are next hops, which count as dead until they answer. */
#define A_ASKS                                                                                   \
	"04" AS_IT_IS IPOIB_ARP("0001", ADDR_A, IP_A, NO_ADDR, IP_OWN) "|00" AS_IT_IS IPOIB_ARP( \
		"0002", ADDR_A, IP_A, ADDR_B, IP_OWN) "|"
#define B_ASKS "04" AS_IT_IS IPOIB_ARP("0001", "00000049" GID_A, IP_B, NO_ADDR, IP_OWN) "|"
#define E_ASKS                                                                          \
	"06" AS_IT_IS ETHER_ARP("0001", MAC_E, IP_E, "000000000000",                    \
				IP_OWN_E) "|02" AS_IT_IS ETHER_ARP("0002", MAC_E, IP_E, \
								   "020000000001", IP_OWN_E) "|"
#define A_SOLICITS                                                                        \
	"00" MENDED SOLICITATION(IP6_A, IP6_OWN, IP6_OWN, "01030000" ADDR_A) "|00" MENDED \
	ADVERTISEMENT(IP6_A, IP6_OWN, "02030000" ADDR_A) "|"
#define E_SOLICITS "02" MENDED SOLICITATION(IP6_E, IP6_OWN_E, IP6_OWN_E, "0101" MAC_E) "|"

static const char *const seeds[] = {
	A_ASKS E_ASKS "22" MENDED IPV4("06", IP_E, IP_A) SYN "|20" MENDED IPV4("11", IP_A, IP_E)
		UDP("0400", "0035"),
	A_SOLICITS E_SOLICITS "62" MENDED IPV6("06", IP6_E, IP6_A) SYN
	"|20" MENDED IPV6("11", IP6_A, IP6_E) UDP("0400", "0035"),
	"02" MENDED IPV4("11", IP_E, IP_A)
		UDP("0400", "0035") "|80" AS_IT_IS IPOIB_ARP("0002", ADDR_A, IP_A, ADDR_B, IP_OWN),
	"02" MENDED IPV6("3b", IP6_E, IP6("0008", "05")) "|00" MENDED ADVERTISEMENT(
		IP6_A, IP6_OWN, "0203" ADDR_A "0000"),
	B_ASKS E_ASKS
	"02" MENDED_2045 IPV4_DF("11", IP_E, IP_B) "|02" MENDED_9000 IPV4("11", IP_E, IP_B),
	A_ASKS E_ASKS "00" MENDED_65520_CHAIN IPV4("11", IP_A, IP_E) "|00" MENDED_65520_CHAIN IPV4(
		"01", IP_A, IP_OWN) "08000000",
	A_SOLICITS E_SOLICITS "00" MENDED_65520_CHAIN IPV6("11", IP6_A, IP6_E),
	A_ASKS E_ASKS "02" MENDED "0800 4b000000 00010000 40110000" IP_E IP_A
		      "07070400000000 01 440c0501 0000000000000000 94040000" UDP("0400", "0035"),
	A_ASKS "03" AS_IT_IS ETHER_ARP("0001", MAC_E, "cb007182", "000000000000",
				       "cb007181") "|00" MENDED_2045
						   "0800 47000000 00010000 40110000" IP_A
						   "cb007182 94040000 07030400",
	A_ASKS "0b" AS_IT_IS ETHER_ARP(
		"0001", MAC_E, "0a000002", "000000000000",
		"0a000001") "|2b" MENDED IPV4("11", "0a000002", IP_A) "|00" MENDED IPV4("11", IP_A,
											"0a000002"),
	A_ASKS E_ASKS "22" MENDED IPV4("11", IP_E, "ac100001")
		UDP("0400", "0035") "|00" MENDED IPV4("11", IP_A, "08080808"),
	A_SOLICITS "00" MENDED IPV6(
		"00", IP6_A,
		IP6_OWN) "3c00010400000000 2b00000000000000 3a00000000000000 80000000 00010001",
	A_SOLICITS "00" MENDED IPV6(
		"2c", IP6_A, IP6_OWN) "3a00000100000001 80000000"
				      "|04" MENDED IPV6("3a", IP6_A, ALL_NODES) "80000000 00010001",
	"06" MENDED IPV6("00", LINK_LOCAL_A,
			 ALL_NODES) "3a00050200000100 82000000 00000000" ZEROS_16,
	"04" MENDED SOLICITATION(ZEROS_16, "ff0200000000000000000001ff000002", IP6_OWN,
				 "0e01010203040506"),
	E_ASKS "04" MENDED IPV4("11", "00000000", "ffffffff") UDP("0044", "0043") DHCP(
		"01200000", "00000000", "000000000000", "ff") "|02" MENDED IPV4("11", IP_E, IP_OWN)
		UDP("0043", "0043") DHCP("02200000", IP_OWN, "000000000000", "ff"),
	A_ASKS "00" MENDED IPV4("11", IP_A, IP_OWN_E) UDP("0043", "0043")
		DHCP("02010600", IP_OWN_E, MAC_E, "ff"),
	"06" AS_IT_IS ETHER_ARP(
		"0001", MAC_E, "c6120707", "000000000000",
		"c6120708") "|00" AS_IT_IS IPOIB_ARP("0002", ADDR_A, "c6120708", ADDR_B,
						     "c6120001") "|02" MENDED IPV4("11", "c6120707",
										   "c6120709"),
	E_ASKS "02" MENDED IPV4("11", IP_E, "cb007102") "|01" AS_IT_IS IPOIB_ARP(
		"0002", ADDR_A, "cb007102", ADDR_B, "00000000"),
	"13" AS_IT_IS "0000 020000000001" MAC_E "8100 0000" IPV4("11", IP_E, IP_A),
	"14" MENDED IPV4(
		"06", "cb007101",
		"cb007102") "040000b3 00000001 00000000 5002ffff 00000000"
			    "|01" MENDED IPV4(
				    "06", "cb007102",
				    "cb007101") "00b30400 00000001 00000002 5012ffff 00000000",
	"14" MENDED IPV4("70", "cb007101",
			 "e0000012") "31010000"
				     "|05" MENDED IPV6(
					     "70", LINK_LOCAL_A,
					     "ff020000000000000000000000000012") "31010000",
	/* These fit a connection, but go to groups. */
	"14" MENDED_2045 IPV6("3b", LINK_LOCAL_B, ALL_NODES) "|02" MENDED_2045 IPV4("11", IP_E,
										    IP_OWN)
		UDP("0043", "0043") DHCP("02200000", IP_OWN, "000000000000", "ff"),
	/* A host changes its address in the round in which a packet is queued for the former. */
	A_ASKS "42" MENDED IPV4("11", IP_E, IP_A) "|00" AS_IT_IS IPOIB_ARP("0001", "00000048" GID_A,
									   IP_A, NO_ADDR, IP_OWN),
	NULL,
};

/* The goals are counters that must move. */
static const enum counter wanted[] = {COUNT_ARP_REPLIES_SENT,
				      COUNT_ECHO_REPLIES_SENT,
				      COUNT_ICMP_ERRORS_SENT,
				      COUNT_ND_ADVERTISEMENTS_SENT,
				      COUNT_PROXY_ARP_REPLIES_SENT,
				      COUNT_FRAGMENTED,
				      COUNT_MSS_CLAMPED,
				      COUNT_DHCP_REQUESTS_RELAYED,
				      COUNT_DHCP_REPLIES_RELAYED,
				      COUNT_TO_HOST};
static const char *const goals[] = {"an ARP reply",
				    "an echo reply",
				    "an ICMP error",
				    "an advertisement",
				    "a proxy's reply",
				    "fragments",
				    "a clamped MSS",
				    "a relayed request",
				    "a relayed reply",
				    "a packet for the kernel",
				    NULL};

static struct rte_mempool *pool;
static struct counters before;
static unsigned int sent_ip;
/* Whether a packet that is forwarded could pass for one of the gateway's own. */
static bool has_look_alike;
/* The kernel answers for its own packets' hop limits and checksums. */
static bool kernel_has_sent;

static void
judge_ip(uint16_t type, const uint8_t *ip, size_t size)
{
	const unsigned int faults = packet_faults(type, ip, size);
	const uint8_t hop_limit = ip[type == TYPE_IPV4 ? 8 : 7];

	CHECK((faults & (WRONG_LENGTH | WRONG_HEADER_CHECKSUM)) == 0);
	CHECK(kernel_has_sent || (packet_ip_size(type, ip) == size && hop_limit > 0));
	CHECK(ip[0] >> 4 == (type == TYPE_IPV4 ? 4 : 6));
	if (hop_limit == UINT8_MAX || (hop_limit == IPDEFTTL && !has_look_alike))
		CHECK(kernel_has_sent || faults == 0);
	sent_ip++;
}

static void
judge(uint16_t port, struct rte_mbuf *m)
{
	static uint8_t copy[PACKET_MAX_SIZE + HEADROOM];
	const uint8_t *frame = rte_pktmbuf_read(m, 0, m->pkt_len, copy);
	size_t header = RTE_ETHER_HDR_LEN, mtu = port == RIG_ETH0 ? 9000 : 576;
	const char *fault;
	uint16_t type;

	CHECK(frame != NULL && rte_mbuf_check(m, 1, &fault) == 0);
	if (port <= RIG_IB1) {
		header = sizeof(struct rte_pmd_ipoib_hdr);
		mtu = ipoib_handle_mtu(*rte_pmd_ipoib_mbuf_peer(m, &rig->ipoib_layout));
		CHECK(be16_at(frame + 2) == 0);
	} else {
		CHECK(m->nb_segs == 1 &&
		      memcmp(frame + sizeof(rig_mac), &rig_mac, sizeof(rig_mac)) == 0);
	}
	if (port == RIG_TRUNK && be16_at(frame + header - 2) == RTE_ETHER_TYPE_VLAN) {
		CHECK(be16_at(frame + header) == RIG_VLAN);
		header += RTE_VLAN_HLEN;
		mtu = RTE_ETHER_MTU;
	}
	type = be16_at(port <= RIG_IB1 ? frame : frame + header - 2);
	CHECK(mtu != 0 && m->pkt_len - header <= mtu);
	if (type == TYPE_ARP)
		CHECK(m->pkt_len - header ==
		      (port <= RIG_IB1 ? sizeof(struct rte_pmd_ipoib_arp) : 28));
	else
		judge_ip(type, frame + header, m->pkt_len - header);
}

static void
free_buffer(void *buffer, void *shared)
{
	free(buffer);
	free(shared);
}

/* On the heap, so that the sanitizer knows where it ends. */
static struct rte_mbuf *
segment_of(struct bytes header, struct bytes bytes)
{
	const size_t size = header.size + bytes.size,
		     room = HEADROOM + RTE_MAX(size, (size_t)LEAST_ROOM);
	struct rte_mbuf_ext_shared_info *shared = malloc(sizeof(*shared));
	struct rte_mbuf *m = rte_pktmbuf_alloc(pool);
	uint8_t *buffer = calloc(1, room);

	CHECK(shared != NULL && m != NULL && buffer != NULL);
	*shared = (struct rte_mbuf_ext_shared_info){free_buffer, shared, 1};
	memcpy(mempcpy(buffer + HEADROOM, header.data, header.size), bytes.data, bytes.size);
	rte_pktmbuf_attach_extbuf(m, buffer, (uintptr_t)buffer, room, shared);
	m->data_off = HEADROOM;
	m->pkt_len = m->data_len = size;
	return m;
}

static size_t
write_header(const struct packet *packet, uint8_t *header)
{
	const uint8_t type[] = {packet->type >> 8, packet->type, 0, 0};
	const uint8_t tag[] = {RTE_ETHER_TYPE_VLAN >> 8, 0, 0, RIG_VLAN};
	uint8_t *end = header;

	if ((packet->way & WAY_RAW) != 0)
		return 0;
	if ((packet->way & WAY_PORT) <= RIG_IB1)
		return (uint8_t *)mempcpy(end, type, sizeof(type)) - header;
	end = mempcpy(mempcpy(end, &rig_mac, sizeof(rig_mac)), &rig_mac, sizeof(rig_mac));
	if ((packet->way & WAY_GROUP) != 0)
		memset(header, UINT8_MAX, sizeof(rig_mac));
	if ((packet->way & WAY_TAGGED) != 0)
		end = mempcpy(end, tag, sizeof(tag));
	return (uint8_t *)mempcpy(end, type, sizeof(uint16_t)) - header;
}

/* Only IPoIB ports are set up to receive chains. */
static void
offer(const struct packet *packet)
{
	const uint16_t port = packet->way & WAY_PORT;
	const size_t size = port <= RIG_IB1
				    ? packet->size
				    : RTE_MIN(packet->size, (size_t)CONFIG_MAX_ETHERNET_MTU);
	size_t taken = port <= RIG_IB1 && packet->split != 0
			       ? packet->split
			       : RTE_MIN(size, (size_t)CONFIG_MAX_ETHERNET_MTU);
	uint8_t header[RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN] = {0};
	struct rte_mbuf *m = segment_of((struct bytes){header, write_header(packet, header)},
					(struct bytes){packet->data, taken});

	while (taken < size) {
		const struct bytes more = {packet->data + taken,
					   RTE_MIN(size - taken, (size_t)INT16_MAX)};

		CHECK(rte_pktmbuf_chain(m, segment_of((struct bytes){header, 0}, more)) == 0);
		taken += more.size;
	}
	rte_pmd_ipoib_mbuf_sender(m, &rig->ipoib_layout)->lid =
		rte_cpu_to_be_16((packet->way & WAY_TAGGED) != 0 ? 7 : 2);
	if (port <= RIG_IB1 && (packet->way & WAY_GROUP) != 0)
		m->ol_flags |= rig->ipoib_layout.rx_multicast;
	rig_offer(port, m);
}

static void
offer_as_kernel(const struct packet *packet)
{
	struct host_packet *copy = host_ring_take(rig->host_queues->down.empty);

	CHECK(copy != NULL);
	copy->iface = rig->plan->listed[RIG_IB1]->index;
	copy->length = packet->size;
	memcpy(copy->bytes, packet->data, RTE_MIN(packet->size, sizeof(copy->bytes)));
	host_ring_put(rig->host_queues->down.full, copy);
	resolver_notify(rig);
	kernel_has_sent = true;
}

static void
read_as_kernel(void)
{
	struct host_packet *packet;

	for (struct host_queue *up = rig->host_queues->up; up < rig->host_queues->up + HOST_CLASSES;
	     up++) {
		while ((packet = host_ring_take(up->full)) != NULL) {
			const uint16_t type = packet->bytes[0] >> 4 == 4 ? TYPE_IPV4 : TYPE_IPV6;

			CHECK(packet_ip_size(type, packet->bytes) == packet->length);
			host_queue_give_back(up, packet);
			sent_ip++;
		}
	}
}

/* Says how many packets the counters account for since the last call. */
static uint64_t
read_counters(void)
{
	struct counters now = {0};
	uint64_t count = 0;

	for (unsigned int i = 0; i < rig->config->iface_count; i++)
		counters_accumulate(&now,
				    &rig->workers[0]->ifaces[rig->plan->listed[i]->index].counters);
	for (unsigned int i = 0; i < RTE_DIM(wanted); i++) {
		if (now.events[wanted[i]] != before.events[wanted[i]])
			fuzz_reach(i);
	}
	CHECK(now.drops[DROP_NONE] == 0);
	for (unsigned int i = 0; i < DROP_COUNT; i++)
		count += now.drops[i] - before.drops[i];
	count += now.events[COUNT_ARP_RECEIVED] - before.events[COUNT_ARP_RECEIVED];
	count += now.events[COUNT_ND_RECEIVED] - before.events[COUNT_ND_RECEIVED];
	count += now.events[COUNT_FRAGMENTS_JOINED] - before.events[COUNT_FRAGMENTS_JOINED];
	before = now;
	return count;
}

static void
start(void)
{
	rig_start(RIG_CONFIG("host_interface = twin\n"), judge);
	pool = rte_pktmbuf_pool_create("input", 2047, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	CHECK(pool != NULL);
	read_counters();
	fuzz_take_reached();
}

static void
run(const uint8_t *data, size_t size)
{
	struct bytes input = {data, size}, record;
	unsigned int offered = 0;

	has_look_alike = memchr(data, IPDEFTTL + 1, size) != NULL;
	kernel_has_sent = false;
	sent_ip = 0;
	for (int i = 0; i < MAX_RECORDS && fuzz_next_record(&input, &record); i++) {
		const struct packet packet = packet_of_record(record);

		for (int left = (packet.way & WAY_BURST) != 0 ? BURST_COPIES : 1; left > 0;
		     left--) {
			if ((packet.way & WAY_FROM_KERNEL) == WAY_FROM_KERNEL)
				offer_as_kernel(&packet);
			else
				offer(&packet);
			/* A listener query is served without a count, and on IPoIB without an
			 * answer. */
			offered += memchr(record.data, 130, record.size) == NULL;
		}
		if ((packet.way & WAY_JOIN_NEXT) == 0)
			rig_wait((packet.way & WAY_THEN_WAIT) != 0 ? 100 : 0);
	}
	rig_settle();
	read_as_kernel();
	CHECK(rte_mempool_full(pool));
	CHECK(read_counters() + sent_ip >= offered);
}

const struct fuzz_target packets_target = {"packets",	       start,	      run, 10000,
					   .hex_seeds = seeds, .goals = goals};
