/* SPDX-License-Identifier: BSD-3-Clause */

#include <infiniband/sa.h>

#include "wire/sa.h"

/* The component mask of a path record, which rdma-core's public headers lack. */
enum {
	PATH_MASK_DGID = 1 << 2,
	PATH_MASK_SGID = 1 << 3,
	PATH_MASK_DLID = 1 << 4,
	PATH_MASK_SLID = 1 << 5,
	PATH_MASK_TCLASS = 1 << 10,
	PATH_MASK_NUMB_PATH = 1 << 12,
	PATH_MASK_PKEY = 1 << 13,
};

#define PERMISSIVE_LID 0xffff
/* The part of the status that all management classes share. */
#define GENERIC_STATUS_BITS 0x00ff

static void
encode(struct umad_sa_packet *mad, uint8_t method, uint16_t attribute, uint64_t mask,
       const void *record, size_t record_len)
{
	memset(mad, 0, sizeof(*mad));
	mad->mad_hdr.base_version = UMAD_BASE_VERSION;
	mad->mad_hdr.mgmt_class = UMAD_CLASS_SUBN_ADM;
	mad->mad_hdr.class_version = UMAD_SA_CLASS_VERSION;
	mad->mad_hdr.method = method;
	mad->mad_hdr.attr_id = rte_cpu_to_be_16(attribute);
	mad->comp_mask = rte_cpu_to_be_64(mask);
	memcpy(mad->data, record, record_len);
}

void
ipoib_sa_encode_class_port_info(struct umad_sa_packet *mad)
{
	encode(mad, UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, 0, "", 0);
}

/* The SA knows a partition by its full-member key, whatever our own membership. */
static rte_be16_t
partition_of(const struct ipoib_sa_asker *asker)
{
	return rte_cpu_to_be_16(asker->pkey | IPOIB_PKEY_FULL_MEMBER);
}

static void
encode_path_query(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
		  struct ibv_path_record *ends, uint64_t ends_mask, uint8_t traffic_class)
{
	ends->tclass = traffic_class;
	ends->reversible_numpath = 1;
	ends->pkey = partition_of(asker);
	encode(mad, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
	       ends_mask | PATH_MASK_TCLASS | PATH_MASK_NUMB_PATH | PATH_MASK_PKEY, ends,
	       sizeof(*ends));
}

void
ipoib_sa_encode_path_to_gid(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
			    const struct ipoib_gid *dgid, uint8_t traffic_class)
{
	struct ibv_path_record ends = {0};

	memcpy(ends.dgid.raw, dgid, sizeof(*dgid));
	memcpy(ends.sgid.raw, &asker->gid, sizeof(asker->gid));
	encode_path_query(mad, asker, &ends, PATH_MASK_DGID | PATH_MASK_SGID, traffic_class);
}

void
ipoib_sa_encode_path_to_lid(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
			    uint16_t dlid, uint8_t traffic_class)
{
	struct ibv_path_record ends = {
		.dlid = rte_cpu_to_be_16(dlid),
		.slid = rte_cpu_to_be_16(asker->lid),
	};

	encode_path_query(mad, asker, &ends, PATH_MASK_DLID | PATH_MASK_SLID, traffic_class);
}

#define MEMBER_MASK(field) UMAD_SA_MCM_COMP_MASK_##field
#define MEMBERSHIP_MASK (MEMBER_MASK(MGID) | MEMBER_MASK(PORT_GID) | MEMBER_MASK(JOIN_STATE))
#define CREATION_MASK                                                                            \
	(MEMBER_MASK(QKEY) | MEMBER_MASK(MTU_SEL) | MEMBER_MASK(MTU) | MEMBER_MASK(TCLASS) |     \
	 MEMBER_MASK(RATE_SEL) | MEMBER_MASK(RATE) | MEMBER_MASK(SL) | MEMBER_MASK(FLOW_LABEL) | \
	 MEMBER_MASK(HOP_LIMIT))

#define SCOPE_STATE_OFFSET offsetof(struct umad_sa_mcmember_record, scope_state)
#define JOIN_STATE_BITS 0x0f

static struct umad_sa_mcmember_record
membership(const struct ipoib_sa_asker *asker, const struct ipoib_gid *mgid, uint8_t join_state)
{
	struct umad_sa_mcmember_record record = {
		.pkey = partition_of(asker),
		.scope_state = join_state,
	};

	memcpy(record.mgid, mgid, sizeof(*mgid));
	memcpy(record.portgid, &asker->gid, sizeof(asker->gid));
	return record;
}

void
ipoib_sa_encode_join(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
		     const struct ipoib_gid *mgid, enum ipoib_join join,
		     const struct ipoib_route *broadcast)
{
	struct umad_sa_mcmember_record record =
		membership(asker, mgid,
			   join == IPOIB_JOIN_SEND_ONLY ? IPOIB_JOIN_STATE(SEND_ONLY_NON_MEMBER)
							: IPOIB_JOIN_STATE(FULL_MEMBER));
	uint64_t mask = MEMBERSHIP_MASK | MEMBER_MASK(PKEY);

	/* Otherwise the SA would take MTU and rate from our port, and shut out slower ones. */
	if (join == IPOIB_JOIN_OR_CREATE) {
		mask |= CREATION_MASK;
		record.qkey = rte_cpu_to_be_32(broadcast->qkey);
		record.mtu =
			umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, broadcast->mtu_code);
		record.rate = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY,
							   broadcast->rate_code);
		record.tclass = broadcast->traffic_class;
		record.sl_flow_hop =
			rte_cpu_to_be_32((uint32_t)broadcast->sl << 28 |
					 broadcast->flow_label << 8 | broadcast->hop_limit);
	}
	encode(mad, UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, mask, &record, sizeof(record));
}

void
ipoib_sa_encode_group_query(struct umad_sa_packet *mad, const struct ipoib_gid *mgid)
{
	struct umad_sa_mcmember_record record = {0};

	memcpy(record.mgid, mgid, sizeof(*mgid));
	encode(mad, UMAD_METHOD_GET, UMAD_SA_ATTR_MCMEMBER_REC, MEMBER_MASK(MGID), &record,
	       sizeof(record));
}

void
ipoib_sa_add_join_state(struct umad_sa_packet *mad, uint8_t join_state)
{
	mad->data[SCOPE_STATE_OFFSET] |= join_state;
}

void
ipoib_sa_encode_member_query(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
			     const struct ipoib_gid *mgid, uint8_t join_state)
{
	const struct umad_sa_mcmember_record record = membership(asker, mgid, join_state);

	encode(mad, UMAD_METHOD_GET, UMAD_SA_ATTR_MCMEMBER_REC,
	       join_state != 0 ? MEMBERSHIP_MASK : MEMBER_MASK(MGID) | MEMBER_MASK(PORT_GID),
	       &record, sizeof(record));
}

void
ipoib_sa_encode_leave(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
		      const struct ipoib_gid *mgid, uint8_t join_state)
{
	const struct umad_sa_mcmember_record record = membership(asker, mgid, join_state);

	encode(mad, UMAD_SA_METHOD_DELETE, UMAD_SA_ATTR_MCMEMBER_REC, MEMBERSHIP_MASK, &record,
	       sizeof(record));
}

bool
ipoib_sa_is_verdict(const struct umad_sa_packet *mad)
{
	const struct umad_hdr *hdr = &mad->mad_hdr;

	return hdr->base_version == UMAD_BASE_VERSION && hdr->mgmt_class == UMAD_CLASS_SUBN_ADM &&
	       hdr->class_version == UMAD_SA_CLASS_VERSION &&
	       (hdr->status & RTE_BE16(GENERIC_STATUS_BITS)) == 0 &&
	       (hdr->method == UMAD_METHOD_GET_RESP || hdr->method == UMAD_SA_METHOD_DELETE_RESP);
}

uint16_t
ipoib_mtu_of_code(uint8_t code)
{
	/* The last two are Omni-Path's. */
	static const uint16_t bytes[] = {0,    256,  512,  1024,
					 2048, 4096, 8192, IPOIB_MAX_FOREIGN_DATAGRAM};

	return code < RTE_DIM(bytes) ? bytes[code] : 0;
}

/* libibverbs has the signalling rates, such as 103.125 Gb/s for 100. */
uint32_t
ipoib_mbps_of_rate(uint8_t code)
{
	/* From code 2 on. */
	static const uint32_t mbps[] = {2500,	10000,	30000,	5000,	20000,	40000,
					60000,	80000,	120000, 14000,	56000,	112000,
					168000, 25000,	100000, 200000, 300000, 28000,
					50000,	400000, 600000, 800000, 1200000};

	return code - 2u < RTE_DIM(mbps) ? mbps[code - 2] : 0;
}

/* The top two bits of an MTU or a rate are a selector, which means nothing in a reply. */
static bool
decode_mtu_and_rate(struct ipoib_route *route, uint8_t mtu, uint8_t rate)
{
	route->mtu_code = umad_sa_get_rate_mtu_or_life(mtu);
	route->mtu = ipoib_mtu_of_code(route->mtu_code);
	route->rate_code = umad_sa_get_rate_mtu_or_life(rate);
	return route->mtu != 0;
}

bool
ipoib_sa_decode_path(const struct umad_sa_packet *mad, struct ipoib_route *route)
{
	struct ibv_path_record record;
	uint32_t flow_hop;

	if (mad->mad_hdr.status != 0 || mad->mad_hdr.attr_id != RTE_BE16(UMAD_SA_ATTR_PATH_REC))
		return false;
	memcpy(&record, mad->data, sizeof(record));
	flow_hop = rte_be_to_cpu_32(record.flowlabel_hoplimit);
	*route = (struct ipoib_route){
		.flow_label = flow_hop >> 8 & 0xfffff,
		.hop_limit = flow_hop & 0xff,
		.dlid = rte_be_to_cpu_16(record.dlid),
		.slid = rte_be_to_cpu_16(record.slid),
		.sl = rte_be_to_cpu_16(record.qosclass_sl) & 0xf,
		.traffic_class = record.tclass,
	};
	memcpy(&route->dgid, record.dgid.raw, sizeof(route->dgid));
	return decode_mtu_and_rate(route, record.mtu, record.rate) &&
	       ipoib_lid_is_unicast(route->dlid) && !ipoib_gid_is_multicast(&route->dgid);
}

bool
ipoib_sa_path_lacks_lid(const struct umad_sa_packet *mad)
{
	struct ipoib_route route = {0};

	return !ipoib_sa_decode_path(mad, &route) && route.mtu != 0 && route.dlid == 0;
}

bool
ipoib_sa_decode_joined(const struct umad_sa_packet *mad, const struct ipoib_gid *mgid,
		       struct ipoib_route *route)
{
	struct umad_sa_mcmember_record record;

	if (mad->mad_hdr.status != 0 || mad->mad_hdr.attr_id != RTE_BE16(UMAD_SA_ATTR_MCMEMBER_REC))
		return false;
	memcpy(&record, mad->data, sizeof(record));
	*route = (struct ipoib_route){
		.qkey = rte_be_to_cpu_32(record.qkey),
		.dlid = rte_be_to_cpu_16(record.mlid),
		.traffic_class = record.tclass,
	};
	memcpy(&route->dgid, record.mgid, sizeof(route->dgid));
	umad_sa_mcm_get_sl_flow_hop(record.sl_flow_hop, &route->sl, &route->flow_label,
				    &route->hop_limit);
	return decode_mtu_and_rate(route, record.mtu, record.rate) &&
	       route->dlid >= IPOIB_FIRST_MULTICAST_LID && route->dlid != PERMISSIVE_LID &&
	       ipoib_gid_equal(&route->dgid, mgid);
}

uint8_t
ipoib_sa_decode_join_state(const struct umad_sa_packet *mad)
{
	return mad->data[SCOPE_STATE_OFFSET] & JOIN_STATE_BITS;
}

const char *
ipoib_sa_status_name(uint16_t status)
{
	switch (status) {
	case IPOIB_SA_STATUS(NO_RESOURCES):
		return "no resources";
	case IPOIB_SA_STATUS(REQ_INVALID):
		return "invalid request";
	case IPOIB_SA_STATUS(NO_RECORDS):
		return "no records";
	case IPOIB_SA_STATUS(TOO_MANY_RECORDS):
		return "too many records";
	case IPOIB_SA_STATUS(INVALID_GID):
		return "invalid GID";
	case IPOIB_SA_STATUS(INSUF_COMPS):
		return "too few components";
	case IPOIB_SA_STATUS(REQ_DENIED):
		return "denied";
	default:
		return "unexpected answer";
	}
}
