/* SPDX-License-Identifier: BSD-3-Clause */

/* Secondary processes come and go, and the port goes on working. */

#include <stdio.h>

#include <rte_memzone.h>

#include "fixture.h"
#include "hugepages.h"

#define SECONDARY " --proc-type=secondary --no-pci --no-telemetry -d librte_net_ipoib.so "

static char output[65536];

/* It must succeed. Each run of blanks in its output becomes one space. */
static void
run(const char *command)
{
	FILE *stream = popen(command, "r");
	size_t len = 0;
	int status;

	require(stream != NULL);
	for (int c; (c = getc(stream)) != EOF && len < sizeof(output) - 1;)
		if (c != ' ' || len == 0 || output[len - 1] != ' ')
			output[len++] = c;
	output[len] = '\0';
	status = pclose(stream);
	if (status != 0)
		fputs(output, stderr);
	assert_int_equal(status, 0);
}

static void
expect_output(const char *text)
{
	if (strstr(output, text) == NULL)
		fputs(output, stderr);
	assert_non_null(strstr(output, text));
}

static void
proc_info_reads_and_resets_the_statistics(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);

	for (int i = 0; i < 7; i++)
		expect_native_traffic(peer);
	for (int i = 0; i < 3; i++)
		port_send(numbered_mbuf(RTE_PMD_IPOIB_PEER_NONE, 0, 100));
	expect_xstat("tx_drop_unknown_peer", 3);

	run("dpdk-proc-info" SECONDARY "-- --stats --show-port 2>&1");
	expect_output("RX-packets: 7 RX-errors: 0 RX-bytes: 700");
	expect_output("TX-packets: 7 TX-errors: 3 TX-bytes: 700");
	expect_output("Link up at 100 Gbps");
	run("dpdk-proc-info" SECONDARY "-- --xstats 2>&1");
	expect_output("rx_q0_packets: 7\n");
	expect_output("tx_drop_unknown_peer: 3\n");
	run("dpdk-proc-info" SECONDARY "-- --xstats-reset 2>&1");
	assert_int_equal(port_stats(port).ipackets, 0);
	expect_xstat("tx_drop_unknown_peer", 0);
	expect_native_traffic(peer);
}

static void
all_else_works_or_is_refused(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	const struct rte_memzone *zone;

	port_send(numbered_mbuf(peer, 1, 100));
	host_expect(numbered_datagram(1, 100), 100);
	verbs_host_send(host, 0, port_qpn(port), numbered_datagram(2, 100), 100);
	run("hugepages_secondary" SECONDARY "2>&1");
	expect_output("can read the port's state and statistics, and nothing more");
	expect_output("cannot receive or transmit. Do that in the primary");
	port_expect(numbered_datagram(2, 100), 100);

	zone = rte_memzone_lookup(SECONDARY_ZONE);
	require(zone != NULL);
	send_from(peer, RTE_PTR_ADD(zone->addr, 2 * PAGE));
	expect_xstat("tx_copied", 0);
	require(rte_memzone_free(zone) == 0);
	expect_native_traffic(peer);
}

int
test_processes(void)
{
	const struct CMUnitTest tests[] = {
		native_test(proc_info_reads_and_resets_the_statistics),
		native_test(all_else_works_or_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
