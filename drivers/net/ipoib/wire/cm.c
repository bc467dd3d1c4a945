/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/cm.h"
#include "wire/bytes.h"

#define SUBNET_LOCAL_BYTE 94
#define SUBNET_LOCAL 0x08
#define REJ_INFO_LEN_BYTE 9
#define REQ_LOCAL_GID_BYTE 56
#define REQ_REMOTE_GID_BYTE 72

/* A member of the message, and its place after the MAD header. Bits count from a byte's top. */
struct field {
	uint16_t attribute;
	uint8_t byte;
	uint8_t bit;
	uint8_t bits;
	uint8_t size;
	uint16_t offset;
};

#define FIELD(kind, byte, bit, bits, member)                               \
	{                                                                  \
		UMAD_CM_ATTR_##kind, byte, bit, bits,                      \
			sizeof(((struct ipoib_cm_message *)NULL)->member), \
			offsetof(struct ipoib_cm_message, member)          \
	}

/* One table serves both directions, so that they cannot disagree. */
static const struct field fields[] = {
	FIELD(REQ, 8, 0, 64, service_id),
	FIELD(REQ, 16, 0, 64, ca_guid),
	FIELD(REQ, 32, 0, 24, qpn),
	FIELD(REQ, 35, 0, 8, responder_resources),
	FIELD(REQ, 43, 0, 5, remote_timeout),
	FIELD(REQ, 43, 5, 2, transport),
	FIELD(REQ, 44, 0, 24, psn),
	FIELD(REQ, 47, 0, 5, local_timeout),
	FIELD(REQ, 47, 5, 3, retries),
	FIELD(REQ, 48, 0, 16, pkey),
	FIELD(REQ, 50, 0, 4, route.mtu_code),
	FIELD(REQ, 50, 5, 3, rnr_retries),
	FIELD(REQ, 51, 0, 4, cm_retries),
	FIELD(REQ, 51, 4, 1, has_srq),
	FIELD(REQ, 52, 0, 16, route.slid),
	FIELD(REQ, 54, 0, 16, route.dlid),
	FIELD(REQ, 88, 0, 20, route.flow_label),
	FIELD(REQ, 91, 2, 6, route.rate_code),
	FIELD(REQ, 92, 0, 8, route.traffic_class),
	FIELD(REQ, 93, 0, 8, route.hop_limit),
	FIELD(REQ, 94, 0, 4, route.sl),
	FIELD(REQ, 95, 0, 5, ack_timeout),
	FIELD(REQ, 141, 0, 24, ud_qpn),
	FIELD(REQ, 144, 0, 32, receive_size),
	FIELD(MRA, 8, 0, 2, subject),
	FIELD(MRA, 9, 0, 5, service_timeout),
	FIELD(REJ, 8, 0, 2, subject),
	FIELD(REJ, 10, 0, 16, reason),
	FIELD(REJ, 12, 0, 64, ca_guid),
	FIELD(REP, 12, 0, 24, qpn),
	FIELD(REP, 20, 0, 24, psn),
	FIELD(REP, 24, 0, 8, responder_resources),
	FIELD(REP, 26, 0, 5, ack_timeout),
	FIELD(REP, 27, 0, 3, rnr_retries),
	FIELD(REP, 27, 3, 1, has_srq),
	FIELD(REP, 28, 0, 64, ca_guid),
	FIELD(REP, 37, 0, 24, ud_qpn),
	FIELD(REP, 40, 0, 32, receive_size),
	FIELD(DREQ, 8, 0, 24, qpn),
};

static size_t
bytes_of(const struct field *field)
{
	return (field->bit + field->bits + 7) / 8;
}

static unsigned int
shift_of(const struct field *field)
{
	return 8 * bytes_of(field) - field->bit - field->bits;
}

static uint64_t
mask_of(const struct field *field)
{
	return UINT64_MAX >> (64 - field->bits);
}

/* Where in a word of 64 bits a narrower integer's bytes lie. */
static void *
low_part(uint64_t *value, size_t size)
{
	return (uint8_t *)value + (RTE_BYTE_ORDER == RTE_BIG_ENDIAN ? sizeof(*value) - size : 0);
}

static void
encode_field(uint8_t *data, const struct field *field, const struct ipoib_cm_message *message)
{
	uint64_t value = 0;

	memcpy(low_part(&value, field->size), (const uint8_t *)message + field->offset,
	       field->size);
	ipoib_put_be(data + field->byte, bytes_of(field),
		     ipoib_get_be(data + field->byte, bytes_of(field)) |
			     (value & mask_of(field)) << shift_of(field));
}

static void
decode_field(const uint8_t *data, const struct field *field, struct ipoib_cm_message *message)
{
	uint64_t value = ipoib_get_be(data + field->byte, bytes_of(field)) >> shift_of(field) &
			 mask_of(field);

	memcpy((uint8_t *)message + field->offset, low_part(&value, field->size), field->size);
}

uint32_t
ipoib_cm_service_qpn(uint64_t service_id)
{
	const uint64_t prefix = service_id & ~(uint64_t)IPOIB_MULTICAST_QPN;

	return prefix == IPOIB_CM_PREFIX_LINUX || prefix == IPOIB_CM_PREFIX_RFC
		       ? service_id & IPOIB_MULTICAST_QPN
		       : 0;
}

void
ipoib_cm_encode(struct umad_packet *mad, const struct ipoib_cm_message *message)
{
	*mad = (struct umad_packet){.mad_hdr = {
					    .base_version = UMAD_BASE_VERSION,
					    .mgmt_class = UMAD_CLASS_CM,
					    .class_version = IPOIB_CM_CLASS_VERSION,
					    .method = UMAD_METHOD_SEND,
					    .tid = rte_cpu_to_be_64(message->transaction),
					    .attr_id = rte_cpu_to_be_16(message->attribute),
				    }};
	ipoib_put_be(mad->data, 4, message->local_id);
	ipoib_put_be(mad->data + 4, 4, message->remote_id);
	for (const struct field *field = fields; field < fields + RTE_DIM(fields); field++)
		if (field->attribute == message->attribute)
			encode_field(mad->data, field, message);
	if (message->attribute == UMAD_CM_ATTR_REJ && message->reason == IPOIB_CM_TIMEOUT)
		mad->data[REJ_INFO_LEN_BYTE] = sizeof(message->ca_guid) << 1;
	if (message->attribute != UMAD_CM_ATTR_REQ)
		return;
	memcpy(mad->data + REQ_LOCAL_GID_BYTE, &message->sgid, IPOIB_GID_LEN);
	memcpy(mad->data + REQ_REMOTE_GID_BYTE, &message->route.dgid, IPOIB_GID_LEN);
	if (message->route.hop_limit <= 1)
		mad->data[SUBNET_LOCAL_BYTE] |= SUBNET_LOCAL;
}

bool
ipoib_cm_decode(const struct umad_packet *mad, struct ipoib_cm_message *message)
{
	const struct umad_hdr *hdr = &mad->mad_hdr;

	*message = (struct ipoib_cm_message){
		.attribute = rte_be_to_cpu_16(hdr->attr_id),
		.transaction = rte_be_to_cpu_64(hdr->tid),
		.local_id = ipoib_get_be(mad->data, 4),
	};
	if (hdr->base_version != UMAD_BASE_VERSION || hdr->mgmt_class != UMAD_CLASS_CM ||
	    hdr->class_version != IPOIB_CM_CLASS_VERSION || hdr->method != UMAD_METHOD_SEND ||
	    message->attribute < UMAD_CM_ATTR_REQ || message->attribute > UMAD_CM_ATTR_DREP)
		return false;
	for (const struct field *field = fields; field < fields + RTE_DIM(fields); field++)
		if (field->attribute == message->attribute)
			decode_field(mad->data, field, message);
	if (message->attribute != UMAD_CM_ATTR_REQ) {
		message->remote_id = ipoib_get_be(mad->data + 4, 4);
		return true;
	}
	memcpy(&message->sgid, mad->data + REQ_LOCAL_GID_BYTE, IPOIB_GID_LEN);
	memcpy(&message->route.dgid, mad->data + REQ_REMOTE_GID_BYTE, IPOIB_GID_LEN);
	message->route.mtu = ipoib_mtu_of_code(message->route.mtu_code);
	return true;
}
