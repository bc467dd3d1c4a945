/* SPDX-License-Identifier: BSD-3-Clause */
/* Address handles, and the sends that ibv_post_send() hands to the kernel. */
#include <errno.h>
#include <string.h>

#include "hfi1.h"

#define LAST_SL 15
#define FLOW_LABEL_MASK 0xfffff
#define SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

struct ah {
	struct object object;
	struct object *pd;
	struct ib_uverbs_ah_attr attributes;
};

static bool
is_valid_address(const struct adapter *adapter, const struct ib_uverbs_ah_attr *address)
{
	if (address->port_num != 1 || address->sl > LAST_SL || address->static_rate == 1 ||
	    address->static_rate > IBV_RATE_600_GBPS)
		return false;
	if (address->is_global)
		return address->grh.sgid_index == 0;
	return !is_multicast_lid(address->dlid) && !adapter->grh_required;
}

int
command_create_ah(const struct command *command)
{
	struct context *context = command->context;
	struct ib_uverbs_create_ah_resp response;
	struct ib_uverbs_create_ah request;
	struct object *pd;
	struct ah *ah;

	COMMAND_REQUEST(command, &request);
	pd = object_find(context, OBJECT_PD, request.pd_handle);
	if (pd == NULL || !is_valid_address(context->adapter, &request.attr))
		return -EINVAL;
	ah = object_create(context, OBJECT_AH, sizeof(*ah));
	if (ah == NULL)
		return -ENOMEM;
	ah->pd = pd;
	pd->users++;
	ah->attributes = request.attr;
	response.ah_handle = ah->object.handle;
	COMMAND_RESPOND(command, &response);
	return 0;
}

int
command_destroy_ah(const struct command *command)
{
	struct ah *ah = object_find(command->context, OBJECT_AH,
				    command_handle(command, UVERBS_ATTR_DESTROY_AH_HANDLE));

	if (ah == NULL)
		return -EINVAL;
	ah->pd->users--;
	object_destroy(command->context, &ah->object);
	return 0;
}

static struct posted_send *
entry_at(const struct send_queue *sq, uint16_t counter)
{
	return (void *)(sq->ring + (size_t)(counter & (sq->size - 1)) * sq->entry_size);
}

static void
check_request(struct context *context, const struct qp *qp, const struct ib_uverbs_send_wr *request)
{
	const struct evidence evidence = {qp, request, sizeof(*request)};

	if (qp->state < IBV_QPS_RTS)
		violation(context, RULE_QP_STATE, evidence, "a send was posted before RTS");
	if (request->opcode != IBV_WR_SEND && request->opcode != IBV_WR_SEND_WITH_IMM)
		violation(context, RULE_WQE_OPCODE, evidence,
			  "opcode %u is no SEND; softib has no RDMA, atomics or other operations",
			  request->opcode);
	if ((request->send_flags & ~SEND_FLAGS) != 0)
		violation(context, RULE_WQE_RESERVED, evidence,
			  "the flags are 0x%x, but hfi1 has no inline data and no offloads",
			  request->send_flags);
	if (request->num_sge > qp->capacities.max_send_sge)
		violation(context, RULE_WQE_SIZE, evidence,
			  "the request has %u segments, and the QP was made for %u",
			  request->num_sge, qp->capacities.max_send_sge);
}

static struct ib_uverbs_ah_attr
find_address(struct context *context, const struct qp *qp, const struct ib_uverbs_send_wr *request)
{
	const struct ah *ah = object_find(context, OBJECT_AH, request->wr.ud.ah);

	if (ah == NULL || ah->pd != qp->pd)
		violation(context, RULE_WQE_ADDRESS,
			  (struct evidence){qp, request, sizeof(*request)},
			  "the address handle is destroyed, or of another PD than the QP");
	return ah->attributes;
}

/* Verbs frees an unsignalled send's place only with a later completion, though hfi1 is quicker. */
static int
post_one(struct context *context, struct qp *qp, const struct ib_uverbs_send_wr *request,
	 const struct rvt_wqe_sge *segments)
{
	struct posted_send *entry = entry_at(&qp->sq, qp->sq.rung);

	check_request(context, qp, request);
	if ((uint16_t)(qp->sq.rung - qp->sq.retired) == qp->capacities.max_send_wr)
		return -ENOMEM;
	entry->request = *request;
	if ((qp->create_flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL) != 0)
		entry->request.send_flags |= IBV_SEND_SIGNALED;
	if (!qp->connected)
		entry->address = find_address(context, qp, request);
	memcpy(entry->segments, segments, request->num_sge * sizeof(*segments));
	qp->sq.rung++;
	return 0;
}

/* The requests come first, and then the segments of them all. */
static bool
is_whole(const struct ib_uverbs_post_send *list, size_t size)
{
	uint64_t segments = 0;

	if (size < sizeof(*list) || list->wqe_size != sizeof(list->send_wr[0]) ||
	    size < sizeof(*list) + (size_t)list->wr_count * list->wqe_size +
			    list->sge_count * sizeof(struct rvt_wqe_sge))
		return false;
	for (uint32_t i = 0; i < list->wr_count; i++)
		segments += list->send_wr[i].num_sge;
	return segments == list->sge_count;
}

int
command_post_send(const struct command *command)
{
	struct context *context = command->context;
	struct ib_uverbs_post_send_resp response = {0};
	const struct ib_uverbs_post_send *list;
	const struct rvt_wqe_sge *segments;
	struct qp *qp;
	int error = 0;
	size_t size;

	list = command_input_in_place(command, UVERBS_ATTR_CORE_IN, &size);
	qp = is_whole(list, size) ? object_find(context, OBJECT_QP, list->qp_handle) : NULL;
	if (qp == NULL)
		return -EINVAL;
	segments = (const void *)&list->send_wr[list->wr_count];
	for (uint32_t i = 0; i < list->wr_count && error == 0; i++) {
		error = post_one(context, qp, &list->send_wr[i], segments);
		segments += list->send_wr[i].num_sge;
		response.bad_wr = error != 0 ? i + 1 : 0;
	}
	client_wake(context->client);
	COMMAND_RESPOND(command, &response);
	return error;
}

void
hfi1_recall_wqe(const struct qp *qp, uint16_t counter, struct wqe *wqe)
{
	const struct posted_send *entry = entry_at(&qp->sq, counter);

	wqe->counter = counter;
	wqe->blocks = 1;
	wqe->is_nop = false;
	wqe->solicited = (entry->request.send_flags & IBV_SEND_SOLICITED) != 0;
	wqe->has_immediate = entry->request.opcode == IBV_WR_SEND_WITH_IMM;
	wqe->immediate = wqe->has_immediate ? be32toh(entry->request.ex.imm_data) : 0;
	wqe->evidence = (struct evidence){qp, entry, qp->sq.entry_size};
}

void
hfi1_fetch_wqe(struct context *context __attribute__((unused)), struct qp *qp, struct wqe *wqe)
{
	hfi1_recall_wqe(qp, qp->sq.executed++, wqe);
}

void
hfi1_read_address(struct context *context, const struct wqe *wqe, struct packet *packet)
{
	const struct posted_send *entry = wqe->evidence.bytes;
	const struct ib_uverbs_ah_attr *address = &entry->address;
	const struct port *port = &context->adapter->port;

	packet->qkey = entry->request.wr.ud.remote_qkey;
	packet->dest_qpn = entry->request.wr.ud.remote_qpn & MULTICAST_QPN;
	packet->sl = address->sl;
	packet->dlid = address->dlid;
	packet->slid = port->lid | (address->src_path_bits & port_path_mask(port));
	if (!address->is_global)
		return;
	packet->has_grh = true;
	packet->traffic_class = address->grh.traffic_class;
	packet->hop_limit = address->grh.hop_limit;
	packet->flow_label = address->grh.flow_label & FLOW_LABEL_MASK;
	memcpy(&packet->dgid, address->grh.dgid, sizeof(packet->dgid));
}

void
hfi1_find_message(struct context *context, const struct wqe *wqe, struct segments *message)
{
	const struct posted_send *entry = wqe->evidence.bytes;

	resolve_segments(context, entry->segments, entry->request.num_sge, false, wqe->evidence,
			 message);
}

void
hfi1_complete_wqe(struct context *context, struct qp *qp, const struct wqe *wqe,
		  enum ibv_wc_status status)
{
	const struct posted_send *entry = wqe->evidence.bytes;
	struct ib_uverbs_wc completion;

	if (status == IBV_WC_SUCCESS && (entry->request.send_flags & IBV_SEND_SIGNALED) == 0)
		return;
	completion = completion_for(qp, entry->request.wr_id, status);
	if (status == IBV_WC_SUCCESS) {
		completion.opcode = IBV_WC_SEND;
		completion.wc_flags = 0;
	}
	qp->sq.retired = wqe->counter + 1;
	completion_push(context, qp->sq.cq, &completion, false);
}
