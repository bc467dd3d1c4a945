/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include <infiniband/umad_cm.h>

#include "common/util.h"
#include "kernel_cm.h"

#define CM_CLASS_VERSION 2
#define REJECT_INVALID_SERVICE_ID 8

/* How every CM message starts, and how a REJ goes on. */
struct cm_message {
	__be32 local_id;
	__be32 remote_id;
	uint8_t rejected_message; /* 0 is a REQ */
	uint8_t information_length;
	__be16 reason;
};

bool
kernel_cm_claims(unsigned int class, unsigned int version, uint64_t methods)
{
	return class == UMAD_CLASS_CM && version == CM_CLASS_VERSION &&
	       (methods & BIT(UMAD_METHOD_SEND)) != 0;
}

bool
kernel_cm_answer(struct umad_packet *mad)
{
	struct cm_message request, answer = {0};

	memcpy(&request, mad->data, sizeof(request));
	answer.remote_id = request.local_id;
	if (be16toh(mad->mad_hdr.attr_id) == UMAD_CM_ATTR_REQ) {
		mad->mad_hdr.attr_id = htobe16(UMAD_CM_ATTR_REJ);
		answer.reason = htobe16(REJECT_INVALID_SERVICE_ID);
	} else if (be16toh(mad->mad_hdr.attr_id) == UMAD_CM_ATTR_DREQ) {
		mad->mad_hdr.attr_id = htobe16(UMAD_CM_ATTR_DREP);
		answer.local_id = request.remote_id;
	} else {
		return false;
	}
	mad->mad_hdr.attr_mod = 0;
	memset(mad->data, 0, sizeof(mad->data));
	memcpy(mad->data, &answer, sizeof(answer));
	return true;
}
