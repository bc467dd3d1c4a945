/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "cq.h"
#include "wqe.h"

#define ADDRESS_OFFSET sizeof(struct mlx5_wqe_ctrl_seg)

#define CONTROL_FLAGS                                                              \
	(MLX5_WQE_CTRL_CQ_UPDATE | MLX5_WQE_CTRL_SOLICITED | MLX5_WQE_CTRL_FENCE | \
	 MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE)

#define AV_QPN_MASK 0xffffffU
#define AV_HAS_GRH (1U << 30)
#define AV_FLOW_LABEL_MASK 0xfffffU
#define AV_PATH_BITS_MASK 0x7f

static unsigned int
data_offset(const struct qp *qp)
{
	return ADDRESS_OFFSET + (qp->connected ? 0 : sizeof(struct mlx5_wqe_datagram_seg));
}

static void
check_control(struct context *context, const struct qp *qp, const struct wqe *wqe)
{
	const struct mlx5_wqe_ctrl_seg *control = &wqe->control;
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
	if (size < (opcode == MLX5_OPCODE_NOP ? WQE_UNIT : data_offset(qp)) ||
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

void
wqe_fetch(struct context *context, struct qp *qp, struct wqe *wqe)
{
	struct send_queue *sq = &qp->sq;
	unsigned int blocks;

	memcpy(wqe->bytes, send_block(sq, sq->executed), MLX5_SEND_WQE_BB);
	wqe->evidence = (struct evidence){qp, wqe->bytes, MLX5_SEND_WQE_BB};
	check_control(context, qp, wqe);

	blocks = wqe_blocks(&wqe->control);
	for (unsigned int i = 0; i < blocks; i++, sq->executed++) {
		uint8_t *block = wqe->bytes + i * MLX5_SEND_WQE_BB;

		if (i > 0)
			memcpy(block, send_block(sq, sq->executed), MLX5_SEND_WQE_BB);
		memcpy(sq->as_executed + send_offset(sq, sq->executed), block, MLX5_SEND_WQE_BB);
	}
	wqe->evidence.size = wqe_size(&wqe->control);
}

void
wqe_recall(const struct qp *qp, uint16_t counter, struct wqe *wqe)
{
	unsigned int i = 0;

	do {
		memcpy(wqe->bytes + i * MLX5_SEND_WQE_BB,
		       qp->sq.as_executed + send_offset(&qp->sq, counter + i), MLX5_SEND_WQE_BB);
	} while (++i < wqe_blocks(&wqe->control));
	wqe->evidence = (struct evidence){qp, wqe->bytes, wqe_size(&wqe->control)};
}

static void
retire(struct context *context, struct qp *qp, uint16_t end)
{
	struct send_queue *sq = &qp->sq;

	for (; sq->retired != end; sq->retired++) {
		const uint8_t *block = send_block(sq, sq->retired);

		if (memcmp(block, sq->as_executed + send_offset(sq, sq->retired),
			   MLX5_SEND_WQE_BB) != 0)
			violation(context, RULE_WQE_OVERWRITTEN,
				  (struct evidence){qp, block, MLX5_SEND_WQE_BB},
				  "WQEBB %u was changed before a completion covered it",
				  sq->retired);
	}
}

void
wqe_complete(struct context *context, struct qp *qp, const struct wqe *wqe, uint8_t syndrome)
{
	const struct mlx5_wqe_ctrl_seg *control = &wqe->control;
	bool failed = syndrome != NO_ERROR;
	struct mlx5_cqe64 cqe;

	if (!failed && (control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) == 0)
		return;
	cqe = cqe_for(qp, failed ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ, wqe_opcode(control),
		      wqe_counter(control));
	if (failed)
		cqe_set_syndrome(&cqe, syndrome);
	retire(context, qp, wqe_counter(control) + wqe_blocks(control));
	cq_push(context, qp->sq.cq, &cqe, failed);
}

static void
check_address(struct context *context, const struct wqe *wqe, const struct mlx5_wqe_av *av)
{
	uint32_t global = be32toh(av->grh_gid_fl);

	if ((be32toh(av->dqp_dct) & ~AV_QPN_MASK) != MLX5_EXTENDED_UD_AV)
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "the top byte of the destination QPN must be MLX5_EXTENDED_UD_AV");
	if (av->key.qkey.reserved != 0 || !all_zero(av->reserved0, sizeof(av->reserved0)) ||
	    !all_zero(av->rmac, sizeof(av->rmac)) || (av->fl_mlid & ~AV_PATH_BITS_MASK) != 0)
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "reserved bits of the address vector are set");
	if ((global & ~(AV_HAS_GRH | AV_FLOW_LABEL_MASK)) != 0)
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "the port has no source GID but index 0");
	if ((global & AV_HAS_GRH) == 0 && (global != 0 || av->tclass != 0 || av->hop_limit != 0 ||
					   !all_zero(av->rgid, sizeof(av->rgid))))
		violation(context, RULE_WQE_ADDRESS, wqe->evidence,
			  "an address vector without a GRH has GRH fields set");
	if ((global & AV_HAS_GRH) == 0 && context->adapter->grh_required)
		violation(context, RULE_WQE_GRH, wqe->evidence,
			  "the port has IBV_QPF_GRH_REQUIRED, and the address vector has no GRH");
}

void
wqe_read_address(struct context *context, const struct wqe *wqe, struct packet *packet)
{
	const struct mlx5_wqe_av *av = (const void *)(wqe->bytes + ADDRESS_OFFSET);
	const struct port *port = &context->adapter->port;
	bool multicast;

	check_address(context, wqe, av);
	packet->qkey = be32toh(av->key.qkey.qkey);
	packet->dest_qpn = be32toh(av->dqp_dct) & AV_QPN_MASK;
	packet->sl = av->stat_rate_sl & 0xf;
	packet->dlid = be16toh(av->rlid);
	packet->slid = port->lid | (av->fl_mlid & port_path_mask(port));
	packet->has_grh = (be32toh(av->grh_gid_fl) & AV_HAS_GRH) != 0;
	packet->traffic_class = av->tclass;
	packet->hop_limit = av->hop_limit;
	packet->flow_label = be32toh(av->grh_gid_fl) & AV_FLOW_LABEL_MASK;
	packet->sgid = port_gid(port);
	memcpy(&packet->dgid, av->rgid, sizeof(packet->dgid));

	/* A peer can announce any QPN, so 0xffffff alone is no fault of the sender's. */
	multicast = is_multicast_lid(packet->dlid);
	if (multicast != (packet->dgid.raw[0] == 0xff) ||
	    (multicast && packet->dest_qpn != MULTICAST_QPN))
		violation(context, RULE_WQE_MULTICAST, wqe->evidence,
			  "multicast needs a multicast LID, a GRH with a multicast GID, and QPN "
			  "0xffffff");
}

static struct iovec
find_inline_data(struct context *context, const struct wqe *wqe, unsigned int offset)
{
	const struct mlx5_wqe_inl_data_seg *segment = (const void *)(wqe->bytes + offset);
	uint32_t length = be32toh(segment->byte_count) & ~MLX5_INLINE_SEG;

	if (offset + roundup(sizeof(*segment) + length, WQE_UNIT) != wqe_size(&wqe->control))
		violation(context, RULE_WQE_SIZE, wqe->evidence,
			  "ds does not match %u inline bytes", length);
	return (struct iovec){(void *)(segment + 1), length};
}

void
wqe_find_message(struct context *context, const struct wqe *wqe, struct segments *message)
{
	const struct qp *qp = wqe->evidence.qp;
	const struct mlx5_wqe_data_seg *segments = (const void *)(wqe->bytes + data_offset(qp));
	unsigned int count = (wqe_size(&wqe->control) - data_offset(qp)) / sizeof(*segments);
	unsigned int longest =
		qp->connected ? MAX_MESSAGE_SIZE : mtu_bytes(context->adapter->port.mtu);

	segments_clear(message);
	if (count > 0 && (be32toh(segments[0].byte_count) & MLX5_INLINE_SEG) != 0) {
		segments_add(message, find_inline_data(context, wqe, data_offset(qp)));
	} else if (count > qp->capacities.max_send_sge) {
		violation(context, RULE_WQE_SIZE, wqe->evidence,
			  "the WQE has %u data segments, and the QP was made for %u", count,
			  qp->capacities.max_send_sge);
	} else {
		for (unsigned int i = 0; i < count; i++)
			segments_add(message,
				     memory_resolve(context, &segments[i], false, wqe->evidence));
	}
	if (message->length > longest)
		violation(context, RULE_WQE_MTU, wqe->evidence,
			  "the message has %ju bytes, and the port's %s is %u",
			  (uintmax_t)message->length, qp->connected ? "max_msg_sz" : "MTU",
			  longest);
}
