/* SPDX-License-Identifier: BSD-3-Clause */

/* Too few mbufs, and more ARP and ND than the resolver takes. */

#include "cases.h"
#include "control/reload.h"

#define B6 "2001:db8::2"
#define OWN6 "2001:db8::1"

static struct rte_mbuf *
nd_from(const char *host, uint8_t type)
{
	struct nd_message message = {
		.type = type,
		.flags = type == ND_NEIGHBOR_ADVERT ? ADVERT_SOLICITED : 0,
		.source = address(host),
		.destination = address(OWN6),
		.target = address(type == ND_NEIGHBOR_SOLICIT ? OWN6 : host),
		.has_link = true,
	};

	message.link.addr.mac = mac_of(host);
	return nd_frame(&message);
}

static void
known_hosts_are_heard_through_a_flood(void **state __rte_unused)
{
	const uint64_t *busy;
	char forged[40];
	uint64_t before;

	rig_start(WEST_SECTION "address = 2001:db8:1::1/64\n" EAST_SECTION "address = " OWN6
			       "/64\naddress = 198.18.0.1/16\n");
	busy = &rig_counters(EAST)->drops[DROP_RESOLVER_BUSY];
	rig_receive(WEST, udp_frame(A, B, 40));
	rig_receive(WEST, udp_frame("2001:db8:1::2", B6, 60));
	rig_discard_sent();
	rig_introduce(EAST, "198.18.200.1");
	for (unsigned int i = 0; i < RESOLVER_RING_SIZE / 2; i++) {
		snprintf(forged, sizeof(forged), "198.18.%u.%u", 1 + i / 256, i % 256);
		rig_receive_while_busy(EAST, arp_frame(RTE_ARP_OP_REQUEST, forged, "198.18.0.1"));
		snprintf(forged, sizeof(forged), "2001:db8::1:%x", i);
		rig_receive_while_busy(EAST, nd_from(forged, ND_NEIGHBOR_SOLICIT));
	}
	before = *busy;
	assert_in_range(before, RESOLVER_RING_SIZE / 4 * 3, RESOLVER_RING_SIZE - 200);
	/* An entry that the flood has made does not make its sender known. */
	rig_receive_while_busy(EAST, arp_frame(RTE_ARP_OP_REQUEST, "198.18.200.1", "198.18.0.1"));
	rig_receive_while_busy(EAST, arp_frame(RTE_ARP_OP_REPLY, B, "203.0.113.1"));
	rig_receive_while_busy(EAST, nd_from(B6, ND_NEIGHBOR_ADVERT));
	assert_int_equal(*busy, before + 1);
	rig_run();
	assert_int_equal(rig_neighbor(EAST, B)->state, NEIGHBOR_REACHABLE);
	assert_int_equal(rig_neighbor(EAST, B6)->state, NEIGHBOR_REACHABLE);
}

/* A ring port receives in the test's own mbufs, so forwarding needs none of the port's. */
static void
a_dry_pool_is_counted_and_all_resumes(void **state __rte_unused)
{
	struct rte_mbuf *taken = NULL, *m;
	struct rte_mempool *pool;

	rig_start(WEST_SECTION EAST_SECTION "mtu = 1000\n");
	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	pool = rig->ports[EAST].pool;
	while ((m = rte_pktmbuf_alloc(pool)) != NULL) {
		m->next = taken;
		taken = m;
	}
	expect_silent_drop(arp_frame(RTE_ARP_OP_REQUEST, A, "198.51.100.1"), DROP_NO_MBUF);
	expect_silent_drop(udp_frame(A, "192.0.2.1", 40), DROP_NO_MBUF);
	rig_receive(WEST, udp_frame(A, B, 1500));
	rig_receive(WEST, udp_frame(A, "203.0.113.3", 40));
	assert_int_equal(rig_counters(EAST)->drops[DROP_NO_MBUF], 2);
	rig_receive(WEST, udp_frame(A, B, 40));
	expect_for(rig_sent(EAST, 40), B);

	for (; taken != NULL; taken = m) {
		m = taken->next;
		rte_pktmbuf_free_seg(taken);
	}
	rig_receive(WEST, udp_frame(A, B, 1500));
	assert_int_equal(rig_discard_sent(), 2);
	/* The request that could not be made is repeated, and the packet was held meanwhile. */
	rig_wait(1100);
	assert_int_equal(rig_discard_sent(), 1);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, "203.0.113.3", "203.0.113.1"));
	expect_for(rig_sent(EAST, 40), "203.0.113.3");
}

static void
a_port_that_is_opened_again_takes_the_pool_that_it_left(void **state __rte_unused)
{
	struct rte_mbuf *kept_by_a_driver;

	rig_start("[interface null]\ndevice = net_null0,no-rx=1\naddress = 192.0.2.1/24\n");
	kept_by_a_driver = rte_pktmbuf_alloc(rig->ports[0].pool);
	assert_int_equal(
		reload_apply(rig,
			     good_config("[interface null]\ndevice = "
					 "net_null0,no-rx=1,size=99\naddress = 192.0.2.1/24\n")),
		0);
	assert_ptr_equal(rig->ports[0].pool, kept_by_a_driver->pool);
	rte_pktmbuf_free(kept_by_a_driver);
}

int
run_shortage_cases(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(known_hosts_are_heard_through_a_flood),
		RIG_TEST(a_dry_pool_is_counted_and_all_resumes),
		RIG_TEST(a_port_that_is_opened_again_takes_the_pool_that_it_left),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
