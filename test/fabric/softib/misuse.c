/* SPDX-License-Identifier: BSD-3-Clause */
/* Mistakes on mlx5's rings. All start from the same correct send, which "none" makes unchanged. */
#include <unistd.h>

#include "mistakes.h"
#include "rig_rc.h"

#define LENGTH 64

static struct rig rig;
static struct mlx5dv_qp rings;
static struct rig_wqe wqe;

static void
post_at(uint16_t counter)
{
	rig_store_wqe(&rings, counter, &wqe);
	rig_write_record(&rings, MLX5_SND_DBR, counter + 2);
	rig_ring(&rings, &wqe);
	rig_step();
}

/* A doorbell names only the last WQE, so one before it can be wrong in its first 8 bytes. */
static void
post_before_a_good_one(void)
{
	rig_store_wqe(&rings, 0, &wqe);
	wqe = rig_wqe(&rig, 2, LENGTH);
	post_at(2);
}

static uint32_t
extra_key(struct ibv_pd *pd, unsigned int access)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, rig.mr->addr, rig.mr->length, access);

	REQUIRE(mr != NULL);
	return mr->lkey;
}

static void
receive_into(uint32_t first_key, uint32_t second_key)
{
	struct ibv_sge buffers[] = {{(uintptr_t)rig.slots, RIG_SLOT, first_key},
				    {(uintptr_t)rig.slots, RIG_SLOT, second_key}};
	struct ibv_recv_wr request = {.sg_list = buffers, .num_sge = 2}, *bad;

	REQUIRE(ibv_post_recv(rig.qp, &request, &bad) == 0);
	post_at(0);
}

static void
none(void)
{
	struct ibv_wc completion;

	receive_into(rig.mr->lkey, rig.mr->lkey);
	REQUIRE(ibv_poll_cq(rig.receive_cq, 1, &completion) == 1 &&
		completion.byte_len == RIG_GRH + LENGTH);
	rig_close(&rig);
}

static void
stale_key(void)
{
	REQUIRE(ibv_dereg_mr(rig.mr) == 0);
	rig.mr = ibv_reg_mr(rig.pd, rig.outgoing, RIG_SLOT, 0);
	post_at(0);
}

static void
wrong_key_in_unused_segment(void)
{
	receive_into(rig.mr->lkey, 0x12345678);
}

static void
read_only_receive(void)
{
	receive_into(extra_key(rig.pd, 0), rig.mr->lkey);
}

static void
wrong_counter(void)
{
	wqe = rig_wqe(&rig, 1, LENGTH);
	post_before_a_good_one();
}

static void
wrong_qpn(void)
{
	wqe.control.qpn_ds ^= htobe32(1 << 8);
	post_before_a_good_one();
}

static void
overwritten_wqe(void)
{
	wqe.control.fm_ce_se = 0;
	post_at(0);
	wqe.data[0].byte_count = htobe32(1);
	rig_store_wqe(&rings, 0, &wqe);
	wqe = rig_wqe(&rig, 2, LENGTH);
	post_at(2);
}

static void
send_until_caught(uint8_t flags)
{
	for (uint32_t counter = 0; counter <= rings.sq.wqe_cnt; counter += 2) {
		wqe = rig_wqe(&rig, counter, LENGTH);
		wqe.control.fm_ce_se = flags;
		post_at(counter);
	}
}

static void
never_signalled(void)
{
	send_until_caught(0);
}

static void
never_polled(void)
{
	send_until_caught(MLX5_WQE_CTRL_CQ_UPDATE);
}

static void
too_many_receives(void)
{
	rig_write_record(&rings, MLX5_RCV_DBR, rings.rq.wqe_cnt + 1);
	rig_step();
}

static void
polled_too_far(void)
{
	struct mlx5dv_cq cq = {0};
	struct mlx5dv_obj objects = {.cq = {rig.send_cq, &cq}};

	REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_CQ) == 0);
	cq.dbrec[0] = htobe32(1);
	post_at(0);
}

static void
post_without_doorbell(void)
{
	rig_store_wqe(&rings, 0, &wqe);
	rig_write_record(&rings, MLX5_SND_DBR, 2);
}

static void
no_doorbell_ever(void)
{
	post_without_doorbell();
	rig_pause(false);
	pause();
}

static void
no_doorbell_before_destroy(void)
{
	post_without_doorbell();
	rig_close(&rig);
}

static void
send_on(struct ibv_qp *qp)
{
	struct rig other = rig;

	other.qp = qp;
	rig_post_send(&other, rig.self, qp->qp_num, RIG_QKEY, LENGTH);
	rig_step();
}

/* The second QP of a context has the other register of the first one's page. */
static void
no_doorbell_beside_a_busy_qp(void)
{
	struct ibv_qp *neighbor = rig_create_qp(&rig, 0);

	rig_start_qp(neighbor, 0);
	post_without_doorbell();
	send_on(neighbor);
	ibv_destroy_qp(rig.qp);
}

static void
no_doorbell_in_a_shared_register(void)
{
	struct ibv_qp *qps[2];

	rig_create_sharing_qps(&rig, qps);
	send_on(qps[1]);
	send_on(qps[0]);
	rig.qp = qps[0];
	rings = rig_rings(rig.qp);
	wqe = rig_wqe(&rig, 2, LENGTH);
	rig_store_wqe(&rings, 2, &wqe);
	rig_write_record(&rings, MLX5_SND_DBR, 4);
	ibv_destroy_qp(rig.qp);
}

static void
doorbell_before_record(void)
{
	rig_store_wqe(&rings, 0, &wqe);
	rig_ring(&rings, &wqe);
	rig_step();
}

static void
record_counts_wqes(void)
{
	rig_write_record(&rings, MLX5_SND_DBR, 1);
	doorbell_before_record();
}

static void
doorbell_unlike_wqe(void)
{
	post_without_doorbell();
	wqe.control.qpn_ds ^= htobe32(3);
	rig_ring(&rings, &wqe);
	rig_step();
}

static void
send_in_rtr(void)
{
	REQUIRE(rig_set_state(rig.qp, IBV_QPS_RESET) == 0 && rig_init_qp(rig.qp, 0, RIG_QKEY) == 0);
	REQUIRE(rig_set_state(rig.qp, IBV_QPS_RTR) == 0);
	post_at(0);
}

static void
receive_in_reset(void)
{
	REQUIRE(rig_set_state(rig.qp, IBV_QPS_RESET) == 0);
	rig_write_record(&rings, MLX5_RCV_DBR, 1);
	rig_start_qp(rig.qp, 0);
}

static void
compact_multicast(void)
{
	wqe.av.dqp_dct = htobe32(RIG_MULTICAST_QPN);
	wqe.av.rlid = htobe16(RIG_MLID);
	wqe.control.qpn_ds = htobe32(rig.qp->qp_num << 8 | 2);
	rig_write_record(&rings, MLX5_SND_DBR, 1);
	doorbell_before_record();
}

static void
leaked_pd(void)
{
	REQUIRE(ibv_alloc_pd(rig.context) != NULL);
	rig_close(&rig);
}

static void
leaked_cq(void)
{
	REQUIRE(ibv_create_cq(rig.context, 1, NULL, NULL, 0) != NULL);
	rig_close(&rig);
}

static void
leaked_everything(void)
{
	rig_pause(false);
	ibv_close_device(rig.context);
}

static struct ibv_qp *connection;
static struct mlx5dv_srq srq;
static struct rig_rc_wqe rc_wqe;

/* A QP that is connected to itself, with two SRQ entries filled in but not yet posted. */
static void
prepare_connection(struct ibv_pd *srq_pd)
{
	connection = rig_create_rc(&rig, rig.send_cq, rig.receive_cq, rig_create_srq(srq_pd, 3, 1));
	rig_connect(connection, connection, rig_rc_settings(&rig));
	rings = rig_rings(connection);
	srq = rig_srq_ring(connection->srq);
	rig_fill_srq_entry(&rig, &srq, 0);
	rig_fill_srq_entry(&rig, &srq, 1);
	rc_wqe = rig_rc_wqe(&rig, connection, 0, LENGTH);
}

static void
post_entries(uint16_t count)
{
	rig_write_srq_record(&srq, count);
	rig_step();
}

static void
post_rc_wqe(void)
{
	rig_post_rc_wqe(&rings, 0, &rc_wqe);
	rig_step();
}

/* Without an entry, the send stays unacknowledged. */
static void
post_entries_and_wait(void)
{
	struct ibv_wc completion;

	post_entries(2);
	while (ibv_poll_cq(rig.send_cq, 1, &completion) == 0)
		rig_step();
	REQUIRE(completion.status == IBV_WC_SUCCESS);
}

static void
link_entry(uint16_t index, uint16_t next)
{
	rig_srq_entry(&srq, index)->next_wqe_index = htobe16(next);
}

static void
srq_of_another_pd(void)
{
	prepare_connection(ibv_alloc_pd(rig.context));
	post_entries(2);
	post_rc_wqe();
}

static void
rdma_write(void)
{
	struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_WRITE}, *bad;

	prepare_connection(rig.pd);
	REQUIRE(ibv_post_send(connection, &request, &bad) == 0);
	rig_step();
}

/* Defines a mistake on a connection: a step before its send is posted, and one after. */
#define SPOILED_RC(name, before, after)     \
	static void name(void)              \
	{                                   \
		prepare_connection(rig.pd); \
		before;                     \
		post_rc_wqe();              \
		after;                      \
		post_entries_and_wait();    \
	}
#define NOTHING ((void)0)

SPOILED_RC(none_on_rc, NOTHING, NOTHING)
SPOILED_RC(rc_atomic, rc_wqe.control.opmod_idx_opcode = htobe32(MLX5_OPCODE_ATOMIC_FA), NOTHING)
SPOILED_RC(rc_ds_zero, rc_wqe.control.qpn_ds = htobe32(connection->qp_num << 8), NOTHING)
SPOILED_RC(rc_key_freed_before_ack, NOTHING, ibv_dereg_mr(rig.mr))
SPOILED_RC(rc_wqe_changed_before_ack, NOTHING,
	   ((struct rig_rc_wqe *)rings.sq.buf)->data[0].addr = 0)
SPOILED_RC(srq_entry_linked_twice, link_entry(1, 0), NOTHING)
SPOILED_RC(srq_link_past_the_end, link_entry(0, UINT16_MAX), NOTHING)
SPOILED_RC(srq_tail_posted, post_entries(srq.tail + 1), NOTHING)
SPOILED_RC(srq_record_goes_back, (post_entries(2), post_entries(1)), NOTHING)
SPOILED_RC(srq_signature_set, rig_srq_entry(&srq, 0)->signature = 1, NOTHING)
SPOILED_RC(srq_entry_changed, (post_entries(2), link_entry(0, 2)), NOTHING)

/* Defines a mistake that is one change to the WQE. */
#define SPOILED(name, change)  \
	static void name(void) \
	{                      \
		change;        \
		post_at(0);    \
	}

SPOILED(unknown_key, wqe.data[0].lkey = htobe32(MLX5_INVALID_LKEY))
SPOILED(foreign_key, wqe.data[0].lkey = htobe32(extra_key(ibv_alloc_pd(rig.context), 0)))
SPOILED(past_the_end, wqe.data[0].addr = htobe64((uintptr_t)rig.outgoing + RIG_SLOT - LENGTH + 1))
SPOILED(before_the_start, wqe.data[0].addr = htobe64((uintptr_t)rig.slots - 1))
SPOILED(rdma_opcode, wqe.control.opmod_idx_opcode = htobe32(MLX5_OPCODE_RDMA_WRITE))
SPOILED(nop_on_ud, wqe.control.opmod_idx_opcode = htobe32(MLX5_OPCODE_NOP))
SPOILED(ds_too_small, wqe.control.qpn_ds = htobe32(rig.qp->qp_num << 8 | 3))
SPOILED(too_many_segments, wqe.control.qpn_ds = htobe32(rig.qp->qp_num << 8 | 8))
SPOILED(inline_past_ds, wqe.data[0].byte_count = htobe32(MLX5_INLINE_SEG | 13))
SPOILED(signature_set, wqe.control.signature = 1)
SPOILED(unknown_flag, wqe.control.fm_ce_se |= 1)
SPOILED(compact_av, wqe.av.dqp_dct = htobe32(rig.qp->qp_num))
SPOILED(reserved_av_bytes, wqe.av.rmac[0] = 1)
SPOILED(second_gid, wqe.av.grh_gid_fl = htobe32(1 << 30 | 1 << 20))
SPOILED(gid_without_grh, wqe.av.rgid[15] = 1)
SPOILED(multicast_without_grh, wqe.av.rlid = htobe16(RIG_MLID))
SPOILED(no_grh, (wqe.av.grh_gid_fl = 0, memset(wqe.av.rgid, 0, sizeof(wqe.av.rgid))))
SPOILED(empty_segment, wqe.data[0].byte_count = 0)
SPOILED(above_mtu, wqe.data[0].byte_count = htobe32(4097))
SPOILED(doorbell_of_no_qp, wqe.control.qpn_ds ^= htobe32(1 << 20))

#define MISTAKE(function, rule)           \
	{                                 \
#function, rule, function \
	}

static const struct mistake mistakes[] = {
	MISTAKE(none, NULL),
	MISTAKE(none_on_rc, NULL),
	MISTAKE(leaked_cq, NULL),
	MISTAKE(unknown_key, "key_unknown"),
	MISTAKE(stale_key, "key_unknown"),
	MISTAKE(wrong_key_in_unused_segment, "key_unknown"),
	MISTAKE(foreign_key, "key_domain"),
	MISTAKE(past_the_end, "key_bounds"),
	MISTAKE(before_the_start, "key_bounds"),
	MISTAKE(read_only_receive, "key_access"),
	MISTAKE(wrong_counter, "wqe_counter"),
	MISTAKE(wrong_qpn, "wqe_qpn"),
	MISTAKE(rdma_opcode, "wqe_opcode"),
	MISTAKE(nop_on_ud, "wqe_opcode"),
	MISTAKE(ds_too_small, "wqe_size"),
	MISTAKE(too_many_segments, "wqe_size"),
	MISTAKE(inline_past_ds, "wqe_size"),
	MISTAKE(signature_set, "wqe_reserved"),
	MISTAKE(unknown_flag, "wqe_reserved"),
	MISTAKE(compact_av, "wqe_address"),
	MISTAKE(reserved_av_bytes, "wqe_address"),
	MISTAKE(second_gid, "wqe_address"),
	MISTAKE(gid_without_grh, "wqe_address"),
	MISTAKE(multicast_without_grh, "wqe_multicast"),
	MISTAKE(compact_multicast, "wqe_multicast"),
	MISTAKE(no_grh, "wqe_grh"),
	MISTAKE(empty_segment, "wqe_empty_segment"),
	MISTAKE(above_mtu, "wqe_mtu"),
	MISTAKE(overwritten_wqe, "wqe_overwritten"),
	MISTAKE(never_signalled, "send_overrun"),
	MISTAKE(too_many_receives, "receive_overrun"),
	MISTAKE(never_polled, "cq_overrun"),
	MISTAKE(polled_too_far, "cq_consumer"),
	MISTAKE(no_doorbell_ever, "doorbell_missing"),
	MISTAKE(no_doorbell_before_destroy, "doorbell_missing"),
	MISTAKE(no_doorbell_beside_a_busy_qp, "doorbell_missing"),
	MISTAKE(no_doorbell_in_a_shared_register, "doorbell_missing"),
	MISTAKE(doorbell_before_record, "doorbell_early"),
	MISTAKE(record_counts_wqes, "doorbell_early"),
	MISTAKE(doorbell_unlike_wqe, "doorbell_mismatch"),
	MISTAKE(doorbell_of_no_qp, "doorbell_mismatch"),
	MISTAKE(send_in_rtr, "qp_state"),
	MISTAKE(receive_in_reset, "qp_state"),
	MISTAKE(leaked_pd, "leak"),
	MISTAKE(leaked_everything, "leak"),
	MISTAKE(rdma_write, "wqe_opcode"),
	MISTAKE(rc_atomic, "wqe_opcode"),
	MISTAKE(rc_ds_zero, "wqe_size"),
	MISTAKE(rc_key_freed_before_ack, "key_unknown"),
	MISTAKE(rc_wqe_changed_before_ack, "wqe_overwritten"),
	MISTAKE(srq_of_another_pd, "key_domain"),
	MISTAKE(srq_entry_linked_twice, "srq_link"),
	MISTAKE(srq_link_past_the_end, "srq_link"),
	MISTAKE(srq_tail_posted, "srq_link"),
	MISTAKE(srq_record_goes_back, "receive_overrun"),
	MISTAKE(srq_signature_set, "wqe_reserved"),
	MISTAKE(srq_entry_changed, "wqe_overwritten"),
};

static void
prepare(void)
{
	rings = rig_rings(rig.qp);
	wqe = rig_wqe(&rig, 0, LENGTH);
}

int
main(int argc, char **argv)
{
	return make_mistake(argc > 1 ? argv[1] : NULL, mistakes, ARRAY_SIZE(mistakes), &rig,
			    prepare);
}
