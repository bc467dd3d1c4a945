/* SPDX-License-Identifier: BSD-3-Clause */

#include "rc_fixture.h"

struct rc_host *far;

void
rc_fixture_open(const char *devargs, uint16_t queues, uint16_t mtu)
{
	const struct rte_eth_conf conf = {
		.rxmode = {.mtu = mtu, .offloads = RTE_ETH_RX_OFFLOAD_SCATTER}};
	char all_devargs[256];

	snprintf(all_devargs, sizeof(all_devargs), NEAR "mode=connected,%s", devargs);
	far = rc_host_open(300, LONGEST);
	fixture_open_with(all_devargs, &conf, queues, queues);
}

int
rc_tear_down(void **state)
{
	tear_down(state);
	rc_host_close(far);
	return 0;
}

rte_pmd_ipoib_peer_t
far_peer(unsigned int interface)
{
	return peer_at(rc_host_addr(far, interface));
}

/* A packet that is too long for UD waits for the connection, and its arrival is the proof. */
rte_pmd_ipoib_peer_t
connected_peer(unsigned int interface)
{
	const rte_pmd_ipoib_peer_t peer = far_peer(interface);
	uint64_t held;

	do {
		held = port_xstat(port, "tx_held");
		port_send(numbered_mbuf(peer, 0, 2100));
		far_expect(numbered_datagram(0, 2100), 2100);
	} while (port_xstat(port, "tx_held") != held);
	return peer;
}

struct rc_packet
far_expect(const void *bytes, uint32_t len)
{
	struct rc_packet packet;

	serve_until(rc_host_poll(far, &packet));
	assert_int_equal(packet.len, len);
	require(memcmp(packet.bytes, bytes, len) == 0);
	return packet;
}

void
far_send(struct rc_connection *connection, const void *bytes, uint32_t len)
{
	rc_host_post(far, connection, bytes, len);
	require(rc_host_flush(far));
}

struct rc_connection *
far_connect(unsigned int interface)
{
	const struct rte_pmd_ipoib_info info = port_info(port);

	return rc_host_connect(far, interface, &info, 0x10);
}
