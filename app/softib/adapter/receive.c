/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "cq.h"
#include "memory.h"
#include "multicast.h"
#include "queues.h"

#define MAX_RECEIVE_SEGMENTS (MAX_RECEIVE_WQE_SIZE / sizeof(struct mlx5_wqe_data_seg))
#define CQE_HAS_GRH (1U << 28)
#define CQE_PATH_BITS_UNDEFINED 0x80

struct arrival {
	struct packet packet;
	const uint8_t *frame;
};

/* The buffers of one receive WQE, and how far they are filled. */
struct scatter {
	struct iovec parts[MAX_RECEIVE_SEGMENTS];
	unsigned int next;
	uint64_t room;
};

static unsigned int
count_posted(struct context *context, const struct qp *qp)
{
	uint16_t posted = qp_posted(qp, MLX5_RCV_DBR) - qp->rq.consumed;

	if (posted > qp->rq.size)
		violation(context, RULE_RECEIVE_OVERRUN, qp_evidence(qp),
			  "the record says that %u receives are posted", posted);
	return posted;
}

static void
fail_receive(struct context *context, struct qp *qp, uint8_t syndrome)
{
	struct mlx5_cqe64 cqe = cqe_for(qp, MLX5_CQE_RESP_ERR, JUNK, qp->rq.consumed++);

	qp->state = IBV_QPS_ERR;
	cqe_set_syndrome(&cqe, syndrome);
	cq_push(context, qp->rq.cq, &cqe, true);
}

unsigned int
receive_queue_flush(struct context *context, struct qp *qp)
{
	unsigned int posted = qp->state == IBV_QPS_RESET ? 0 : count_posted(context, qp);

	if (qp->state != IBV_QPS_ERR)
		return 0;
	for (unsigned int i = 0; i < posted; i++)
		fail_receive(context, qp, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
	return posted;
}

/* Checks every segment, also those that this packet will not reach. */
static void
read_receive_wqe(struct context *context, const struct qp *qp, struct scatter *scatter)
{
	const struct receive_queue *rq = &qp->rq;
	const struct mlx5_wqe_data_seg *segments =
		(const void *)(rq->ring + (size_t)(rq->consumed & (rq->size - 1)) * rq->entry_size);
	const struct evidence wqe = {qp, segments, rq->entry_size};

	scatter->next = 0;
	scatter->room = 0;
	for (unsigned int i = 0; i < rq->entry_size / sizeof(*segments); i++) {
		if (be32toh(segments[i].lkey) == MLX5_INVALID_LKEY && segments[i].byte_count == 0)
			break;
		scatter->parts[i] = memory_resolve(context, &segments[i], true, wqe);
		scatter->room += scatter->parts[i].iov_len;
	}
}

static void
scatter_bytes(struct scatter *scatter, const uint8_t *bytes, size_t length)
{
	while (length > 0) {
		struct iovec *part = &scatter->parts[scatter->next];
		size_t piece = MIN(length, part->iov_len);

		memcpy(part->iov_base, bytes, piece);
		part->iov_base = (uint8_t *)part->iov_base + piece;
		part->iov_len -= piece;
		scatter->next += part->iov_len == 0;
		bytes += piece;
		length -= piece;
	}
}

static void
complete_receive(struct context *context, struct qp *qp, const struct packet *packet)
{
	struct mlx5_cqe64 cqe =
		cqe_for(qp, packet->has_immediate ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND,
			JUNK, qp->rq.consumed++);

	cqe.ml_path =
		CQE_PATH_BITS_UNDEFINED | (packet->dlid & port_path_mask(&context->adapter->port));
	cqe.slid = htobe16(packet->slid);
	cqe.flags_rqpn = htobe32((packet->has_grh ? CQE_HAS_GRH : 0) | packet->sl << 24 |
				 packet->source_qpn);
	cqe.byte_cnt = htobe32(GRH_SIZE + packet->length);
	if (packet->has_immediate)
		cqe.imm_inval_pkey = htobe32(packet->immediate);
	cq_push(context, qp->rq.cq, &cqe, packet->solicited);
}

static enum drop
fill_receive(struct context *context, struct qp *qp, const struct arrival *arrival)
{
	static const uint8_t no_grh[GRH_SIZE] = {[0 ... GRH_SIZE - 1] = JUNK};
	const struct packet *packet = &arrival->packet;
	struct scatter scatter;

	qp->rq.flowing = count_posted(context, qp) > 0;
	qp->rq.empty_since = 0;
	if (!qp->rq.flowing)
		return DROP_RECEIVE_QUEUE_EMPTY;
	read_receive_wqe(context, qp, &scatter);
	if (take_fault(context->adapter, FAULT_RECEIVE, qp)) {
		fail_receive(context, qp, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		return DROP_INJECTED_ERROR;
	}
	if (scatter.room < GRH_SIZE + (uint64_t)packet->length) {
		fail_receive(context, qp, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
		return DROP_RECEIVE_TOO_LONG;
	}
	scatter_bytes(&scatter, packet->has_grh ? frame_grh(arrival->frame) : no_grh, GRH_SIZE);
	scatter_bytes(&scatter, arrival->frame + packet_header_size(packet), packet->length);
	complete_receive(context, qp, packet);
	return NOT_DROPPED;
}

static enum drop
check_admission(const struct port *port, const struct qp *qp, const struct packet *packet)
{
	if (packet->has_grh && !is_multicast_lid(packet->dlid)) {
		union ibv_gid gid = port_gid(port);

		if (memcmp(gid.raw, packet->dgid.raw, sizeof(gid.raw)) != 0)
			return DROP_WRONG_GID;
	}
	if (qp->state < IBV_QPS_RTR || qp->state == IBV_QPS_ERR)
		return DROP_QP_NOT_READY;
	if (!pkeys_match(port->pkeys[qp->pkey_index], packet->pkey))
		return DROP_WRONG_PKEY;
	return packet->qkey == qp->qkey ? NOT_DROPPED : DROP_WRONG_QKEY;
}

static bool
blocks_own_echo(const struct port *port, const struct qp *qp, const struct packet *packet)
{
	return (qp->create_flags & IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK) != 0 &&
	       is_multicast_lid(packet->dlid) && packet->source_qpn == qp->qpn &&
	       port_owns_lid(port, packet->slid);
}

/* Walks the QPs that a packet is for. Start *cursor at 0. */
static struct qp *
next_target(const struct context *context, const struct packet *packet, uint32_t *cursor)
{
	if (is_multicast_lid(packet->dlid))
		return qp_by_number(context, multicast_next(context->client, packet, cursor));
	return (*cursor)++ == 0 ? qp_by_number(context, packet->dest_qpn) : NULL;
}

/*
 * A real adapter works beside the application, but this one may have taken its CPU, and would then
 * empty any queue in one go. So a queue that has been keeping up gets a moment to be refilled.
 */
static bool
should_wait(struct context *context, const struct packet *packet)
{
	uint64_t grace = context->subnet->receive_grace_ms * NS_PER_MS;
	uint32_t cursor = 0;
	struct qp *qp;

	while ((qp = next_target(context, packet, &cursor)) != NULL) {
		if (!qp->rq.flowing || count_posted(context, qp) > 0 ||
		    check_admission(&context->adapter->port, qp, packet) != NOT_DROPPED)
			continue;
		if (qp->rq.empty_since == 0)
			qp->rq.empty_since = now_ns();
		if (now_ns() - qp->rq.empty_since < grace)
			return true;
	}
	return false;
}

static void
deliver(struct context *context, const struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;
	struct adapter *adapter = context->adapter;
	uint32_t cursor = 0;
	struct qp *qp = next_target(context, packet, &cursor);

	if (qp == NULL)
		adapter->drops[is_multicast_lid(packet->dlid) ? DROP_NOT_ATTACHED
							      : DROP_NO_SUCH_QP]++;
	for (; qp != NULL; qp = next_target(context, packet, &cursor)) {
		enum drop drop;

		if (blocks_own_echo(&adapter->port, qp, packet))
			continue;
		drop = check_admission(&adapter->port, qp, packet);
		if (drop == NOT_DROPPED)
			drop = fill_receive(context, qp, arrival);
		if (drop != NOT_DROPPED)
			adapter->drops[drop]++;
	}
}

static unsigned int
drain_lane(struct context *context, struct lane *lane, bool patient)
{
	struct arrival arrival;
	unsigned int done = 0;
	uint32_t size;

	for (; done < TURN_LENGTH && (arrival.frame = lane_peek(lane, &size)) != NULL; done++) {
		if (!packet_decode(&arrival.packet, arrival.frame, size))
			context->adapter->drops[DROP_MALFORMED]++;
		else if (patient && should_wait(context, &arrival.packet))
			break;
		else
			deliver(context, &arrival);
		lane_consume(lane, size);
	}
	return done;
}

unsigned int
receive_packets(struct context *context, bool patient)
{
	uint64_t senders = context->client->senders;
	unsigned int done = 0;

	while (senders != 0) {
		unsigned int sender = take_lowest(&senders);
		struct lane *lane = &context->inbound[sender];

		if (lane_map(lane, context->subnet, context->subnet_fd, sender,
			     context->client_index))
			done += drain_lane(context, lane, patient);
		else
			context->adapter->drops[DROP_NO_MEMORY] += lane_discard(
				&context->subnet->lanes[context->client_index][sender]);
	}
	return done;
}
