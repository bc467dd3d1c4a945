/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each way of running a ring against the one that takes every packet singly. They get the same
 * seeded traffic, on rings in plain memory, and must leave the same rings, mbufs and counters.
 */

#include <rte_cpuflags.h>

#include "check.h"
#include "datapath/rx_burst.h"
#include "datapath/tx_burst.h"
#include "start_eal.h"

#define PEERS 200
#define POOL_SIZE 1023
#define ROOM 512
#define MTU 256
#define BURSTS 5000
#define LKEY 0x1234

static struct ipoib_waker waker = {.signalled = true};
static struct ipoib_tables tables;
static struct ipoib_memory_keys memory;
static struct rte_pmd_ipoib_mbuf_layout layout;
static struct rte_mempool *pools[2];
static rte_pmd_ipoib_peer_t handles[PEERS];
static struct ipoib_rxq rxq;
static struct ipoib_txq txq;
static struct mlx5_cqe64 cqes[IPOIB_RING_SIZE];
static uint8_t ring[IPOIB_TX_SLOTS * sizeof(struct ipoib_tx_wqe)] __rte_cache_aligned;
static rte_be32_t records[2];
static uint64_t doorbell;
static uint32_t produced;
static uint64_t seed;

/* What a run has shown to the adapter and to the application, burst by burst. */
static struct trace {
	uint32_t digests[BURSTS];
	struct ipoib_counters counters;
} trace;
static uint32_t digest;

static void
note(const void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x01000193; /* FNV-1a */
}

static void
note_number(uint64_t number)
{
	note(&number, sizeof(number));
}

static bool
one_in(uint32_t count)
{
	return next_random(&seed) % count == 0;
}

static uint64_t
mac_of(uint32_t peer)
{
	return ipoib_mac_key(&(struct rte_ether_addr){{2, 0, peer * 7, peer * 29, 0, peer}});
}

static struct rte_pmd_ipoib_sender
sender_of(uint32_t peer)
{
	return (struct rte_pmd_ipoib_sender){
		0xa5a5, rte_cpu_to_be_16(1 + peer), 0x03, {0, 1, peer}};
}

/* The last few are special: one needs a GRH, one was released, and one is in no map. */
static void
add_peer(uint32_t i)
{
	const struct rte_pmd_ipoib_sender sender = sender_of(i);
	const struct rte_pmd_ipoib_addr addr = {.qpn = {0, 1, i}, .gid = {0xfe, [15] = 1}};
	const struct ipoib_peer_path path = {
		.state = RTE_PMD_IPOIB_PEER_READY,
		.mtu = MTU,
		.av = {.dqp_dct = rte_cpu_to_be_32(MLX5_EXTENDED_UD_AV | (0x100 + i)),
		       .stat_rate_sl = i,
		       .rlid = sender.lid,
		       .grh_gid_fl = i == PEERS - 1},
	};

	require(ipoib_peer_table_open(&tables.peers, &addr, &handles[i]) == 0);
	ipoib_peer_table_publish(&tables.peers, handles[i], &path);
	require(ipoib_peer_table_go_direct(&tables.peers, handles[i]));
	if (i == PEERS - 2)
		ipoib_peer_table_release(&tables.peers, handles[i]);
	if (tables.framing == IPOIB_FRAMING_NATIVE || i == PEERS - 3)
		return;
	ipoib_key_map_set(tables.peer_of_mac, mac_of(i), handles[i]);
	ipoib_key_map_set(tables.mac_of_sender, ipoib_sender_key(&sender), mac_of(i));
}

static void
begin_run(enum ipoib_framing framing)
{
	require(ipoib_tables_init(&tables, framing, &waker, SOCKET_ID_ANY) == 0);
	tables.link_up = true;
	tables.own_mac = mac_of(255);
	for (uint32_t i = 0; i < PEERS; i++)
		add_peer(i);
	for (uint32_t i = 0; i < RTE_DIM(cqes); i++)
		cqes[i] = (struct mlx5_cqe64){.op_own = MLX5_CQE_INVALID << 4};
	memset(ring, 0, sizeof(ring));
	memset(records, 0, sizeof(records));
	produced = 0;
	seed = 12;
	digest = 0;
}

/* Control's part is left out: what is handed to it is noted and dropped. */
static void
serve_requests(void)
{
	struct ipoib_request request;

	while (rte_ring_dequeue_elem(tables.requests, &request, sizeof(request)) == 0) {
		note_number(request.type);
		if (request.type != IPOIB_REQUEST_LEARN)
			rte_pktmbuf_free(request.hold.mbuf);
	}
	tables.unlearned = tables.unanswered = tables.held = tables.held_mbufs = 0;
}

static void
end_run(const struct ipoib_counters *counters)
{
	trace.counters = *counters;
	ipoib_tables_fini(&tables);
	assert_true(rte_mempool_full(pools[0]) && rte_mempool_full(pools[1]));
}

static struct mlx5_cqe64 *
complete(uint8_t opcode)
{
	struct mlx5_cqe64 *cqe = &cqes[produced % RTE_DIM(cqes)];

	memset(cqe, 0xa5, sizeof(*cqe));
	cqe->op_own = opcode << 4 | ipoib_cq_owner(produced++, RTE_DIM(cqes));
	return cqe;
}

/* Mostly plain IPv4. Returns the datagram's length. */
static uint32_t
make_datagram(uint8_t *bytes, uint32_t trouble)
{
	const uint32_t len =
		one_in(trouble) ? next_random(&seed) % (MTU + 9) : 51 + next_random(&seed) % 200;

	for (uint32_t i = 0; i < 64; i++)
		bytes[i] = next_random(&seed);
	for (uint32_t i = 64; i < MTU + 8; i++)
		bytes[i] = i;
	unhex(!one_in(trouble) ? "080000004500"
	      : one_in(2)      ? "86dd00006000"
			       : "080600004500",
	      bytes);
	if (one_in(trouble))
		unhex(one_in(2) ? "0043" : "0044", bytes + IPOIB_HDR_LEN + IPOIB_UDP_DST_PORT_AT);
	return len;
}

static uint32_t
some_peer(uint32_t trouble)
{
	return one_in(trouble) ? PEERS - 1 - next_random(&seed) % 3
			       : next_random(&seed) % (PEERS - 3);
}

static void
arrive(uint32_t entry, uint32_t trouble)
{
	uint8_t *grh =
		(uint8_t *)rte_be_to_cpu_64(ipoib_rx_wqes(&rxq)[entry & IPOIB_RING_MASK].mbuf.addr);
	const struct rte_pmd_ipoib_sender sender = sender_of(some_peer(trouble));
	struct mlx5_cqe64 *cqe = complete(one_in(20000) ? MLX5_CQE_RESP_ERR : MLX5_CQE_RESP_SEND);

	memcpy((uint8_t *)cqe + IPOIB_CQE_SENDER_OFFSET, &sender, sizeof(sender));
	memset(grh, one_in(2) ? 0xff : 0xfe, IPOIB_GRH_LEN);
	cqe->byte_cnt =
		rte_cpu_to_be_32(IPOIB_GRH_LEN + make_datagram(grh + IPOIB_GRH_LEN, trouble));
	if (one_in(trouble))
		cqe->flags_rqpn |= RTE_BE32(0x10000000);
}

static void
note_received(struct rte_mbuf *m)
{
	rte_mbuf_sanity_check(m, 1);
	note((char *)m + offsetof(struct rte_mbuf, rearm_data),
	     offsetof(struct rte_mbuf, vlan_tci) - offsetof(struct rte_mbuf, rearm_data));
	note(rte_pktmbuf_mtod(m, void *), m->data_len);
	if (tables.framing == IPOIB_FRAMING_NATIVE)
		note(rte_pmd_ipoib_mbuf_sender(m, &layout), sizeof(struct rte_pmd_ipoib_sender));
	rte_pktmbuf_free(m);
}

static void
run_receive(enum ipoib_framing framing, ipoib_rx_fn *take)
{
	static struct ibv_mr mr = {.lkey = LKEY, .length = SIZE_MAX};
	const struct ipoib_qp_keys keys = {.longest_datagram = MTU};
	uint32_t filled = 0;

	begin_run(framing);
	memset(&rxq, 0, sizeof(rxq));
	rxq.cq = (struct ipoib_cq){cqes, &records[0], .size = RTE_DIM(cqes)};
	rxq.rq = (struct ipoib_rq){ring, &records[1], .size = IPOIB_RING_SIZE};
	rxq.take = take;
	rxq.tables = &tables;
	rxq.layout = layout;
	rxq.sender_offset = layout.sender_offset;
	rxq.spill.mr = &mr;
	rxq.relayed = rte_ring_create("relayed", 2, SOCKET_ID_ANY, 0);
	require(ipoib_rxq_start(&rxq, &(struct ipoib_rx_config){pools[0], 128, 3, false},
				&memory) == 0);
	ipoib_rxq_set_mtu(&rxq, MTU - IPOIB_HDR_LEN);
	for (uint32_t burst = 0; burst < BURSTS; burst++) {
		const uint32_t trouble = burst % 3 == 0 ? 12 : 400;
		struct rte_mbuf *pkts[64];
		uint16_t count;

		if (rxq.gate.state == IPOIB_GATE_CLOSED) {
			ipoib_rxq_reclaim(&rxq);
			require(ipoib_rxq_arm(&rxq, &keys, &memory) == 0);
			filled = 0;
		}
		for (uint32_t left = next_random(&seed) % 48; left > 0 && filled != rxq.posted;
		     left--)
			arrive(filled++, trouble);
		count = ipoib_rx_burst(&rxq, pkts, next_random(&seed) % (RTE_DIM(pkts) + 1));
		for (uint16_t i = 0; i < count; i++)
			note_received(pkts[i]);
		serve_requests();
		note(records, sizeof(records));
		trace.digests[burst] = digest;
	}
	ipoib_rxq_reclaim(&rxq);
	ipoib_rxq_stop(&rxq);
	rte_ring_free(rxq.relayed);
	end_run(&rxq.counters);
}

static struct rte_mbuf *
make_packet(uint32_t trouble)
{
	const uint32_t peer = some_peer(trouble);
	const uint64_t mac = one_in(10 * trouble) ? UINT64_MAX : mac_of(peer);
	struct rte_mbuf *m = rte_pktmbuf_alloc(pools[one_in(4 * trouble)]);
	uint8_t *bytes;

	require(m != NULL);
	m->data_off += next_random(&seed) % 8;
	bytes = rte_pktmbuf_mtod(m, uint8_t *);
	m->pkt_len = m->data_len = make_datagram(bytes, trouble);
	*rte_pmd_ipoib_mbuf_peer(m, &layout) = handles[peer] + one_in(4 * trouble) * RTE_BIT64(40);
	if (tables.framing == IPOIB_FRAMING_ETHERNET)
		ipoib_ether_header_write((uint8_t *)rte_pktmbuf_prepend(m, IPOIB_ETHER_GROWTH) +
						 IPOIB_ETHER_GROWTH,
					 mac, 0, ipoib_be16_at(bytes));
	if (one_in(trouble))
		require(rte_pktmbuf_chain(m, rte_pktmbuf_alloc(pools[0])) == 0);
	if (one_in(trouble)) {
		struct rte_mbuf *original = m;

		m = rte_pktmbuf_clone(original, pools[0]);
		rte_pktmbuf_free(original);
	}
	return m;
}

/* Returns the WQE's length in blocks. Its form is the path's own affair, so it is not noted. */
static uint32_t
note_wqe(uint32_t block)
{
	struct ipoib_tx_wqe wqe;
	const uint8_t *data;
	bool is_extended;

	memcpy(&wqe, ipoib_sq_block(&txq.sq, block), MLX5_SEND_WQE_BB);
	memcpy(wqe.data, ipoib_sq_block(&txq.sq, block + 1), MLX5_SEND_WQE_BB);
	assert_int_equal(rte_be_to_cpu_32(wqe.ctrl.opmod_idx_opcode),
			 (block & 0xffff) << 8 | MLX5_OPCODE_SEND);
	is_extended = (wqe.av.dqp_dct & RTE_BE32(MLX5_EXTENDED_UD_AV)) != 0;
	assert_true(is_extended || txq.form == IPOIB_TX_COMPACT_AV);
	wqe.av.dqp_dct |= RTE_BE32(MLX5_EXTENDED_UD_AV);
	note(&wqe.av.dqp_dct, 8);
	note_number(is_extended ? wqe.av.grh_gid_fl : 0);
	data = (uint8_t *)&wqe +
	       ipoib_tx_data_offset(is_extended ? IPOIB_TX_FULL_AV : IPOIB_TX_COMPACT_AV);
	for (; data < (uint8_t *)&wqe + ipoib_wqe_units(&wqe.ctrl) * IPOIB_WQE_UNIT;
	     data += IPOIB_WQE_UNIT) {
		const struct mlx5_wqe_data_seg *segment = (const struct mlx5_wqe_data_seg *)data;
		const uint32_t len = rte_be_to_cpu_32(segment->byte_count);

		if ((len & MLX5_INLINE_SEG) != 0) {
			note(data + sizeof(len), len & ~MLX5_INLINE_SEG);
			break;
		}
		assert_int_equal(segment->lkey, RTE_BE32(LKEY));
		note((const void *)rte_be_to_cpu_64(segment->addr), len);
	}
	if (wqe.ctrl.fm_ce_se != 0)
		complete(MLX5_CQE_REQ)->wqe_counter = rte_cpu_to_be_16(block);
	return ipoib_blocks_for(ipoib_wqe_units(&wqe.ctrl));
}

/* Offers a burst until all is taken. The adapter runs now and then, so that the ring fills. */
static void
send_burst(uint32_t trouble, uint32_t *executed)
{
	const uint16_t count = next_random(&seed) % 65;
	struct rte_mbuf *pkts[64];
	const uint8_t *buffers[64];
	uint8_t before_sending[64][MTU];
	uint16_t sent = 0;

	for (uint16_t i = 0; i < count; i++) {
		pkts[i] = make_packet(trouble);
		buffers[i] = rte_pktmbuf_mtod(pkts[i], const uint8_t *);
		memcpy(before_sending[i], buffers[i], MTU);
	}
	do {
		const uint32_t before = txq.posted;

		sent += ipoib_tx_burst(&txq, pkts + sent, count - sent);
		if (txq.posted != before)
			assert_memory_equal(&doorbell,
					    ipoib_sq_block(&txq.sq, txq.last * txq.slot_blocks), 8);
		while ((uint16_t)*executed != rte_be_to_cpu_32(records[1]))
			*executed += note_wqe(*executed);
	} while (sent < count);
	for (uint16_t i = 0; i < count; i++)
		require(memcmp(buffers[i], before_sending[i], MTU) == 0);
}

static void
run_transmit(enum ipoib_framing framing, enum ipoib_tx_form form, ipoib_tx_fn *put)
{
	static struct ipoib_tx_buffers buffers = {.headers = {{RTE_BE16(RTE_ETHER_TYPE_IPV4), 0},
							      {RTE_BE16(RTE_ETHER_TYPE_IPV6), 0}}};
	static struct ibv_mr mr = {.lkey = LKEY};
	struct ipoib_counters counters;
	uint32_t executed = 0;

	begin_run(framing);
	memset(&txq, 0, sizeof(txq));
	txq.put = put;
	txq.form = form;
	txq.inline_limit = IPOIB_MAX_INLINE;
	txq.slot_blocks = ipoib_tx_slot_blocks(form);
	txq.cq = (struct ipoib_cq){cqes, &records[0], .size = RTE_DIM(cqes)};
	txq.sq = (struct ipoib_sq){ring, &records[1], &doorbell,
				   .size = IPOIB_TX_SLOTS * txq.slot_blocks};
	txq.tables = &tables;
	txq.memory = &memory;
	txq.peer_offset = layout.peer_offset;
	txq.buffers = (struct ipoib_dma_area){(uint8_t *)&buffers, &mr};
	ipoib_txq_configure(&txq, 64);
	ipoib_txq_arm(&txq, 0xb1b);
	ipoib_gate_open(&txq.gate);
	for (uint32_t burst = 0; burst < BURSTS; burst++) {
		if (framing == IPOIB_FRAMING_ETHERNET)
			tables.default_peer = burst % 2 == 0 ? handles[0] : RTE_PMD_IPOIB_PEER_NONE;
		send_burst(burst % 3 == 0 ? 12 : 400, &executed);
		serve_requests();
		trace.digests[burst] = digest;
	}
	/* How many packets the reset finds in the ring depends on the form. */
	counters = txq.counters;
	ipoib_txq_reclaim(&txq);
	end_run(&counters);
}

static void
note_connected_wqe(const struct ipoib_rc_sender *sender, uint32_t block)
{
	const struct mlx5_wqe_ctrl_seg *ctrl = ipoib_sq_block(&sender->sq, block);
	const struct mlx5_wqe_data_seg *data = (const struct mlx5_wqe_data_seg *)(ctrl + 1);
	struct rte_mbuf *m = sender->mbufs[block & IPOIB_RC_MASK];

	note(ctrl, sizeof(*ctrl) + offsetof(struct mlx5_wqe_data_seg, addr));
	assert_int_equal(rte_be_to_cpu_64(data->addr), rte_pktmbuf_mtod(m, uintptr_t));
	rte_pktmbuf_free(m);
}

/* Packets that are not plain take one way on every CPU, so here they are only noted. */
static void
run_connection(ipoib_rc_run_fn *post_fours)
{
	static struct ipoib_rc_sender sender;
	static uintptr_t senders[2] = {0, (uintptr_t)&sender};
	const struct ipoib_peer_path path = {
		.state = RTE_PMD_IPOIB_PEER_READY, .mtu = MTU, .connected_mtu = MTU, .remote = 1};

	begin_run(IPOIB_FRAMING_NATIVE);
	ipoib_peer_table_publish(&tables.peers, handles[0], &path);
	sender = (struct ipoib_rc_sender){.max_len = MTU,
					  .pool = pools[0],
					  .sq = {ring, .size = IPOIB_RC_BLOCKS, .qpn = 0xabcdef}};
	memset(&txq, 0, sizeof(txq));
	txq.tables = &tables;
	txq.peer_offset = layout.peer_offset;
	txq.range = (struct ipoib_key_range){4096, UINTPTR_MAX / 2, LKEY};
	txq.connections.senders = senders;
	txq.connections.post_fours = post_fours;
	for (uint32_t burst = 0; burst < BURSTS; burst++) {
		const uint32_t trouble = burst % 3 == 0 ? 12 : 400;
		const uint32_t count = next_random(&seed) % 65;
		struct rte_mbuf *pkts[64];

		for (uint32_t i = 0; i < count; i++) {
			pkts[i] = make_packet(trouble);
			if (!one_in(trouble))
				*rte_pmd_ipoib_mbuf_peer(pkts[i], &layout) = handles[0];
		}
		for (uint32_t sent = 0; sent < count; sent++) {
			sent += ipoib_rc_post_plain(&txq, pkts + sent, count - sent);
			note_number(sent);
			if (sent < count)
				rte_pktmbuf_free(pkts[sent]);
		}
		while (sender.completed != sender.posted)
			note_connected_wqe(&sender, sender.completed++);
		trace.digests[burst] = digest;
	}
	end_run(&txq.counters);
}

#ifdef RTE_ARCH_X86_64
static bool
has_avx2(void)
{
	return rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) == 1;
}
#endif

static void
assert_same_as(const struct trace *expected)
{
	for (uint32_t burst = 0; burst < BURSTS; burst++)
		if (trace.digests[burst] != expected->digests[burst])
			fail_msg("burst %u differs", burst);
	assert_memory_equal(&trace.counters, &expected->counters, sizeof(trace.counters));
}

static void
every_receive_path_gives_the_same_mbufs(void **state __rte_unused)
{
	static struct trace expected;

	for (int native = 0; native < 2; native++) {
		const enum ipoib_framing framing =
			native ? IPOIB_FRAMING_NATIVE : IPOIB_FRAMING_ETHERNET;

		/* Loopback's way takes every packet singly. */
		run_receive(framing, ipoib_rx_loopback);
		expected = trace;
		assert_true(trace.counters.values[IPOIB_RX_PACKETS] > 65536 &&
			    trace.counters.values[IPOIB_RX_RUNT] > 0 &&
			    trace.counters.values[IPOIB_RX_OVERSIZE] > 0 &&
			    trace.counters.values[IPOIB_RX_COMPLETION_ERROR] > 0);
		run_receive(framing, native ? ipoib_rx_scalar_native : ipoib_rx_scalar_ethernet);
		assert_same_as(&expected);
#ifdef RTE_ARCH_X86_64
		if (has_avx2())
			run_receive(framing,
				    native ? ipoib_rx_avx2_native : ipoib_rx_avx2_ethernet);
		assert_same_as(&expected);
#endif
	}
}

static void
every_transmit_path_sends_the_same_packets(void **state __rte_unused)
{
	static struct trace expected;

	for (int framing = 0; framing < 2; framing++) {
		run_transmit(framing, IPOIB_TX_FULL_AV, ipoib_tx_loopback);
		expected = trace;
		assert_true(trace.counters.values[IPOIB_TX_PACKETS] > 65536 &&
			    trace.counters.values[IPOIB_TX_RUNT] > 0 &&
			    trace.counters.values[IPOIB_TX_OVERSIZE] > 0 &&
			    trace.counters.values[IPOIB_TX_UNKNOWN_PEER] > 0);
		for (int form = IPOIB_TX_FULL_AV; form <= IPOIB_TX_INLINE; form++) {
			run_transmit(framing, form, ipoib_tx_scalar[framing][form]);
			assert_same_as(&expected);
#ifdef RTE_ARCH_X86_64
			if (has_avx2() && form != IPOIB_TX_INLINE)
				run_transmit(framing, form, ipoib_tx_avx2[framing][form]);
			assert_same_as(&expected);
#endif
		}
	}
}

static void
every_path_writes_the_same_ring_on_a_connection(void **state __rte_unused)
{
	static struct trace expected;

	run_connection(NULL);
	expected = trace;
	assert_true(trace.counters.values[IPOIB_TX_CONNECTED] > 65536);
#ifdef RTE_ARCH_X86_64
	if (has_avx2())
		run_connection(ipoib_rc_run_avx2);
#endif
	assert_same_as(&expected);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_receive_path_gives_the_same_mbufs),
		cmocka_unit_test(every_transmit_path_sends_the_same_packets),
		cmocka_unit_test(every_path_writes_the_same_ring_on_a_connection),
	};
	const struct ipoib_key_range everything = {4096, UINTPTR_MAX / 2, LKEY};
	int failures;

	start_eal();
	require(rte_pmd_ipoib_mbuf_layout_get(&layout) == 0);
	IPOIB_LATCH_WRITE(&memory.entries[0].range, &everything);
	memory.entry_count = 1;
	pools[0] = rte_pktmbuf_pool_create("first", POOL_SIZE, 64, 0, ROOM, SOCKET_ID_ANY);
	pools[1] = rte_pktmbuf_pool_create("second", POOL_SIZE, 0, 16, ROOM, SOCKET_ID_ANY);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failures;
}
