/* SPDX-License-Identifier: BSD-3-Clause */

/* The codecs, against the bytes that Linux sends. */

#include <errno.h>

#include "check.h"
#include "linux_bytes.h"
#include "wire/arp.h"
#include "wire/sa.h"

#define ADDR_A_TEXT "80:00:00:48:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:0a:01"

static struct ipoib_gid
gid_of(const char *hex)
{
	struct ipoib_gid gid;

	unhex(hex, &gid);
	return gid;
}

static struct rte_pmd_ipoib_addr
addr_of(const char *hex)
{
	struct rte_pmd_ipoib_addr addr;

	unhex(hex, &addr);
	return addr;
}

static struct umad_sa_packet
mad_of(const char *hex)
{
	struct umad_sa_packet mad = {0};

	unhex(hex, &mad);
	return mad;
}

static void
assert_mad_is(struct umad_sa_packet *mad, const char *hex)
{
	const struct umad_sa_packet expected = mad_of(hex);

	mad->mad_hdr.tid = expected.mad_hdr.tid;
	assert_memory_equal(mad, &expected, sizeof(expected));
}

static void
address_text_is_that_of_ip_link(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr a = addr_of(ADDR_A);
	char text[RTE_PMD_IPOIB_ADDR_FMT_SIZE];
	struct rte_pmd_ipoib_addr parsed;

	rte_pmd_ipoib_addr_format(text, &a);
	assert_string_equal(text, ADDR_A_TEXT);
	assert_int_equal(rte_pmd_ipoib_addr_parse(ADDR_A_TEXT, &parsed), 0);
	assert_memory_equal(&parsed, &a, sizeof(a));
	assert_int_equal(rte_pmd_ipoib_addr_parse(ADDR_A_TEXT ":00", &parsed), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_addr_parse("80:00:00:48", &parsed), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_addr_parse("", &parsed), -EINVAL);
}

static void
whatever_address_text_parses_prints_the_same(void **state __rte_unused)
{
	uint64_t seed = 1;
	int accepted = 0;

	for (int round = 0; round < 50000; round++) {
		char *text = exact_copy(ADDR_A_TEXT, sizeof(ADDR_A_TEXT));
		char printed[RTE_PMD_IPOIB_ADDR_FMT_SIZE];
		struct rte_pmd_ipoib_addr addr;

		damage(&seed, text, sizeof(ADDR_A_TEXT) - 1);
		if (rte_pmd_ipoib_addr_parse(text, &addr) == 0) {
			rte_pmd_ipoib_addr_format(printed, &addr);
			assert_int_equal(strcasecmp(printed, text), 0);
			accepted++;
		}
		free(text);
	}
	assert_in_range(accepted, 10000, 20000);
}

static void
only_real_interfaces_are_unicast(void **state __rte_unused)
{
	static const char *const others[] = {
		"00000000" GID_A,
		"00000001" GID_A,
		"00ffffff" GID_A,
		"00000048" BROADCAST_MGID,
		"00000048 fe800000000000000000000000000000",
	};
	struct rte_pmd_ipoib_addr addr = addr_of(ADDR_A);

	assert_true(ipoib_addr_is_unicast(&addr));
	for (size_t i = 0; i < RTE_DIM(others); i++) {
		addr = addr_of(others[i]);
		assert_false(ipoib_addr_is_unicast(&addr));
	}
}

static void
assert_mac_is(struct rte_ether_addr mac, const char *hex)
{
	assert_hex_equal(&mac, sizeof(mac), hex);
}

/* Users write these MACs into scripts, so the values are pinned. */
static void
macs_are_stable(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr a = addr_of(ADDR_A);
	const struct rte_pmd_ipoib_addr a_without_flag = addr_of("00000048" GID_A);

	assert_mac_is(ipoib_mac_of_addr(&a, 0), "025438566855");
	assert_mac_is(ipoib_mac_of_addr(&a_without_flag, 0), "025438566855");
	assert_mac_is(ipoib_mac_of_addr(&a, 1), "0239a1543848");
	assert_mac_is(ipoib_mac_of_sender(3, 0x148), "06 000148 0003");
	assert_mac_is(ipoib_mac_of_port(0x0200000000000a01, 0xffff), "0a2db78733ad");
	assert_mac_is(ipoib_mac_of_port(0x0200000000000a01, 0x7fff), "0a2db78733ad");
	assert_mac_is(ipoib_mac_of_port(0x0200000000000a01, 0x8001), "0ae9e5bca76c");
}

static void
linux_arp_survives_both_translations(void **state __rte_unused)
{
	const struct rte_ether_addr sender = {{2, 0, 0, 0, 0, 1}};
	const struct rte_ether_addr target = {{2, 0, 0, 0, 0, 2}};
	struct rte_pmd_ipoib_arp arp;
	struct rte_pmd_ipoib_arp back;
	struct rte_arp_hdr ether_arp;
	uint8_t expected[28];
	uint8_t bytes[60];

	assert_int_equal(unhex(LINUX_ARP_REQUEST, bytes), 60);
	assert_true(ipoib_arp_decode(bytes + 4, 56, &arp));
	assert_int_equal(arp.opcode, RTE_BE16(RTE_ARP_OP_REQUEST));
	assert_int_equal(rte_pmd_ipoib_qpn(arp.sender.qpn), 0x48);
	assert_false(ipoib_arp_decode(bytes + 4, 55, &arp));
	/* Real hosts put the broadcast address, or stale bytes, in a request's target. */
	unhex("00ffffff" BROADCAST_MGID, bytes + 36);
	assert_true(ipoib_arp_decode(bytes + 4, 56, &arp));

	unhex(LINUX_ARP_REPLY, bytes);
	assert_true(ipoib_arp_decode(bytes + 4, 56, &arp));
	ether_arp = ipoib_arp_to_ether(&arp, &sender, &target);
	unhex("0001 0800 06 04 0002 020000000001 c0000202 020000000002 c0000201", expected);
	assert_memory_equal(&ether_arp, expected, sizeof(expected));
	assert_true(ipoib_ether_arp_decode(expected, sizeof(expected), &ether_arp));
	back = ipoib_arp_from_ether(&ether_arp, &arp.sender, &arp.target);
	assert_memory_equal(&back, bytes + 4, sizeof(back));
}

static void
arp_is_accepted_only_with_its_fixed_fields_intact(void **state __rte_unused)
{
	uint64_t seed = 2;
	uint8_t good[60];
	int accepted = 0;

	unhex(LINUX_ARP_REPLY, good);
	for (int round = 0; round < 50000; round++) {
		const size_t len = round % 2 != 0 ? 56 : next_random(&seed) % 57;
		uint8_t *bytes = exact_copy(good + 4, len);
		struct rte_pmd_ipoib_arp arp;
		struct rte_arp_hdr ether_arp;

		damage(&seed, bytes, len);
		if (ipoib_arp_decode(bytes, len, &arp)) {
			assert_int_equal(len, 56);
			assert_memory_equal(bytes, good + 4, 7);
			assert_true(ipoib_addr_is_unicast(&arp.sender));
			accepted++;
		}
		assert_false(ipoib_ether_arp_decode(bytes, len, &ether_arp));
		free(bytes);
	}
	assert_in_range(accepted, 10000, 25000);
}

static void
queries_are_those_of_linux(void **state __rte_unused)
{
	const struct ipoib_sa_asker a = {gid_of(GID_A), 2, 0xffff};
	const struct ipoib_gid mgid = ipoib_broadcast_mgid(0xffff);
	const struct ipoib_sa_asker limited_b = {gid_of(GID_B), 3, 0x7fff};
	struct umad_sa_packet mad;

	ipoib_sa_encode_join(&mad, &a, &mgid, IPOIB_JOIN_EXISTING, NULL);
	assert_mad_is(&mad, LINUX_BROADCAST_JOIN);
	ipoib_sa_encode_path_to_gid(&mad, &limited_b, &a.gid, 0);
	assert_mad_is(&mad, LINUX_PATH_QUERY);
	assert_false(ipoib_sa_is_verdict(&mad));

	ipoib_sa_encode_path_to_lid(&mad, &limited_b, 2, 0);
	assert_int_equal(mad.comp_mask, RTE_BE64(0x3430));
	assert_memory_equal(mad.data + 40, "\0\2\0\3", 4);
}

static void
group_joins_copy_the_broadcast_group_as_linux_does(void **state __rte_unused)
{
	const struct umad_sa_packet joined = mad_of(BROADCAST_JOIN_REPLY);
	const struct ipoib_gid mgid = gid_of("ff12401bffff00000000000000000001");
	const struct ipoib_gid broadcast_mgid = gid_of(BROADCAST_MGID);
	const struct ipoib_sa_asker a = {gid_of(GID_A), 2, 0xffff};
	struct ipoib_route broadcast;
	struct umad_sa_packet mad;

	assert_false(ipoib_sa_decode_joined(&joined, &mgid, &broadcast));
	assert_true(ipoib_sa_decode_joined(&joined, &broadcast_mgid, &broadcast));
	ipoib_sa_encode_join(&mad, &a, &mgid, IPOIB_JOIN_OR_CREATE, &broadcast);
	assert_mad_is(&mad, LINUX_ALL_HOSTS_JOIN);
}

static void
replies_give_routes(void **state __rte_unused)
{
	const struct umad_sa_packet joined = mad_of(BROADCAST_JOIN_REPLY);
	struct umad_sa_packet path = mad_of(PATH_REPLY);
	const struct ipoib_gid mgid = ipoib_broadcast_mgid(0x7fff);
	const struct ipoib_gid a = gid_of(GID_A);
	struct ipoib_route route;

	assert_true(ipoib_sa_is_verdict(&joined));
	assert_false(ipoib_sa_decode_path(&joined, &route));
	assert_true(ipoib_sa_decode_joined(&joined, &mgid, &route));
	assert_true(ipoib_gid_equal(&route.dgid, &mgid));
	assert_int_equal(route.qkey, 0xb1b);
	assert_int_equal(route.dlid, 0xc000);
	assert_int_equal(route.mtu, 2048);
	assert_int_equal(route.rate_code, 3);

	unhex("0abcde40 11 80 ffff 0005", path.data + 44);
	assert_false(ipoib_sa_decode_joined(&path, &mgid, &route));
	assert_true(ipoib_sa_decode_path(&path, &route));
	assert_true(ipoib_gid_equal(&route.dgid, &a));
	assert_int_equal(route.dlid, 2);
	assert_int_equal(route.slid, 3);
	assert_int_equal(route.mtu, 2048);
	assert_int_equal(route.rate_code, 7);
	assert_int_equal(route.flow_label, 0xabcde);
	assert_int_equal(route.hop_limit, 0x40);
	assert_int_equal(route.traffic_class, 0x11);
	assert_int_equal(route.sl, 5);
}

static void
a_damaged_reply_never_gives_an_unusable_route(void **state __rte_unused)
{
	const struct ipoib_gid mgid = ipoib_broadcast_mgid(0xffff);
	uint64_t seed = 3;
	int accepted = 0;

	for (int round = 0; round < 50000; round++) {
		struct umad_sa_packet mad =
			mad_of(round % 2 != 0 ? PATH_REPLY : BROADCAST_JOIN_REPLY);
		struct ipoib_route route;

		damage(&seed, &mad, 120);
		if (ipoib_sa_decode_path(&mad, &route))
			assert_in_range(route.dlid, 1, 0xbfff);
		else if (ipoib_sa_decode_joined(&mad, &mgid, &route))
			assert_in_range(route.dlid, 0xc000, 0xfffe);
		else
			continue;
		assert_in_range(route.mtu, 256, IPOIB_MAX_FOREIGN_DATAGRAM);
		assert_in_range(route.sl, 0, 15);
		accepted++;
	}
	assert_in_range(accepted, 35000, 49999);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(address_text_is_that_of_ip_link),
		cmocka_unit_test(whatever_address_text_parses_prints_the_same),
		cmocka_unit_test(only_real_interfaces_are_unicast),
		cmocka_unit_test(macs_are_stable),
		cmocka_unit_test(linux_arp_survives_both_translations),
		cmocka_unit_test(arp_is_accepted_only_with_its_fixed_fields_intact),
		cmocka_unit_test(queries_are_those_of_linux),
		cmocka_unit_test(group_joins_copy_the_broadcast_group_as_linux_does),
		cmocka_unit_test(replies_give_routes),
		cmocka_unit_test(a_damaged_reply_never_gives_an_unusable_route),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
