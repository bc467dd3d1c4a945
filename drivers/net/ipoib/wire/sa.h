/* SPDX-License-Identifier: BSD-3-Clause */

/* Subnet administration messages: path records and multicast member records. */

#ifndef IPOIB_WIRE_SA_H
#define IPOIB_WIRE_SA_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

#include "wire/address.h"

/* Values of a reply's status field. */
#define IPOIB_SA_STATUS(code) (UMAD_SA_STATUS_##code << 8)
/* Bits of a JoinState. */
#define IPOIB_JOIN_STATE(kind) UMAD_SA_MCM_JOIN_STATE_##kind

/* How to address packets to a port or to a group. */
struct ipoib_route {
	struct ipoib_gid dgid;
	uint32_t flow_label;
	uint32_t qkey; /* groups only */
	uint16_t dlid;
	uint16_t slid; /* paths only */
	uint16_t mtu; /* in bytes, with the IPoIB header */
	uint8_t mtu_code;
	uint8_t rate_code;
	uint8_t sl;
	uint8_t traffic_class;
	uint8_t hop_limit;
};

/* The port that asks, and the partition that it asks about. */
struct ipoib_sa_asker {
	struct ipoib_gid gid;
	uint16_t lid;
	uint16_t pkey;
};

enum ipoib_join {
	IPOIB_JOIN_EXISTING, /* a full join with too few fields to create the group */
	IPOIB_JOIN_OR_CREATE,
	IPOIB_JOIN_SEND_ONLY, /* as a non-member, so it neither creates the group nor keeps it alive
			       */
};

/* The encoders fill a whole MAD but for its transaction ID. */
void ipoib_sa_encode_path_to_gid(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
				 const struct ipoib_gid *dgid, uint8_t traffic_class);
void ipoib_sa_encode_path_to_lid(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
				 uint16_t dlid, uint8_t traffic_class);
/* The query that costs the SA least. */
void ipoib_sa_encode_class_port_info(struct umad_sa_packet *mad);
/* `broadcast` gives the values for a group that the join creates. */
void ipoib_sa_encode_join(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
			  const struct ipoib_gid *mgid, enum ipoib_join join,
			  const struct ipoib_route *broadcast);
/* Its answer is read like that to a join. */
void ipoib_sa_encode_group_query(struct umad_sa_packet *mad, const struct ipoib_gid *mgid);
/* Adds bits to the JoinState of an encoded join. */
void ipoib_sa_add_join_state(struct umad_sa_packet *mad, uint8_t join_state);
/* Asks for our port's record in a group: one with just this JoinState or, for 0, any. */
void ipoib_sa_encode_member_query(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
				  const struct ipoib_gid *mgid, uint8_t join_state);
void ipoib_sa_encode_leave(struct umad_sa_packet *mad, const struct ipoib_sa_asker *asker,
			   const struct ipoib_gid *mgid, uint8_t join_state);

/*
 * Whether this is the SA's verdict on a query. "Busy" is none. Nor is "unsupported", which is the
 * answer of the host's kernel once its subnet manager has died.
 */
bool ipoib_sa_is_verdict(const struct umad_sa_packet *mad);
/* Both return false for a refusal, another attribute, and for values that no usable record has. */
bool ipoib_sa_decode_path(const struct umad_sa_packet *mad, struct ipoib_route *route);
bool ipoib_sa_decode_joined(const struct umad_sa_packet *mad, const struct ipoib_gid *mgid,
			    struct ipoib_route *route);
/* In the answer to a join: all that any agent on our port has joined the group as. */
uint8_t ipoib_sa_decode_join_state(const struct umad_sa_packet *mad);

/* Whether a path record names a port by an Omni-Path extended LID, which shows as 0. */
bool ipoib_sa_path_lacks_lid(const struct umad_sa_packet *mad);

/* `reply` is NULL if none came. */
static inline bool
ipoib_sa_has_no_record(const struct umad_sa_packet *reply)
{
	return reply != NULL && reply->mad_hdr.status == RTE_BE16(IPOIB_SA_STATUS(NO_RECORDS));
}

/* Such a refusal says nothing against a membership that we hold. */
static inline bool
ipoib_sa_is_overloaded(const struct umad_sa_packet *reply)
{
	return reply->mad_hdr.status == RTE_BE16(IPOIB_SA_STATUS(NO_RESOURCES));
}

const char *ipoib_sa_status_name(uint16_t status);
/* In bytes, or 0 for a code that means nothing. */
uint16_t ipoib_mtu_of_code(uint8_t code);
/* As ibstat would print it, or 0 likewise. */
uint32_t ipoib_mbps_of_rate(uint8_t code);

#endif /* IPOIB_WIRE_SA_H */
