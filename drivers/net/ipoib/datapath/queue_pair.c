/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_malloc.h>

#include "datapath/queue_pair.h"
#include "shared/log.h"

static struct ibv_cq *
create_cq(struct ibv_context *context)
{
	/* The provider adds one entry. The CQE size is given, or the environment could change it.
	 */
	struct ibv_cq_init_attr_ex attr = {.cqe = IPOIB_RING_SIZE - 1};
	struct mlx5dv_cq_init_attr dv_attr = {
		.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
		.cqe_size = sizeof(struct mlx5_cqe64),
	};

	return ibv_cq_ex_to_cq(mlx5dv_create_cq(context, &attr, &dv_attr));
}

static int
create_verbs_objects(struct ipoib_queue_pair *pair, const char *name, struct ibv_pd *pd)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_UD,
		.cap.max_send_wr = IPOIB_RING_SIZE,
		.cap.max_recv_wr = IPOIB_RING_SIZE,
		.cap.max_send_sge = IPOIB_TX_MAX_SEGMENTS,
		.cap.max_recv_sge = sizeof(struct ipoib_rx_wqe) / sizeof(struct mlx5_wqe_data_seg),
	};

	attr.recv_cq = pair->rx_cq = create_cq(pd->context);
	if (pair->rx_cq != NULL)
		attr.send_cq = pair->tx_cq = create_cq(pd->context);
	if (pair->tx_cq == NULL)
		return ipoib_log_pinning_failure(name, "create a completion queue", 0, errno);
	pair->qp = ibv_create_qp(pd, &attr);
	if (pair->qp == NULL)
		return ipoib_log_pinning_failure(name, "create a queue pair", 0, errno);
	return 0;
}

static bool
take_cq(struct ibv_cq *verbs_cq, struct ipoib_cq *cq)
{
	struct mlx5dv_cq ring = {0};
	struct mlx5dv_obj object = {.cq = {.in = verbs_cq, .out = &ring}};

	if (mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ) != 0)
		return false;
	*cq = (struct ipoib_cq){.cqes = ring.buf, .record = ring.dbrec};
	return ring.cqe_cnt == IPOIB_RING_SIZE && ring.cqe_size == sizeof(*cq->cqes);
}

static bool
take_qp(struct ipoib_queue_pair *pair)
{
	struct mlx5dv_qp rings = {0};
	struct mlx5dv_obj object = {.qp = {.in = pair->qp, .out = &rings}};

	if (mlx5dv_init_obj(&object, MLX5DV_OBJ_QP) != 0)
		return false;
	pair->rxq.wqes = rings.rq.buf;
	pair->rxq.record = &rings.dbrec[MLX5_RCV_DBR];
	pair->txq.wqes = rings.sq.buf;
	pair->txq.record = &rings.dbrec[MLX5_SND_DBR];
	pair->txq.doorbell = rings.bf.reg;
	pair->txq.qpn = pair->qp->qp_num;
	return rings.rq.wqe_cnt == IPOIB_RING_SIZE &&
	       rings.rq.stride == sizeof(struct ipoib_rx_wqe) &&
	       rings.sq.wqe_cnt == IPOIB_RING_SIZE * IPOIB_TX_WQE_BLOCKS &&
	       rings.sq.stride == MLX5_SEND_WQE_BB;
}

static int
set_up(struct ipoib_queue_pair *pair, const char *name, struct ipoib_tables *tables,
       const struct ipoib_memory_keys *memory, int socket)
{
	int ret;

	if (getenv("MLX5_QP_SIGNATURE") != NULL) {
		IPOIB_LOG(ERR, name, "MLX5_QP_SIGNATURE changes the format of the rings. Unset it");
		return -ENOTSUP;
	}
	ret = rte_pmd_ipoib_mbuf_layout_get(&pair->rxq.layout);
	if (ret != 0) {
		IPOIB_LOG(ERR, name,
			  "mbufs have no room for 16 bytes of dynamic fields and 2 flags");
		return ret;
	}
	pair->rxq.sender_offset = pair->rxq.layout.sender_offset;
	pair->txq.peer_offset = pair->rxq.layout.peer_offset;
	ret = create_verbs_objects(pair, name, memory->pd);
	if (ret != 0)
		return ret;
	if (!take_cq(pair->rx_cq, &pair->rxq.cq) || !take_cq(pair->tx_cq, &pair->txq.cq) ||
	    !take_qp(pair)) {
		IPOIB_LOG(ERR, name,
			  "libmlx5 made rings of an unexpected shape. Unset any MLX5_* variables");
		return -ENOTSUP;
	}
	ret = ipoib_rxq_init(&pair->rxq, tables, memory, socket);
	return ret != 0 ? ret : ipoib_txq_init(&pair->txq, tables, memory);
}

int
ipoib_queue_pair_create(struct ipoib_queue_pair **created, const char *name,
			struct ipoib_tables *tables, const struct ipoib_memory_keys *memory,
			int socket)
{
	struct ipoib_queue_pair *pair =
		rte_zmalloc_socket("ipoib_queues", sizeof(*pair), RTE_CACHE_LINE_SIZE, socket);
	int ret = pair == NULL ? -ENOMEM : set_up(pair, name, tables, memory, socket);

	if (ret != 0) {
		ipoib_queue_pair_destroy(pair);
		return ret;
	}
	*created = pair;
	return 0;
}

void
ipoib_queue_pair_destroy(struct ipoib_queue_pair *pair)
{
	if (pair == NULL)
		return;
	if (pair->qp != NULL)
		ibv_destroy_qp(pair->qp);
	if (pair->tx_cq != NULL)
		ibv_destroy_cq(pair->tx_cq);
	if (pair->rx_cq != NULL)
		ibv_destroy_cq(pair->rx_cq);
	ipoib_rxq_fini(&pair->rxq);
	ipoib_txq_fini(&pair->txq);
	rte_free(pair);
}

int
ipoib_queue_pair_start(struct ipoib_queue_pair *pair)
{
	int ret = ipoib_rxq_start(&pair->rxq, pair->txq.memory);

	if (ret == 0)
		ipoib_gate_open(&pair->txq.gate);
	return ret;
}

static void
close_gates(struct ipoib_queue_pair *pair)
{
	ipoib_gate_close(&pair->rxq.gate);
	ipoib_gate_close(&pair->txq.gate);
}

static void
reset(struct ipoib_queue_pair *pair)
{
	/* These fail only if the adapter is gone, and then it uses no buffer either. */
	ipoib_ud_qp_flush(pair->qp);
	ipoib_ud_qp_reset(pair->qp);
	ipoib_rxq_reclaim(&pair->rxq);
	ipoib_txq_reclaim(&pair->txq);
}

void
ipoib_queue_pair_stop(struct ipoib_queue_pair *pair)
{
	close_gates(pair);
	reset(pair);
	ipoib_rxq_stop(&pair->rxq);
}

void
ipoib_queue_pair_disarm(struct ipoib_queue_pair *pair)
{
	close_gates(pair);
	reset(pair);
	ipoib_gate_open(&pair->txq.gate);
}

int
ipoib_queue_pair_arm(struct ipoib_queue_pair *pair, const char *name,
		     const struct ipoib_qp_keys *keys)
{
	int ret;

	close_gates(pair);
	if (pair->rxq.syndrome != 0 || pair->txq.syndrome != 0)
		IPOIB_LOG(WARNING, name,
			  "resetting QP 0x%06x after an error completion "
			  "(receive syndrome 0x%02x, send syndrome 0x%02x)",
			  pair->qp->qp_num, pair->rxq.syndrome, pair->txq.syndrome);
	reset(pair);
	ret = ipoib_ud_qp_bind(pair->qp, keys);
	if (ret != 0)
		return ret;
	ipoib_rxq_arm(&pair->rxq);
	ipoib_txq_arm(&pair->txq, keys->qkey);
	ret = ipoib_ud_qp_activate(pair->qp);
	if (ret == 0)
		ipoib_gate_open(&pair->txq.gate);
	return ret;
}
