/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing, against a host that speaks IPoIB. */

#include "fixture.h"

#define OWN_MAC "020000000002"
#define OWN_IP "c0000202"
#define HOST_IP "c0000201"
#define FAR_IP "c6336407"
#define IP_LEN 100

struct bytes {
	uint32_t len;
	uint8_t data[2100];
};

static void
add(struct bytes *bytes, const void *more, uint32_t len)
{
	memcpy(bytes->data + bytes->len, more, len);
	bytes->len += len;
}

static void
add_hex(struct bytes *bytes, const char *hex)
{
	bytes->len += unhex(hex, bytes->data + bytes->len);
}

static void
add_ip(struct bytes *bytes, const char *source, uint32_t len)
{
	add(bytes, (uint8_t[]){0x45, 0, len >> 8, len}, 4);
	add_hex(bytes, "00000000 40fd0000");
	add_hex(bytes, source);
	add(bytes, numbered_datagram(len, len), len - 16);
}

static struct bytes
ip_datagram(const char *source, uint32_t len)
{
	struct bytes datagram = {0};

	add_hex(&datagram, "08000000");
	add_ip(&datagram, source, len);
	return datagram;
}

static struct bytes
ip_frame(const struct rte_ether_addr *to, uint32_t len)
{
	struct bytes frame = {0};

	add(&frame, to, sizeof(*to));
	add_hex(&frame, OWN_MAC "0800");
	add_ip(&frame, OWN_IP, len);
	frame.len = RTE_MAX(frame.len, 60u);
	return frame;
}

static void
send_frame(struct bytes frame)
{
	/* A full frame is longer than the data room, so it starts in the headroom, as ours do. */
	struct rte_mbuf *m = mbuf_with(pool, "", 0);

	m->data_off -= 32;
	memcpy(rte_pktmbuf_append(m, frame.len), frame.data, frame.len);
	port_send(m);
}

static const struct verbs_packet *
expect_datagram(struct bytes datagram)
{
	return host_expect(datagram.data, datagram.len);
}

static struct bytes
arp_datagram(const char *opcode, struct rte_pmd_ipoib_addr sender, const char *sender_ip,
	     struct rte_pmd_ipoib_addr target, const char *target_ip)
{
	struct bytes datagram = {0};

	add_hex(&datagram, "08060000 0020 0800 14 04");
	add_hex(&datagram, opcode);
	add(&datagram, &sender, sizeof(sender));
	add_hex(&datagram, sender_ip);
	add(&datagram, &target, sizeof(target));
	add_hex(&datagram, target_ip);
	return datagram;
}

/* Returns the source MAC of the frame that the datagram becomes. */
static struct rte_ether_addr
host_sends(unsigned int qp, struct bytes datagram)
{
	struct rte_ether_hdr hdr;
	struct rte_mbuf *m;

	verbs_host_send(host, qp, port_qpn(port), datagram.data, datagram.len);
	m = port_receive();
	hdr = *rte_pktmbuf_mtod(m, struct rte_ether_hdr *);
	assert_memory_equal(&hdr.dst_addr, "\2\0\0\0\0\2", RTE_ETHER_ADDR_LEN);
	assert_memory_equal(&hdr.ether_type, datagram.data, 2);
	assert_true(rte_is_valid_assigned_ether_addr(&hdr.src_addr));
	if (hdr.ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4)) {
		assert_int_equal(m->pkt_len, datagram.len + 10);
		assert_memory_equal(rte_pktmbuf_mtod_offset(m, void *, 14), datagram.data + 4,
				    datagram.len - 4);
	}
	rte_pktmbuf_free(m);
	return hdr.src_addr;
}

static struct bytes
request_from(struct rte_pmd_ipoib_addr addr)
{
	return arp_datagram("0001", addr, HOST_IP, (struct rte_pmd_ipoib_addr){0}, OWN_IP);
}

static void
expect_reaches(const struct rte_ether_addr *mac, unsigned int qp)
{
	send_frame(ip_frame(mac, IP_LEN));
	assert_int_equal(expect_datagram(ip_datagram(OWN_IP, IP_LEN))->to_qpn,
			 host->qps[qp]->qp_num);
}

/* Returns the MAC once frames to it no longer take the detour through control. */
static struct rte_ether_addr
meet_host(void)
{
	const struct rte_ether_addr mac = host_sends(0, request_from(verbs_host_addr(host, 0)));

	wait_until((rte_eth_stats_reset(port), expect_reaches(&mac, 0),
		    port_xstat(port, "tx_held") == 0));
	return mac;
}

static void
arp_changes_form_in_both_directions(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr theirs = verbs_host_addr(host, 0);
	const struct rte_pmd_ipoib_addr ours = port_info(port).addr;
	const struct rte_ether_addr mac = host_sends(0, request_from(theirs));
	struct bytes frame = {0};

	add(&frame, &mac, sizeof(mac));
	add_hex(&frame, OWN_MAC "0806 0001080006040002" OWN_MAC OWN_IP);
	add(&frame, &mac, sizeof(mac));
	add_hex(&frame, HOST_IP);
	send_frame(frame);
	expect_datagram(arp_datagram("0002", ours, OWN_IP, theirs, HOST_IP));

	verbs_host_join(host);
	frame.len = 0;
	add_hex(&frame, "ffffffffffff" OWN_MAC "0806 0001080006040001" OWN_MAC OWN_IP
			"000000000000" HOST_IP);
	send_frame(frame);
	expect_datagram(
		arp_datagram("0001", ours, OWN_IP, (struct rte_pmd_ipoib_addr){0}, HOST_IP));
}

static void
ip_crosses_at_every_size_under_one_mac(void **state __rte_unused)
{
	const struct rte_ether_addr mac = meet_host();

	for (uint32_t len = 20; len <= 2044; len += len < 70 || len > 2030 ? 1 : 29) {
		const struct rte_ether_addr source = host_sends(0, ip_datagram(FAR_IP, len));

		assert_memory_equal(&source, &mac, sizeof(mac));
		send_frame(ip_frame(&mac, len));
		expect_datagram(ip_datagram(OWN_IP, len));
	}
	send_frame(ip_frame(&mac, 2045));
	rte_pktmbuf_free(port_receive());
	expect_xstat("too_big_answers", 1);
	expect_xstat("tx_drop_oversize", 1);
	expect_xstat("tx_held", 0);
}

static void
a_reply_reaches_the_sender_whichever_queue_pair_it_used(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr announced = verbs_host_addr(host, 0);
	const struct bytes request = request_from(announced);
	struct rte_ether_addr mac;

	/* Back to back, so that control may not have heard of the ARP when the packet comes. */
	verbs_host_send(host, 0, port_qpn(port), request.data, request.len);
	rte_pktmbuf_free(port_receive());
	mac = host_sends(1, ip_datagram(HOST_IP, IP_LEN));
	expect_reaches(&mac, 0);
	mac = host_sends(1, ip_datagram(HOST_IP, IP_LEN));
	assert_int_equal(mac.addr_bytes[0], 0x02);
	expect_reaches(&mac, 0);
}

static void
a_reply_reaches_a_sender_that_never_used_arp(void **state __rte_unused)
{
	const struct rte_ether_addr known = meet_host();
	const struct rte_ether_addr stranger = host_sends(1, ip_datagram(FAR_IP, IP_LEN));

	expect_reaches(&stranger, 1);
	expect_reaches(&known, 0);
}

static void
a_reply_to_a_held_packet_reaches_the_application(void **state __rte_unused)
{
	const struct rte_ether_addr mac = host_sends(0, request_from(verbs_host_addr(host, 0)));
	const struct bytes reply = ip_datagram(HOST_IP, IP_LEN);
	uint32_t from_qpn;
	struct rte_mbuf *m;

	send_frame(ip_frame(&mac, IP_LEN));
	from_qpn = expect_datagram(ip_datagram(OWN_IP, IP_LEN))->from_qpn;
	assert_int_not_equal(from_qpn, port_qpn(port));
	verbs_host_send(host, 0, from_qpn, reply.data, reply.len);
	m = port_receive();
	assert_memory_equal(rte_pktmbuf_mtod_offset(m, void *, 6), &mac, sizeof(mac));
	assert_memory_equal(rte_pktmbuf_mtod_offset(m, void *, 14), reply.data + 4, IP_LEN);
	rte_pktmbuf_free(m);
}

#define HOST_IP6 "fe800000000000000000000000000001"
#define OWN_IP6 "fe800000000000000000000000000002"

static struct bytes
nd_datagram(const char *from, const char *to, const char *type, struct rte_pmd_ipoib_addr addr,
	    bool as_freebsd)
{
	const bool is_answer = strcmp(type, "88") == 0;
	struct bytes datagram = {0};
	uint16_t checksum;

	add_hex(&datagram, "86dd0000 60000000 00303aff");
	add_hex(&datagram, from);
	add_hex(&datagram, to);
	add_hex(&datagram, type);
	add_hex(&datagram, "000000 00000000" OWN_IP6);
	add_hex(&datagram, is_answer ? "0203" : "0103");
	add_hex(&datagram, as_freebsd ? "" : "0000");
	add(&datagram, &addr, sizeof(addr));
	add_hex(&datagram, as_freebsd ? "0000" : "");
	checksum = rte_ipv6_udptcp_cksum((struct rte_ipv6_hdr *)(datagram.data + 4),
					 datagram.data + 44);
	memcpy(datagram.data + 46, &checksum, sizeof(checksum));
	return datagram;
}

static struct bytes
advertisement_frame(const struct rte_ether_addr *to)
{
	struct bytes packet = {0};
	struct bytes frame = {0};
	uint16_t checksum;

	add_hex(&packet,
		"60000000 00203aff" OWN_IP6 HOST_IP6 "88000000 00000000" OWN_IP6 "0201" OWN_MAC);
	checksum = rte_ipv6_udptcp_cksum((struct rte_ipv6_hdr *)packet.data, packet.data + 40);
	memcpy(packet.data + 42, &checksum, sizeof(checksum));
	add(&frame, to, sizeof(*to));
	add_hex(&frame, OWN_MAC "86dd");
	add(&frame, packet.data, packet.len);
	return frame;
}

static void
each_neighbor_is_answered_in_its_own_form(void **state __rte_unused)
{
	for (unsigned int qp = 0; qp < 2; qp++) {
		const bool is_freebsd = qp == 1;
		const struct rte_ether_addr mac =
			host_sends(qp, nd_datagram(HOST_IP6, OWN_IP6, "87",
						   verbs_host_addr(host, qp), is_freebsd));

		send_frame(advertisement_frame(&mac));
		assert_int_equal(expect_datagram(nd_datagram(OWN_IP6, HOST_IP6, "88",
							     port_info(port).addr, is_freebsd))
					 ->to_qpn,
				 host->qps[qp]->qp_num);
	}
}

static void
shared_and_refused_frames_stay_untouched(void **state __rte_unused)
{
	const struct rte_ether_addr mac = meet_host();
	const struct bytes frame = ip_frame(&mac, IP_LEN);
	struct rte_mbuf *shared = mbuf_with(pool, frame.data, frame.len);
	struct rte_mbuf *pkts[DESCRIPTORS + 50];
	uint16_t sent;

	rte_mbuf_refcnt_update(shared, 1);
	port_send(shared);
	port_send(rte_pktmbuf_clone(shared, pool));
	for (size_t i = 0; i < RTE_DIM(pkts); i++)
		pkts[i] = mbuf_with(pool, frame.data, frame.len);
	sent = rte_eth_tx_burst(port, 0, pkts, RTE_DIM(pkts));
	assert_in_range(sent, 1, DESCRIPTORS);
	for (int i = 0; i < 2 + sent; i++)
		expect_datagram(ip_datagram(OWN_IP, IP_LEN));

	for (size_t i = sent; i < RTE_DIM(pkts); i++) {
		assert_int_equal(pkts[i]->data_len, frame.len);
		assert_memory_equal(rte_pktmbuf_mtod(pkts[i], void *), frame.data, frame.len);
		rte_pktmbuf_free(pkts[i]);
	}
	assert_memory_equal(rte_pktmbuf_mtod(shared, void *), frame.data, frame.len);
	rte_pktmbuf_free(shared);
}

/* A frame of each kind that the driver treats in a way of its own. */
enum kind {
	IPV4,
	SHORT_IPV4,
	IPV6,
	ARP,
	ND,
	DHCP,
	KINDS,
};

static struct bytes
frame_of_kind(enum kind kind, const struct rte_ether_addr *to)
{
	struct bytes frame = {0};

	if (kind == IPV4 || kind == SHORT_IPV4)
		return ip_frame(to, kind == IPV4 ? IP_LEN : 41);
	if (kind == ND)
		return advertisement_frame(to);
	add(&frame, to, sizeof(*to));
	add_hex(&frame, OWN_MAC);
	if (kind == IPV6) {
		add_hex(&frame, "86dd 60000000 0004fd40" OWN_IP6 HOST_IP6 "01020304");
	} else if (kind == ARP) {
		add_hex(&frame, "0806 0001080006040001" OWN_MAC OWN_IP "000000000000" HOST_IP);
	} else {
		add_hex(&frame,
			"0800 45000110 00000000 40110000" OWN_IP HOST_IP "00440043 00fc0000"
			"01010600 12345678 00000000" OWN_IP "00000000 00000000 00000000" OWN_MAC);
		frame.len += 10 + 64 + 128;
		add_hex(&frame, "63825363 350103 ff");
	}
	return frame;
}

/* Control sends ND, so the order of a burst's datagrams is open. This sum does not depend on it. */
static uint64_t
sum_of_next_datagrams(unsigned int count)
{
	static struct verbs_packet packet;
	uint64_t sum = 0;

	for (; count > 0; count--) {
		wait_until(verbs_host_poll(host, &packet));
		for (uint32_t i = 0; i < packet.len; i++)
			sum += (uint64_t)(i + 1) * packet.bytes[i];
	}
	return sum;
}

/* As Pktgen does: the buffers are written once, and go out as they come from the pool. */
static void
a_generator_sends_the_same_buffers_again_and_again(void **state __rte_unused)
{
	const struct rte_ether_addr mac = host_sends(0, request_from(verbs_host_addr(host, 0)));
	struct rte_mbuf *all[40];
	struct rte_mempool *buffers =
		rte_pktmbuf_pool_create("generator", RTE_DIM(all), 0, 0, 512, SOCKET_ID_ANY);
	struct bytes frames[RTE_DIM(all)];
	uint64_t first_sum = 0;

	for (size_t i = 0; i < RTE_DIM(all); i++) {
		frames[i] = frame_of_kind(i < 2 * KINDS ? i % KINDS : IPV4, &mac);
		all[i] = mbuf_with(buffers, frames[i].data, frames[i].len);
	}
	rte_pktmbuf_free_bulk(all, RTE_DIM(all));
	/* The first round is held for the path. Later ones go round the ring in many alignments. */
	for (int round = 0; round < 70; round++) {
		struct rte_mbuf *pkts[RTE_DIM(all)];
		uint64_t sum;

		wait_until(rte_eth_tx_done_cleanup(port, 0, 0) >= 0 &&
			   rte_mempool_get_bulk(buffers, (void **)pkts, RTE_DIM(pkts)) == 0);
		for (size_t i = 0; i < RTE_DIM(all); i++)
			assert_packet_equal(all[i], frames[i].data, frames[i].len);
		for (size_t sent = 0; sent < RTE_DIM(pkts);)
			sent += rte_eth_tx_burst(port, 0, pkts + sent,
						 round % 4 == 3 ? 1 : RTE_DIM(pkts) - sent);
		sum = sum_of_next_datagrams(RTE_DIM(pkts));
		first_sum = round == 0 ? sum : first_sum;
		assert_int_equal(sum, first_sum);
	}
	assert_int_equal(port_stats(port).oerrors, 0);
	require(rte_eth_dev_stop(port) == 0);
	pool_destroy(buffers);
}

static struct bytes
with_priority_tag(struct bytes frame)
{
	memmove(frame.data + 16, frame.data + 12, frame.len - 12);
	unhex("8100 a000", frame.data + 12);
	frame.len += 4;
	return frame;
}

static void
a_frame_with_a_priority_tag_is_sent_as_one_without(void **state __rte_unused)
{
	const struct rte_ether_addr mac = host_sends(0, request_from(verbs_host_addr(host, 0)));
	struct bytes frame;
	struct rte_mbuf *m;

	/* The first is held for the path. */
	for (int i = 0; i < 2 * KINDS; i++) {
		uint64_t sum;

		frame = frame_of_kind(i % KINDS, &mac);
		send_frame(with_priority_tag(frame));
		sum = sum_of_next_datagrams(1);
		send_frame(frame);
		assert_int_equal(sum_of_next_datagrams(1), sum);
	}
	send_frame(with_priority_tag(ip_frame(&mac, 2044)));
	expect_datagram(ip_datagram(OWN_IP, 2044));

	frame = with_priority_tag(ip_frame(&mac, 2045));
	port_send(mbuf_with(pool, frame.data, frame.len));
	m = port_receive();
	assert_hex_equal(rte_pktmbuf_mtod_offset(m, void *, 34), 2, "0304");
	assert_memory_equal(rte_pktmbuf_mtod_offset(m, void *, 42), frame.data + 18, 28);
	rte_pktmbuf_free(m);
}

static void
a_first_frame_that_is_too_long_for_its_path_is_answered(void **state __rte_unused)
{
	for (unsigned int is_ipv6 = 0; is_ipv6 < 2; is_ipv6++) {
		const struct rte_ether_addr mac =
			host_sends(is_ipv6, request_from(verbs_host_addr(host, is_ipv6)));
		struct bytes frame = frame_of_kind(is_ipv6 ? IPV6 : IPV4, &mac);
		const uint8_t *message;
		struct rte_mbuf *m;

		frame.len = 14 + 2045;
		send_frame(frame);
		m = port_receive();
		message = rte_pktmbuf_mtod_offset(m, const uint8_t *, is_ipv6 ? 54 : 34);
		assert_hex_equal(message, 2, is_ipv6 ? "0200" : "0304");
		assert_hex_equal(message + 6, 2, "07fc");
		rte_pktmbuf_free(m);
		assert_int_equal(port_xstat(port, "tx_held"), 1 + is_ipv6);
	}
}

static void
what_cannot_be_carried_is_counted_by_reason(void **state __rte_unused)
{
	static const char *const frames[][2] = {
		{"020000000099" OWN_MAC "0800 45000014 00000000 40fd0000" OWN_IP HOST_IP,
		 "tx_drop_unknown_mac"},
		{"ffffffffffff" OWN_MAC "8100 0001 0800", "tx_drop_ether_type"},
		{"ffffffffffff" OWN_MAC "0806 0001080006040001", "tx_drop_malformed"},
		{"ffffffffffff" OWN_MAC "08", "tx_drop_runt"},
		{"01005e010203" OWN_MAC "0800 45000014 00000000 40fd0000" OWN_IP "ef010203",
		 "tx_drop_no_group"},
	};
	const struct bytes request = request_from(verbs_host_addr(host, 0));

	for (size_t i = 0; i < RTE_DIM(frames); i++) {
		struct bytes frame = {0};

		add_hex(&frame, frames[i][0]);
		send_frame(frame);
		expect_xstat(frames[i][1], 1);
	}
	verbs_host_send(host, 0, port_qpn(port), request.data, request.len - 1);
	expect_xstat("rx_drop_malformed", 1);
	verbs_host_send(host, 0, port_qpn(port), "\x88\xca\0\0", 4);
	expect_xstat("rx_drop_ether_type", 1);
}

static void
flood_does_not_push_out_a_host_in_use(bool of_nd)
{
	const struct rte_ether_addr mac = meet_host();
	const uint64_t queries = port_xstat(port, "sa_queries");
	struct rte_pmd_ipoib_addr invented = verbs_host_addr(host, 1);
	const struct rte_pmd_ipoib_info self = port_info(port);
	struct rte_mbuf *pkts[32];

	for (uint32_t i = 1; port_xstat(port, "peers_evicted") < 100; i++) {
		struct bytes request;

		require(i < 100000);
		memcpy(invented.gid + 8, &i, sizeof(i));
		request = of_nd ? nd_datagram(HOST_IP6, OWN_IP6, "87", invented, false)
				: arp_datagram("0001", invented, FAR_IP, self.addr, OWN_IP);
		verbs_host_send(host, 1, port_qpn(port), request.data, request.len);
		rte_pktmbuf_free_bulk(pkts, rte_eth_rx_burst(port, 0, pkts, RTE_DIM(pkts)));
	}
	expect_reaches(&mac, 0);
	/* Only the periodic join: hosts that were merely overheard cost the SA nothing. */
	assert_true(port_xstat(port, "sa_queries") - queries < 50);
}

static void
a_flood_of_arp_does_not_push_out_a_host_in_use(void **state __rte_unused)
{
	flood_does_not_push_out_a_host_in_use(false);
}

static void
a_flood_of_nd_does_not_push_out_a_host_in_use(void **state __rte_unused)
{
	flood_does_not_push_out_a_host_in_use(true);
}

static int
set_up_with_peer(void **state __rte_unused)
{
	char devargs[sizeof("peer=") + RTE_PMD_IPOIB_ADDR_FMT_SIZE] = "peer=";
	struct rte_pmd_ipoib_addr addr;

	host = verbs_host_open(2, 64);
	addr = verbs_host_addr(host, 1);
	rte_pmd_ipoib_addr_format(devargs + strlen(devargs), &addr);
	fixture_open(devargs);
	return 0;
}

static void
unknown_macs_go_to_the_peer_devarg(void **state __rte_unused)
{
	const struct rte_ether_addr unknown = {{2, 0, 0, 0, 0, 0x99}};
	const struct bytes request = request_from(verbs_host_addr(host, 0));
	struct rte_ether_addr known;
	struct rte_mbuf *m;

	verbs_host_send(host, 0, port_qpn(port), request.data, request.len);
	m = port_receive();
	known = rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->src_addr;
	rte_pktmbuf_free(m);
	for (int i = 0; i < 50; i++) {
		expect_reaches(&known, 0);
		expect_reaches(&unknown, 1);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		ethernet_test(arp_changes_form_in_both_directions),
		ethernet_test(ip_crosses_at_every_size_under_one_mac),
		ethernet_test(a_reply_reaches_the_sender_whichever_queue_pair_it_used),
		ethernet_test(a_reply_reaches_a_sender_that_never_used_arp),
		ethernet_test(a_reply_to_a_held_packet_reaches_the_application),
		ethernet_test(each_neighbor_is_answered_in_its_own_form),
		ethernet_test(shared_and_refused_frames_stay_untouched),
		ethernet_test(a_generator_sends_the_same_buffers_again_and_again),
		ethernet_test(a_frame_with_a_priority_tag_is_sent_as_one_without),
		ethernet_test(a_first_frame_that_is_too_long_for_its_path_is_answered),
		ethernet_test(what_cannot_be_carried_is_counted_by_reason),
		ethernet_test(a_flood_of_arp_does_not_push_out_a_host_in_use),
		ethernet_test(a_flood_of_nd_does_not_push_out_a_host_in_use),
		cmocka_unit_test_setup_teardown(unknown_macs_go_to_the_peer_devarg,
						set_up_with_peer, tear_down),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
