/* SPDX-License-Identifier: BSD-3-Clause */

/* Rings without buffers: their losses are counted, and their queues do not sleep for ever. */

#include "rc_fixture.h"

#define LEN 100

static struct rte_mbuf *hoard[4096];
static unsigned int hoarded;

static void
open_with_empty_pool(void)
{
	fixture_open_with(NEAR "framing=native,mode=connected",
			  &(struct rte_eth_conf){.intr_conf.rxq = 1}, 1, 1);
	require(rte_eth_dev_rx_intr_ctl_q(port, 0, RTE_EPOLL_PER_THREAD, RTE_INTR_EVENT_ADD,
					  NULL) == 0);
	hoarded = 0;
	while ((hoard[hoarded] = rte_pktmbuf_alloc(pool)) != NULL)
		hoarded++;
}

static void
receive_and_keep(void)
{
	hoard[hoarded++] = port_receive();
}

static bool
wakes_at_once(void)
{
	struct rte_epoll_event event;
	int woken;

	require(rte_eth_dev_rx_intr_enable(port, 0) == 0);
	woken = rte_epoll_wait(RTE_EPOLL_PER_THREAD, &event, 1, 0);
	require(rte_eth_dev_rx_intr_disable(port, 0) == 0);
	return woken == 1;
}

/* Several times, since the packets before may have left one event behind. */
static void
expect_wake_ups_until_refilled(void)
{
	struct rte_mbuf *m;

	rte_pktmbuf_free_bulk(hoard, hoarded);
	for (int i = 0; i < 4; i++)
		assert_true(wakes_at_once());
	assert_int_equal(rte_eth_rx_burst(port, 0, &m, 1), 0);
	wait_until(!wakes_at_once());
}

static void
an_empty_shared_ring_wakes_its_queue(void **state __rte_unused)
{
	struct rc_connection *connection;

	far = rc_host_open(8, 2100);
	open_with_empty_pool();
	connection = far_connect(0);
	for (unsigned int i = 0; i < DESCRIPTORS; i++) {
		far_send(connection, numbered_datagram(i, LEN), LEN);
		receive_and_keep();
	}
	expect_wake_ups_until_refilled();
	far_send(connection, numbered_datagram(0, LEN), LEN);
	port_expect(numbered_datagram(0, LEN), LEN);
}

static void
offer_unread(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		verbs_host_send(host, 0, port_qpn(port), numbered_datagram(i, LEN), LEN);
}

static void
what_a_full_ring_misses_is_counted(void **state __rte_unused)
{
	offer_unread(DESCRIPTORS + 10);
	wait_until(port_xstat(port, "rx_out_of_buffer") == 10);
	assert_int_equal(port_stats(port).imissed, 10);

	require(rte_eth_stats_reset(port) == 0);
	offer_unread(3);
	wait_until(port_xstat(port, "rx_out_of_buffer") == 3);

	for (unsigned int i = 0; i < DESCRIPTORS; i++)
		port_expect(numbered_datagram(i, LEN), LEN);
	offer_unread(1);
	port_expect(numbered_datagram(0, LEN), LEN);
	assert_int_equal(port_stats(port).imissed, 3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		rc_test(an_empty_shared_ring_wakes_its_queue),
		native_test(what_a_full_ring_misses_is_counted),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
