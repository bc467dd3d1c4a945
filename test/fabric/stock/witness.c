/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * witness LID: IPoIB hosts on stock verbs, which judge the program on the port with that LID.
 *
 * It prints the first host's link address. Then it answers each command on its standard input with
 * one line, or aborts if the wrong thing arrives. Host N, from 0, has the address 192.0.2.(10 + N).
 *
 *   resolve        each host asks by ARP; prints how many different QPNs they were told
 *   ping           each host's echo requests must be answered
 *   send           each host sends UDP; prints how many packets there were in all
 *   bounce [HOST]  the same, and they must return unchanged, to that host or else to their sender
 *   repair HOST    the same with wrong checksums, which must come back right
 *   listen N       testpmd's own packets must arrive, from N different queue pairs
 */

#include <net/if_arp.h>
#include <netinet/ip_icmp.h>
#include <stdio.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "verbs_host.h"
#include "wait.h"

#define HOSTS 16
#define DEPTH 128
#define PACKETS_PER_HOST 4
#define MTU 2044
#define GROUP_QPN 0xffffff
#define OTHER_IP RTE_BE32(RTE_IPV4(192, 0, 2, 1))

struct arp_datagram {
	struct rte_pmd_ipoib_hdr header;
	struct rte_pmd_ipoib_arp arp;
};

struct ip_datagram {
	struct rte_pmd_ipoib_hdr header;
	struct rte_ipv4_hdr ip;
	union {
		struct icmphdr icmp;
		struct rte_udp_hdr udp;
	};
	uint8_t data[MTU - sizeof(struct rte_ipv4_hdr) - sizeof(struct rte_udp_hdr)];
};

/* Makes what a host sends, and what must come of it. */
typedef void exchange_fn(struct ip_datagram *sent, struct ip_datagram *expected);

static struct verbs_host *hosts;
static uint32_t told_qpns[HOSTS];
static uint64_t seed = 1;

static rte_be32_t
host_ip(unsigned int host)
{
	return rte_cpu_to_be_32(RTE_IPV4(192, 0, 2, 10) + host);
}

static const struct verbs_packet *
receive(uint16_t ether_type)
{
	static struct verbs_packet packet;

	wait_until(verbs_host_poll(hosts, &packet) &&
		   (packet.bytes[0] << 8 | packet.bytes[1]) == ether_type && !packet.has_grh);
	return &packet;
}

/* Adds a value to a set, and returns the set's new size. */
static unsigned int
add_to_set(uint32_t set[HOSTS], unsigned int size, uint32_t value)
{
	for (unsigned int i = 0; i < size; i++)
		if (set[i] == value)
			return size;
	set[size] = value;
	return size + 1;
}

static unsigned int
resolve(void)
{
	unsigned int count = 0;
	uint32_t qpns[HOSTS];

	for (unsigned int host = 0; host < HOSTS; host++) {
		const struct arp_datagram request = {
			{RTE_BE16(RTE_ETHER_TYPE_ARP), 0},
			{RTE_BE16(ARPHRD_INFINIBAND), RTE_BE16(RTE_ETHER_TYPE_IPV4),
			 sizeof(request.arp.sender), sizeof(rte_be32_t), RTE_BE16(ARPOP_REQUEST),
			 verbs_host_addr(hosts, host), host_ip(host), .target_ip = OTHER_IP},
		};
		const struct verbs_packet *packet;
		struct arp_datagram reply;

		verbs_host_send(hosts, host, GROUP_QPN, &request, sizeof(request));
		packet = receive(RTE_ETHER_TYPE_ARP);
		memcpy(&reply, packet->bytes, sizeof(reply));
		assert_int_equal(packet->to_qpn, hosts->qps[host]->qp_num);
		require(reply.arp.opcode == RTE_BE16(ARPOP_REPLY));
		require(reply.arp.sender_ip == OTHER_IP && reply.arp.target_ip == host_ip(host));
		told_qpns[host] = rte_pmd_ipoib_qpn(reply.arp.sender.qpn);
		count = add_to_set(qpns, count, told_qpns[host]);
	}
	return count;
}

static uint16_t
payload_len(const struct ip_datagram *datagram)
{
	return rte_be_to_cpu_16(datagram->ip.total_length) - sizeof(datagram->ip);
}

static uint32_t
datagram_len(const struct ip_datagram *datagram)
{
	return offsetof(struct ip_datagram, udp) + payload_len(datagram);
}

static struct ip_datagram
random_datagram(unsigned int host, uint16_t len)
{
	struct ip_datagram datagram = {
		.header.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.ip = {.version_ihl = RTE_IPV4_VHL_DEF,
		       .total_length = rte_cpu_to_be_16(len),
		       .time_to_live = 64,
		       .src_addr = host_ip(host),
		       .dst_addr = OTHER_IP},
	};

	for (size_t i = 0; i < sizeof(datagram.data); i++)
		datagram.data[i] = next_random(&seed);
	return datagram;
}

static void
make_echo(struct ip_datagram *datagram, uint8_t type)
{
	datagram->ip.next_proto_id = IPPROTO_ICMP;
	datagram->ip.hdr_checksum = rte_ipv4_cksum(&datagram->ip);
	datagram->icmp.type = type;
	datagram->icmp.checksum = ~rte_raw_cksum(&datagram->icmp, payload_len(datagram));
}

static void
echo(struct ip_datagram *sent, struct ip_datagram *expected)
{
	*expected = *sent;
	expected->ip.src_addr = sent->ip.dst_addr;
	expected->ip.dst_addr = sent->ip.src_addr;
	make_echo(sent, ICMP_ECHO);
	make_echo(expected, ICMP_ECHOREPLY);
}

static void
udp(struct ip_datagram *sent, struct ip_datagram *expected)
{
	sent->ip.next_proto_id = IPPROTO_UDP;
	sent->ip.hdr_checksum = rte_ipv4_cksum(&sent->ip);
	sent->udp = (struct rte_udp_hdr){RTE_BE16(1024), RTE_BE16(1025),
					 rte_cpu_to_be_16(payload_len(sent)), 0};
	sent->udp.dgram_cksum = rte_ipv4_udptcp_cksum(&sent->ip, &sent->udp);
	*expected = *sent;
}

static void
damaged_udp(struct ip_datagram *sent, struct ip_datagram *expected)
{
	udp(sent, expected);
	sent->ip.hdr_checksum++;
	sent->udp.dgram_cksum = sent->udp.dgram_cksum == 1 ? 2 : 1;
}

static unsigned int
send_from_all(exchange_fn *make, struct ip_datagram expected[HOSTS][PACKETS_PER_HOST])
{
	/* The shortest that needs no padding on Ethernet, an odd one, and two MTUs. */
	static const uint16_t lengths[PACKETS_PER_HOST] = {46, 333, 1500, MTU};

	for (unsigned int i = 0; i < PACKETS_PER_HOST; i++) {
		for (unsigned int host = 0; host < HOSTS; host++) {
			struct ip_datagram sent = random_datagram(host, lengths[i]);

			make(&sent, &expected[host][i]);
			verbs_host_post(hosts, host, told_qpns[host], &sent, datagram_len(&sent));
		}
		verbs_host_flush(hosts);
	}
	return HOSTS * PACKETS_PER_HOST;
}

/* Each host's packets must arrive in their order: at the receiver or, if that is -1, at itself. */
static void
check_arrivals(struct ip_datagram expected[HOSTS][PACKETS_PER_HOST], int receiver)
{
	unsigned int arrived[HOSTS] = {0};

	for (unsigned int i = 0; i < HOSTS * PACKETS_PER_HOST; i++) {
		const struct verbs_packet *packet = receive(RTE_ETHER_TYPE_IPV4);
		const struct ip_datagram *next;
		struct rte_ipv4_hdr ip;
		unsigned int host;

		memcpy(&ip, packet->bytes + offsetof(struct ip_datagram, ip), sizeof(ip));
		host = rte_be_to_cpu_32(ip.src_addr == OTHER_IP ? ip.dst_addr : ip.src_addr) -
		       rte_be_to_cpu_32(host_ip(0));
		require(host < HOSTS && arrived[host] < PACKETS_PER_HOST);
		next = &expected[host][arrived[host]++];
		assert_int_equal(packet->to_qpn,
				 hosts->qps[receiver < 0 ? (int)host : receiver]->qp_num);
		assert_int_equal(packet->len, datagram_len(next));
		assert_memory_equal(packet->bytes, next, packet->len);
	}
}

static unsigned int
listen_to_generator(unsigned int queues)
{
	const time_t give_up = time(NULL) + WAIT_SECONDS;
	unsigned int count = 0;
	uint32_t qpns[HOSTS];
	uint8_t expected[64];
	/* What txonly makes of its defaults: UDP from 198.18.0.1:9 to 198.18.0.2:9. */
	const size_t len = unhex("08000000 45000032 00000000 4011ee93 c6120001 c6120002"
				 "00090009 001e0000",
				 expected);

	/* Enough to wrap a ring of any size. */
	for (unsigned int i = 0; i < 5000 || count < queues; i++) {
		const struct verbs_packet *packet = receive(RTE_ETHER_TYPE_IPV4);

		assert_int_equal(packet->len, 54);
		assert_memory_equal(packet->bytes, expected, len);
		require(count < HOSTS && time(NULL) < give_up);
		count = add_to_set(qpns, count, packet->from_qpn);
	}
	return count;
}

static unsigned int
obey(const char *command, int number)
{
	static struct ip_datagram expected[HOSTS][PACKETS_PER_HOST];
	unsigned int count;

	require(number < HOSTS);
	if (strcmp(command, "resolve") == 0)
		return resolve();
	if (strcmp(command, "listen") == 0)
		return listen_to_generator(number);
	if (strcmp(command, "send") == 0)
		return send_from_all(udp, expected);
	if (strcmp(command, "ping") == 0)
		count = send_from_all(echo, expected);
	else if (strcmp(command, "repair") == 0)
		count = send_from_all(damaged_udp, expected);
	else
		count = send_from_all(udp, expected);
	check_arrivals(expected, number);
	return count;
}

static void
print_address(void)
{
	const struct rte_pmd_ipoib_addr addr = verbs_host_addr(hosts, 0);

	for (size_t i = 0; i < sizeof(addr); i++)
		printf("%02x%c", ((const uint8_t *)&addr)[i], i + 1 < sizeof(addr) ? ':' : '\n');
}

int
main(int argc, char **argv)
{
	char line[64];

	/* Outside a test, cmocka reports a failed check only if it is told to abort. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setlinebuf(stdout);
	require(argc == 2);
	hosts = verbs_host_open(HOSTS, DEPTH);
	verbs_host_join(hosts);
	/* Where the hosts' unicast goes. */
	hosts->to_lid = strtoul(argv[1], NULL, 0);
	print_address();
	while (fgets(line, sizeof(line), stdin) != NULL) {
		const char *command = strtok(line, " \n");
		const char *number = strtok(NULL, " \n");

		printf("%u\n", obey(command, number == NULL ? -1 : (int)strtol(number, NULL, 10)));
	}
	verbs_host_close(hosts);
	return EXIT_SUCCESS;
}
