/* SPDX-License-Identifier: BSD-3-Clause */

/* The IPoIB messages here are as Linux 6.1 sends them, less the four-byte IPoIB header. */

#include <stdlib.h>

#include "datapath/arp_codec.h"
#include "datapath/ipv4.h"
#include "support.h"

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
	uint8_t bytes[ARP_MAX_SIZE];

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
		uint8_t bytes[ARP_MAX_SIZE];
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

		assert_int_equal(ipv4_check(ip, size),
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

		if (ipv4_check(ip, size) == DROP_NONE) {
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
		assert_int_equal(ipv4_check(&ip, sizeof(echo_request)), DROP_NONE);
		ipv4_decrement_ttl(&ip);
		updated = ip.hdr_checksum;
		ip.hdr_checksum = 0;
		assert_int_equal(ip.time_to_live, 63);
		assert_int_equal(updated, rte_ipv4_cksum(&ip));
	}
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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
