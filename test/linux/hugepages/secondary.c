/* SPDX-License-Identifier: BSD-3-Clause */

/* A secondary process tries everything on the primary's running port. processes.c starts it. */

#include <rte_memzone.h>

#include "check.h"
#include "hugepages.h"
#include "port.h"

#define PORT 0
#define assert_refused(call) assert_int_equal(call, -ENOTSUP)

static void
it_reads_the_state(void **state __rte_unused)
{
	struct rte_eth_dev_info info;
	struct rte_eth_rxq_info rx_queue;
	struct rte_eth_link link;

	assert_int_equal(rte_eth_dev_info_get(PORT, &info), 0);
	assert_string_equal(info.driver_name, "net_ipoib");
	assert_int_equal(rte_eth_link_get(PORT, &link), 0);
	assert_int_equal(link.link_status, RTE_ETH_LINK_UP);
	assert_int_equal(rte_eth_rx_queue_info_get(PORT, 0, &rx_queue), 0);
	assert_ptr_equal(rx_queue.mp, rte_mempool_lookup("pool"));
	assert_int_equal(rte_eth_dev_is_removed(PORT), 0);
	assert_int_equal(port_stats(PORT).opackets, 1);
}

static void
it_moves_no_packet(void **state __rte_unused)
{
	struct rte_mbuf *m = rte_pktmbuf_alloc(rte_mempool_lookup("pool"));
	struct rte_mbuf *received;

	require(m != NULL && rte_pktmbuf_append(m, 100) != NULL);
	assert_int_equal(rte_eth_tx_burst(PORT, 0, &m, 1), 0);
	assert_int_equal(rte_errno, ENOTSUP);
	assert_int_equal(rte_eth_rx_burst(PORT, 0, &received, 1), 0);
	rte_pktmbuf_free(m);
	assert_refused(rte_eth_rx_queue_count(PORT, 0));
	assert_refused(rte_eth_rx_descriptor_status(PORT, 0, 0));
	assert_refused(rte_eth_tx_descriptor_status(PORT, 0, 0));
	assert_refused(rte_eth_tx_done_cleanup(PORT, 0, 0));
}

static void
it_changes_nothing(void **state __rte_unused)
{
	struct rte_ether_addr mac = {{2, 0, 0, 0, 0, 9}};

	assert_refused(rte_eth_dev_stop(PORT));
	assert_refused(rte_eth_dev_start(PORT));
	assert_refused(rte_eth_dev_configure(PORT, 2, 2, &(struct rte_eth_conf){0}));
	assert_refused(rte_eth_tx_queue_setup(PORT, 0, 64, 0, NULL));
	assert_refused(rte_eth_dev_rx_queue_stop(PORT, 0));
	assert_refused(rte_eth_dev_tx_queue_stop(PORT, 0));
	assert_refused(rte_eth_dev_rx_intr_enable(PORT, 0));
	assert_refused(rte_eth_dev_set_mtu(PORT, 1400));
	assert_refused(rte_eth_dev_default_mac_addr_set(PORT, &mac));
	assert_refused(rte_eth_dev_set_mc_addr_list(PORT, NULL, 0));
	assert_refused(rte_eth_dev_reset(PORT));
}

static void
the_drivers_own_calls_are_refused(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr addr = {.qpn = {0, 0, 9}, .gid = {0xfe, 0x80, [15] = 1}};
	struct rte_pmd_ipoib_info info;
	rte_pmd_ipoib_peer_t peer;

	assert_refused(rte_pmd_ipoib_info_get(PORT, &info));
	assert_refused(rte_pmd_ipoib_mode_set(PORT, RTE_PMD_IPOIB_MODE_CONNECTED));
	assert_refused(rte_pmd_ipoib_peer_open(PORT, &addr, &peer));
	assert_refused(rte_pmd_ipoib_group_join(PORT, &addr));
	assert_refused(rte_pmd_ipoib_groups_get(PORT, NULL, 0));
	assert_refused(rte_pmd_ipoib_event_callback_set(PORT, NULL, NULL));
}

static void
it_makes_the_heap_grow_and_closes_its_view(void **state __rte_unused)
{
	require(rte_memzone_reserve(SECONDARY_ZONE, 4 * PAGE, 0, 0) != NULL);
	assert_int_equal(rte_eth_dev_close(PORT), 0);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_reads_the_state),
		cmocka_unit_test(it_moves_no_packet),
		cmocka_unit_test(it_changes_nothing),
		cmocka_unit_test(the_drivers_own_calls_are_refused),
		cmocka_unit_test(it_makes_the_heap_grow_and_closes_its_view),
	};
	int failures;

	if (rte_eal_init(argc, argv) < 0)
		return EXIT_FAILURE;
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failures;
}
