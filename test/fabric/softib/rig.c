/* SPDX-License-Identifier: BSD-3-Clause */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"
#include "softib_step.h"

#define MEMORY_SIZE ((size_t)(RIG_DEPTH + 1) * RIG_SLOT)

const union ibv_gid rig_mgid = {.raw = {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [15] = 0x77}};

void
rig_fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not true: %s (errno: %s)\n", file, line, what, strerror(errno));
	exit(EXIT_FAILURE);
}

struct ibv_context *
rig_open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;

	REQUIRE(devices != NULL && devices[0] != NULL);
	context = ibv_open_device(devices[0]);
	ibv_free_device_list(devices);
	return context;
}

struct ibv_qp *
rig_create_qp(const struct rig *rig, uint32_t create_flags)
{
	struct ibv_qp_init_attr_ex attributes = {
		.send_cq = rig->send_cq,
		.recv_cq = rig->receive_cq,
		.cap = {RIG_DEPTH, RIG_DEPTH, .max_send_sge = 3, .max_recv_sge = 2,
			.max_inline_data = 60},
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (create_flags != 0 ? IBV_QP_INIT_ATTR_CREATE_FLAGS : 0),
		.pd = rig->pd,
		.create_flags = create_flags,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(rig->context, &attributes);

	REQUIRE(qp != NULL);
	return qp;
}

struct ibv_td *
rig_create_sharing_qps(const struct rig *rig, struct ibv_qp *qps[2])
{
	struct ibv_parent_domain_init_attr domain = {
		.pd = rig->pd,
		.td = ibv_alloc_td(rig->context, &(struct ibv_td_init_attr){0}),
	};
	struct rig in_domain = *rig;

	in_domain.pd = ibv_alloc_parent_domain(rig->context, &domain);
	REQUIRE(domain.td != NULL && in_domain.pd != NULL);
	for (unsigned int i = 0; i < 2; i++) {
		qps[i] = rig_create_qp(&in_domain, 0);
		rig_start_qp(qps[i], 0);
	}
	REQUIRE(rig_rings(qps[0]).bf.reg == rig_rings(qps[1]).bf.reg);
	return domain.td;
}

void
rig_open(struct rig *rig)
{
	union ibv_gid gid;

	rig->context = rig_open_device();
	REQUIRE(rig->context != NULL);
	REQUIRE(ibv_query_port(rig->context, 1, &rig->port) == 0);
	rig->slots = calloc(1, MEMORY_SIZE);
	rig->pd = ibv_alloc_pd(rig->context);
	rig->channel = ibv_create_comp_channel(rig->context);
	REQUIRE(rig->slots != NULL && rig->pd != NULL && rig->channel != NULL);
	rig->outgoing = rig->slots + (size_t)RIG_DEPTH * RIG_SLOT;
	rig->mr = ibv_reg_mr(rig->pd, rig->slots, MEMORY_SIZE, IBV_ACCESS_LOCAL_WRITE);
	rig->send_cq = ibv_create_cq(rig->context, RIG_DEPTH - 1, NULL, NULL, 0);
	rig->receive_cq = ibv_create_cq(rig->context, RIG_DEPTH, NULL, rig->channel, 0);
	REQUIRE(rig->mr != NULL && rig->send_cq != NULL && rig->receive_cq != NULL);
	rig->qp = rig_create_qp(rig, 0);
	REQUIRE(ibv_query_gid(rig->context, 1, 0, &gid) == 0);
	rig->self = rig_address(rig, rig->port.lid,
				(rig->port.flags & IBV_QPF_GRH_REQUIRED) != 0 ? &gid : NULL);
}

void
rig_close(struct rig *rig)
{
	REQUIRE(ibv_destroy_ah(rig->self) == 0);
	REQUIRE(ibv_destroy_qp(rig->qp) == 0);
	REQUIRE(ibv_destroy_cq(rig->send_cq) == 0);
	REQUIRE(ibv_destroy_cq(rig->receive_cq) == 0);
	REQUIRE(ibv_destroy_comp_channel(rig->channel) == 0);
	REQUIRE(ibv_dereg_mr(rig->mr) == 0);
	REQUIRE(ibv_dealloc_pd(rig->pd) == 0);
	REQUIRE(ibv_close_device(rig->context) == 0);
	free(rig->slots);
}

int
rig_set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE);
}

int
rig_init_qp(struct ibv_qp *qp, uint16_t pkey_index, uint32_t qkey)
{
	struct ibv_qp_attr init = {
		.qp_state = IBV_QPS_INIT, .pkey_index = pkey_index, .port_num = 1, .qkey = qkey};

	return ibv_modify_qp(qp, &init,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
}

void
rig_start_qp(struct ibv_qp *qp, uint16_t pkey_index)
{
	struct ibv_qp_attr ready = {.qp_state = IBV_QPS_RTS};

	REQUIRE(rig_init_qp(qp, pkey_index, RIG_QKEY) == 0);
	REQUIRE(rig_set_state(qp, IBV_QPS_RTR) == 0);
	REQUIRE(ibv_modify_qp(qp, &ready, IBV_QP_STATE | IBV_QP_SQ_PSN) == 0);
}

struct ibv_ah *
rig_address(const struct rig *rig, uint16_t lid, const union ibv_gid *gid)
{
	struct ibv_ah_attr attributes = {
		.dlid = lid, .sl = 3, .port_num = 1, .is_global = gid != NULL};
	struct ibv_ah *ah;

	if (gid != NULL)
		attributes.grh.dgid = *gid;
	ah = ibv_create_ah(rig->pd, &attributes);
	REQUIRE(ah != NULL);
	return ah;
}

void
rig_post_receive(const struct rig *rig, struct ibv_qp *qp, unsigned int slot, uint32_t length)
{
	struct ibv_sge buffer = {(uintptr_t)rig->slots + (size_t)slot * RIG_SLOT, length,
				 rig->mr->lkey};
	struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &buffer, .num_sge = 1}, *bad;

	REQUIRE(ibv_post_recv(qp, &request, &bad) == 0);
}

void
rig_post_send(const struct rig *rig, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey,
	      uint32_t length)
{
	struct ibv_sge buffer = {(uintptr_t)rig->outgoing, length, rig->mr->lkey};
	struct ibv_send_wr *bad, request = {
					 .sg_list = &buffer,
					 .num_sge = 1,
					 .opcode = IBV_WR_SEND,
					 .send_flags = IBV_SEND_SIGNALED,
					 .wr.ud = {ah, qpn, qkey},
				 };

	REQUIRE(ibv_post_send(rig->qp, &request, &bad) == 0);
}

struct mlx5dv_qp
rig_rings(struct ibv_qp *qp)
{
	struct mlx5dv_qp rings = {0};
	struct mlx5dv_obj objects = {.qp = {qp, &rings}};

	REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP) == 0);
	return rings;
}

struct rig_wqe
rig_wqe(const struct rig *rig, uint16_t counter, uint32_t length)
{
	struct mlx5dv_ah address = {0};
	struct mlx5dv_obj objects = {.ah = {rig->self, &address}};
	struct rig_wqe wqe;

	REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_AH) == 0);
	/* What follows the last segment may hold anything. */
	memset(&wqe, 0xee, sizeof(wqe));
	wqe.control = (struct mlx5_wqe_ctrl_seg){0};
	mlx5dv_set_ctrl_seg(&wqe.control, counter, MLX5_OPCODE_SEND, 0, rig->qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE, 5, 0, 0);
	wqe.av = *address.av;
	wqe.av.key.qkey.qkey = htobe32(RIG_QKEY);
	wqe.av.dqp_dct = htobe32(MLX5_EXTENDED_UD_AV | rig->qp->qp_num);
	mlx5dv_set_data_seg(&wqe.data[0], length, rig->mr->lkey, (uintptr_t)rig->outgoing);
	return wqe;
}

struct rig_wqe *
rig_store_wqe(const struct mlx5dv_qp *rings, uint16_t counter, const struct rig_wqe *wqe)
{
	return memcpy((uint8_t *)rings->sq.buf +
			      (size_t)(counter % rings->sq.wqe_cnt) * MLX5_SEND_WQE_BB,
		      wqe, sizeof(*wqe));
}

void
rig_write_record(const struct mlx5dv_qp *rings, unsigned int queue, uint16_t count)
{
	atomic_store((_Atomic __be32 *)&rings->dbrec[queue], htobe32(count));
}

void
rig_ring(const struct mlx5dv_qp *rings, const void *wqe)
{
	uint64_t doorbell;

	memcpy(&doorbell, wqe, sizeof(doorbell));
	atomic_store((_Atomic uint64_t *)rings->bf.reg, doorbell);
}

unsigned int
rig_step(void)
{
	__typeof__(softib_step) *step = dlsym(RTLD_DEFAULT, "softib_step");

	REQUIRE(step != NULL);
	return step();
}

void
rig_pause(bool paused)
{
	__typeof__(softib_engine_pause) *pause = dlsym(RTLD_DEFAULT, "softib_engine_pause");

	REQUIRE(pause != NULL);
	pause(paused);
}
