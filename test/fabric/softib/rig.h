/* SPDX-License-Identifier: BSD-3-Clause */
/* A UD endpoint for the test programs, made with stock libibverbs and libmlx5 calls. */
#ifndef SOFTIB_TEST_RIG_H
#define SOFTIB_TEST_RIG_H

#include <stdbool.h>

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define RIG_QKEY 0xb1b
#define RIG_DEPTH 64
#define RIG_GRH 40
#define RIG_SLOT (RIG_GRH + 4096)
#define RIG_MLID 0xc123
#define RIG_MULTICAST_QPN 0xffffff

/* Ends the program if a step of a test's set-up fails. */
#define REQUIRE(condition) ((condition) ? (void)0 : rig_fail(#condition, __FILE__, __LINE__))
_Noreturn void rig_fail(const char *what, const char *file, int line);

struct rig {
	struct ibv_context *context;
	struct ibv_port_attr port;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel; /* of the receive CQ */
	struct ibv_cq *send_cq, *receive_cq;
	struct ibv_qp *qp;
	struct ibv_ah *self;
	uint8_t *slots; /* RIG_DEPTH for receiving, then one for sending */
	uint8_t *outgoing;
};

/* A send WQE in libmlx5's form, as a direct-verbs driver writes it. */
struct rig_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_av av;
	struct mlx5_wqe_data_seg data[4];
};

extern const union ibv_gid rig_mgid;

/* Leaves the QP in RESET. */
void rig_open(struct rig *rig);
void rig_close(struct rig *rig);

struct ibv_context *rig_open_device(void);
struct ibv_qp *rig_create_qp(const struct rig *rig, uint32_t create_flags);
/* Two more QPs, in RTS. They are in one thread domain, and so have the same doorbell register. */
struct ibv_td *rig_create_sharing_qps(const struct rig *rig, struct ibv_qp *qps[2]);
int rig_set_state(struct ibv_qp *qp, enum ibv_qp_state state);
int rig_init_qp(struct ibv_qp *qp, uint16_t pkey_index, uint32_t qkey);
void rig_start_qp(struct ibv_qp *qp, uint16_t pkey_index);

/* With a GID, packets get a GRH. */
struct ibv_ah *rig_address(const struct rig *rig, uint16_t lid, const union ibv_gid *gid);

void rig_post_receive(const struct rig *rig, struct ibv_qp *qp, unsigned int slot, uint32_t length);
void rig_post_send(const struct rig *rig, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey,
		   uint32_t length);

/* The QP's rings, a signalled WQE to the QP itself, and the three steps that post one. */
struct mlx5dv_qp rig_rings(struct ibv_qp *qp);
struct rig_wqe rig_wqe(const struct rig *rig, uint16_t counter, uint32_t length);
struct rig_wqe *rig_store_wqe(const struct mlx5dv_qp *rings, uint16_t counter,
			      const struct rig_wqe *wqe);
void rig_write_record(const struct mlx5dv_qp *rings, unsigned int queue, uint16_t count);
void rig_ring(const struct mlx5dv_qp *rings, const void *wqe);

unsigned int rig_step(void);
void rig_pause(bool paused);

#endif
