/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. The fixture's receiver has one, of 63 entries with one segment. */
#include <errno.h>

#include "pair.h"

#define MANY 256

static struct ibv_qp *senders[MANY], *receivers[MANY];

static void
connect_pairs(size_t count, struct ibv_cq *send_cq, struct ibv_cq *receive_cq, struct ibv_srq *srq)
{
	for (size_t i = 0; i < count; i++) {
		senders[i] = rig_create_rc(&rig, send_cq, receive_cq, srq);
		receivers[i] = rig_create_rc(&rig, send_cq, receive_cq, srq);
		rig_connect(senders[i], receivers[i], settings);
		rig_connect(receivers[i], senders[i], settings);
	}
}

static void
destroy_pairs(size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_int_equal(ibv_destroy_qp(senders[i]) | ibv_destroy_qp(receivers[i]), 0);
}

CASE(an_entry_scatters_to_31_segments_and_no_more)
{
	struct ibv_srq *srq = rig_create_srq(rig.pd, 1, RIG_SRQ_SEGMENTS);
	const size_t piece = 2115, length = RIG_SRQ_SEGMENTS * piece;
	struct ibv_sge scatter[RIG_SRQ_SEGMENTS];

	assert_null(rig_create_srq(rig.pd, 1, RIG_SRQ_SEGMENTS + 1));
	assert_int_equal(errno, EINVAL);
	connect_pairs(1, rig.send_cq, rig.receive_cq, srq);
	for (size_t i = 0; i < RIG_SRQ_SEGMENTS; i++)
		scatter[i] = (struct ibv_sge){(uintptr_t)target + 2 * i * piece, piece, lkey};
	rig_post_segments(receivers[0], 0, scatter, RIG_SRQ_SEGMENTS);
	post_message(senders[0], length, 0);
	assert_int_equal(await_completion(rig.receive_cq, IBV_WC_SUCCESS).byte_len, length);
	for (size_t i = 0; i < RIG_SRQ_SEGMENTS; i++)
		assert_memory_equal(target + 2 * i * piece, source + i * piece, piece);
	assert_int_equal(ibv_destroy_srq(srq), EBUSY);
	destroy_pairs(1);
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

CASE(entries_complete_out_of_order_and_are_used_again)
{
	const uint32_t longer = 200000;

	connect_pairs(2, rig.send_cq, rig.receive_cq, receiver->srq);
	for (unsigned int round = 0; round < 2 * RIG_DEPTH; round++) {
		struct ibv_wc first, second;

		post_buffer(receiver, longer + 1);
		post_buffer(receiver, longer + 2);
		/* The newer QP has the first turn, in which it cannot finish. */
		post_message(senders[1], longer, IBV_SEND_SIGNALED);
		post_message(senders[0], 100, IBV_SEND_SIGNALED);
		first = expect_transfer(100);
		second = expect_transfer(longer);
		assert_int_equal(first.wr_id, longer + 2);
		assert_int_equal(first.qp_num, receivers[0]->qp_num);
		assert_int_equal(second.wr_id, longer + 1);
	}
	destroy_pairs(2);
}

CASE(a_stopped_qp_reports_its_last_wqe_and_leaves_the_entries)
{
	pair_connect();
	post_buffer(receiver, 100);
	assert_int_equal(rig_set_state(receiver, IBV_QPS_ERR), 0);
	rig_step();
	expect_event(receiver, IBV_EVENT_QP_LAST_WQE_REACHED);
	assert_false(readable(rig.context->async_fd, 0));
	expect_no_completion(rig.receive_cq);
	post_message(receiver, 0, IBV_SEND_SIGNALED);
	await_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR);

	connect_pairs(1, rig.send_cq, rig.receive_cq, receiver->srq);
	post_message(senders[0], 100, IBV_SEND_SIGNALED);
	expect_transfer(100);
	/* This event stays unread, which must not block the QP's destruction. */
	assert_int_equal(rig_set_state(receivers[0], IBV_QPS_ERR), 0);
	assert_true(readable(rig.context->async_fd, 0));
	destroy_pairs(1);
	assert_false(readable(rig.context->async_fd, 0));
}

CASE(a_half_filled_entry_is_flushed)
{
	/* With its ACKs going astray, the sender stops in the middle of a long message. */
	rig_connect(sender, receiver, settings);
	rig_connect(receiver, rig.qp, settings);
	post_buffer(receiver, PAIR_LONGEST);
	post_buffer(receiver, 8);
	post_message(sender, PAIR_LONGEST, 0);
	rig_step();
	expect_no_completion(rig.receive_cq);
	assert_int_equal(rig_set_state(receiver, IBV_QPS_ERR), 0);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_WR_FLUSH_ERR).wr_id,
			 PAIR_LONGEST);
	expect_no_completion(rig.receive_cq);
	expect_event(receiver, IBV_EVENT_QP_LAST_WQE_REACHED);
}

CASE(a_qp_needs_no_ring_of_its_own_and_may_be_ud)
{
	struct ibv_qp_init_attr attributes = {.send_cq = rig.send_cq,
					      .recv_cq = rig.receive_cq,
					      .srq = receiver->srq,
					      .qp_type = IBV_QPT_UD};
	struct ibv_qp *qp = ibv_create_qp(rig.pd, &attributes);

	REQUIRE(qp != NULL);
	rig_start_qp(qp, 0);
	rig_start_qp(rig.qp, 0);
	post_buffer(qp, RIG_SLOT);
	rig_post_send(&rig, rig.self, qp->qp_num, RIG_QKEY, 8);
	assert_int_equal(await_completion(rig.receive_cq, IBV_WC_SUCCESS).byte_len, RIG_GRH + 8);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static struct mlx5_cqe64 *
take_cqe(const struct mlx5dv_cq *cq, uint32_t number)
{
	struct mlx5_cqe64 *cqe = (void *)((uint8_t *)cq->buf +
					  (size_t)(number % cq->cqe_cnt + 1) * cq->cqe_size - 64);

	assert_int_equal(mlx5dv_get_cqe_owner(cqe), (number / cq->cqe_cnt) % 2);
	assert_int_equal(mlx5dv_get_cqe_opcode(cqe), MLX5_CQE_RESP_SEND);
	cq->dbrec[0] = htobe32(number + 1);
	return cqe;
}

CASE(direct_wqes_and_entries_run_past_the_counter_wrap)
{
	const struct mlx5dv_qp rings = rig_rings(sender);
	struct mlx5dv_srq srq = rig_srq_ring(receiver->srq);
	struct mlx5dv_cq cq = {0};
	struct mlx5dv_obj objects = {.cq = {rig.receive_cq, &cq}};

	assert_int_equal(mlx5dv_init_obj(&objects, MLX5DV_OBJ_CQ), 0);
	pair_connect();
	for (uint32_t sent = 0; sent < 70000; sent++) {
		const struct rig_rc_wqe wqe = rig_rc_wqe(&rig, sender, sent, 100);
		const uint16_t index = srq.head;

		rig.outgoing[99] = sent;
		rig_fill_srq_entry(&rig, &srq, index);
		srq.head = be16toh(rig_srq_entry(&srq, index)->next_wqe_index);
		rig_write_srq_record(&srq, sent + 1);
		rig_post_rc_wqe(&rings, sent, &wqe);
		rig_step();
		expect_completion(rig.send_cq, IBV_WC_SUCCESS);
		assert_int_equal(be16toh(take_cqe(&cq, sent)->wqe_counter), index);
		assert_memory_equal(rig.slots + (size_t)index * RIG_SLOT, rig.outgoing, 100);
		rig_srq_entry(&srq, srq.tail)->next_wqe_index = htobe16(index);
		srq.tail = index;
	}
}

/* Requests and responses share one lane, which they fill many times over. */
CASE(many_connections_send_both_ways_and_lose_no_event)
{
	struct ibv_srq *srq = rig_create_srq(rig.pd, 2 * MANY, 1);
	struct ibv_cq *cq = ibv_create_cq(rig.context, 4 * MANY, NULL, NULL, 0);
	const uint32_t length = 65524;
	struct ibv_async_event event;

	settings.path_mtu = IBV_MTU_4096;
	connect_pairs(MANY, cq, cq, srq);
	for (size_t i = 0; i < MANY; i++) {
		post_buffer(senders[i], length);
		post_buffer(receivers[i], length);
		post_message(senders[i], length, IBV_SEND_SIGNALED);
		post_message(receivers[i], length, IBV_SEND_SIGNALED);
	}
	for (unsigned int i = 0; i < 4 * MANY; i++)
		await_completion(cq, IBV_WC_SUCCESS);
	assert_memory_equal(target, source, length);
	assert_int_equal(new_drops("receiver_stalled") + new_drops("out_of_sequence"), 0);

	for (size_t i = 0; i < MANY; i++)
		assert_int_equal(rig_set_state(senders[i], IBV_QPS_ERR) |
					 rig_set_state(receivers[i], IBV_QPS_ERR),
				 0);
	for (unsigned int i = 0; i < 2 * MANY; i++, rig_step()) {
		assert_true(readable(rig.context->async_fd, 0));
		assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
		assert_int_equal(event.event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
		ibv_ack_async_event(&event);
	}
	destroy_pairs(MANY);
	assert_int_equal(ibv_destroy_srq(srq) | ibv_destroy_cq(cq), 0);
}

#define WITH_PAIR(name) cmocka_unit_test_setup_teardown(name, pair_set_up_with_srq, pair_tear_down)

int
main(void)
{
	const struct CMUnitTest cases[] = {
		WITH_PAIR(an_entry_scatters_to_31_segments_and_no_more),
		WITH_PAIR(entries_complete_out_of_order_and_are_used_again),
		WITH_PAIR(a_stopped_qp_reports_its_last_wqe_and_leaves_the_entries),
		WITH_PAIR(a_half_filled_entry_is_flushed),
		WITH_PAIR(a_qp_needs_no_ring_of_its_own_and_may_be_ud),
		WITH_PAIR(direct_wqes_and_entries_run_past_the_counter_wrap),
		WITH_PAIR(many_connections_send_both_ways_and_lose_no_event),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
