/* SPDX-License-Identifier: BSD-3-Clause */

/* The portable datapath: carries the entries of rings in ordinary memory through classic verbs. */

#include "datapath/rings.h"

#define REQUESTS_PER_CALL 32
#define SEGMENTS_PER_CALL 128
#define AV_UNITS (sizeof(struct mlx5_wqe_av) / IPOIB_WQE_UNIT)
#define CQE_HAS_GRH (1u << 28)

/* There is room, since the ring holds a completion for all that can be outstanding. */
static struct mlx5_cqe64 *
produce(struct ipoib_cq *cq, uint8_t opcode, uint16_t counter)
{
	struct mlx5_cqe64 *cqe = &cq->cqes[cq->produced & (cq->size - 1)];

	cqe->op_own = opcode << 4 | ipoib_cq_owner(cq->produced++, cq->size);
	cqe->wqe_counter = rte_cpu_to_be_16(counter);
	return cqe;
}

/* Statuses that the log is unlikely ever to show share one syndrome. */
static void
set_syndrome(struct mlx5_cqe64 *cqe, enum ibv_wc_status status)
{
	static const uint8_t syndromes[] = {
		[IBV_WC_LOC_LEN_ERR] = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
		[IBV_WC_LOC_PROT_ERR] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
		[IBV_WC_WR_FLUSH_ERR] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
		[IBV_WC_REM_INV_REQ_ERR] = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
		[IBV_WC_REM_OP_ERR] = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
		[IBV_WC_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
		[IBV_WC_RNR_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR,
	};

	((struct mlx5_err_cqe *)cqe)->syndrome =
		(size_t)status < RTE_DIM(syndromes) && syndromes[status] != 0
			? syndromes[status]
			: MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

static struct ibv_sge
segment_of(const struct mlx5_wqe_data_seg *data)
{
	return (struct ibv_sge){rte_be_to_cpu_64(data->addr), rte_be_to_cpu_32(data->byte_count),
				rte_be_to_cpu_32(data->lkey)};
}

static const void *
unit_of(const struct ipoib_sq *sq, uint32_t block, uint32_t unit)
{
	return RTE_PTR_ADD(ipoib_sq_block(sq, block + unit / IPOIB_UNITS_PER_BLOCK),
			   unit % IPOIB_UNITS_PER_BLOCK * IPOIB_WQE_UNIT);
}

static void
read_send(const struct ipoib_sq *sq, uint16_t block, struct ibv_send_wr *request,
	  struct ibv_sge *segments)
{
	const struct mlx5_wqe_ctrl_seg *ctrl = ipoib_sq_block(sq, block);
	uint32_t unit = 1;

	request->wr_id = block;
	request->next = request + 1;
	request->sg_list = segments;
	request->num_sge = 0;
	request->opcode = IBV_WR_SEND;
	request->send_flags = 0;
	if (sq->address_handles != NULL) {
		const struct mlx5_wqe_av *av = unit_of(sq, block, unit);

		request->wr.ud.ah = sq->address_handles[ipoib_av_handle_number(av)];
		request->wr.ud.remote_qpn = rte_be_to_cpu_32(av->dqp_dct) & 0xffffff;
		request->wr.ud.remote_qkey = rte_be_to_cpu_32(av->key.qkey.qkey);
		unit += AV_UNITS;
	}
	for (; unit < ipoib_wqe_units(ctrl); unit++)
		segments[request->num_sge++] = segment_of(unit_of(sq, block, unit));
}

/* The last request of each call is signalled, so that we learn of every send in the end. */
static void
post_sends(struct ipoib_sq *sq, struct ipoib_cq *cq, struct ibv_send_wr *requests, size_t count)
{
	struct ibv_send_wr *refused = NULL;

	requests[count - 1].next = NULL;
	requests[count - 1].send_flags = IBV_SEND_SIGNALED;
	if (likely(ibv_post_send(sq->portable, requests, &refused) == 0)) {
		sq->last_request = requests[count - 1].wr_id;
		sq->is_busy = true;
		return;
	}
	sq->refused = true;
	set_syndrome(produce(cq, MLX5_CQE_REQ_ERR, (refused != NULL ? refused : requests)->wr_id),
		     IBV_WC_GENERAL_ERR);
}

void
ipoib_portable_send(struct ipoib_sq *sq, struct ipoib_cq *cq)
{
	const uint16_t end = rte_be_to_cpu_32(*sq->record);

	while (sq->handed_over != end && !sq->refused) {
		struct ibv_sge segments[SEGMENTS_PER_CALL + IPOIB_MAX_SEND_SEGMENTS];
		struct ibv_send_wr requests[REQUESTS_PER_CALL];
		size_t count = 0;
		size_t used = 0;

		while (sq->handed_over != end && count < REQUESTS_PER_CALL &&
		       used < SEGMENTS_PER_CALL) {
			const struct mlx5_wqe_ctrl_seg *ctrl = ipoib_sq_block(sq, sq->handed_over);

			read_send(sq, sq->handed_over, &requests[count], &segments[used]);
			used += requests[count++].num_sge;
			sq->handed_over += ipoib_blocks_for(ipoib_wqe_units(ctrl));
		}
		post_sends(sq, cq, requests, count);
	}
}

static void
retire_one(struct ipoib_cq *cq, struct ipoib_sq *sq)
{
	const struct mlx5_wqe_ctrl_seg *ctrl = ipoib_sq_block(sq, sq->retired);

	if ((ctrl->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) != 0)
		produce(cq, MLX5_CQE_REQ, sq->retired);
	sq->retired += ipoib_blocks_for(ipoib_wqe_units(ctrl));
}

void
ipoib_portable_fetch_sent(struct ipoib_cq *cq, struct ipoib_sq *sq)
{
	struct ibv_wc wcs[REQUESTS_PER_CALL];
	int count;

	if (sq->retired == sq->handed_over)
		return;
	do {
		count = ibv_poll_cq(cq->verbs, RTE_DIM(wcs), wcs);
		if (count > 0 && wcs[count - 1].wr_id == sq->last_request)
			sq->is_busy = false;
		/* The first error says all: nothing after it was sent. */
		for (int i = 0; i < count && !sq->refused; i++) {
			while (sq->retired != (uint16_t)wcs[i].wr_id)
				retire_one(cq, sq);
			sq->refused = wcs[i].status != IBV_WC_SUCCESS;
			if (sq->refused)
				set_syndrome(produce(cq, MLX5_CQE_REQ_ERR, sq->retired),
					     wcs[i].status);
			else
				retire_one(cq, sq);
		}
	} while (count == RTE_DIM(wcs));
}

/* Returns the index of the entry that follows. */
static uint16_t
read_receive(const struct ipoib_rq *rq, uint16_t index, struct ibv_recv_wr *request,
	     struct ibv_sge *segments)
{
	const uint8_t *entry = rq->entries + (size_t)(index & (rq->size - 1)) * rq->stride;
	const struct mlx5_wqe_data_seg *data = (const struct mlx5_wqe_data_seg *)entry;

	*request = (struct ibv_recv_wr){.wr_id = index, .next = request + 1, .sg_list = segments};
	for (uint32_t unit = rq->srq != NULL;
	     unit < rq->stride / IPOIB_WQE_UNIT && data[unit].byte_count != 0; unit++)
		segments[request->num_sge++] = segment_of(&data[unit]);
	return rq->srq == NULL
		       ? index + 1
		       : rte_be_to_cpu_16(
				 ((const struct mlx5_wqe_srq_next_seg *)entry)->next_wqe_index);
}

/* Posting fails only if the adapter is gone, and that is reported by an event. */
void
ipoib_portable_post(struct ipoib_rq *rq)
{
	const uint16_t end = rte_be_to_cpu_32(*rq->record);

	while (rq->handed_over != end) {
		struct ibv_sge segments[SEGMENTS_PER_CALL + IPOIB_MAX_SRQ_SEGMENTS];
		struct ibv_recv_wr requests[REQUESTS_PER_CALL];
		struct ibv_recv_wr *refused;
		size_t count = 0;
		size_t used = 0;

		for (; rq->handed_over != end && count < REQUESTS_PER_CALL &&
		       used < SEGMENTS_PER_CALL;
		     rq->handed_over++) {
			rq->next_shared = read_receive(
				rq, rq->srq != NULL ? rq->next_shared : rq->handed_over,
				&requests[count], &segments[used]);
			used += requests[count++].num_sge;
		}
		requests[count - 1].next = NULL;
		if (rq->srq != NULL)
			ibv_post_srq_recv(rq->srq, requests, &refused);
		else
			ibv_post_recv(rq->qp, requests, &refused);
	}
}

void
ipoib_portable_fetch_received(struct ipoib_cq *cq)
{
	struct ibv_wc wcs[REQUESTS_PER_CALL];
	int count;

	do {
		count = ibv_poll_cq(cq->verbs, RTE_DIM(wcs), wcs);
		for (const struct ibv_wc *wc = wcs; wc < wcs + RTE_MAX(count, 0); wc++) {
			const bool failed = wc->status != IBV_WC_SUCCESS;
			struct mlx5_cqe64 *cqe = produce(
				cq, failed ? MLX5_CQE_RESP_ERR : MLX5_CQE_RESP_SEND, wc->wr_id);

			cqe->sop_drop_qpn = rte_cpu_to_be_32(wc->qp_num);
			if (unlikely(failed)) {
				set_syndrome(cqe, wc->status);
				continue;
			}
			cqe->byte_cnt = rte_cpu_to_be_32(wc->byte_len);
			cqe->slid = rte_cpu_to_be_16(wc->slid);
			cqe->flags_rqpn = rte_cpu_to_be_32(
				wc->src_qp | ((wc->wc_flags & IBV_WC_GRH) != 0 ? CQE_HAS_GRH : 0));
		}
	} while (count == RTE_DIM(wcs));
}
