/* SPDX-License-Identifier: BSD-3-Clause */

/* Every kind of mbuf is sent right, and comes back to its pool. */

#include <sys/mman.h>

#include <rte_malloc.h>

#include "fixture.h"

#define AREA_SIZE (4 << 20)

static struct rte_mbuf *
chain_of(const uint8_t *bytes, uint32_t len, uint32_t segments)
{
	struct rte_mbuf *head = mbuf_with(pool, bytes, len / segments);

	for (uint32_t i = 1; i < segments; i++) {
		const uint32_t end = len * (i + 1) / segments;

		require(rte_pktmbuf_chain(head, mbuf_with(pool, bytes + head->pkt_len,
							  end - head->pkt_len)) == 0);
	}
	return head;
}

static void
chains_are_gathered_and_long_ones_copied(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_mbuf *m;

	/* More long chains than there are copy buffers. */
	for (uint32_t segments = 2; segments <= 100; segments++) {
		port_send(addressed(chain_of(numbered_datagram(segments, 2048), 2048, segments),
				    peer));
		host_expect(numbered_datagram(segments, 2048), 2048);
		expect_xstat("tx_copied", segments <= 4 ? 0 : segments - 4);
	}
	/* Four bytes in nine segments: the empty ones are left out, so it needs no copy. */
	port_send(addressed(chain_of(numbered_datagram(0, 4), 4, 9), peer));
	host_expect(numbered_datagram(0, 4), 4);
	expect_xstat("tx_copied", 96);

	m = addressed(chain_of(numbered_datagram(0, 100), 100, 2), peer);
	m->pkt_len++;
	port_send(m);
	expect_xstat("tx_drop_malformed", 1);
	expect_native_traffic(peer);
}

static void
a_shared_mbuf_loses_one_reference_for_each_send(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_mbuf *m = numbered_mbuf(peer, 1, 500);

	for (int i = 0; i < 100; i++) {
		rte_mbuf_refcnt_update(m, 1);
		port_send(m);
		host_expect(numbered_datagram(1, 500), 500);
	}
	require(rte_eth_dev_stop(port) == 0);
	assert_int_equal(rte_mbuf_refcnt_read(m), 1);
	rte_pktmbuf_free(m);
}

static void
pools_made_after_the_start_may_alternate(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_mempool *other =
		rte_pktmbuf_pool_create("other", 511, 0, 64, 512, SOCKET_ID_ANY);

	require(other != NULL);
	/* Runs that are shorter than a batch, as long, and longer. */
	for (uint32_t run = 1; run <= 128; run *= 2) {
		for (uint32_t i = 0; i < 4 * run; i++)
			port_send(addressed(mbuf_with(i / run % 2 == 0 ? other : pool,
						      numbered_datagram(i, 200), 200),
					    peer));
		for (uint32_t i = 0; i < 4 * run; i++)
			host_expect(numbered_datagram(i, 200), 200);
	}
	expect_xstat("tx_copied", 0);
	require(rte_eth_dev_stop(port) == 0);
	pool_destroy(other);
}

static void
count_free(void *buffer __rte_unused, void *frees)
{
	++*(int *)frees;
}

static void *
map_area(void)
{
	void *area =
		mmap(NULL, AREA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(area != MAP_FAILED);
	return area;
}

static struct rte_device *
device_of_port(void)
{
	struct rte_eth_dev_info info;

	require(rte_eth_dev_info_get(port, &info) == 0);
	return info.device;
}

static void
send_external(rte_pmd_ipoib_peer_t peer, void *buffer, struct rte_mbuf_ext_shared_info *shared)
{
	struct rte_mbuf *m = mbuf_with(pool, "", 0);

	rte_mbuf_ext_refcnt_set(shared, 1);
	rte_pktmbuf_attach_extbuf(m, memcpy(buffer, numbered_datagram(5, 300), 300), 0, 300,
				  shared);
	require(rte_pktmbuf_append(m, 300) != NULL);
	port_send(addressed(m, peer));
	host_expect(numbered_datagram(5, 300), 300);
}

static void
external_buffers_are_copied_unless_they_are_mapped(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	uint8_t *area = map_area();
	struct rte_mbuf_ext_shared_info shared[5];
	int frees = 0;

	for (size_t i = 0; i < RTE_DIM(shared); i++)
		shared[i] = (struct rte_mbuf_ext_shared_info){count_free, &frees, 0};
	require(rte_extmem_register(area, AREA_SIZE, NULL, 0, 4096) == 0);
	send_external(peer, area, &shared[0]);
	expect_xstat("tx_copied", 1);
	require(rte_dev_dma_map(device_of_port(), area, 0, AREA_SIZE) == 0);
	/* As when another port on the adapter maps it too, and is done with it. */
	require(rte_dev_dma_map(device_of_port(), area, 0, AREA_SIZE) == 0);
	require(rte_dev_dma_unmap(device_of_port(), area, 0, AREA_SIZE) == 0);
	send_external(peer, area + 4096, &shared[1]);
	expect_xstat("tx_copied", 1);

	/* A hole in the middle: the cached key must go, and both sides must stay. */
	require(rte_dev_dma_unmap(device_of_port(), area + 4096, 0, 4096) == 0);
	send_external(peer, area + 4096, &shared[2]);
	expect_xstat("tx_copied", 2);
	send_external(peer, area, &shared[3]);
	send_external(peer, area + 8192, &shared[4]);
	expect_xstat("tx_copied", 2);

	require(rte_eth_dev_stop(port) == 0);
	assert_int_equal(frees, RTE_DIM(shared));
	require(rte_dev_dma_unmap(device_of_port(), area, 0, AREA_SIZE) == 0);
	require(rte_extmem_unregister(area, AREA_SIZE) == 0);
	munmap(area, AREA_SIZE);
}

static void
receive_into(struct rte_mempool *from, rte_pmd_ipoib_peer_t peer)
{
	require(rte_eth_dev_stop(port) == 0);
	port_configure(port, from, DESCRIPTORS);
	port_start(port);
	for (uint32_t i = 0; i < 3 * DESCRIPTORS; i++) {
		verbs_host_send(host, 0, port_qpn(port), numbered_datagram(i, 2048), 2048);
		port_send(addressed(port_receive(), peer));
		host_expect(numbered_datagram(i, 2048), 2048);
	}
	require(rte_eth_dev_stop(port) == 0);
	port_configure(port, pool, DESCRIPTORS);
	pool_destroy(from);
}

static void
a_receive_pool_may_lie_in_pieces_outside_eal(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_mempool *outside = rte_mempool_create_empty(
		"outside", 1023, sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE, 0,
		sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY,
		RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	char *area = map_area();

	require(outside != NULL);
	rte_pktmbuf_pool_init(outside, NULL);
	for (char *piece = area; outside->populated_size < outside->size; piece += AREA_SIZE / 16)
		require(rte_mempool_populate_iova(outside, piece, RTE_BAD_IOVA, AREA_SIZE / 16,
						  NULL, NULL) > 0);
	rte_mempool_obj_iter(outside, rte_pktmbuf_init, NULL);
	receive_into(outside, peer);
	munmap(area, AREA_SIZE);
}

static void
a_receive_pool_may_have_pinned_or_large_buffers(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	const struct rte_pktmbuf_extmem buffers = {
		.buf_ptr = rte_malloc(NULL, AREA_SIZE, 0),
		.buf_iova = RTE_BAD_IOVA,
		.buf_len = AREA_SIZE,
		.elt_size = RTE_MBUF_DEFAULT_BUF_SIZE,
	};

	receive_into(rte_pktmbuf_pool_create_extbuf("pinned", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
						    SOCKET_ID_ANY, &buffers, 1),
		     peer);
	rte_free(buffers.buf_ptr);
	receive_into(pool_create("large", 1023, 9216), peer);
	assert_int_equal(port_xstat(port, "tx_copied"), 0);
}

static void
a_receive_pool_for_one_thread_is_refused(void **state __rte_unused)
{
	struct rte_mempool *single = rte_mempool_create(
		"single", 63, sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE, 0,
		sizeof(struct rte_pktmbuf_pool_private), rte_pktmbuf_pool_init, NULL,
		rte_pktmbuf_init, NULL, SOCKET_ID_ANY, RTE_MEMPOOL_F_SC_GET);

	require(single != NULL && rte_eth_dev_stop(port) == 0);
	assert_int_equal(rte_eth_rx_queue_setup(port, 0, 64, SOCKET_ID_ANY, NULL, single), -EINVAL);
	pool_destroy(single);
}

static struct rte_mempool *
pool_with_handler(const char *handler)
{
	struct rte_mempool *created = rte_pktmbuf_pool_create_by_ops(
		handler, 63, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY, handler);

	require(created != NULL);
	return created;
}

/* None of these sets a flag. VPP's handler is stood in for by a ring under its name. */
static void
pools_whose_handler_cannot_serve_control_are_refused(void **state __rte_unused)
{
	static const char *const handlers[] = {"ring_sp_sc", "ring_sp_mc", "vpp"};
	struct rte_mempool_ops vpp = *rte_mempool_get_ops(pool->ops_index);
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);

	strcpy(vpp.name, "vpp");
	require(rte_mempool_register_ops(&vpp) >= 0);
	for (size_t i = 0; i < RTE_DIM(handlers); i++) {
		struct rte_mempool *unsafe = pool_with_handler(handlers[i]);

		port_send(addressed(mbuf_with(unsafe, numbered_datagram(1, 64), 64), peer));
		assert_int_equal(port_stats(port).oerrors, i + 1);
		assert_int_equal(port_xstat(port, "tx_drop_unsafe_pool"), i + 1);
		require(rte_eth_dev_stop(port) == 0);
		assert_int_equal(rte_eth_rx_queue_setup(port, 0, 64, SOCKET_ID_ANY, NULL, unsafe),
				 -EINVAL);
		pool_destroy(unsafe);
		port_configure(port, pool, DESCRIPTORS);
		port_start(port);
	}
	expect_native_traffic(peer);
}

/* As net_mlx5 does. Only the host's one region lacks the flag. */
static void
memory_is_registered_with_relaxed_ordering(void **state __rte_unused)
{
#ifdef RTE_ARCH_X86
	if (__builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell")) {
		run_command("softib status --json | jq -e '[.nodes.n1.clients[].relaxed_mr] | add "
			    "== 0'");
		return;
	}
#endif
	run_command("softib status --json | jq -e '[.nodes.n1.clients[] | .mr - .relaxed_mr] | add "
		    "== 1'");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		native_test(chains_are_gathered_and_long_ones_copied),
		native_test(a_shared_mbuf_loses_one_reference_for_each_send),
		native_test(pools_made_after_the_start_may_alternate),
		native_test(external_buffers_are_copied_unless_they_are_mapped),
		native_test(a_receive_pool_may_lie_in_pieces_outside_eal),
		native_test(a_receive_pool_may_have_pinned_or_large_buffers),
		native_test(a_receive_pool_for_one_thread_is_refused),
		native_test(pools_whose_handler_cannot_serve_control_are_refused),
		native_test(memory_is_registered_with_relaxed_ordering),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
