/* SPDX-License-Identifier: BSD-3-Clause */

/* The driver's descriptors, byte for byte against those that libmlx5 writes for the same work. */

#include "ipoib_port.h"

#include "fixture.h"

/* What OpenSM gives: 10 Gb/s for a group by default, and the links' 100 Gb/s for a path. */
#define GROUP_RATE IBV_RATE_10_GBPS
#define PATH_RATE IBV_RATE_100_GBPS

struct twin {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct mlx5dv_qp rings;
	struct ibv_ah *to_host;
	struct ibv_ah *to_group;
};

static struct ipoib_port *
driver(void)
{
	return ipoib_port_of(&rte_eth_devices[port]);
}

/* In the driver's own protection domain, so that the memory keys are the same too. */
static struct twin
twin_create(void)
{
	struct ibv_pd *pd = driver()->adapter->pd;
	struct twin twin = {.cq = ibv_create_cq(pd->context, IPOIB_RING_SIZE, NULL, NULL, 0)};
	struct mlx5dv_obj object = {.qp.out = &twin.rings};

	twin.qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){
					    .qp_type = IBV_QPT_UD,
					    .send_cq = twin.cq,
					    .recv_cq = twin.cq,
					    .cap = {IPOIB_RING_SIZE, IPOIB_RING_SIZE, 4, 2, 0},
				    });
	verbs_qp_activate(twin.qp);
	object.qp.in = twin.qp;
	require(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP) == 0);
	verbs_host_join(host);
	twin.to_host = verbs_host_ah(host, pd, false, PATH_RATE);
	twin.to_group = verbs_host_ah(host, pd, true, GROUP_RATE);
	return twin;
}

static void
twin_destroy(struct twin *twin)
{
	ibv_destroy_qp(twin->qp);
	ibv_destroy_cq(twin->cq);
	ibv_destroy_ah(twin->to_host);
	ibv_destroy_ah(twin->to_group);
}

static struct ibv_sge
entry_for(const void *start, uint32_t len)
{
	struct ipoib_key_range range;

	require(ipoib_memory_keys_find(&driver()->adapter->memory, (uintptr_t)start, len, &range));
	return (struct ibv_sge){(uintptr_t)start, len, range.lkey};
}

/* Sends the mbuf through libmlx5 and then through the driver, as packet `number` of each. */
static void
compare_send(struct twin *twin, uint32_t number, struct rte_mbuf *m, bool to_group)
{
	const size_t offset = number % IPOIB_RING_SIZE * sizeof(struct ipoib_tx_wqe);
	const uint32_t len = m->pkt_len;
	struct ibv_sge entries[4];
	struct ibv_send_wr request = {
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = entries,
		.wr.ud = {to_group ? twin->to_group : twin->to_host,
			  to_group ? BROADCAST_QPN : host->qps[0]->qp_num, VERBS_QKEY},
	};
	struct ibv_send_wr *refused;
	struct ipoib_tx_wqe expected;
	struct ibv_wc wcs[2];

	for (const struct rte_mbuf *segment = m; segment != NULL; segment = segment->next)
		entries[request.num_sge++] =
			entry_for(rte_pktmbuf_mtod(segment, void *), segment->data_len);
	require(ibv_post_send(twin->qp, &request, &refused) == 0);
	host_expect(numbered_datagram(number, len), len);
	require(ibv_poll_cq(twin->cq, RTE_DIM(wcs), wcs) >= 0);
	port_send(m);
	host_expect(numbered_datagram(number, len), len);

	/* Only the QPN may differ. */
	memcpy(&expected, (char *)twin->rings.sq.buf + offset, sizeof(expected));
	assert_int_equal(rte_be_to_cpu_32(expected.ctrl.qpn_ds) >> 8, twin->qp->qp_num);
	expected.ctrl.qpn_ds =
		(expected.ctrl.qpn_ds & RTE_BE32(0xff)) | rte_cpu_to_be_32(port_qpn(port) << 8);
	assert_memory_equal((char *)driver()->queues.pairs[0]->txq.sq.blocks + offset, &expected,
			    offsetof(struct ipoib_tx_wqe, data[request.num_sge]));
}

static struct rte_mbuf *
split_mbuf(uint32_t number, uint32_t segments)
{
	const uint8_t *bytes = numbered_datagram(number, 50 * segments);
	struct rte_mbuf *m = mbuf_with(pool, bytes, 50);

	while (m->nb_segs < segments)
		require(rte_pktmbuf_chain(m, mbuf_with(pool, bytes + m->pkt_len, 50)) == 0);
	return m;
}

static void
send_wqes_are_those_of_ibv_post_send(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct twin twin = twin_create();
	struct ipoib_txq *txq = &driver()->queues.pairs[0]->txq;
	uint64_t seed = 10;
	uint32_t number;

	/* Bring the twin to the same place in its ring. */
	require(txq->posted == 1);
	require(ibv_post_send(twin.qp,
			      &(struct ibv_send_wr){
				      .opcode = IBV_WR_SEND,
				      .sg_list = (struct ibv_sge[]){entry_for(pool, 4)},
				      .num_sge = 1,
				      .wr.ud = {twin.to_host, host->qps[0]->qp_num, VERBS_QKEY + 1},
			      },
			      &(struct ibv_send_wr *){NULL}) == 0);

	/* Over a lap, so that plain packets follow chains and broadcasts in the same slots. */
	for (number = 1; number < IPOIB_RING_SIZE + 500; number++) {
		const bool unusual = next_random(&seed) % 16 == 0;
		const bool to_group = unusual && next_random(&seed) % 2 == 0;
		struct rte_mbuf *m = split_mbuf(number, unusual ? 1 + next_random(&seed) % 4 : 1);

		compare_send(&twin, number,
			     addressed(m, to_group ? RTE_PMD_IPOIB_PEER_BROADCAST : peer),
			     to_group);
	}
	wait_until((rte_eth_tx_burst(port, 0, NULL, 0), txq->cq.consumed == number));
	twin_destroy(&twin);
}

static void
receive_entries_are_those_of_ibv_post_recv(void **state __rte_unused)
{
	const struct ipoib_rxq *rxq = &driver()->queues.pairs[0]->rxq;
	struct twin twin = twin_create();

	for (uint32_t i = 0; i < DESCRIPTORS; i++) {
		struct ibv_sge entries[] = {
			entry_for(RTE_PTR_ADD(rxq->mbufs[i]->buf_addr, RTE_PKTMBUF_HEADROOM - 40),
				  40 + 2048),
			{(uintptr_t)rxq->spill.bytes, 2048, rxq->spill.mr->lkey},
		};
		struct ibv_recv_wr request = {.sg_list = entries, .num_sge = RTE_DIM(entries)};
		struct ibv_recv_wr *refused;

		require(ibv_post_recv(twin.qp, &request, &refused) == 0);
	}
	assert_memory_equal(rxq->rq.entries, twin.rings.rq.buf,
			    DESCRIPTORS * sizeof(struct ipoib_rx_wqe));
	assert_int_equal(*rxq->rq.record, twin.rings.dbrec[MLX5_RCV_DBR]);
	twin_destroy(&twin);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		native_test(send_wqes_are_those_of_ibv_post_send),
		native_test(receive_entries_are_those_of_ibv_post_recv),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
