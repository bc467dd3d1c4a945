/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include <infiniband/mad.h>

#include "agents.h"
#include "common/capture.h"
#include "common/route.h"
#include "hosts.h"
#include "kernel_cm.h"
#include "mad.h"
#include "mad_faults.h"
#include "sa.h"
#include "sma.h"

#define WELL_KNOWN_SA_GUID UINT64_C(0x0200000000000002)

#define NOTICE_URGENT 1
#define NOTICE_INFORMATION 4

/* A MAD of one packet, in any of its shapes. */
union single_mad {
	struct umad_hdr header;
	struct umad_packet plain;
	struct umad_smp smp;
	struct umad_dm_packet performance;
	struct umad_rmpp_packet segment;
	uint8_t bytes[MAD_SIZE];
};

size_t
rmpp_header_size(unsigned int class)
{
	if (class == UMAD_CLASS_SUBN_ADM)
		return IB_SA_DATA_OFFS;
	if (class == UMAD_CLASS_DEVICE_MGMT || class == UMAD_CLASS_DEVICE_ADM ||
	    class == UMAD_CLASS_BIS)
		return offsetof(struct umad_dm_packet, data);
	return is_vendor_class(class) ? offsetof(struct umad_vendor_packet, data) : 0;
}

static void
count_drop(struct fabric *fabric, const struct port *port, enum drop drop)
{
	struct hca *hca = port_hca(&fabric->topology, port);

	if (hca != NULL)
		hca->adapter->drops[drop]++;
}

static void
capture_packet(struct fabric *fabric, struct port *source, const struct packet *packet,
	       const void *bytes)
{
	uint8_t frame[MAX_FRAME];

	memcpy(frame + packet_header_size(packet), bytes, MAD_SIZE);
	packet_encode(packet, frame);
	if (!capture_frame(fabric->capture_fd, frame, packet_frame_size(packet)))
		count_drop(fabric, source, DROP_CAPTURE_FAILED);
}

static void
capture_segments(struct fabric *fabric, struct port *source, const struct mad *mad)
{
	size_t header_size = rmpp_header_size(mad->header->mgmt_class),
	       room = MAD_SIZE - header_size;
	size_t data_size = mad->size - header_size, count = MAX(howmany(data_size, room), 1);
	size_t unused = count * room - data_size;

	for (size_t i = 0; i < count; i++) {
		bool first = i == 0, last = i + 1 == count;
		union single_mad copy = {.bytes = {0}};

		memcpy(copy.bytes, mad->header, header_size);
		memcpy(copy.bytes + header_size, (uint8_t *)mad->header + header_size + i * room,
		       last ? room - unused : room);
		copy.segment.rmpp_hdr = (struct umad_rmpp_hdr){
			.rmpp_version = UMAD_RMPP_VERSION,
			.rmpp_type = IB_RMPP_TYPE_DATA,
			.rmpp_rtime_flags = IB_RMPP_FLAG_ACTIVE | (first ? IB_RMPP_FLAG_FIRST : 0) |
					    (last ? IB_RMPP_FLAG_LAST : 0),
			.seg_num = htobe32(i + 1),
			.paylen_newwin = htobe32(
				first || last ? (count - i) * UMAD_LEN_RMPP_DATA - unused : 0),
		};
		capture_packet(fabric, source, &mad->packet, copy.bytes);
	}
}

static void
capture(struct fabric *fabric, struct port *source, const struct mad *mad)
{
	if (fabric->capture_fd < 0)
		return;
	if (mad->rmpp)
		capture_segments(fabric, source, mad);
	else
		capture_packet(fabric, source, &mad->packet, mad->header);
}

static void
send_back(struct fabric *fabric, struct port *entry, const struct packet *request,
	  union single_mad *answer)
{
	const struct mad response = {
		.packet =
			{
				.sl = request->sl,
				.dlid = request->slid,
				.slid = request->dlid,
				.has_grh = request->has_grh,
				.hop_limit = request->hop_limit,
				.sgid = request->dgid,
				.dgid = request->sgid,
				.pkey = request->pkey,
				.dest_qpn = request->source_qpn,
			},
		.header = &answer->header,
		.size = MAD_SIZE,
	};

	mad_transmit(fabric, end_port(&fabric->topology, entry), &response);
}

static void
send_answer(struct fabric *fabric, struct port *entry, const struct packet *request,
	    union single_mad *answer, uint16_t status)
{
	if (answer->header.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		status |= UMAD_SMP_DIRECTION;
	answer->header.method = answer->header.method == UMAD_METHOD_SET
					? UMAD_METHOD_GET_RESP
					: answer->header.method | UMAD_METHOD_RESP_MASK;
	answer->header.status = htobe16(status);
	send_back(fabric, entry, request, answer);
}

void
mad_refuse(struct fabric *fabric, struct port *entry, const struct mad *request, uint16_t status)
{
	union single_mad answer;

	memcpy(&answer, request->header, MAD_SIZE);
	send_answer(fabric, entry, &request->packet, &answer, status);
}

static bool
is_for_kernel_cm(const struct hca *hca, const struct umad_hdr *header)
{
	return hca != NULL && hca->node->config.kernel_cm->value && header->method < 64 &&
	       kernel_cm_claims(header->mgmt_class, header->class_version, BIT(header->method));
}

/* The device's own agents come first, then the host's. A Get or Set always gets some answer. */
static void
dispatch(struct fabric *fabric, struct port *entry, const struct mad *mad, unsigned int pkey_index)
{
	struct hca *hca = port_hca(&fabric->topology, entry);
	const struct umad_hdr *header = mad->header;
	bool asks = header->method == UMAD_METHOD_GET || header->method == UMAD_METHOD_SET;
	uint16_t status = UMAD_STATUS_ATTR_NOT_SUPPORTED;
	union single_mad answer;

	memcpy(&answer, header, MAD_SIZE);
	if (is_smp_class(header->mgmt_class) && header->method == UMAD_METHOD_TRAP_REPRESS)
		return;
	if (asks && is_smp_class(header->mgmt_class) &&
	    be16toh(header->attr_id) != UMAD_SM_ATTR_SM_INFO) {
		status = sma_answer(&fabric->topology, entry, &answer.smp);
		if (header->method == UMAD_METHOD_SET)
			hosts_publish(fabric);
	} else if (asks && header->mgmt_class == UMAD_CLASS_PERF_MGMT) {
		status = pma_answer(&fabric->topology, entry, &answer.performance);
	} else if (is_for_kernel_cm(hca, header) && kernel_cm_answer(&answer.plain)) {
		send_back(fabric, entry, &mad->packet, &answer);
	} else if (hca != NULL && (sa_take_own_answer(hca, header) ||
				   agents_deliver(fabric, hca, mad, pkey_index))) {
		return;
	} else {
		count_drop(fabric, entry,
			   is_response(header) ? DROP_MAD_UNEXPECTED : DROP_MAD_NO_AGENT);
	}
	if (asks)
		send_answer(fabric, entry, &mad->packet, &answer, status);
}

/* A client that must send a GRH knows only the SM's LID, so the SA has a GID of its own. */
static bool
answers_to_gid(const struct port *port, const union ibv_gid *gid)
{
	uint64_t guid = be64toh(gid->global.interface_id);

	return be64toh(gid->global.subnet_prefix) == port->gid_prefix &&
	       (guid == port->guid ||
		(guid == WELL_KNOWN_SA_GUID && (port->capabilities & IBV_PORT_SM) != 0));
}

/* QP 1 takes any P_Key that the port has. */
void
mad_arrive(struct fabric *fabric, struct port *entry, const struct mad *mad)
{
	const struct port *port = end_port(&fabric->topology, entry);
	const struct packet *packet = &mad->packet;
	unsigned int index = 0;

	while (packet->vl != MANAGEMENT_VL && index < PKEY_TABLE_SIZE &&
	       !pkeys_match(port->pkeys[index], packet->pkey))
		index++;
	if (packet->dest_qpn != packet->source_qpn)
		count_drop(fabric, entry, DROP_NO_SUCH_QP);
	else if (index == PKEY_TABLE_SIZE)
		count_drop(fabric, entry, DROP_WRONG_PKEY);
	else if (packet->has_grh && !answers_to_gid(port, &packet->dgid))
		count_drop(fabric, entry, DROP_WRONG_GID);
	else
		dispatch(fabric, entry, mad, index);
}

/* Follows the SMP's own path, outward or back. Returns the port at its end, or NULL. */
static struct port *
follow_directed_route(struct fabric *fabric, struct port *at, const struct mad *mad,
		      enum drop *drop)
{
	struct umad_smp *smp = (struct umad_smp *)mad->header;
	bool returning = (be16toh(smp->status) & UMAD_SMP_DIRECTION) != 0;

	*drop = DROP_MALFORMED;
	if (smp->hop_cnt >= UMAD_SMP_MAX_HOPS || smp->dr_slid != PERMISSIVE_LID ||
	    smp->dr_dlid != PERMISSIVE_LID)
		return NULL;
	for (unsigned int hop = 1; hop <= smp->hop_cnt; hop++) {
		unsigned int number = returning ? smp->return_path[smp->hop_cnt + 1 - hop]
						: smp->initial_path[hop];
		struct port *out = port_sibling(&fabric->topology, at, number);

		/* Only switches pass an SMP on. */
		if (out == NULL || (hop > 1 && at->id.switch_index == ON_ADAPTER))
			return NULL;
		at = route_cross_link(fabric->topology.subnet, out, &mad->packet, drop);
		if (at == NULL)
			return NULL;
		if (!returning)
			smp->return_path[hop] = port_number(at);
	}
	smp->hop_ptr = returning ? 0 : smp->hop_cnt + 1;
	return at;
}

static struct port *
follow_lid_route(struct fabric *fabric, struct port *source, const struct mad *mad, enum drop *drop)
{
	struct arrivals arrivals = {.drop = DROP_WRONG_LID};

	if (!is_multicast_lid(mad->packet.dlid))
		arrivals = route_packet(fabric->topology.subnet, source, &mad->packet);
	*drop = arrivals.drop;
	if (arrivals.adapters == 0)
		return arrivals.switch_entry;
	return &fabric->topology.subnet->adapters[take_lowest(&arrivals.adapters)].port;
}

void
mad_transmit(struct fabric *fabric, struct port *source, const struct mad *mad)
{
	bool directed = mad->header->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
	bool smp = is_smp_class(mad->header->mgmt_class);
	struct mad sent = *mad;
	union single_mad copy;
	struct port *entry;
	enum drop drop;

	sent.packet.length = MAD_SIZE;
	sent.packet.vl = smp ? MANAGEMENT_VL : 0;
	sent.packet.source_qpn = smp ? 0 : 1;
	sent.packet.qkey = smp ? 0 : UMAD_QKEY;
	if (directed) {
		/* The walk writes into it, and the sender keeps the original for retries. */
		sent.header = memcpy(&copy, mad->header, MAD_SIZE);
		sent.packet.slid = sent.packet.dlid = PERMISSIVE_LID;
	}
	sa_observe_departure(&fabric->topology, source, &sent);
	capture(fabric, source, &sent);
	entry = directed ? follow_directed_route(fabric, source, &sent, &drop)
			 : follow_lid_route(fabric, source, &sent, &drop);
	if (entry == NULL) {
		count_drop(fabric, source, drop);
	} else if (!mad_faults_intercept(fabric, source, entry, &sent)) {
		sa_observe_arrival(&fabric->topology, &sent);
		mad_arrive(fabric, entry, &sent);
	}
}

void
mad_raise_trap(struct fabric *fabric, struct port *source, unsigned int number)
{
	bool from_switch = source->id.switch_index != ON_ADAPTER;
	struct umad_smp trap = {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = UMAD_METHOD_TRAP,
		.tid = htobe64((uint32_t)now_ns()),
		.attr_id = htobe16(UMAD_ATTR_NOTICE),
	};
	const struct mad mad = {
		.packet = {.dlid = source->sm_lid, .slid = source->lid, .pkey = PKEY_DEFAULT},
		.header = (struct umad_hdr *)&trap,
		.size = MAD_SIZE,
	};

	if (source->sm_lid == 0)
		return;
	mad_set_field(trap.data, 0, IB_NOTICE_IS_GENERIC_F, 1);
	mad_set_field(trap.data, 0, IB_NOTICE_PRODUCER_F,
		      from_switch ? IB_NODE_SWITCH : IB_NODE_CA);
	mad_set_field(trap.data, 0, IB_NOTICE_TRAP_NUMBER_F, number);
	mad_set_field(trap.data, 0, IB_NOTICE_ISSUER_LID_F, source->lid);
	if (number == UMAD_SM_LINK_STATE_CHANGED_TRAP) {
		mad_set_field(trap.data, 0, IB_NOTICE_TYPE_F, NOTICE_URGENT);
		mad_set_field(trap.data, 0, IB_NOTICE_DATA_LID_F, source->lid);
	} else {
		mad_set_field(trap.data, 0, IB_NOTICE_TYPE_F, NOTICE_INFORMATION);
		mad_set_field(trap.data, 0, IB_NOTICE_DATA_144_LID_F, source->lid);
		mad_set_field(trap.data, 0, IB_NOTICE_DATA_144_CAPMASK_F, source->capabilities);
	}
	mad_transmit(fabric, source, &mad);
}
