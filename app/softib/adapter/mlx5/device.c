/* SPDX-License-Identifier: BSD-3-Clause */
/* The context, and the one firmware command that DEVX reaches. */
#include <errno.h>
#include <stdlib.h>

#include "mlx5.h"

/* From Linux's mlx5_ifc.h: query_hca_cap_in_bits, query_hca_cap_out_bits and cmd_hca_cap_bits. */
#define QUERY_HCA_CAP 0x100
#define GENERAL_MAXIMUM 0
#define GENERAL_CURRENT 1
#define CAPABILITY_COMPACT_AV 0x200 /* in bits, from the top of the first byte */

struct capability_query {
	__be16 opcode;
	__be16 reserved[2];
	__be16 modifier;
	uint8_t other_function[8];
};

struct capability_answer {
	uint8_t status_and_syndrome[16];
	uint8_t capabilities[4096];
};

static int
set_up_context(const struct command *command)
{
	struct context *context = command->context;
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
	context->devx = (request.flags & MLX5_IB_ALLOC_UCTX_DEVX) != 0;
	if ((context->devx && !context->adapter->compact_av) ||
	    (request.lib_caps & MLX5_LIB_CAP_DYN_UAR) == 0)
		return -EOPNOTSUPP;
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return 0;
}

/* Of all the general capabilities, only the compact address vector is announced. */
static int
command_general(const struct command *command)
{
	static const struct capability_answer answer = {
		.capabilities[CAPABILITY_COMPACT_AV / 8] = 0x80 >> CAPABILITY_COMPACT_AV % 8,
	};
	struct capability_query query;

	if (!command->context->adapter->compact_av)
		return -EPROTONOSUPPORT;
	command_input(command, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, &query, sizeof(query));
	if (!command->context->devx || be16toh(query.opcode) != QUERY_HCA_CAP ||
	    (be16toh(query.modifier) != GENERAL_CURRENT && query.modifier != GENERAL_MAXIMUM) ||
	    !all_zero(query.other_function, sizeof(query.other_function)) ||
	    command_room(command, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, sizeof(query)) < sizeof(query) ||
	    command_room(command, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, sizeof(answer)) < sizeof(answer))
		return -EINVAL;
	command_output(command, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, &answer, sizeof(answer));
	return 0;
}

static void
release(struct context *context __attribute__((unused)), struct object *object)
{
	if (object->type == OBJECT_QP) {
		free(((struct qp *)object)->sq.as_executed);
	} else if (object->type == OBJECT_SRQ) {
		free(((struct srq *)object)->as_posted);
		free(((struct srq *)object)->owned);
	}
}

static const struct method methods[] = {
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, command_alloc_uar, SETUP_UAR, false},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, command_destroy_uar, NOT_SETUP, true},
	{MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, command_general, NOT_SETUP, false},
	{0},
};

const struct model mlx5_model = {
	.limits.queue_depth = MAX_QUEUE_DEPTH,
	.limits.segments = 30,
	.limits.srq_segments = 31,
	.limits.cq_entries = (1U << 22) - 1,
	.limits.qps_per_group = 240,
	.limits.path_mtu = IBV_MTU_4096,
	/* A real adapter announces checksums too, yet gives a plain UD QP none. */
	.device_flags = IBV_DEVICE_UD_IP_CSUM,
	.methods = methods,
	.set_up_context = set_up_context,
	.set_up_cq = mlx5_set_up_cq,
	.set_up_qp = mlx5_set_up_qp,
	.set_up_srq = mlx5_set_up_srq,
	.release = release,
	.collect = mlx5_collect,
	.empty_qp = mlx5_empty_qp,
	.qp_is_empty = mlx5_qp_is_empty,
	.start_qp = mlx5_start_qp,
	.count_unpolled = mlx5_count_unpolled,
	.fetch_wqe = mlx5_fetch_wqe,
	.recall_wqe = mlx5_recall_wqe,
	.read_address = mlx5_read_address,
	.find_message = mlx5_find_message,
	.complete_wqe = mlx5_complete_wqe,
	.count_buffers = mlx5_count_buffers,
	.take_buffer = mlx5_take_buffer,
	.find_buffer = mlx5_find_buffer,
	.complete_buffer = mlx5_complete_buffer,
};
