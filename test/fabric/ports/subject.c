/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_bus_vdev.h>

#include "start_eal.h"
#include "subject.h"

#define SUBJECT_NAME "net_ipoib0"
#define SUBJECT_ARGS "ibdev=0000:3b:00.0,framing=native"
#define PARTNER_NAME "net_ipoib1"
#define PARTNER_ARGS "ibdev=0000:3c:00.0,framing=native,mode=connected"
#define DESCRIPTORS 64
#define BURST 4
#define MTU 6000
#define ROOM 8192
#define ETHER_TYPE_TEST 0x88b5

struct end subject, partner;

static struct rte_pmd_ipoib_mbuf_layout layout;
static struct usage idle;

static int
configure(const struct end *end)
{
	const struct rte_eth_conf conf = {.rxmode.mtu = MTU,
					  .intr_conf = {.lsc = 1, .rmv = 1, .rxq = 1}};

	return rte_eth_dev_configure(end->port, QUEUES, QUEUES, &conf);
}

static int
set_up_queues(const struct end *end, bool receiving)
{
	int error = 0;

	for (uint16_t queue = 0; queue < QUEUES && error == 0; queue++)
		error = receiving ? rte_eth_rx_queue_setup(end->port, queue, DESCRIPTORS,
							   SOCKET_ID_ANY, NULL, end->pool)
				  : rte_eth_tx_queue_setup(end->port, queue, DESCRIPTORS,
							   SOCKET_ID_ANY, NULL);
	return error;
}

static void
send_burst(const struct end *end, uint16_t queue, uint32_t length)
{
	struct rte_mbuf *burst[BURST];
	uint16_t sent;

	if (rte_pktmbuf_alloc_bulk(end->pool, burst, BURST) != 0) {
		rte_eth_tx_burst(end->port, queue, burst, 0);
		return;
	}
	for (unsigned int i = 0; i < BURST; i++) {
		struct rte_pmd_ipoib_hdr *header = (void *)rte_pktmbuf_append(burst[i], length);

		require(header != NULL);
		memset(header, 1 << queue, length);
		*header = (struct rte_pmd_ipoib_hdr){.ether_type = RTE_BE16(ETHER_TYPE_TEST)};
		*rte_pmd_ipoib_mbuf_peer(burst[i], &layout) = end->peer;
	}
	sent = rte_eth_tx_burst(end->port, queue, burst, BURST);
	rte_pktmbuf_free_bulk(burst + sent, BURST - sent);
}

/* Returns the set of the other end's queues that packets of this length came from. */
static unsigned int
receive_burst(const struct end *end, uint16_t queue, uint32_t length)
{
	struct rte_mbuf *burst[QUEUES * BURST * 2];
	const uint16_t count = rte_eth_rx_burst(end->port, queue, burst, RTE_DIM(burst));
	unsigned int senders = 0;

	for (uint16_t i = 0; i < count; i++) {
		uint8_t copy;

		if (burst[i]->pkt_len == length)
			senders |=
				*(const uint8_t *)rte_pktmbuf_read(burst[i], length - 1, 1, &copy);
	}
	rte_pktmbuf_free_bulk(burst, count);
	return senders;
}

unsigned int
end_run_bursts(const struct end *end, uint32_t length)
{
	unsigned int senders = 0;

	for (uint16_t queue = 0; queue < QUEUES; queue++) {
		send_burst(end, queue, length);
		senders |= receive_burst(end, queue, length);
	}
	return senders;
}

uint32_t
packet_length(enum step step)
{
	return step == CONNECTIONS ? MTU : 100;
}

static void
introduce(struct end *end, const struct end *other)
{
	const struct rte_pmd_ipoib_info info = port_info(other->port);

	rte_pmd_ipoib_peer_release(end->port, end->peer);
	require(rte_pmd_ipoib_peer_open(end->port, &info.addr, &end->peer) == 0);
}

/* What the driver sets up in the background it must try again by itself. */
static int
exchange(uint32_t length)
{
	const time_t give_up = time(NULL) + WAIT_SECONDS;
	unsigned int heard = 0, told = 0;

	wait_until(port_info(subject.port).link_state == RTE_PMD_IPOIB_LINK_UP);
	introduce(&subject, &partner);
	introduce(&partner, &subject);
	while (heard != ALL_QUEUES || told != ALL_QUEUES) {
		require(time(NULL) < give_up);
		heard |= end_run_bursts(&subject, length);
		told |= end_run_bursts(&partner, length);
		usleep(1000);
	}
	return 0;
}

static void
start_partner(void)
{
	partner.port = port_probe(PARTNER_NAME, PARTNER_ARGS);
	require(configure(&partner) == 0 && set_up_queues(&partner, true) == 0 &&
		set_up_queues(&partner, false) == 0);
	port_start(partner.port);
}

static bool
exists(const char *name, uint16_t *port)
{
	return rte_eth_dev_get_port_by_name(name, port) == 0;
}

int
subject_take(enum step step)
{
	int error;

	switch (step) {
	case PROBE:
		error = rte_vdev_init(SUBJECT_NAME, SUBJECT_ARGS);
		assert_int_equal(exists(SUBJECT_NAME, &subject.port), error == 0);
		return error;
	case CONFIGURE:
		return configure(&subject);
	case RX_QUEUES:
	case TX_QUEUES:
		return set_up_queues(&subject, step == RX_QUEUES);
	case START:
		return rte_eth_dev_start(subject.port);
	case CONNECTED_MODE:
		return rte_pmd_ipoib_mode_set(subject.port, RTE_PMD_IPOIB_MODE_CONNECTED);
	default:
		if (!exists(PARTNER_NAME, &partner.port))
			start_partner();
		return exchange(packet_length(step));
	}
}

void
subject_bring_up(enum step last)
{
	for (enum step step = PROBE; step <= last; step++)
		assert_int_equal(subject_take(step), 0);
}

void
subject_tear_down(void)
{
	if (exists(SUBJECT_NAME, &subject.port))
		port_remove(subject.port);
	if (exists(PARTNER_NAME, &partner.port))
		port_remove(partner.port);
	subject.peer = partner.peer = RTE_PMD_IPOIB_PEER_NONE;
	/* The first round allocates what DPDK keeps for good. */
	if (idle.threads == 0)
		idle = usage_now();
	expect_usage(&idle, subject.pool);
}

static int
warm_up(void **state __rte_unused)
{
	subject.pool = pool_create("subject", 2047, ROOM);
	partner.pool = pool_create("partner", 2047, ROOM);
	require(rte_pmd_ipoib_mbuf_layout_get(&layout) == 0);
	subject_bring_up(CONNECTIONS);
	subject_tear_down();
	return 0;
}

int
run_cases(const struct CMUnitTest *cases, size_t count)
{
	int failures;

	start_eal();
	failures = _cmocka_run_group_tests("ports", cases, count, warm_up, NULL);
	rte_eal_cleanup();
	return failures;
}
