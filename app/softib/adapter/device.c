/* SPDX-License-Identifier: BSD-3-Clause */
/* What the adapter says about itself. */
#include <errno.h>

#include "command.h"
#include "common/identity.h"

int
command_get_context(const struct command *command)
{
	const uint32_t completion_vectors = 1;
	const uint64_t core_support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	struct mlx5_ib_alloc_ucontext_req_v2 request;
	/* With tot_bfregs left 0, libmlx5 allocates its UAR pages one by one. */
	const struct mlx5_ib_alloc_ucontext_resp response = {
		.qp_tab_size = 1 << 18,
		.bf_reg_size = UAR_REGISTER_SIZE,
		.cache_line_size = 64,
		.max_sq_desc_sz = MAX_SEND_WQE_SIZE,
		.max_rq_desc_sz = MAX_RECEIVE_WQE_SIZE,
		.max_send_wqebb = MAX_QUEUE_DEPTH,
		.max_recv_wr = MAX_QUEUE_DEPTH,
		.max_srq_recv_wr = MAX_QUEUE_DEPTH,
		.num_ports = 1,
		.response_length = command_room(command, UVERBS_ATTR_UHW_OUT, sizeof(response)),
		.cqe_version = 1,
		.cmds_supp_uhw =
			MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.log_uar_size = __builtin_ctz(UAR_SIZE),
		.num_uars_per_page = 1,
	};

	command_input(command, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
	if ((request.flags & MLX5_IB_ALLOC_UCTX_DEVX) != 0 ||
	    (request.lib_caps & MLX5_LIB_CAP_DYN_UAR) == 0)
		return -EOPNOTSUPP;
	command_output(command, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, &completion_vectors,
		       sizeof(completion_vectors));
	command_output(command, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, &core_support,
		       sizeof(core_support));
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return 0;
}

static struct ib_uverbs_query_device_resp
describe_device(const struct adapter *adapter)
{
	return (struct ib_uverbs_query_device_resp){
		.fw_ver = (uint64_t)FIRMWARE_MAJOR << 32 | FIRMWARE_MINOR << 16 | FIRMWARE_PATCH,
		.node_guid = htobe64(adapter->port.guid),
		.sys_image_guid = htobe64(adapter->port.guid),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~UINT64_C(0xfff),
		.vendor_id = IB_VENDOR_ID,
		.vendor_part_id = ADAPTER_DEVICE_ID,
		.max_qp = MAX_QPS,
		.max_qp_wr = MAX_QUEUE_DEPTH,
		/* A real adapter announces checksums too, yet gives a plain UD QP none. */
		.device_cap_flags = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
				    IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_UD_IP_CSUM,
		.max_sge = MAX_SEGMENTS,
		.max_cq = MAX_OBJECTS,
		.max_cqe = MAX_CQ_ENTRIES - 1,
		.max_mr = MAX_OBJECTS,
		.max_pd = MAX_OBJECTS,
		.max_mcast_grp = MAX_ATTACHMENTS,
		.max_mcast_qp_attach = MAX_QPS_PER_GROUP,
		.max_total_mcast_qp_attach = MAX_ATTACHMENTS,
		.max_ah = INT32_MAX,
		.max_srq = MAX_OBJECTS,
		.max_srq_wr = MAX_QUEUE_DEPTH - 1,
		.max_srq_sge = MAX_SRQ_SEGMENTS,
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
	const struct ib_uverbs_query_device_resp response =
		describe_device(command->context->adapter);

	COMMAND_RESPOND(command, &response);
	return 0;
}

int
command_query_device_ex(const struct command *command)
{
	const struct ib_uverbs_ex_query_device_resp response = {
		.base = describe_device(command->context->adapter),
		.response_length = command_room(command, UVERBS_ATTR_CORE_OUT, sizeof(response)),
		.device_cap_flags_ex = describe_device(command->context->adapter).device_cap_flags,
	};
	const struct mlx5_ib_query_device_resp offloads = {
		.response_length = command_room(command, UVERBS_ATTR_UHW_OUT, sizeof(offloads)),
	};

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
			.lid = port->lid,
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
