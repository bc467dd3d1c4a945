/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A packet's memory is the adapter's until its completion. softib usually reads it at once, which
 * hides an early free. So here the adapter stands still while every free mbuf is overwritten.
 */

#include "adapters.h"
#include "rc_fixture.h"

#define PACKETS 100
#define PIECE_LEN 50

static void
overwrite_free_mbufs(void)
{
	struct rte_mbuf **taken = calloc(pool->size, sizeof(struct rte_mbuf *));
	unsigned int count = 0;

	require(taken != NULL);
	for (; (taken[count] = rte_pktmbuf_alloc(pool)) != NULL; count++)
		memset(rte_pktmbuf_mtod(taken[count], void *), 0xee, PIECE_LEN);
	rte_pktmbuf_free_bulk(taken, count);
	free(taken);
}

static struct rte_mbuf *
chain_of(rte_pmd_ipoib_peer_t peer, uint32_t number, uint32_t segments)
{
	const uint8_t *bytes = numbered_datagram(number, segments * PIECE_LEN);
	struct rte_mbuf *m = mbuf_with(pool, bytes, PIECE_LEN);

	while (m->nb_segs < segments)
		require(rte_pktmbuf_chain(m, mbuf_with(pool, bytes + m->pkt_len, PIECE_LEN)) == 0);
	return addressed(m, peer);
}

static void
expect_arrival(uint32_t number, uint32_t len)
{
	if (far != NULL)
		far_expect(numbered_datagram(number, len), len);
	else
		host_expect(numbered_datagram(number, len), len);
}

/* The driver may run out of room while the adapter stands, and then takes the rest later. */
static void
send_slowly(struct rte_mbuf **packets, uint32_t len)
{
	pause_adapters(true);
	for (uint16_t done = 0; done < PACKETS;) {
		const uint16_t taken = rte_eth_tx_burst(port, 0, packets + done, PACKETS - done);

		require(taken > 0 && rte_eth_tx_done_cleanup(port, 0, 0) >= 0);
		overwrite_free_mbufs();
		run_adapters();
		for (uint16_t i = 0; i < taken; i++)
			expect_arrival(done++, len);
		/* A burst frees whole batches in the fast way, and leaves the rest. */
		rte_eth_tx_burst(port, 0, NULL, 0);
		require(rte_eth_tx_done_cleanup(port, 0, 0) >= 0);
	}
	pause_adapters(false);
}

/* Up to chains that are too long for a WQE, and so are copied into the driver's few buffers. */
static void
send_chains(rte_pmd_ipoib_peer_t peer)
{
	static const uint32_t segments[] = {1, 2, 4, 5, 32};
	struct rte_mbuf *packets[PACKETS];

	for (size_t s = 0; s < RTE_DIM(segments); s++) {
		for (uint32_t i = 0; i < PACKETS; i++)
			packets[i] = chain_of(peer, i, segments[s]);
		send_slowly(packets, segments[s] * PIECE_LEN);
	}
}

/* In whole bursts from the usual pool, which the vector loops would like to take. */
static void
send_shared(rte_pmd_ipoib_peer_t peer)
{
	struct rte_mbuf *packets[PACKETS];

	for (uint32_t i = 0; i < PACKETS; i++) {
		packets[i] = chain_of(peer, i, 1);
		rte_mbuf_refcnt_update(packets[i], 1);
	}
	send_slowly(packets, PIECE_LEN);
	overwrite_free_mbufs();
	for (uint32_t i = 0; i < PACKETS; i++) {
		assert_int_equal(rte_mbuf_refcnt_read(packets[i]), 1);
		assert_packet_equal(packets[i], numbered_datagram(i, PIECE_LEN), PIECE_LEN);
	}
	rte_pktmbuf_free_bulk(packets, PACKETS);
}

static void
datagrams_keep_their_memory_until_they_are_sent(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	fixture_open(NEAR "framing=native");
	peer = ready_peer(0);
	send_chains(peer);
	send_shared(peer);
}

static void
messages_keep_their_memory_until_they_are_acknowledged(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 1, 0);
	peer = connected_peer(0);
	send_chains(peer);
	send_shared(peer);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		plain_test(datagrams_keep_their_memory_until_they_are_sent),
		rc_test(messages_keep_their_memory_until_they_are_acknowledged),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
