/* SPDX-License-Identifier: BSD-3-Clause */
/* What the adapter says about itself. */
#include <errno.h>

#include "common/identity.h"
#include "model.h"

int
command_get_context(const struct command *command)
{
	const uint32_t completion_vectors = 1;
	const uint64_t core_support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	int error = command->context->model->set_up_context(command);

	if (error != 0)
		return error;
	if (setup_fails(command->context->adapter, SETUP_CONTEXT))
		return -ENOMEM;
	command_output(command, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, &completion_vectors,
		       sizeof(completion_vectors));
	command_output(command, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, &core_support,
		       sizeof(core_support));
	return 0;
}

static struct ib_uverbs_query_device_resp
describe_device(const struct context *context)
{
	const struct adapter *adapter = context->adapter;
	const struct identity *identity = identity_of(adapter->kind);
	const struct limits *limits = &context->model->limits;

	return (struct ib_uverbs_query_device_resp){
		.fw_ver = (uint64_t)identity->firmware[0] << 32 | identity->firmware[1] << 16 |
			  identity->firmware[2],
		.node_guid = htobe64(adapter->port.guid),
		.sys_image_guid = htobe64(adapter->port.guid),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~UINT64_C(0xfff),
		.vendor_id = identity->vendor,
		.vendor_part_id = identity->device,
		.max_qp = MAX_QPS,
		.max_qp_wr = limits->queue_depth,
		.device_cap_flags = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
				    IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_RC_RNR_NAK_GEN | context->model->device_flags,
		.max_sge = limits->segments,
		.max_cq = MAX_OBJECTS,
		.max_cqe = limits->cq_entries,
		.max_mr = MAX_OBJECTS,
		.max_pd = MAX_OBJECTS,
		.max_mcast_grp = MAX_ATTACHMENTS,
		.max_mcast_qp_attach = limits->qps_per_group,
		.max_total_mcast_qp_attach = MAX_ATTACHMENTS,
		.max_ah = adapter->kind == KIND_HFI1 ? MAX_OBJECTS : INT32_MAX,
		.max_srq = MAX_OBJECTS,
		.max_srq_wr = limits->queue_depth - 1,
		.max_srq_sge = limits->srq_segments,
		/* Programs ask for these even if they only send. */
		.max_qp_rd_atom = MAX_READS_IN_FLIGHT,
		.max_qp_init_rd_atom = MAX_READS_IN_FLIGHT,
		.max_pkeys = PKEY_TABLE_SIZE,
		.local_ca_ack_delay = 16,
		.phys_port_cnt = 1,
	};
}

int
command_query_device(const struct command *command)
{
	const struct ib_uverbs_query_device_resp response = describe_device(command->context);

	COMMAND_RESPOND(command, &response);
	return 0;
}

int
command_query_device_ex(const struct command *command)
{
	const struct ib_uverbs_ex_query_device_resp response = {
		.base = describe_device(command->context),
		.response_length = command_room(command, UVERBS_ATTR_CORE_OUT, sizeof(response)),
		.device_cap_flags_ex = describe_device(command->context).device_cap_flags,
	};
	/* The provider's part, if it asks for one, starts like this. It announces no offloads. */
	const struct {
		uint32_t comp_mask, response_length;
	} offloads = {0, command_room(command, UVERBS_ATTR_UHW_OUT, UINT16_MAX)};

	COMMAND_RESPOND(command, &response);
	command_output(command, UVERBS_ATTR_UHW_OUT, &offloads, sizeof(offloads));
	return 0;
}

int
command_query_port(const struct command *command)
{
	const struct adapter *adapter = command->context->adapter;
	const struct port *port = &adapter->port;
	const struct ib_uverbs_query_port_resp_ex response = {
		.legacy_resp = {
			.port_cap_flags = port->capabilities,
			.max_msg_sz = MAX_MESSAGE_SIZE,
			.bad_pkey_cntr = MIN(adapter->drops[DROP_WRONG_PKEY], UINT16_MAX),
			.qkey_viol_cntr = MIN(adapter->drops[DROP_WRONG_QKEY], UINT16_MAX),
			.gid_tbl_len = 1,
			.pkey_tbl_len = PKEY_TABLE_SIZE,
			.lid = adapter->extended_lid ? 0 : port->lid,
			.sm_lid = port->sm_lid,
			.state = port->state,
			.max_mtu = port->mtu_cap,
			.active_mtu = port->mtu,
			.lmc = port->lmc,
			.max_vl_num = 1,
			.sm_sl = port->sm_sl,
			.subnet_timeout = port->subnet_timeout,
			.active_width = port->width,
			.active_speed = port->speed,
			.phys_state = port_physical_state(port),
			.link_layer = adapter->ethernet ? IBV_LINK_LAYER_ETHERNET
							: IBV_LINK_LAYER_INFINIBAND,
			.flags = adapter->grh_required ? IB_UVERBS_QPF_GRH_REQUIRED : 0,
		}};

	if (command_number(command, UVERBS_ATTR_QUERY_PORT_PORT_NUM) != 1)
		return -EINVAL;
	command_output(command, UVERBS_ATTR_QUERY_PORT_RESP, &response, sizeof(response));
	return 0;
}
