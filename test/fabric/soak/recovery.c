/* SPDX-License-Identifier: BSD-3-Clause */
/* An error on any one queue: that queue recovers, and the others never notice. */

#include <pthread.h>

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

/* First, because its parameters have the names of the fixture's variables. */
#include "ipoib_port.h"

#include "../driver/rc_fixture.h"
#include "../ports/usage.h"
#include "check.h"

#define QUEUES 3
#define CONNECTIONS 2
#define SHORT 100
#define LONG 2500
#define BACKLOG 40
#define JUMBO_MAD_LEN 2048

static struct ipoib_port *inside;
static rte_pmd_ipoib_peer_t datagram_peer, connected_peers[CONNECTIONS];
static struct rc_connection *incoming[CONNECTIONS];
static unsigned int delivered;

/* Every packet is number 1, but for those that are to be lost. */
static void
send_on(uint16_t queue, rte_pmd_ipoib_peer_t peer, uint32_t number, uint32_t len)
{
	struct rte_mbuf *m = numbered_mbuf(peer, number, len);

	serve_until(rte_eth_tx_burst(port, queue, &m, 1) == 1);
}

/* The control thread cannot open the new handle's direct way while we hold its lock. */
static void
send_through_control(uint32_t number)
{
	const struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, 0);
	rte_pmd_ipoib_peer_t peer;

	ipoib_adapter_lock(inside->adapter);
	require(rte_pmd_ipoib_peer_open(port, &addr, &peer) == 0);
	send_on(0, peer, number, SHORT);
	ipoib_adapter_unlock(inside->adapter);
}

static void
send_to(uint32_t qpn, uint32_t number)
{
	verbs_host_send(host, 0, qpn, numbered_datagram(number, SHORT), SHORT);
}

static bool
receive_on(uint16_t queue)
{
	for (struct rte_mbuf *m; rte_eth_rx_burst(port, queue, &m, 1) == 1; delivered++) {
		assert_packet_equal(m, numbered_datagram(1, m->pkt_len), m->pkt_len);
		rte_pktmbuf_free(m);
	}
	return true;
}

static unsigned int
count_waiting(void)
{
	unsigned int count = 0;

	for (uint16_t queue = 0; queue < QUEUES; queue++)
		count += rte_eth_rx_queue_count(port, queue);
	return count;
}

/* One packet for each queue, for each connection, and for the control thread's queue pair. */
static void
fill_every_ring(void)
{
	for (uint16_t queue = 0; queue < QUEUES; queue++)
		send_to(inside->tables.qpns[queue], 1);
	send_to(inside->tables.relay_qpn, 1);
	for (unsigned int i = 0; i < CONNECTIONS; i++)
		far_send(incoming[i], numbered_datagram(1, LONG), LONG);
	wait_until(count_waiting() == QUEUES + 1 + CONNECTIONS);
	delivered = 0;
}

static void
expect_all_delivered(void)
{
	uint16_t queue = 0;

	wait_until(receive_on(queue++ % QUEUES) && delivered == QUEUES + 1 + CONNECTIONS);
	assert_int_equal(count_waiting(), 0);
}

static void
send_in_every_way(void)
{
	for (uint16_t queue = 0; queue < QUEUES; queue++) {
		send_on(queue, datagram_peer, 1, SHORT);
		host_expect(numbered_datagram(1, SHORT), SHORT);
	}
	send_through_control(1);
	assert_int_equal(host_expect(numbered_datagram(1, SHORT), SHORT)->from_qpn,
			 inside->tables.relay_qpn);
	for (unsigned int i = 0; i < CONNECTIONS; i++) {
		send_on(0, connected_peers[i], 1, LONG);
		far_expect(numbered_datagram(1, LONG), LONG);
	}
}

static int
set_up(void **state __rte_unused)
{
	rc_fixture_open("framing=native", QUEUES, 3000);
	require(ipoib_port_find(port, &inside) == 0);
	for (unsigned int i = 0; i < CONNECTIONS; i++) {
		connected_peers[i] = connected_peer(1 + i);
		incoming[i] = far_connect(1 + CONNECTIONS + i);
	}
	datagram_peer = ready_peer(0);
	send_in_every_way();
	fill_every_ring();
	return 0;
}

/* Nothing but the struck packets is lost, and every way works for more than a batch. */
static void
expect_recovery(const char *drop, uint64_t lost, uint64_t queues, uint64_t connections)
{
	expect_all_delivered();
	serve_until(port_xstat(port, drop) == lost);
	for (int round = 0; round < BACKLOG; round++) {
		send_in_every_way();
		fill_every_ring();
		expect_all_delivered();
	}
	assert_int_equal(port_stats(port).ierrors + port_stats(port).oerrors, lost);
	assert_int_equal(port_stats(port).imissed, 0);
	assert_int_equal(port_xstat(port, "queue_recoveries"), queues);
	assert_int_equal(port_xstat(port, "connections_closed"), connections);
}

static bool
tend_transmit(uint16_t queue)
{
	return rte_eth_tx_burst(port, queue, NULL, 0) == 0;
}

/* Queue 0 also carries the connections, and what the control thread has received. */
static void
a_failed_send_leaves_even_its_own_receive_queue_alone(void **state __rte_unused)
{
	softib("fault n1 congestion on");
	for (int i = 0; i < BACKLOG; i++)
		send_on(0, datagram_peer, 2, SHORT);
	softib("fault n1 send-error %u", inside->tables.qpns[0]);
	softib("fault n1 congestion off");
	wait_until(tend_transmit(0) && port_xstat(port, "queue_recoveries") == 1);
	expect_recovery("tx_drop_completion_error", BACKLOG, 1, 0);
}

static void
a_failed_receive_resets_one_queue_pair(void **state __rte_unused)
{
	softib("fault n1 recv-error %u", inside->tables.qpns[1]);
	send_to(inside->tables.qpns[1], 2);
	wait_until(receive_on(1) && port_xstat(port, "queue_recoveries") == 1);
	expect_recovery("rx_drop_completion_error", 1, 1, 0);
}

static void
the_control_thread_survives_a_failed_send(void **state __rte_unused)
{
	softib("fault n1 send-error %u", inside->tables.relay_qpn);
	send_through_control(2);
	wait_until(port_xstat(port, "queue_recoveries") == 1);
	/* It counts first, and brings its queue pair up before it lets go of the lock. */
	ipoib_adapter_lock(inside->adapter);
	ipoib_adapter_unlock(inside->adapter);
	expect_recovery("tx_drop_completion_error", 1, 1, 0);
}

static void
the_control_thread_survives_a_failed_receive(void **state __rte_unused)
{
	softib("fault n1 recv-error %u", inside->tables.relay_qpn);
	send_to(inside->tables.relay_qpn, 2);
	wait_until(port_xstat(port, "queue_recoveries") == 1);
	expect_recovery("rx_drop_completion_error", 1, 1, 0);
}

static void
a_failed_send_breaks_one_connection(void **state __rte_unused)
{
	softib("fault n1 send-error");
	send_on(0, connected_peers[0], 2, LONG);
	serve_until(tend_transmit(0) && port_xstat(port, "connections_broken") == 1);
	expect_recovery("tx_drop_connection_lost", 1, 0, 1);
}

static void
a_failed_receive_breaks_one_connection(void **state __rte_unused)
{
	softib("fault n1 recv-error %u", incoming[0]->remote_qpn);
	rc_host_post(far, incoming[0], numbered_datagram(2, LONG), LONG);
	assert_false(rc_host_flush(far));
	serve_until(port_xstat(port, "connections_broken") == 1);
	incoming[0] = far_connect(1 + CONNECTIONS);
	expect_recovery("rx_drop_completion_error", 1, 0, 1);
}

/* The adapter flushes them only after a while. Those before them have left, unconfirmed. */
static void
a_stop_counts_exactly_the_datagrams_that_never_left(void **state __rte_unused)
{
	softib("fault n1 congestion on");
	for (int i = 0; i < BACKLOG; i++)
		send_on(1, datagram_peer, 2, SHORT);
	require(rte_eth_dev_stop(port) == 0);
	softib("fault n1 congestion off");
	assert_int_equal(port_xstat(port, "tx_drop_completion_error"), BACKLOG);
	assert_int_equal(port_xstat(port, "tx_drop_queue_reset"), 0);
}

static void
a_failed_completion_queue_removes_the_port(void **state __rte_unused)
{
	softib("fault n1 cq-error %u", inside->tables.qpns[1]);
	send_to(inside->tables.qpns[1], 2);
	wait_until(port_info(port).link_state == RTE_PMD_IPOIB_LINK_DEVICE_ERROR);
	assert_true(rte_eth_dev_is_removed(port));
}

static void *
stop_transmit_queue(void *result)
{
	*(int *)result = rte_eth_dev_tx_queue_stop(port, 1);
	return NULL;
}

static void
a_burst_that_does_not_end_is_reported_and_waited_for(void **state __rte_unused)
{
	struct ipoib_gate *gate = &inside->queues.pairs[1]->txq.gate;
	FILE *log = tmpfile();
	char line[256] = "";
	pthread_t thread;
	int result = 1;

	require(log != NULL && rte_openlog_stream(log) == 0 && ipoib_gate_enter(gate));
	require(pthread_create(&thread, NULL, stop_transmit_queue, &result) == 0);
	wait_until(pread(fileno(log), line, sizeof(line) - 1, 0) > 0);
	assert_int_equal(pthread_tryjoin_np(thread, NULL), EBUSY);
	ipoib_gate_leave(gate);
	pthread_join(thread, NULL);
	rte_openlog_stream(NULL);
	fclose(log);
	assert_int_equal(result, 0);
	assert_non_null(strstr(line, "inside one burst"));
}

static void
a_jumbo_mad_holds_up_no_other(void **state __rte_unused)
{
	struct ib_user_mad *buffer = calloc(1, sizeof(*buffer) + JUMBO_MAD_LEN);

	require(buffer != NULL);
	*(struct umad_hdr *)buffer->data =
		(struct umad_hdr){0x80, UMAD_CLASS_CM, 2, UMAD_METHOD_SEND, .tid = RTE_BE64(1)};
	umad_set_addr(buffer, port_info(port).lid, 1, 0, UMAD_QKEY);
	assert_int_equal(umad_send(far->umad, far->agent, buffer, JUMBO_MAD_LEN, 0, 0), 0);
	free(buffer);
	assert_true(far_connect(9)->is_up);
	assert_int_equal(port_xstat(port, "cm_ignored"), 1);
}

#define recovery_test(test) cmocka_unit_test_setup_teardown(test, set_up, rc_tear_down)

/* The argument is the kind of adapter. The last case needs Omni-Path. */
int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		recovery_test(a_failed_send_leaves_even_its_own_receive_queue_alone),
		recovery_test(a_failed_receive_resets_one_queue_pair),
		recovery_test(the_control_thread_survives_a_failed_send),
		recovery_test(the_control_thread_survives_a_failed_receive),
		recovery_test(a_failed_send_breaks_one_connection),
		recovery_test(a_failed_receive_breaks_one_connection),
		recovery_test(a_stop_counts_exactly_the_datagrams_that_never_left),
		recovery_test(a_failed_completion_queue_removes_the_port),
		recovery_test(a_burst_that_does_not_end_is_reported_and_waited_for),
		recovery_test(a_jumbo_mad_holds_up_no_other),
	};

	return run_with_eal(tests, RTE_DIM(tests) - (argc < 2 || strcmp(argv[1], "hfi1") != 0));
}
