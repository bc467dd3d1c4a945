/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads send WQEs, and accepts them only in the forms that libmlx5 or UCX writes. */
#include <string.h>

#include "adapter/engine.h"
#include "mlx5.h"

#define ADDRESS_OFFSET sizeof(struct mlx5_wqe_ctrl_seg)

#define CONTROL_FLAGS                                                              \
	(MLX5_WQE_CTRL_CQ_UPDATE | MLX5_WQE_CTRL_SOLICITED | MLX5_WQE_CTRL_FENCE | \
	 MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE)

#define AV_QPN_MASK 0xffffffU
#define AV_HAS_GRH (1U << 30)
#define AV_FLOW_LABEL_MASK 0xfffffU
#define AV_PATH_BITS_MASK 0x7f

/*
 * Without MLX5_EXTENDED_UD_AV, the address vector ends before its GRH fields. UCX sends so by
 * default on adapters that announce it: uct_ud_mlx5_iface_get_av() in ud_mlx5_common.c.
 */
#define COMPACT_AV_SIZE offsetof(struct mlx5_wqe_av, reserved0)

static const struct mlx5_wqe_ctrl_seg *
control_of(const struct wqe *wqe)
{
	return (const void *)wqe->bytes;
}

static const struct mlx5_wqe_av *
address_of(const struct wqe *wqe)
{
	return (const void *)(wqe->bytes + ADDRESS_OFFSET);
}

static bool
is_compact(const struct mlx5_wqe_av *av)
{
	return (be32toh(av->dqp_dct) & MLX5_EXTENDED_UD_AV) == 0;
}

static unsigned int
data_offset(const struct wqe *wqe)
{
	if (wqe->evidence.qp->connected)
		return ADDRESS_OFFSET;
	return ADDRESS_OFFSET +
	       (is_compact(address_of(wqe)) ? COMPACT_AV_SIZE : sizeof(struct mlx5_wqe_av));
}

static void
decode_control(const struct qp *qp, struct wqe *wqe)
{
	const struct mlx5_wqe_ctrl_seg *control = control_of(wqe);

	wqe->counter = wqe_counter(control);
	wqe->blocks = wqe_blocks(control);
	wqe->is_nop = wqe_opcode(control) == MLX5_OPCODE_NOP;
	wqe->solicited = (control->fm_ce_se & MLX5_WQE_CTRL_SOLICITED) != 0;
	wqe->has_immediate = wqe_opcode(control) == MLX5_OPCODE_SEND_IMM;
	wqe->immediate = be32toh(control->imm);
	wqe->evidence = (struct evidence){qp, wqe->bytes, wqe_size(control)};
}

static void
check_control(struct context *context, const struct qp *qp, const struct wqe *wqe)
{
	const struct mlx5_wqe_ctrl_seg *control = control_of(wqe);
	unsigned int opcode = wqe_opcode(control), size = wqe_size(control);

	if (wqe_counter(control) != qp->sq.executed)
		violation(context, RULE_WQE_COUNTER, wqe->evidence,
			  "the WQE at WQEBB %u carries the counter %u", qp->sq.executed,
			  wqe_counter(control));
	if (wqe_qpn(control) != qp->qpn)
		violation(context, RULE_WQE_QPN, wqe->evidence, "the WQE names QP 0x%06x",
			  wqe_qpn(control));
	if (opcode != MLX5_OPCODE_SEND && opcode != MLX5_OPCODE_SEND_IMM &&
	    opcode != MLX5_OPCODE_NOP)
		violation(context, RULE_WQE_OPCODE, wqe->evidence,
			  "opcode 0x%02x is no SEND or NOP; softib has no RDMA, atomics or other "
			  "operations",
			  opcode);
	if (opcode == MLX5_OPCODE_NOP && !qp->connected)
		violation(context, RULE_WQE_OPCODE, wqe->evidence,
			  "a NOP on a UD QP, which no stock driver posts; signal a send instead");
	if (size < (opcode == MLX5_OPCODE_NOP ? WQE_UNIT : data_offset(wqe)) ||
	    size >= MAX_SEND_WQE_SIZE ||
	    wqe_blocks(control) > (uint16_t)(qp->sq.rung - qp->sq.executed))
		violation(context, RULE_WQE_SIZE, wqe->evidence,
			  "ds is %u: too short for its opcode, or longer than what was posted",
			  size / WQE_UNIT);
	if (be32toh(control->opmod_idx_opcode) >> 24 != 0 || control->signature != 0 ||
	    control->dci_stream_channel_id != 0 || (control->fm_ce_se & ~CONTROL_FLAGS) != 0)
		violation(context, RULE_WQE_RESERVED, wqe->evidence,
			  "opmod, signature or reserved bits of the control segment are set");
}

static uint8_t *
copy_of_block(const struct send_queue *sq, uint16_t counter)
{
	return sq->as_executed + send_offset(sq, counter - sq->first_copy);
}

void
mlx5_fetch_wqe(struct context *context, struct qp *qp, struct wqe *wqe)
{
	struct send_queue *sq = &qp->sq;

	memcpy(wqe->bytes, send_block(sq, sq->executed), MLX5_SEND_WQE_BB);
	wqe->evidence = (struct evidence){qp, wqe->bytes, MLX5_SEND_WQE_BB};
	check_control(context, qp, wqe);

	/* Reusing the same few copies spares the caches that the application runs in. */
	if (sq->retired == sq->executed)
		sq->first_copy = sq->executed;
	decode_control(qp, wqe);
	for (unsigned int i = 0; i < wqe->blocks; i++, sq->executed++) {
		uint8_t *block = wqe->bytes + i * MLX5_SEND_WQE_BB;

		if (i > 0)
			memcpy(block, send_block(sq, sq->executed), MLX5_SEND_WQE_BB);
		memcpy(copy_of_block(sq, sq->executed), block, MLX5_SEND_WQE_BB);
	}
}

void
mlx5_recall_wqe(const struct qp *qp, uint16_t counter, struct wqe *wqe)
{
	unsigned int i = 0;

	do {
		memcpy(wqe->bytes + i * MLX5_SEND_WQE_BB, copy_of_block(&qp->sq, counter + i),
		       MLX5_SEND_WQE_BB);
	} while (++i < wqe_blocks(control_of(wqe)));
	decode_control(qp, wqe);
}

static void
retire(struct context *context, struct qp *qp, uint16_t end)
{
	struct send_queue *sq = &qp->sq;

	for (; sq->retired != end; sq->retired++) {
		const uint8_t *block = send_block(sq, sq->retired);

		if (memcmp(block, copy_of_block(sq, sq->retired), MLX5_SEND_WQE_BB) != 0)
			violation(context, RULE_WQE_OVERWRITTEN,
				  (struct evidence){qp, block, MLX5_SEND_WQE_BB},
				  "WQEBB %u was changed before a completion covered it",
				  sq->retired);
	}
}

void
mlx5_complete_wqe(struct context *context, struct qp *qp, const struct wqe *wqe,
		  enum ibv_wc_status status)
{
	const struct mlx5_wqe_ctrl_seg *control = control_of(wqe);
	bool failed = status != IBV_WC_SUCCESS;
	struct mlx5_cqe64 cqe;

	if (!failed && (control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) == 0)
		return;
	cqe = cqe_for(qp, failed ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ, wqe_opcode(control),
		      wqe_counter(control));
	if (failed)
		cqe_set_status(&cqe, status);
	retire(context, qp, wqe_counter(control) + wqe_blocks(control));
	work_done.send_completions++;
	cq_push(context, qp->sq.cq, &cqe, failed);
}

static void
read_global_route(struct context *context, const struct wqe *wqe, struct packet *packet)
{
	const struct mlx5_wqe_av *av = address_of(wqe);
	uint32_t global = be32toh(av->grh_gid_fl);

	if (!all_zero(av->reserved0, sizeof(av->reserved0)) ||
	    !all_zero(av->rmac, sizeof(av->rmac)))
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "reserved bytes of the address vector are set");
	if ((global & ~(AV_HAS_GRH | AV_FLOW_LABEL_MASK)) != 0)
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "the port has no source GID but index 0");
	if ((global & AV_HAS_GRH) == 0 && (global != 0 || av->tclass != 0 || av->hop_limit != 0 ||
					   !all_zero(av->rgid, sizeof(av->rgid))))
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "an address vector without a GRH has GRH fields set");
	packet->has_grh = (global & AV_HAS_GRH) != 0;
	packet->traffic_class = av->tclass;
	packet->hop_limit = av->hop_limit;
	packet->flow_label = global & AV_FLOW_LABEL_MASK;
	memcpy(&packet->dgid, av->rgid, sizeof(packet->dgid));
}

void
mlx5_read_address(struct context *context, const struct wqe *wqe, struct packet *packet)
{
	const struct mlx5_wqe_av *av = address_of(wqe);
	const struct port *port = &context->adapter->port;

	if (is_compact(av) && !context->adapter->compact_av)
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "MLX5_EXTENDED_UD_AV is missing, and the adapter does not announce "
			  "compact_address_vector");
	if ((be32toh(av->dqp_dct) & ~(MLX5_EXTENDED_UD_AV | AV_QPN_MASK)) != 0 ||
	    av->key.qkey.reserved != 0 || (av->fl_mlid & ~AV_PATH_BITS_MASK) != 0)
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "reserved bits of the address vector are set");
	packet->qkey = be32toh(av->key.qkey.qkey);
	packet->dest_qpn = be32toh(av->dqp_dct) & AV_QPN_MASK;
	packet->sl = av->stat_rate_sl & 0xf;
	packet->dlid = be16toh(av->rlid);
	packet->slid = port->lid | (av->fl_mlid & port_path_mask(port));
	if (!is_compact(av))
		read_global_route(context, wqe, packet);
}

static struct iovec
find_inline_data(struct context *context, const struct wqe *wqe, unsigned int offset)
{
	const struct mlx5_wqe_inl_data_seg *segment = (const void *)(wqe->bytes + offset);
	uint32_t length = be32toh(segment->byte_count) & ~MLX5_INLINE_SEG;

	if (offset + roundup(sizeof(*segment) + length, WQE_UNIT) != wqe_size(control_of(wqe)))
		violation(context, RULE_WQE_SIZE, wqe->evidence,
			  "ds does not match %u inline bytes", length);
	return (struct iovec){(void *)(segment + 1), length};
}

void
mlx5_find_message(struct context *context, const struct wqe *wqe, struct segments *message)
{
	const struct qp *qp = wqe->evidence.qp;
	const struct mlx5_wqe_data_seg *segments = (const void *)(wqe->bytes + data_offset(wqe));
	unsigned int count = (wqe_size(control_of(wqe)) - data_offset(wqe)) / sizeof(*segments);

	if (count > 0 && (be32toh(segments[0].byte_count) & MLX5_INLINE_SEG) != 0) {
		segments_add(message, find_inline_data(context, wqe, data_offset(wqe)));
	} else if (count > qp->capacities.max_send_sge) {
		violation(context, RULE_WQE_SIZE, wqe->evidence,
			  "the WQE has %u data segments, and the QP was made for %u", count,
			  qp->capacities.max_send_sge);
	} else {
		for (unsigned int i = 0; i < count; i++)
			segments_add(message,
				     resolve_segment(context, &segments[i], false, wqe->evidence));
	}
}
