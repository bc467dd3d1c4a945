/* SPDX-License-Identifier: BSD-3-Clause */

/* What the gateway decides about drivers and devices that no test can run. */

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <ethdev_driver.h>

#include "control/reattach.h"
#include "datapath/idle.h"
#include "ports/drivers.h"
#include "ports/queues.h"
#include "rig.h"

/* I40E_RSS_OFFLOAD_ALL, less the type for frames that are not IP. */
#define I40E_TYPES                                                                                \
	(RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_TCP | RTE_ETH_RSS_NONFRAG_IPV4_UDP |    \
	 RTE_ETH_RSS_NONFRAG_IPV4_SCTP | RTE_ETH_RSS_NONFRAG_IPV4_OTHER | RTE_ETH_RSS_FRAG_IPV6 | \
	 RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_NONFRAG_IPV6_UDP |                            \
	 RTE_ETH_RSS_NONFRAG_IPV6_SCTP | RTE_ETH_RSS_NONFRAG_IPV6_OTHER)

static void
rss_covers_tcp_and_udp_and_ignores_ports_if_it_can(void **state __rte_unused)
{
	const uint64_t mlx5 = RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP;

	assert_int_equal(driver_rss_types(I40E_TYPES | RTE_ETH_RSS_L2_PAYLOAD), I40E_TYPES);
	assert_int_equal(driver_rss_types(mlx5), RTE_ETH_RSS_IP);
	/* A bond offers what all its members do. */
	assert_int_equal(driver_rss_types(I40E_TYPES & mlx5), I40E_TYPES & mlx5);
	assert_int_equal(driver_rss_types(0), 0);
}

static int
queues_on(const char *driver, unsigned int max_queues, unsigned int lcores, uint32_t asked)
{
	const struct queue_limits device = {SOCKET_ID_ANY, max_queues, driver_traits(driver)};
	const struct config_port config = {.queues = asked};
	struct poller pollers[8] = {0};
	uint8_t chosen[CONFIG_MAX_QUEUES];

	return queues_assign(&config, &device, pollers, lcores, chosen);
}

static void
queues_suit_the_driver(void **state __rte_unused)
{
	assert_int_equal(queues_on("net_ixgbe", 16, 7, 0), 7);
	assert_int_equal(queues_on("net_vmxnet3", 16, 7, 0), 4);
	assert_int_equal(queues_on("net_e1000_em", 2, 7, 0), 1);
	assert_int_equal(queues_on("net_af_packet", 4, 1, 0), 4);
	assert_int_equal(queues_on("net_af_packet", 4, 8, 2), 4);
}

static void
a_sleep_is_shorter_than_the_ring(void **state __rte_unused)
{
	const unsigned int vmxnet3 = driver_traits("net_vmxnet3");

	/* Half a ring, at 672 ns for each frame on 1 Gb/s. */
	assert_int_equal(queues_longest_sleep_us(1024, RTE_ETH_SPEED_NUM_1G, 0), 344);
	assert_int_equal(queues_longest_sleep_us(1024, RTE_ETH_SPEED_NUM_10G, 0), 0);
	assert_int_equal(queues_longest_sleep_us(4096, RTE_ETH_SPEED_NUM_10G, 0), 137);
	assert_int_equal(queues_longest_sleep_us(8192, RTE_ETH_SPEED_NUM_25G, 0), 110);
	assert_int_equal(queues_longest_sleep_us(8192, RTE_ETH_SPEED_NUM_100G, 0), 0);
	assert_int_equal(queues_longest_sleep_us(32768, RTE_ETH_SPEED_NUM_100G, 0), 110);
	assert_int_equal(queues_longest_sleep_us(1024, RTE_ETH_SPEED_NUM_UNKNOWN, 0), 344);
	assert_int_equal(queues_longest_sleep_us(1024, RTE_ETH_SPEED_NUM_NONE, 0), 344);
	assert_int_equal(queues_longest_sleep_us(1024, RTE_ETH_SPEED_NUM_10G, vmxnet3), 344);
}

/* As a driver's interrupt would. */
static void
interrupt(struct worker *worker, struct port *port)
{
	struct rte_epoll_event event = {.epdata = {.event = EPOLLIN, .data = port}};
	const unsigned int waits = worker->idle.waits;
	int fd = eventfd(1, 0);

	assert_int_equal(rte_epoll_ctl(worker->idle.epoll_fd, EPOLL_CTL_ADD, fd, &event), 0);
	while (worker->idle.waits == waits)
		idle_rest(worker);
	assert_int_equal(rte_epoll_ctl(worker->idle.epoll_fd, EPOLL_CTL_DEL, fd, &event), 0);
	close(fd);
}

static void
interrupts_count_only_once_one_has_come(void **state __rte_unused)
{
	struct worker *worker;

	rig_start(WEST_SECTION EAST_SECTION);
	worker = rig->workers[0];
	rig->ports[0].has_interrupts = rig->ports[1].has_interrupts = true;
	assert_int_equal(idle_longest_sleep_us(worker), 10000);
	rig->ports[0].longest_sleep_us = 251;
	assert_int_equal(idle_longest_sleep_us(worker), 251);
	interrupt(worker, &rig->ports[0]);
	assert_int_equal(idle_longest_sleep_us(worker), 10000);
	interrupt(worker, &rig->ports[1]);
	assert_int_equal(idle_longest_sleep_us(worker), PORT_SLEEP_UNLIMITED);
	rig->ports[0].has_interrupts = rig->ports[1].has_interrupts = false;
}

static void
the_file_sizes_a_ring(void **state __rte_unused)
{
	rig_start(WEST_SECTION EAST_SECTION "rx_descriptors = 256\n");
	assert_int_equal(rig->ports[0].rx_descriptors, 1024);
	assert_int_equal(rig->ports[1].rx_descriptors, 256);
}

static void
a_port_is_reopened_after_its_drivers_event(void **state __rte_unused)
{
	static const enum rte_eth_event_type events[] = {
		RTE_ETH_EVENT_INTR_RESET, RTE_ETH_EVENT_INTR_RMV, RTE_ETH_EVENT_RECOVERY_FAILED};
	struct reattach reattach = {0};
	const struct rte_mempool *pool;

	/* The gateway makes the second device itself, and so can make it again. */
	rig_start(WEST_SECTION "[interface east]\ndevice = net_ring7\naddress = 203.0.113.1/24\n");
	pool = rig->ports[1].pool;
	for (size_t i = 0; i < RTE_DIM(events); i++) {
		rte_eth_dev_callback_process(&rte_eth_devices[rig->ports[1].id], events[i], NULL);
		reattach_poll(&reattach, rig);
		assert_null(gateway_plan(rig)->listed[1]->port);
		assert_true(iface_is_up(gateway_plan(rig)->listed[0]));
		reattach.due = 0;
		reattach_poll(&reattach, rig);
		assert_true(iface_is_up(gateway_plan(rig)->listed[1]));
		/* It shares this with the other port, and there may be no memory for a second. */
		assert_ptr_equal(gateway_plan(rig)->listed[1]->port->pool, pool);
	}
	/* That device is a loop, which still holds the announcements. */
	rig_wait(0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rss_covers_tcp_and_udp_and_ignores_ports_if_it_can),
		cmocka_unit_test(queues_suit_the_driver),
		cmocka_unit_test(a_sleep_is_shorter_than_the_ring),
		cmocka_unit_test_teardown(interrupts_count_only_once_one_has_come, rig_stop),
		cmocka_unit_test_teardown(the_file_sizes_a_ring, rig_stop),
		cmocka_unit_test_teardown(a_port_is_reopened_after_its_drivers_event, rig_stop),
	};

	return cmocka_run_group_tests(tests, start_eal_and_pool, stop_eal);
}
