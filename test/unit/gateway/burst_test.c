/* SPDX-License-Identifier: BSD-3-Clause */

/* The fast loop's paths against each other and against the slow path's checks, and its tries
 * against a list. */

#include <rte_cpuflags.h>
#include <rte_vect.h>

#include "datapath/burst.h"
#include "rig.h"

#define ROUTES 2000
#define MULTICAST_FLAG (UINT64_C(1) << 37)

static struct ip_prefix prefixes[ROUTES];

/* Few values for each byte, so that prefixes nest and addresses hit them. */
static struct ip_addr
random_address(uint32_t family)
{
	static const uint8_t values[] = {0, 1, 0x7f, 0x80, 0xc1, 0xff};
	struct ip_addr addr = {.family = family, .bytes = {0x20 + random_below(2)}};

	for (int i = 1; i < ip_bits(&addr) / 8; i++)
		addr.bytes[i] = i > 5 && i < 14 ? 0 : values[random_below(RTE_DIM(values))];
	return addr;
}

/* Route n goes via the host n % 200 + 2. */
static int
set_up(void **state __rte_unused)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs(WEST_SECTION
	      "source_check = strict\n"
	      "address = 2001:db8::1/64\n[interface east]\ndevice = net_ring_1\n"
	      "address = 198.18.0.1/16\n[routes]\nroute = default via 198.51.100.254\n",
	      out);
	for (unsigned int n = 0; n < ROUTES;) {
		struct ip_prefix prefix = {random_address(n % 2 ? AF_INET6 : AF_INET), 0};
		unsigned int same = 0;

		prefix.length = 7 + random_below(ip_bits(&prefix.addr) - 6);
		prefixes[n] = ip_prefix_network(&prefix);
		while (ip_prefix_compare(&prefixes[same], &prefixes[n]) != 0)
			same++;
		if (same < n && n % 2 == 0)
			prefixes[n] =
				(struct ip_prefix){ip_addr_v4(htonl(0x22000000 + (n << 8))), 24};
		else if (same < n)
			continue;
		fprintf(out,
			n % 2 ? "route = %s via 2001:db8::%x\n" : "route = %s via 198.51.100.%u\n",
			ip_prefix_text(&prefixes[n]).text, n % 200 + 2);
		n++;
	}
	fclose(out);
	rig_start(text);
	free(text);
	return 0;
}

static void
tries_find_the_longest_prefix(void **state __rte_unused)
{
	for (int round = 0; round < 4000; round++) {
		const struct ip_addr addr = random_address(round % 2 ? AF_INET6 : AF_INET);
		const struct route_target *target =
			route_lookup(rig->plan, &rig->plan->tables[0], &addr);
		int best = -1;

		for (int n = 0; n < ROUTES; n++) {
			if (ip_prefix_contains(&prefixes[n], &addr) &&
			    (best < 0 || prefixes[n].length > prefixes[best].length))
				best = n;
		}
		if (best < 0)
			assert_int_equal(target->key.addr.bytes[3], round % 2 ? 0 : 254);
		else
			assert_int_equal(target->key.addr.bytes[round % 2 ? 15 : 3],
					 best % 200 + 2);
	}
}

static struct rte_mbuf *
random_frame(bool is_ipoib)
{
	static const uint8_t edges[] = {0, 1, 2, 19, 20, 0x45, 126, 127, 128, 223, 224, 0xfe, 0xff};
	struct rte_mbuf *m = udp_frame(A, "198.18.0.0", 20 + random_below(60));
	struct rte_ipv4_hdr *ip = &frame_of(m)->ip;

	ip->dst_addr = random_below(2) ? random_address(AF_INET).v4
				       : ip->dst_addr | htonl(random_below(65536));
	if (random_below(2))
		ip->src_addr = random_below(2) ? random_address(AF_INET).v4 : ip->dst_addr;
	ip->packet_id = random_below(65536);
	/* So that the new checksum is about to wrap. */
	if (random_below(8) == 0) {
		ip->packet_id = 0;
		ip->packet_id = frame_of(sealed(m))->ip.hdr_checksum + random_below(4);
	}
	if (random_below(3) == 0)
		((uint8_t *)frame_of(m))[random_below(34)] = edges[random_below(RTE_DIM(edges))];
	if (random_below(8) > 0 && rte_ipv4_hdr_len(ip) == sizeof(*ip))
		sealed(m);
	if (random_below(8) == 0)
		m->data_len = m->pkt_len += (int)random_below(40) - 33;
	m->pkt_len += random_below(30) == 0 ? 65536 : 0;
	if (is_ipoib) {
		memcpy((uint8_t *)ip - 4, &frame_of(m)->ether.ether_type, 2);
		m->data_off += 10;
		m->data_len -= RTE_MIN(m->data_len, 10);
		m->pkt_len -= RTE_MIN(m->pkt_len, 10u);
		m->ol_flags = random_below(50) == 0 ? MULTICAST_FLAG
						    : ~MULTICAST_FLAG & RTE_MBUF_F_RX_RSS_HASH;
	}
	return m;
}

/* What the slow path would say, and DPDK's checksum. */
static bool
expect_right_verdict(const struct examiner *examiner, const struct rte_mbuf *m,
		     const struct burst *burst, unsigned int i)
{
	const uint16_t offset = link_received_size(examiner->is_ipoib);
	struct rte_ipv4_hdr ip = *rte_pktmbuf_mtod_offset(m, struct rte_ipv4_hdr *, offset);
	const struct ip_addr destination = ip_addr_v4(ip.dst_addr);
	bool plain = m->data_len >= offset && m->data_len == m->pkt_len && !ipv4_has_options(&ip) &&
		     link_ether_type(m, examiner->is_ipoib) == htons(RTE_ETHER_TYPE_IPV4) &&
		     (m->ol_flags & MULTICAST_FLAG) == 0 &&
		     (examiner->is_ipoib ||
		      rte_is_same_ether_addr(&frame_of(m)->ether.dst_addr, &examiner->mac)) &&
		     ipv4_check(&ip, m->data_len - offset, m->data_len - offset) == DROP_NONE &&
		     ip.time_to_live > 1 && ip_is_routable(&destination) &&
		     destination.bytes[0] < 240;

	assert_int_equal(burst->lengths[i], plain ? ntohs(ip.total_length) : NOT_PLAIN);
	if (plain) {
		const struct ip_addr source = ip_addr_v4(ip.src_addr);

		assert_true((burst->unchecked & RTE_BIT32(i)) != 0 ||
			    source_check(rig->plan, rig->plan->listed[WEST], &source, true) ==
				    DROP_NONE);
		ip.time_to_live--;
		ip.hdr_checksum = 0;
		ip.hdr_checksum = rte_ipv4_cksum(&ip);
		assert_memory_equal(&burst->hop_words[i], &ip.time_to_live, sizeof(uint32_t));
	}
	return plain;
}

static void
all_paths_agree(void **state __rte_unused)
{
	struct examiner examiner = rig->workers[0]->ifaces[WEST].examiner;
	unsigned int plain = 0, all = 0;

	examiner.unusual_flags = MULTICAST_FLAG;
	for (int round = 0; round < 10000; round++) {
		const unsigned int count = round % 3 ? BURST_SIZE : 1 + random_below(BURST_SIZE);
		struct rte_mbuf *frames[BURST_SIZE];
		struct burst scalar = {0}, chosen = {0};

		examiner.is_ipoib = round % 2;
		for (unsigned int i = 0; i < count; i++)
			frames[i] = random_frame(examiner.is_ipoib);
		burst_examine_ipv4(&examiner, frames, count, &scalar);
		burst_ipv4_path()->examine(&examiner, frames, count, &chosen);
		assert_memory_equal(&chosen, &scalar, sizeof(scalar));
		for (unsigned int i = 0; i < count; i++)
			plain += expect_right_verdict(&examiner, frames[i], &scalar, i);
		all += count;
		rte_pktmbuf_free_bulk(frames, count);
	}
	assert_in_range(plain, all / 4, all * 3 / 4);
}

static void
the_path_follows_the_cpu_and_the_simd_limit(void **state __rte_unused)
{
	const char *best = "scalar";

#ifdef RTE_ARCH_X86_64
	if (rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) > 0)
		best = "AVX2";
#endif
	assert_string_equal(burst_ipv4_path()->name, best);
	assert_int_equal(rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_128), 0);
	assert_string_equal(burst_ipv4_path()->name, "scalar");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(tries_find_the_longest_prefix, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(all_paths_agree, set_up, rig_stop),
		cmocka_unit_test(the_path_follows_the_cpu_and_the_simd_limit),
	};

	return cmocka_run_group_tests(tests, start_eal_and_pool, stop_eal);
}
