/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>

#include "model.h"
#include "multicast.h"

static bool
is_for_group(const struct attachment *attachment, const uint8_t *mgid, uint16_t mlid)
{
	return attachment->mlid == mlid &&
	       memcmp(&attachment->mgid, mgid, sizeof(attachment->mgid)) == 0;
}

uint32_t
multicast_next(const struct client *client, const struct packet *packet, uint32_t *cursor)
{
	while (*cursor < client->attachments_end) {
		const struct attachment *attachment = &client->attachments[(*cursor)++];
		uint32_t qpn = attachment->qpn;

		if (qpn != 0 && is_for_group(attachment, packet->dgid.raw, packet->dlid))
			return qpn;
	}
	return 0;
}

static struct attachment *
find_attachment(struct client *client, const struct qp *qp, const uint8_t *mgid, uint16_t mlid)
{
	for (uint32_t i = 0; i < client->attachments_end; i++) {
		struct attachment *attachment = &client->attachments[i];

		if (attachment->qpn == qp->qpn && is_for_group(attachment, mgid, mlid))
			return attachment;
	}
	return NULL;
}

static int
attach(struct context *context, struct qp *qp, const uint8_t *mgid, uint16_t mlid)
{
	struct client *client = context->client;
	uint32_t vacant = client->attachments_end, members = 0;
	struct attachment *attachment;

	for (uint32_t i = 0; i < client->attachments_end; i++) {
		if (client->attachments[i].qpn == 0)
			vacant = MIN(vacant, i);
		else
			members += is_for_group(&client->attachments[i], mgid, mlid);
	}
	if (vacant == MAX_ATTACHMENTS || members == context->model->limits.qps_per_group)
		return -ENOMEM;
	attachment = &client->attachments[vacant];
	attachment->mlid = mlid;
	memcpy(&attachment->mgid, mgid, sizeof(attachment->mgid));
	attachment->qpn = qp->qpn;
	client->attachments_end = MAX(client->attachments_end, vacant + 1);
	qp->attachments++;
	return 0;
}

int
command_attach_mcast(const struct command *command)
{
	struct client *client = command->context->client;
	struct ib_uverbs_attach_mcast request;
	struct qp *qp;

	COMMAND_REQUEST(command, &request);
	qp = object_find(command->context, OBJECT_QP, request.qp_handle);
	if (qp == NULL || qp->connected || request.gid[0] != 0xff ||
	    !is_multicast_lid(request.mlid))
		return -EINVAL;
	/* The kernel does not count repeated attachments: one detach undoes them all. */
	if (find_attachment(client, qp, request.gid, request.mlid) != NULL)
		return 0;
	return attach(command->context, qp, request.gid, request.mlid);
}

int
command_detach_mcast(const struct command *command)
{
	struct ib_uverbs_detach_mcast request;
	struct attachment *attachment;
	struct qp *qp;

	COMMAND_REQUEST(command, &request);
	qp = object_find(command->context, OBJECT_QP, request.qp_handle);
	if (qp == NULL)
		return -EINVAL;
	attachment = find_attachment(command->context->client, qp, request.gid, request.mlid);
	if (attachment == NULL)
		return -EINVAL;
	attachment->qpn = 0;
	qp->attachments--;
	return 0;
}
