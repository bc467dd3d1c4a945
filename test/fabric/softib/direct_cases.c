/* SPDX-License-Identifier: BSD-3-Clause */
/* What a direct-verbs driver writes by hand. Node n1 has the compact address vector. */
#include <stdatomic.h>
#include <string.h>

#include "pair.h"

#define LENGTH 100
#define CONNECTIONS 600

/* One WQEBB: a control segment, the start of an address vector, and up to 28 bytes of data. */
struct compact_wqe {
	struct mlx5_wqe_ctrl_seg control;
	uint8_t av[16];
	struct mlx5_wqe_data_seg data[2];
};

static int
set_up(void **state)
{
	pair_set_up(state);
	rig_start_qp(rig.qp, 0);
	memcpy(rig.outgoing, source, RIG_SLOT);
	return 0;
}

static void
post_block(uint16_t counter, struct compact_wqe *wqe, uint8_t units, uint8_t flags)
{
	const struct mlx5dv_qp rings = rig_rings(rig.qp);

	mlx5dv_set_ctrl_seg(&wqe->control, counter, MLX5_OPCODE_SEND, 0, rig.qp->qp_num, flags,
			    units, 0, 0);
	memcpy((struct compact_wqe *)rings.sq.buf + counter, wqe, sizeof(*wqe));
	rig_write_record(&rings, MLX5_SND_DBR, counter + 1);
	rig_ring(&rings, wqe);
}

static void
expect_datagram(unsigned int slot, uint32_t length)
{
	struct ibv_wc received = expect_completion(rig.receive_cq, IBV_WC_SUCCESS);

	assert_int_equal(received.byte_len, RIG_GRH + length);
	assert_int_equal(received.wc_flags & IBV_WC_GRH, 0);
	assert_int_equal(received.sl, 3);
	assert_memory_equal(rig.slots + (size_t)slot * RIG_SLOT + RIG_GRH, source, length);
}

CASE(the_capability_is_announced_and_no_other_command_works)
{
	static uint8_t answer[16 + 4096];
	uint8_t query[16] = {0x01, 0x00, [7] = 0x01};

	assert_int_equal(
		mlx5dv_devx_general_cmd(rig.context, query, sizeof(query), answer, sizeof(answer)),
		0);
	assert_int_equal(answer[0], 0);
	assert_int_equal(answer[16 + 0x200 / 8], 0x80);
	query[1] = 0x01;
	assert_int_not_equal(
		mlx5dv_devx_general_cmd(rig.context, query, sizeof(query), answer, sizeof(answer)),
		0);
}

CASE(a_compact_send_and_an_inline_send_take_one_block_each)
{
	const uint32_t inlined = htobe32(MLX5_INLINE_SEG | 28);
	struct rig_wqe whole = rig_wqe(&rig, 0, LENGTH);
	struct compact_wqe wqe = {.data[0] = whole.data[0]};

	whole.av.dqp_dct &= htobe32(~MLX5_EXTENDED_UD_AV);
	memcpy(wqe.av, &whole.av, sizeof(wqe.av));
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	rig_post_receive(&rig, rig.qp, 1, RIG_SLOT);
	post_block(0, &wqe, 3, 0);
	memcpy(wqe.data, &inlined, sizeof(inlined));
	memcpy((uint8_t *)wqe.data + sizeof(inlined), source, 28);
	post_block(1, &wqe, 4, MLX5_WQE_CTRL_CQ_UPDATE);
	assert_int_equal(rig_step(), 4);
	expect_datagram(0, LENGTH);
	expect_datagram(1, 28);
	expect_completion(rig.send_cq, IBV_WC_SUCCESS);
	expect_no_completion(rig.send_cq);
}

static void
write_arm_record(const struct mlx5dv_cq *cq, uint32_t sequence, uint32_t consumed)
{
	atomic_store((_Atomic __be32 *)&cq->dbrec[1], htobe32(sequence << 28 | consumed));
}

static void
ring_cq(const struct mlx5dv_cq *cq, uint32_t sequence, uint32_t consumed)
{
	atomic_store((_Atomic uint64_t *)((uint8_t *)cq->cq_uar + MLX5_CQ_DOORBELL),
		     htobe64((uint64_t)(sequence << 28 | consumed) << 32 | cq->cqn));
}

static bool
event_came(void)
{
	struct ibv_cq *cq;
	void *unused;

	rig_step();
	if (!readable(rig.channel->fd, 0))
		return false;
	assert_int_equal(ibv_get_cq_event(rig.channel, &cq, &unused), 0);
	ibv_ack_cq_events(cq, 1);
	return true;
}

static void
loop_back(void)
{
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	rig_post_send(&rig, rig.self, rig.qp->qp_num, RIG_QKEY, LENGTH);
}

CASE(arming_by_hand_needs_the_doorbell_and_the_next_sequence_number)
{
	struct mlx5dv_cq cq = {0};
	struct mlx5dv_obj objects = {.cq = {rig.receive_cq, &cq}};

	assert_int_equal(mlx5dv_init_obj(&objects, MLX5DV_OBJ_CQ), 0);
	for (uint32_t consumed = 0; consumed < 6; consumed++) {
		uint32_t sequence = consumed % 4;

		write_arm_record(&cq, sequence, consumed);
		loop_back();
		assert_false(event_came());
		ring_cq(&cq, sequence, consumed);
		assert_true(event_came());
		write_arm_record(&cq, sequence, consumed);
		ring_cq(&cq, sequence, consumed);
		assert_false(event_came());
	}
}

static void
split(struct ibv_sge *segments, unsigned int count, const uint8_t *memory, uint32_t each)
{
	for (unsigned int i = 0; i < count; i++)
		segments[i] = (struct ibv_sge){(uintptr_t)memory + (size_t)i * each, each, lkey};
}

CASE(hundreds_of_connections_carry_the_longest_lists_and_lose_no_event)
{
	static struct ibv_qp *qps[CONNECTIONS];
	struct ibv_srq *srq = rig_create_srq(rig.pd, 1, RIG_SRQ_SEGMENTS);
	struct ibv_sge gather[RIG_SEND_SEGMENTS], scatter[RIG_SRQ_SEGMENTS];
	struct ibv_send_wr *bad, request = {.sg_list = gather,
					    .num_sge = RIG_SEND_SEGMENTS,
					    .opcode = IBV_WR_SEND,
					    .send_flags = IBV_SEND_SIGNALED};

	split(gather, RIG_SEND_SEGMENTS, source, 2176);
	split(scatter, RIG_SRQ_SEGMENTS, target, 2112);
	settings.path_mtu = IBV_MTU_4096;
	for (unsigned int i = 0; i < CONNECTIONS; i++) {
		qps[i] = rig_create_rc(&rig, ibv_create_cq(rig.context, 1, NULL, rig.channel, 0),
				       rig.receive_cq, srq);
		rig_connect(qps[i], qps[i], settings);
		assert_int_equal(ibv_req_notify_cq(qps[i]->send_cq, 0), 0);
	}
	for (unsigned int i = 0; i < CONNECTIONS; i++) {
		rig_post_segments(qps[i], i, scatter, RIG_SRQ_SEGMENTS);
		assert_int_equal(ibv_post_send(qps[i], &request, &bad), 0);
		rig_step();
		expect_completion(qps[i]->send_cq, IBV_WC_SUCCESS);
		assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).byte_len,
				 RIG_SEND_SEGMENTS * 2176);
	}
	assert_memory_equal(target, source, (size_t)RIG_SEND_SEGMENTS * 2176);
	for (unsigned int i = 0; i < CONNECTIONS; i++)
		assert_true(event_came());
	for (unsigned int i = 0; i < CONNECTIONS; i++) {
		struct ibv_cq *cq = qps[i]->send_cq;

		REQUIRE(ibv_destroy_qp(qps[i]) == 0 && ibv_destroy_cq(cq) == 0);
	}
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

#define DIRECT(name) cmocka_unit_test_setup_teardown(name, set_up, pair_tear_down)

int
main(void)
{
	const struct CMUnitTest cases[] = {
		DIRECT(the_capability_is_announced_and_no_other_command_works),
		DIRECT(a_compact_send_and_an_inline_send_take_one_block_each),
		DIRECT(arming_by_hand_needs_the_doorbell_and_the_next_sequence_number),
		DIRECT(hundreds_of_connections_carry_the_longest_lists_and_lose_no_event),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
