/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Answers ARP and ping for one IPv4 address, on a net_ipoib port in native framing.
 *
 *   cc echo.c -o ipoib-echo $(pkg-config --cflags --libs libdpdk-ipoib)
 *   ./ipoib-echo --no-pci --vdev net_ipoib,framing=native -- 192.0.2.2
 */

#include <arpa/inet.h>
#include <netinet/ip_icmp.h>
#include <signal.h>
#include <stdlib.h>

#include <rte_arp.h>
#include <rte_ethdev.h>
#include <rte_icmp.h>
#include <rte_ip.h>
#include <rte_pmd_ipoib.h>
#include <rte_version.h>

#define USAGE "Usage: ipoib-echo EAL_OPTION... -- IPV4_ADDRESS"
#define PORT 0
#define BURST 32
#define NEIGHBORS 256

static struct neighbor {
	rte_be32_t ip;
	struct rte_pmd_ipoib_addr addr;
	rte_pmd_ipoib_peer_t peer;
} neighbors[NEIGHBORS];

static struct rte_pmd_ipoib_mbuf_layout layout;
static struct rte_mempool *pool;
static rte_be32_t own_ip;
static volatile sig_atomic_t stopping;

static struct neighbor *
slot_of(rte_be32_t ip)
{
	return &neighbors[rte_be_to_cpu_32(ip) % NEIGHBORS];
}

/* The handle works at once: the driver holds packets until it knows the path. */
static rte_pmd_ipoib_peer_t
learn(rte_be32_t ip, const struct rte_pmd_ipoib_addr *addr)
{
	struct neighbor *neighbor = slot_of(ip);

	if (neighbor->ip == ip && memcmp(&neighbor->addr, addr, sizeof(*addr)) == 0)
		return neighbor->peer;
	if (neighbor->peer != RTE_PMD_IPOIB_PEER_NONE)
		rte_pmd_ipoib_peer_release(PORT, neighbor->peer);
	*neighbor = (struct neighbor){.ip = ip, .addr = *addr};
	if (rte_pmd_ipoib_peer_open(PORT, addr, &neighbor->peer) != 0)
		*neighbor = (struct neighbor){0};
	return neighbor->peer;
}

/* Turns the packet into an ARP message from this port. */
static void
write_arp(struct rte_mbuf *m, uint16_t opcode, rte_be32_t ip, struct rte_pmd_ipoib_addr addr)
{
	struct rte_pmd_ipoib_hdr *header = rte_pktmbuf_mtod(m, struct rte_pmd_ipoib_hdr *);
	struct rte_pmd_ipoib_arp *arp = (struct rte_pmd_ipoib_arp *)(header + 1);
	struct rte_pmd_ipoib_info info;

	rte_pmd_ipoib_info_get(PORT, &info);
	*header = (struct rte_pmd_ipoib_hdr){.ether_type = RTE_BE16(RTE_ETHER_TYPE_ARP)};
	*arp = (struct rte_pmd_ipoib_arp){
		.hardware = RTE_BE16(RTE_PMD_IPOIB_ARP_HRD),
		.protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.hardware_len = sizeof(arp->sender),
		.protocol_len = sizeof(arp->sender_ip),
		.opcode = rte_cpu_to_be_16(opcode),
		.sender = info.addr,
		.sender_ip = own_ip,
		.target = addr,
		.target_ip = ip,
	};
	m->pkt_len = m->data_len = sizeof(*header) + sizeof(*arp);
}

/* These turn a packet into its answer and return the destination, or else "none". */
static rte_pmd_ipoib_peer_t
answer_arp(struct rte_mbuf *m, const struct rte_pmd_ipoib_arp *arp, size_t length)
{
	rte_pmd_ipoib_peer_t peer;

	if (length < sizeof(*arp) || arp->hardware != RTE_BE16(RTE_PMD_IPOIB_ARP_HRD) ||
	    arp->target_ip != own_ip)
		return RTE_PMD_IPOIB_PEER_NONE;
	peer = learn(arp->sender_ip, &arp->sender);
	if (arp->opcode != RTE_BE16(RTE_ARP_OP_REQUEST))
		return RTE_PMD_IPOIB_PEER_NONE;
	write_arp(m, RTE_ARP_OP_REPLY, arp->sender_ip, arp->sender);
	return peer;
}

static rte_pmd_ipoib_peer_t
answer_ping(struct rte_mbuf *m, struct rte_ipv4_hdr *ip, size_t length)
{
	struct rte_icmp_hdr *icmp = (struct rte_icmp_hdr *)(ip + 1);
	const struct neighbor *sender;

	if (length < sizeof(*ip) + sizeof(*icmp) || ip->version_ihl != RTE_IPV4_VHL_DEF ||
	    rte_be_to_cpu_16(ip->total_length) != length ||
	    (ip->fragment_offset & ~RTE_BE16(RTE_IPV4_HDR_DF_FLAG)) != 0 ||
	    ip->dst_addr != own_ip || ip->next_proto_id != IPPROTO_ICMP ||
	    icmp->icmp_type != ICMP_ECHO)
		return RTE_PMD_IPOIB_PEER_NONE;
	/* A packet does not tell its sender's link address. Ask, and answer the next ping. */
	sender = slot_of(ip->src_addr);
	if (sender->ip != ip->src_addr) {
		write_arp(m, RTE_ARP_OP_REQUEST, ip->src_addr, (struct rte_pmd_ipoib_addr){0});
		return RTE_PMD_IPOIB_PEER_BROADCAST;
	}
	ip->dst_addr = ip->src_addr;
	ip->src_addr = own_ip;
	icmp->icmp_type = ICMP_ECHOREPLY;
	icmp->icmp_cksum = 0;
	icmp->icmp_cksum = ~rte_raw_cksum(icmp, length - sizeof(*ip));
	return sender->peer;
}

static void
answer(struct rte_mbuf *m)
{
	struct rte_pmd_ipoib_hdr *header = rte_pktmbuf_mtod(m, struct rte_pmd_ipoib_hdr *);
	const size_t length = m->data_len - sizeof(*header);
	rte_pmd_ipoib_peer_t peer = RTE_PMD_IPOIB_PEER_NONE;

	if (header->ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		peer = answer_arp(m, (struct rte_pmd_ipoib_arp *)(header + 1), length);
	else if (header->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		peer = answer_ping(m, (struct rte_ipv4_hdr *)(header + 1), length);
	*rte_pmd_ipoib_mbuf_peer(m, &layout) = peer;
	if (peer == RTE_PMD_IPOIB_PEER_NONE || rte_eth_tx_burst(PORT, 0, &m, 1) == 0)
		rte_pktmbuf_free(m);
}

static void
start_port(void)
{
	const struct rte_eth_conf conf = {0};

	/* Only a port in native framing looks this handle up, and does not find it. */
	if (rte_pmd_ipoib_peer_release(PORT, RTE_PMD_IPOIB_PEER_NONE) != -ENOENT)
		rte_exit(EXIT_FAILURE, "port 0 must be --vdev net_ipoib,framing=native\n");
	pool = rte_pktmbuf_pool_create("mbufs", 4095, BURST, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	if (pool == NULL || rte_pmd_ipoib_mbuf_layout_get(&layout) != 0 ||
	    rte_eth_dev_configure(PORT, 1, 1, &conf) != 0 ||
	    rte_eth_rx_queue_setup(PORT, 0, 0, SOCKET_ID_ANY, NULL, pool) != 0 ||
	    rte_eth_tx_queue_setup(PORT, 0, 0, SOCKET_ID_ANY, NULL) != 0 ||
	    rte_eth_dev_start(PORT) != 0)
		rte_exit(EXIT_FAILURE, "cannot start the port; see the messages above\n");
}

static void
stop(int signal_number __rte_unused)
{
	stopping = 1;
}

int
main(int argc, char **argv)
{
	struct rte_mbuf *packets[BURST];
	int used;

	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		return puts(USAGE) == EOF;
	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return printf("ipoib-echo on %s\n", rte_version()) < 0;
	used = rte_eal_init(argc, argv);
	if (used < 0 || argc - used != 2 || inet_pton(AF_INET, argv[used + 1], &own_ip) != 1)
		rte_exit(EXIT_FAILURE, USAGE "\n");
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	start_port();
	while (!stopping) {
		const uint16_t count = rte_eth_rx_burst(PORT, 0, packets, BURST);

		for (uint16_t i = 0; i < count; i++)
			answer(packets[i]);
	}
	if (rte_eth_dev_stop(PORT) != 0 || rte_eth_dev_close(PORT) != 0)
		return EXIT_FAILURE;
	rte_mempool_free(pool);
	return rte_eal_cleanup() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
