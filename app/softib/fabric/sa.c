/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

#include "sa.h"

/* An agent's number is in the upper half of its TIDs, and is never 0. */
#define OWN_TID UINT64_C(0x50f71b)

#define PATH_DLID 40
#define PATH_SLID 42
#define PATH_FLOW_AND_HOPS 44
#define PATH_TRAFFIC_CLASS 48
#define PATH_MTU 54
#define MTU_CODE_MASK 0x3f
#define RECORD_UNIT 8

typedef void record_editor(const struct topology *topology, unsigned int attribute,
			   uint8_t *record);

static void
edit_records(const struct topology *topology, const struct mad *mad, record_editor *edit)
{
	struct umad_sa_packet *packet = (struct umad_sa_packet *)mad->header;
	unsigned int attribute = be16toh(packet->mad_hdr.attr_id);
	size_t stride =
		mad->rmpp ? be16toh(packet->attr_offset) * RECORD_UNIT : sizeof(packet->data);

	if (stride <= PATH_MTU ||
	    (attribute != UMAD_SA_ATTR_PATH_REC && attribute != UMAD_SA_ATTR_MCMEMBER_REC))
		return;
	for (size_t at = offsetof(struct umad_sa_packet, data); at + stride <= mad->size;
	     at += stride)
		edit(topology, attribute, (uint8_t *)packet + at);
}

static void
replace_mtu(unsigned int attribute, uint8_t *record, unsigned int from, unsigned int to)
{
	uint8_t *mtu = record + (attribute == UMAD_SA_ATTR_PATH_REC
					 ? PATH_MTU
					 : offsetof(struct umad_sa_mcmember_record, mtu));

	if ((*mtu & MTU_CODE_MASK) == from)
		*mtu = (*mtu & ~MTU_CODE_MASK) | to;
}

static void
hide_extended_lid(const struct topology *topology, uint8_t *lid)
{
	if (lid_is_extended(topology->subnet, lid[0] << 8 | lid[1]))
		lid[0] = lid[1] = 0;
}

static void
add_grh(const struct path_grh *grh, uint8_t *record)
{
	const __be32 flow_and_hops = htobe32(grh->flow_label << 8 | grh->hop_limit);

	if (flow_and_hops != 0)
		memcpy(record + PATH_FLOW_AND_HOPS, &flow_and_hops, sizeof(flow_and_hops));
	if (grh->traffic_class != 0)
		record[PATH_TRAFFIC_CLASS] = grh->traffic_class;
}

static void
edit_for_host(const struct topology *topology, unsigned int attribute, uint8_t *record)
{
	replace_mtu(attribute, record, IBV_MTU_4096, topology->sa_mtu);
	if (attribute == UMAD_SA_ATTR_PATH_REC) {
		hide_extended_lid(topology, record + PATH_DLID);
		hide_extended_lid(topology, record + PATH_SLID);
		add_grh(&topology->path_grh, record);
	}
}

/* A host that creates a group copies the broadcast group's MTU, which OpenSM must recognise. */
static void
edit_for_opensm(const struct topology *topology, unsigned int attribute, uint8_t *record)
{
	replace_mtu(attribute, record, topology->sa_mtu, IBV_MTU_4096);
}

enum sa_query
sa_classify(const struct umad_hdr *request)
{
	if (be16toh(request->attr_id) == UMAD_SA_ATTR_PATH_REC)
		return QUERY_PATH;
	if (be16toh(request->attr_id) != UMAD_SA_ATTR_MCMEMBER_REC)
		return QUERY_OTHER;
	if (request->method == UMAD_METHOD_SET)
		return QUERY_JOIN;
	return request->method == UMAD_SA_METHOD_DELETE ? QUERY_LEAVE : QUERY_GROUP;
}

void
sa_observe_departure(struct topology *topology, struct port *source, const struct mad *mad)
{
	struct hca *hca = port_hca(topology, source);

	if (mad->header->mgmt_class != UMAD_CLASS_SUBN_ADM || sa_is_own(mad->header))
		return;
	if (is_response(mad->header))
		edit_records(topology, mad, edit_for_host);
	else if (hca != NULL)
		hca->sa_queries[sa_classify(mad->header)]++;
}

void
sa_observe_arrival(const struct topology *topology, const struct mad *mad)
{
	if (mad->header->mgmt_class == UMAD_CLASS_SUBN_ADM && !is_response(mad->header))
		edit_records(topology, mad, edit_for_opensm);
}

void
sa_leave_group(struct fabric *fabric, struct hca *hca, const union ibv_gid *mgid)
{
	struct port *port = &hca->adapter->port;
	const union ibv_gid gid = port_gid(port);
	struct umad_sa_mcmember_record record = {.scope_state = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER};
	struct umad_sa_packet request = {
		.mad_hdr.base_version = UMAD_BASE_VERSION,
		.mad_hdr.mgmt_class = UMAD_CLASS_SUBN_ADM,
		.mad_hdr.class_version = UMAD_SA_CLASS_VERSION,
		.mad_hdr.method = UMAD_SA_METHOD_DELETE,
		.mad_hdr.tid = htobe64(OWN_TID),
		.mad_hdr.attr_id = htobe16(UMAD_SA_ATTR_MCMEMBER_REC),
		.comp_mask = htobe64(UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID |
				     UMAD_SA_MCM_COMP_MASK_JOIN_STATE),
	};
	const struct mad mad = {
		.packet = {.sl = port->sm_sl,
			   .dlid = port->sm_lid,
			   .slid = port->lid,
			   .pkey = port->pkeys[0],
			   .dest_qpn = 1},
		.header = &request.mad_hdr,
		.size = MAD_SIZE,
	};

	memcpy(record.mgid, mgid, sizeof(record.mgid));
	memcpy(record.portgid, &gid, sizeof(record.portgid));
	memcpy(request.data, &record, sizeof(record));
	hca->leave_status = -1;
	mad_transmit(fabric, port, &mad);
}

bool
sa_is_own(const struct umad_hdr *header)
{
	return header->mgmt_class == UMAD_CLASS_SUBN_ADM && be64toh(header->tid) == OWN_TID;
}

bool
sa_take_own_answer(struct hca *hca, const struct umad_hdr *header)
{
	if (!sa_is_own(header) || !is_response(header))
		return false;
	hca->leave_status = be16toh(header->status);
	return true;
}
