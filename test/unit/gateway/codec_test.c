/* SPDX-License-Identifier: BSD-3-Clause */

/* The IPoIB messages here are as Linux 6.1 sends them, less the four-byte IPoIB header. */

#include <stdlib.h>

#include "support.h"
#include "wire/arp.h"
#include "wire/ipv4.h"
#include "wire/nd.h"
#include "wire/tcp.h"

#define HOST_A "\x80\x00\x00\x48\xfe\x80\0\0\0\0\0\0\x02\0\0\0\0\0\x0a\x01\xc0\x00\x02\x01"
#define HOST_B "\x80\x00\x01\x48\xfe\x80\0\0\0\0\0\0\x02\0\0\0\0\0\x0b\x02\xc0\x00\x02\x02"
#define UNKNOWN_B "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xc0\x00\x02\x02"

static const uint8_t ipoib_request[56] = "\x00\x20\x08\x00\x14\x04\x00\x01" HOST_A UNKNOWN_B;
static const uint8_t ipoib_reply[56] = "\x00\x20\x08\x00\x14\x04\x00\x02" HOST_B HOST_A;
static const uint8_t ethernet_request[28] = "\x00\x01\x08\x00\x06\x04\x00\x01"
					    "\x02\0\0\0\0\x0a\xc0\x00\x02\x01"
					    "\0\0\0\0\0\0\xc0\x00\x02\x02";
static const uint8_t echo_request[84] __rte_aligned(4) =
	"\x45\x00\x00\x54\xa8\xe6\x40\x00\x40\x01\x0d\xbf\xc0\x00\x02\x01\xc0\x00\x02\x02"
	"\x08\x00\xb5\x87\x00\x7c\x00\x00\x11\xfc\x30\x00";

static void
answers_ipoib_arp_as_linux_does(void **state __rte_unused)
{
	struct arp_message request, reply = {.opcode = RTE_ARP_OP_REPLY};
	uint8_t bytes[MAX_ARP_SIZE];

	assert_true(arp_decode(LINK_IPOIB, ipoib_request, sizeof(ipoib_request), &request));
	assert_int_equal(request.opcode, RTE_ARP_OP_REQUEST);
	assert_int_equal(request.sender.ipoib.flags, 0x80);
	assert_int_equal(rte_pmd_ipoib_qpn(request.sender.ipoib.qpn), 0x48);
	assert_int_equal(request.sender_ip, address("192.0.2.1").v4);
	assert_int_equal(request.target_ip, address("192.0.2.2").v4);

	memcpy(&reply.sender, HOST_B, sizeof(reply.sender));
	reply.sender_ip = request.target_ip;
	reply.target = request.sender;
	reply.target_ip = request.sender_ip;
	assert_int_equal(arp_encode(LINK_IPOIB, &reply, bytes), sizeof(ipoib_reply));
	assert_memory_equal(bytes, ipoib_reply, sizeof(ipoib_reply));
}

static void
keeps_the_link_types_apart(void **state __rte_unused)
{
	const union link_addr sender = {.bytes = {2, 0, 0, 0, 0, 0x0a}};
	uint8_t padded[60] = {0};
	struct arp_message message;

	memcpy(padded, ethernet_request, sizeof(ethernet_request));
	assert_true(arp_decode(LINK_ETHERNET, padded, sizeof(padded), &message));
	assert_true(link_addr_equal(&message.sender, &sender));
	assert_int_equal(message.target_ip, address("192.0.2.2").v4);
	assert_false(arp_decode(LINK_IPOIB, padded, sizeof(padded), &message));
	assert_false(arp_decode(LINK_ETHERNET, ipoib_request, sizeof(ipoib_request), &message));
}

static void
check_round_trips(enum link_type type, const uint8_t *sample, size_t sample_size)
{
	unsigned int accepted = 0;

	for (int round = 0; round < 20000; round++) {
		uint8_t bytes[MAX_ARP_SIZE];
		size_t size = mutate(memcpy(bytes, sample, sample_size), sample_size);
		uint8_t *damaged = exact_copy(bytes, size);
		struct arp_message message;

		if (arp_decode(type, damaged, size, &message)) {
			assert_int_equal(arp_encode(type, &message, bytes), size);
			assert_memory_equal(bytes, damaged, size);
			assert_in_range(message.opcode, RTE_ARP_OP_REQUEST, RTE_ARP_OP_REPLY);
			accepted++;
		}
		free(damaged);
	}
	assert_in_range(accepted, 1000, 19000);
}

static void
arp_that_is_accepted_encodes_to_the_same_bytes(void **state __rte_unused)
{
	check_round_trips(LINK_IPOIB, ipoib_reply, sizeof(ipoib_reply));
	check_round_trips(LINK_ETHERNET, ethernet_request, sizeof(ethernet_request));
}

static void
accepts_linux_ipv4_only_when_whole(void **state __rte_unused)
{
	for (size_t size = 1; size <= sizeof(echo_request); size++) {
		struct rte_ipv4_hdr *ip = exact_copy(echo_request, size);

		assert_int_equal(ipv4_check(ip, size, size),
				 size < sizeof(echo_request) ? DROP_IP_BAD_LENGTH : DROP_NONE);
		free(ip);
	}
}

static void
ipv4_that_is_accepted_has_the_checksum_that_dpdk_computes(void **state __rte_unused)
{
	unsigned int accepted = 0;

	for (int round = 0; round < 50000; round++) {
		uint8_t bytes[sizeof(echo_request)];
		size_t size = mutate(memcpy(bytes, echo_request, sizeof(bytes)), sizeof(bytes));
		struct rte_ipv4_hdr *ip = exact_copy(bytes, size);

		if (ipv4_check(ip, size, size) == DROP_NONE) {
			assert_int_equal(rte_raw_cksum(ip, rte_ipv4_hdr_len(ip)), 0xffff);
			assert_in_range(rte_be_to_cpu_16(ip->total_length), sizeof(*ip), size);
			accepted++;
		}
		free(ip);
	}
	assert_in_range(accepted, 1000, 49000);
}

static void
decrementing_the_ttl_is_right_for_every_checksum(void **state __rte_unused)
{
	struct rte_ipv4_hdr ip;

	for (uint32_t id = 0; id <= UINT16_MAX; id++) {
		uint16_t updated;

		memcpy(&ip, echo_request, sizeof(ip));
		ip.packet_id = id;
		ip.hdr_checksum = 0;
		ip.hdr_checksum = rte_ipv4_cksum(&ip);
		assert_int_equal(ipv4_check(&ip, sizeof(ip), sizeof(echo_request)), DROP_NONE);
		ipv4_decrement_ttl(&ip);
		updated = ip.hdr_checksum;
		ip.hdr_checksum = 0;
		assert_int_equal(ip.time_to_live, 63);
		assert_int_equal(updated, rte_ipv4_cksum(&ip));
	}
}

#define LINK_LOCAL_A "\xfe\x80\0\0\0\0\0\0\x02\x02\xc9\x03\x00\x0a\x00\x01"
#define LINK_LOCAL_B "\xfe\x80\0\0\0\0\0\0\x02\x02\xc9\x03\x00\x0b\x00\x01"

/* tshark finds its checksum right. */
static const uint8_t ipoib_advertisement[88] =
	"\x60\0\0\0\x00\x30\x3a\xff" LINK_LOCAL_B LINK_LOCAL_A
	"\x88\x00\x70\xfe\x60\0\0\0" LINK_LOCAL_B
	"\x02\x03\0\0\x80\x00\x00\x49\xfe\x80\0\0\0\0\0\0\x00\x02\xc9\x03\x00\x0b\x00\x01";
static const struct rte_pmd_ipoib_info ipoib_link = {.addr.gid = {0xfe, 0x80}};

static void
reads_and_writes_ipoib_neighbor_discovery_in_both_forms(void **state __rte_unused)
{
	struct nd_message message, again;
	uint8_t bytes[MAX_ND_SIZE];

	assert_true(
		nd_decode(&ipoib_link, ipoib_advertisement, sizeof(ipoib_advertisement), &message));
	assert_int_equal(message.flags, ADVERT_SOLICITED | ADVERT_OVERRIDE);
	assert_int_equal(rte_pmd_ipoib_qpn(message.link.addr.ipoib.qpn), 0x49);
	assert_int_equal(nd_encode(LINK_IPOIB, &message, bytes), sizeof(ipoib_advertisement));
	assert_memory_equal(bytes, ipoib_advertisement, sizeof(ipoib_advertisement));
	assert_false(nd_decode(NULL, bytes, sizeof(ipoib_advertisement), &again));

	message.link.nd_form = RTE_PMD_IPOIB_ND_FREEBSD;
	assert_true(nd_decode(&ipoib_link, bytes, nd_encode(LINK_IPOIB, &message, bytes), &again));
	assert_memory_equal(&again.link, &message.link, sizeof(message.link));
}

static void
neighbor_discovery_that_is_accepted_keeps_its_meaning(void **state __rte_unused)
{
	unsigned int accepted = 0;

	for (int round = 0; round < 30000; round++) {
		uint8_t bytes[MAX_ND_SIZE];
		size_t size =
			mutate(memcpy(bytes, ipoib_advertisement, sizeof(ipoib_advertisement)),
			       sizeof(ipoib_advertisement));
		struct nd_message message, again;
		uint8_t *damaged;

		if (size > sizeof(struct ipv6_header) + 4)
			icmp6_seal((struct ipv6_header *)bytes, bytes + sizeof(struct ipv6_header),
				   size - sizeof(struct ipv6_header));
		damaged = exact_copy(bytes, size);
		if (nd_decode(&ipoib_link, damaged, size, &message)) {
			assert_true(nd_decode(&ipoib_link, bytes,
					      nd_encode(LINK_IPOIB, &message, bytes), &again));
			assert_true(ip_addr_equal(&again.target, &message.target) &&
				    again.flags == message.flags);
			assert_memory_equal(&again.link, &message.link, sizeof(message.link));
			accepted++;
		}
		free(damaged);
	}
	assert_in_range(accepted, 1000, 29000);
}

static void
walks_extension_headers_within_the_packet(void **state __rte_unused)
{
	/* Hop-by-hop, routing, the first fragment, destination options, and then UDP. */
	static const uint8_t sample[80] = "\x60\0\0\0\x00\x28\x00\x40" LINK_LOCAL_A LINK_LOCAL_B
					  "\x2b\x00\x01\x04\0\0\0\0\x2c\x00\x04\x00\0\0\0\0"
					  "\x3c\x00\x00\x01\0\0\0\x07\x11\x00\x00\x9e\x00\x01\x01";
	struct ip_payload payload = ip_payload_of(sample, sizeof(sample));

	assert_true(payload.protocol == IPPROTO_UDP && payload.offset == 72 && payload.is_fragment);
	assert_true(payload.objection_offset == 67 &&
		    payload.objection_code == ICMP6_PARAMPROB_OPTION);
	for (int round = 0; round < 50000; round++) {
		uint8_t bytes[sizeof(sample)];
		size_t size = mutate(memcpy(bytes, sample, sizeof(sample)), sizeof(sample));
		uint8_t *damaged = exact_copy(bytes, size);

		if (size >= sizeof(struct ipv6_header) && ip_version(damaged) == VERSION_IPV6) {
			payload = ip_payload_of(damaged, size);
			assert_true(payload.offset <= size && payload.objection_offset < size);
		}
		free(damaged);
	}
}

static void
options_that_pass_are_recorded_in_within_the_header(void **state __rte_unused)
{
	static const uint8_t sample[48] =
		"\x4c\0\0\x30\0\0\0\0\x40\x11\0\0\xc0\0\x02\x01\xc0\0\x02\x02"
		"\x07\x0b\x04\0\0\0\0\0\0\0\0\x01\x44\x0c\x05\x01";
	unsigned int accepted = 0;

	for (int round = 0; round < 50000; round++) {
		struct rte_ipv4_hdr *ip = exact_copy(sample, sizeof(sample));
		uint8_t fault = 0;

		mutate(ip + 1, sizeof(sample) - sizeof(*ip));
		if (ipv4_check_options(ip, &fault) == DROP_NONE) {
			ipv4_record_hop(ip, address("198.51.100.1").v4, 12345);
			assert_int_equal(ipv4_check(ip, sizeof(sample), sizeof(sample)), DROP_NONE);
			accepted++;
		}
		assert_true(fault < sizeof(sample));
		free(ip);
	}
	assert_in_range(accepted, 1000, 49000);
}

static void
clamping_the_mss_keeps_the_checksum(void **state __rte_unused)
{
	/* A SYN whose MSS of 8960 stands at an odd offset. */
	static const uint8_t sample[32] =
		"\x9c\x40\x08\x01\0\0\0\x01\0\0\0\0\x80\x02\xff\xff\x12\x34\0\0"
		"\x03\x03\x07\x02\x04\x23\x00\x01\x01\x01\x04\x02";
	unsigned int clamped = 0;

	for (int round = 0; round < 50000; round++) {
		uint8_t bytes[sizeof(sample)];
		size_t size = sizeof(sample);
		uint8_t *segment;

		memcpy(bytes, sample, size);
		if (round > 0)
			size = mutate(bytes, size);
		segment = exact_copy(bytes, size);
		clamped += tcp_clamp_mss(segment, size, 2004);
		if (round == 0)
			assert_memory_equal(segment + 23, "\x02\x04\x07\xd4", 4);
		assert_int_equal(rte_raw_cksum(segment, size) % 0xffff,
				 rte_raw_cksum(bytes, size) % 0xffff);
		assert_false(tcp_clamp_mss(segment, size, 2004));
		free(segment);
	}
	assert_in_range(clamped, 1000, 49000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(answers_ipoib_arp_as_linux_does),
		cmocka_unit_test(keeps_the_link_types_apart),
		cmocka_unit_test(arp_that_is_accepted_encodes_to_the_same_bytes),
		cmocka_unit_test(accepts_linux_ipv4_only_when_whole),
		cmocka_unit_test(ipv4_that_is_accepted_has_the_checksum_that_dpdk_computes),
		cmocka_unit_test(decrementing_the_ttl_is_right_for_every_checksum),
		cmocka_unit_test(reads_and_writes_ipoib_neighbor_discovery_in_both_forms),
		cmocka_unit_test(neighbor_discovery_that_is_accepted_keeps_its_meaning),
		cmocka_unit_test(walks_extension_headers_within_the_packet),
		cmocka_unit_test(options_that_pass_are_recorded_in_within_the_header),
		cmocka_unit_test(clamping_the_mss_keeps_the_checksum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
