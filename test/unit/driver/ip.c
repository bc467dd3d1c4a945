/* SPDX-License-Identifier: BSD-3-Clause */

/* The codecs for groups, neighbour discovery, membership reports and DHCP. */

#include <arpa/inet.h>
#include <errno.h>

#include "check.h"
#include "control/reporters.h"
#include "linux_bytes.h"
#include "wire/dhcp.h"
#include "wire/membership.h"
#include "wire/nd.h"

#define GUID 0x0200000000000a01

static struct rte_pmd_ipoib_info
link_info(uint16_t pkey)
{
	const struct ipoib_gid broadcast = ipoib_broadcast_mgid(pkey);
	struct rte_pmd_ipoib_info info = {.broadcast = ipoib_addr_make(0xffffff, &broadcast)};

	unhex(ADDR_B, &info.addr);
	return info;
}

static void
assert_group(uint16_t pkey, const char *ip, const char *mgid, const char *mac)
{
	const struct rte_pmd_ipoib_info info = link_info(pkey);
	const bool is_ipv6 = strchr(ip, ':') != NULL;
	struct ipoib_ip_group candidates[IPOIB_GROUPS_PER_MAC];
	char text[IPOIB_GID_TEXT_SIZE];
	struct rte_pmd_ipoib_addr addr;
	struct rte_ether_addr found;
	struct ipoib_ip_group group;
	unsigned int likely;
	rte_be32_t words[4];
	int matches = 0;

	require(inet_pton(is_ipv6 ? AF_INET6 : AF_INET, ip, words) == 1);
	assert_int_equal(is_ipv6 ? rte_pmd_ipoib_group_of_ipv6(&info, (uint8_t *)words, &addr)
				 : rte_pmd_ipoib_group_of_ipv4(&info, words[0], &addr),
			 0);
	assert_int_equal(rte_pmd_ipoib_qpn(addr.qpn), 0xffffff);
	assert_string_equal(ipoib_gid_format(text, ipoib_addr_gid(&addr)), mgid);

	assert_true(ipoib_ip_group_of(is_ipv6, (uint8_t *)words, &group));
	found = ipoib_mac_of_group(&group);
	assert_hex_equal(&found, sizeof(found), mac);
	for (unsigned int i = ipoib_groups_of_mac(&found, candidates, &likely); i > 0; i--) {
		const struct ipoib_gid candidate =
			ipoib_mgid_of_group(ipoib_addr_gid(&info.broadcast), &candidates[i - 1]);

		matches += ipoib_gid_equal(&candidate, ipoib_addr_gid(&addr));
	}
	assert_int_equal(matches, 1);
}

static void
groups_map_as_on_linux_and_their_macs_lead_back(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_info info = link_info(0xffff);
	struct rte_pmd_ipoib_addr addr;

	assert_group(0xffff, "224.0.0.1", "ff12:401b:ffff::1", "01005e000001");
	assert_group(0xffff, "239.1.2.3", "ff12:401b:ffff::f01:203", "01005e010203");
	assert_group(0x0123, "232.129.2.3", "ff12:401b:8123::881:203", "01005e010203");
	assert_group(0xffff, "ff02::1", "ff12:601b:ffff::1", "333300000001");
	assert_group(0xffff, "ff05::1:3", "ff12:601b:ffff::1:3", "333300010003");
	assert_group(0xffff, "ff02::1:ff00:b02", "ff12:601b:ffff::1:ff00:b02", "3333ff000b02");
	assert_int_equal(rte_pmd_ipoib_group_of_ipv4(&info, RTE_BE32(0xc0000201), &addr), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_group_of_ipv4(&info, RTE_BE32(0xffffffff), &addr), -EINVAL);
}

static void
assert_option(const char *hex, const char *address, enum rte_pmd_ipoib_nd_form expected)
{
	const struct rte_pmd_ipoib_info info = link_info(0xffff);
	uint8_t option[RTE_PMD_IPOIB_ND_OPTION_LEN];
	enum rte_pmd_ipoib_nd_form form;
	struct rte_pmd_ipoib_addr addr;

	unhex(hex, option);
	assert_int_equal(rte_pmd_ipoib_nd_option_read(&info, option, &addr, &form), 0);
	assert_int_equal(form, expected);
	assert_hex_equal(&addr, sizeof(addr), address);
	memset(option, 0xff, sizeof(option));
	rte_pmd_ipoib_nd_option_write(option, 1, &addr, form);
	assert_hex_equal(option, sizeof(option), hex);
}

static void
both_forms_of_the_nd_option_are_told_apart(void **state __rte_unused)
{
	/* With no flag, a small QPN and a GUID that ends in zeros, each has zeros at both ends. */
#define AWKWARD "00000048 fe80000000000000 0002c90300010000"
	assert_option("0103 0000" ADDR_A, ADDR_A, RTE_PMD_IPOIB_ND_STANDARD);
	assert_option("0103" ADDR_A "0000", ADDR_A, RTE_PMD_IPOIB_ND_FREEBSD);
	assert_option("0103 0000" AWKWARD, AWKWARD, RTE_PMD_IPOIB_ND_STANDARD);
	assert_option("0103" AWKWARD "0000", AWKWARD, RTE_PMD_IPOIB_ND_FREEBSD);
}

static void
note_group(void *text, const struct ipoib_group_record *record)
{
	const struct ipoib_ip_group *group = &record->group;
	char *end = strchr(text, '\0');

	*end++ = ipoib_record_is_join(record) ? '+' : '-';
	inet_ntop(group->is_ipv6 ? AF_INET6 : AF_INET, group->bytes, end, INET6_ADDRSTRLEN);
}

static const char *
scan(const uint8_t *datagram, size_t len)
{
	static char text[4096];
	uint8_t *packet = exact_copy(datagram + 4, len - 4);
	rte_be16_t ether_type;

	text[0] = '\0';
	memcpy(&ether_type, datagram, sizeof(ether_type));
	ipoib_membership_scan(ether_type, packet, len - 4, note_group, text);
	free(packet);
	return text;
}

#define IGMP "08000000 46c00020 00004000 01020000 c0000201 e0000016 94040000"
#define MLD                                                           \
	"86dd0000 60000000 00240001 fe800000000000000000000000000001" \
	"ff020000000000000000000000000016 3a00050200000100"
#define GROUP6(last) "ff0500000000000000000000000000" last

static const char *const reports[][2] = {
	{IGMP "16000000 ef010203", "+239.1.2.3"},
	{IGMP "12000000 ef010203", "+239.1.2.3"},
	{IGMP "17000000 ef010203", "-239.1.2.3"},
	{IGMP "11000000 ef010203", ""},
	{IGMP "16000000 c0000201", ""},
	{IGMP "22000000 00000005 04000000 ef000001 03010000 ef000002 aaaaaaaa"
	      "05000001 e8000003 c0000209 06000001 e8000004 c0000209 01000001 e8000005 c0000209",
	 "+239.0.0.1-239.0.0.2+232.0.0.3-232.0.0.4+232.0.0.5"},
	{MLD "83000000 00000000" GROUP6("01"), "+ff05::1"},
	{MLD "84000000 00000000" GROUP6("01"), "-ff05::1"},
	{MLD "8f000000 00000002 04000000" GROUP6("02") "03000000" GROUP6("03"), "+ff05::2-ff05::3"},
	{LINUX_DAD_PROBE, "+ff02::1:ff00:a01"},
	{LINUX_NEIGHBOR_SOLICITATION, "+ff02::1:ff00:a01"},
	{LINUX_NEIGHBOR_ADVERTISEMENT, "+ff02::1:ff00:b02"},
	{LINUX_ECHO_REQUEST, ""},
};

static void
reports_name_their_groups(void **state __rte_unused)
{
	for (size_t i = 0; i < RTE_DIM(reports); i++) {
		uint8_t bytes[256];

		assert_string_equal(scan(bytes, unhex(reports[i][0], bytes)), reports[i][1]);
	}
}

static void
a_report_that_is_cut_short_names_no_more(void **state __rte_unused)
{
	uint64_t seed = 11;

	for (int round = 0; round < 100000; round++) {
		const char *const *report = reports[round % RTE_DIM(reports)];
		uint8_t bytes[256];
		const size_t len = 4 + next_random(&seed) % (unhex(report[0], bytes) - 3);
		const char *found = scan(bytes, len);

		assert_memory_equal(found, report[1], strlen(found));
		damage(&seed, bytes, len);
		assert_null(strstr(scan(bytes, len), "+192."));
	}
}

struct audience {
	struct ipoib_reporters reporters;
	struct rte_ether_addr sender;
	bool listens;
};

static void
follow_record(void *context, const struct ipoib_group_record *record)
{
	struct audience *audience = context;

	audience->listens = ipoib_reporters_update(&audience->reporters, &audience->sender, record);
}

static bool
listens_after(struct audience *audience, uint8_t host, const char *report)
{
	uint8_t bytes[256];
	const size_t len = unhex(report, bytes);
	rte_be16_t ether_type;

	memcpy(&ether_type, bytes, sizeof(ether_type));
	audience->sender.addr_bytes[5] = host;
	ipoib_membership_scan(ether_type, bytes + 4, len - 4, follow_record, audience);
	return audience->listens;
}

#define V3(type, count) IGMP "22000000 00000001" type "0000" count "e8000001"
#define MLD2(type, count) MLD "8f000000 00000001" type "0000" count GROUP6("01")
#define SOURCE6(last) "20010db80000000000000000000000" last

static void
a_group_lasts_until_its_last_listener_and_source_are_gone(void **state __rte_unused)
{
	static const struct {
		const char *report;
		uint8_t host;
		bool listens;
	} steps[] = {
		{IGMP "16000000 e8000001", 1, true},
		{V3("04", "00"), 2, true},
		{IGMP "17000000 e8000001", 1, true},
		{IGMP "17000000 e8000001", 1, true},
		/* Who excludes sources still listens to the rest, whatever it answers to a query.
		 */
		{V3("01", "01") "c0000208", 2, true},
		{V3("06", "02") "c0000208 00000000", 2, true},
		{V3("03", "01") "c0000209", 2, true},
		{V3("06", "01") "c0000209", 1, true},
		{V3("06", "01") "c0000209", 2, false},
		{MLD2("05", "02") SOURCE6("01") SOURCE6("02"), 1, true},
		{MLD2("01", "01") SOURCE6("01"), 1, true},
		{MLD2("06", "01") SOURCE6("01"), 1, true},
		{MLD2("06", "01") SOURCE6("02"), 1, false},
		/* These two groups have one MGID. */
		{MLD2("05", "01") SOURCE6("01"), 1, true},
		{MLD "83000000 00000000 ff020000000000000000000000000001", 1, true},
		{MLD2("03", "00"), 1, true},
		{MLD "84000000 00000000 ff020000000000000000000000000001", 1, false},
	};
	struct audience audience = {0};

	for (size_t i = 0; i < RTE_DIM(steps); i++)
		if (listens_after(&audience, steps[i].host, steps[i].report) != steps[i].listens)
			fail_msg("wrong after step %zu", i);
	ipoib_reporters_free(&audience.reporters);
}

static void
a_group_with_too_many_listeners_stays(void **state __rte_unused)
{
	struct audience audience = {0};

	for (int hosts = 64; hosts <= 65; hosts++) {
		for (int i = 0; i < hosts; i++)
			assert_true(listens_after(&audience, i, V3("04", "00")));
		for (int i = 1; i < hosts; i++)
			assert_true(listens_after(&audience, i, V3("03", "00")));
		assert_int_equal(listens_after(&audience, 0, V3("03", "00")), hosts == 65);
	}
	ipoib_reporters_free(&audience.reporters);
}

/* An IPv4 packet with a DHCP message of an Ethernet client, 02:00:00:00:00:07, and good checksums.
 */
static size_t
dhcp_packet(uint8_t *packet, const char *ciaddr_to_giaddr, const char *options)
{
	struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)packet;
	struct rte_udp_hdr *udp = (struct rte_udp_hdr *)(ip + 1);
	size_t len = 264;

	memset(packet, 0, len);
	unhex("45000000 00000000 40110000 00000000 ffffffff 00440043 00000000"
	      "01010600 12345678 00000000",
	      packet);
	unhex(ciaddr_to_giaddr, packet + 40);
	unhex("020000000007", packet + 56);
	len += unhex("63825363", packet + len);
	len += unhex(options, packet + len);
	ip->total_length = rte_cpu_to_be_16(len);
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	udp->dgram_len = rte_cpu_to_be_16(len - sizeof(*ip));
	udp->dgram_cksum = rte_ipv4_udptcp_cksum(ip, udp);
	return len;
}

static bool
checksums_are_good(const uint8_t *packet)
{
	return rte_raw_cksum(packet, 20) == 0xffff &&
	       rte_ipv4_udptcp_cksum_verify((const struct rte_ipv4_hdr *)packet, packet + 20) == 0;
}

static void
dhcp_takes_the_form_of_rfc_4390_and_comes_back(void **state __rte_unused)
{
	uint8_t packet[512] __rte_aligned(4);
	struct ipoib_dhcp_client client;
	size_t len = dhcp_packet(packet, "", "350101 ff");
	uint32_t xid;

	len = ipoib_dhcp_request_from_ether(packet, len, GUID, &client);
	assert_hex_equal(packet + 28, 12, "01200000 12345678 00008000");
	assert_hex_equal(packet + 56, 16, "00000000000000000000000000000000");
	assert_hex_equal(packet + 268, len - 268,
			 "350101 3d11 ff 00000007 0003 0020 0200000000000a01 ff");
	assert_true(checksums_are_good(packet));
	assert_int_equal(client.xid, 0x12345678);

	/* The server's reply echoes all this. Swapping the ports leaves the checksum as it is. */
	assert_false(ipoib_dhcp_is_reply(packet, len, &xid));
	unhex("00430044", packet + 20);
	unhex("0220", packet + 28);
	unhex("7f00", packet + 38);
	assert_true(checksums_are_good(packet) && ipoib_dhcp_is_reply(packet, len, &xid));
	assert_int_equal(xid, client.xid);
	ipoib_dhcp_reply_to_ether(packet, GUID, &client.mac);
	assert_hex_equal(packet + 28, 3, "020106");
	assert_hex_equal(packet + 56, 6, "020000000007");
	assert_hex_equal(packet + 268, len - 268,
			 "350101 00000000000000000000000000000000000000 ff");
	assert_true(checksums_are_good(packet));
}

static void
dhcp_keeps_a_clients_identifier_and_leaves_relays_alone(void **state __rte_unused)
{
	uint8_t packet[512] __rte_aligned(4);
	struct ipoib_dhcp_client client;
	size_t len = dhcp_packet(packet, "c0000207", "350103 3d07 01020000000007 ff");

	assert_int_equal(ipoib_dhcp_request_from_ether(packet, len, GUID, &client), len);
	assert_hex_equal(packet + 268, len - 268, "350103 3d07 01020000000007 ff");
	/* A client that is renewing has an address, and needs no broadcast. */
	assert_hex_equal(packet + 38, 2, "0000");
	assert_true(checksums_are_good(packet));

	len = dhcp_packet(packet, "00000000 00000000 00000000 c0000209", "350101 ff");
	assert_int_equal(ipoib_dhcp_request_from_ether(packet, len, GUID, &client), 0);
	assert_hex_equal(packet + 28, 3, "010106");
}

static void
rewriting_dhcp_neither_breaks_nor_mends_a_checksum(void **state __rte_unused)
{
	uint64_t seed = 12;
	int rewritten = 0;

	for (int round = 0; round < 50000; round++) {
		uint8_t model[512] __rte_aligned(4) = {0};
		const size_t len =
			dhcp_packet(model, "", round % 2 != 0 ? "350101 0c02 6162 ff 00" : "3501");
		struct ipoib_dhcp_client client;
		uint8_t *packet;
		bool was_good;

		damage(&seed, model + 260, len - 260);
		was_good = checksums_are_good(model);
		packet = exact_copy(model, len + IPOIB_DHCP_GROWTH);
		if (ipoib_dhcp_request_from_ether(packet, len, GUID, &client) != 0) {
			assert_int_equal(checksums_are_good(packet), was_good);
			rewritten++;
		}
		free(packet);
	}
	assert_in_range(rewritten, 5000, 45000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(groups_map_as_on_linux_and_their_macs_lead_back),
		cmocka_unit_test(both_forms_of_the_nd_option_are_told_apart),
		cmocka_unit_test(reports_name_their_groups),
		cmocka_unit_test(a_report_that_is_cut_short_names_no_more),
		cmocka_unit_test(a_group_lasts_until_its_last_listener_and_source_are_gone),
		cmocka_unit_test(a_group_with_too_many_listeners_stays),
		cmocka_unit_test(dhcp_takes_the_form_of_rfc_4390_and_comes_back),
		cmocka_unit_test(dhcp_keeps_a_clients_identifier_and_leaves_relays_alone),
		cmocka_unit_test(rewriting_dhcp_neither_breaks_nor_mends_a_checksum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
