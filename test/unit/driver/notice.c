/* SPDX-License-Identifier: BSD-3-Clause */

/* The frames that the driver makes up, judged by DPDK's checksum code. */

#include "wire/notice.h"
#include "check.h"
#include "linux_bytes.h"

#define MACS "0200000000aa 020000000002"
#define IPV4_FRAME MACS "0800 45000bb8 00004000 40110000 c0000202 c0000201"
#define IPV6_FRAME MACS "86dd 60000000 0b901140" LINK_LOCAL_B LINK_LOCAL_A

static uint8_t answer[IPOIB_NOTICE_MAX_LEN];

static void
assert_checksums_hold(const uint8_t *frame, size_t len)
{
	uint8_t packet[IPOIB_NOTICE_MAX_LEN] __rte_aligned(4);

	memcpy(packet, frame + RTE_ETHER_HDR_LEN, len - RTE_ETHER_HDR_LEN);
	if (frame[12] == 0x86) {
		assert_int_equal(
			rte_ipv6_udptcp_cksum_verify((struct rte_ipv6_hdr *)packet, packet + 40),
			0);
		return;
	}
	assert_int_equal(rte_raw_cksum(packet, 20), 0xffff);
	assert_int_equal(rte_raw_cksum(packet + 20, len - RTE_ETHER_HDR_LEN - 20), 0xffff);
}

static size_t
answer_to(const char *hex)
{
	uint8_t frame[2000] = {0};

	unhex(hex, frame);
	return ipoib_notice_too_big(answer, frame, sizeof(frame), 2044);
}

static void
too_big_comes_from_the_destination_with_the_mtu(void **state __rte_unused)
{
	assert_int_equal(answer_to(IPV4_FRAME), 14 + 576);
	assert_hex_equal(answer, 14, "020000000002 0200000000aa 0800");
	assert_hex_equal(answer + 26, 10, "c0000201 c0000202 0304");
	assert_hex_equal(answer + 38, 8, "000007fc 45000bb8");
	assert_checksums_hold(answer, 14 + 576);
	assert_int_equal(answer_to(IPV6_FRAME), 14 + 1280);
	assert_hex_equal(answer + 22, 34, LINK_LOCAL_A LINK_LOCAL_B "0200");
	assert_hex_equal(answer + 58, 8, "000007fc 60000000");
	assert_checksums_hold(answer, 14 + 1280);
}

static void
errors_later_fragments_and_groups_are_not_answered(void **state __rte_unused)
{
	assert_int_not_equal(answer_to(MACS "0800 45000bb8 00002000 40010000 c0000202 c0000201 08"),
			     0);
	assert_int_equal(answer_to(MACS "0800 45000bb8 00000000 40010000 c0000202 c0000201 03"), 0);
	assert_int_equal(answer_to(MACS "0800 45000bb8 00000100 40110000 c0000202 c0000201"), 0);
	assert_int_equal(answer_to(MACS "0800 45000bb8 00000000 40110000 c0000202 e0000001"), 0);
	assert_int_equal(answer_to(MACS "0800 45000bb8 00000000 40110000 00000000 c0000201"), 0);
	assert_int_equal(answer_to(MACS "86dd 60000000 0b903a40" LINK_LOCAL_B LINK_LOCAL_A "01"),
			 0);
	assert_int_equal(answer_to("ffffffffffff 020000000002 0800 45000bb8 00004000 40110000 "
				   "c0000202 c00002ff"),
			 0);
}

static void
any_answer_to_a_damaged_frame_is_sound(void **state __rte_unused)
{
	uint64_t seed = 5;
	int answers = 0;

	for (int round = 0; round < 20000; round++) {
		const size_t len = next_random(&seed) % (round % 2 == 0 ? 100 : 1400);
		uint8_t bytes[1400] = {0};
		uint8_t *frame;
		size_t answer_len;

		unhex(round % 4 < 2 ? IPV4_FRAME : IPV6_FRAME, bytes);
		damage(&seed, bytes, 60);
		frame = exact_copy(bytes, len);
		answer_len = ipoib_notice_too_big(answer, frame, len, 1500);
		if (answer_len != 0)
			assert_checksums_hold(answer, answer_len);
		answers += answer_len != 0;
		free(frame);
	}
	assert_in_range(answers, 8000, 18000);
}

static void
an_advertisement_overrides_and_keeps_the_router_flag(void **state __rte_unused)
{
	const struct rte_ether_addr own = {{2, 0, 0, 0, 0, 2}};
	uint8_t address[16];

	unhex(LINK_LOCAL_B, address);
	assert_int_equal(ipoib_notice_ipv6(answer, &own, NULL, address, true), 86);
	assert_hex_equal(answer, 22, "333300000001 020000000002 86dd 60000000 00203aff");
	assert_hex_equal(answer + 58, 28, "a0000000" LINK_LOCAL_B "0201 020000000002");
	assert_checksums_hold(answer, 86);

	assert_int_equal(ipoib_notice_ipv6(answer, &own,
					   &(struct rte_ether_addr){{2, 0, 0, 0, 0, 1}}, address,
					   false),
			 86);
	assert_hex_equal(answer, 14, "020000000001 020000000002 86dd");
	assert_hex_equal(answer + 58, 4, "20000000");
	assert_checksums_hold(answer, 86);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(too_big_comes_from_the_destination_with_the_mtu),
		cmocka_unit_test(errors_later_fragments_and_groups_are_not_answered),
		cmocka_unit_test(any_answer_to_a_damaged_frame_is_sound),
		cmocka_unit_test(an_advertisement_overrides_and_keeps_the_router_flag),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
