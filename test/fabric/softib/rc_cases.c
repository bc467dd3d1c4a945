/* SPDX-License-Identifier: BSD-3-Clause */
/* The RC transport, between two QPs of one process. */
#include <errno.h>
#include <string.h>

#include "pair.h"

#define SHORT_TIMEOUT 8 /* 1 ms */

CASE(messages_of_any_length_arrive_whole)
{
	static const uint32_t lengths[] = {0,	 1,    32,   33,    1023,
					   1024, 1025, 2048, 65524, PAIR_LONGEST};

	pair_connect();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		memset(target, 0, PAIR_LONGEST);
		post_buffer(receiver, PAIR_LONGEST);
		post_message(sender, lengths[i], IBV_SEND_SIGNALED);
		expect_transfer(lengths[i]);
		assert_true(lengths[i] == PAIR_LONGEST || target[lengths[i]] == 0);
	}
}

CASE(each_packet_takes_a_psn)
{
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr now;

	pair_connect();
	post_buffer(receiver, 5000);
	post_message(sender, 5000, IBV_SEND_SIGNALED);
	assert_int_equal(expect_transfer(5000).wc_flags, 0);
	assert_int_equal(ibv_query_qp(sender, &now, IBV_QP_SQ_PSN, &creation), 0);
	assert_int_equal(now.sq_psn, (settings.sq_psn + 5) & 0xffffff);
	assert_int_equal(now.dest_qp_num, receiver->qp_num);
	assert_int_equal(now.path_mtu, IBV_MTU_1024);
	assert_int_equal(ibv_query_qp(receiver, &now, IBV_QP_RQ_PSN, &creation), 0);
	assert_int_equal(now.rq_psn, (settings.rq_psn + 5) & 0xffffff);
}

CASE(gathered_and_inline_messages_carry_an_immediate)
{
	struct ibv_sge gather[RIG_SEND_SEGMENTS];
	struct ibv_send_wr send = {
		.sg_list = gather, .num_sge = RIG_SEND_SEGMENTS, .opcode = IBV_WR_SEND_WITH_IMM};
	struct ibv_send_wr *bad;

	settings.path_mtu = IBV_MTU_256;
	pair_connect();
	/* The WQEs differ in size, and so come to cross the end of the ring. */
	for (uint32_t round = 0; round < 400; round++) {
		uint32_t piece = round % 2 == 0 ? 777 : 11;

		for (uint32_t i = 0; i < RIG_SEND_SEGMENTS; i++)
			gather[i] = (struct ibv_sge){(uintptr_t)source + (size_t)i * piece, piece,
						     lkey};
		send.wr_id = (uint64_t)piece * RIG_SEND_SEGMENTS;
		send.send_flags = IBV_SEND_SIGNALED | (round % 2 == 0 ? 0 : IBV_SEND_INLINE);
		send.imm_data = round;
		memset(target, 0, send.wr_id);
		post_buffer(receiver, send.wr_id);
		assert_int_equal(ibv_post_send(sender, &send, &bad), 0);
		assert_int_equal(expect_transfer(send.wr_id).imm_data, round);
	}
}

CASE(a_short_message_is_in_its_cqe_and_not_in_its_buffer)
{
	const char *cqe_size = getenv("MLX5_CQE_SIZE");
	const uint32_t longest = cqe_size != NULL ? strtoul(cqe_size, NULL, 10) / 2 : 32;
	const bool wanted = getenv("MLX5_SCATTER_TO_CQE") == NULL;

	pair_connect();
	for (uint32_t length = 1; length <= 65; length++) {
		memset(target, 0, length);
		post_buffer(receiver, length);
		post_message(sender, length, IBV_SEND_SIGNALED);
		rig_step();
		assert_int_equal(target[0] == 0, wanted && length <= longest);
		expect_transfer(length);
	}
}

CASE(a_send_completes_only_once_a_buffer_has_taken_it)
{
	pair_connect();
	post_message(sender, 3000, 0);
	post_message(sender, 100, IBV_SEND_SIGNALED);
	while (new_drops("receive_queue_empty") <= 8) {
		for (int i = 0; i < 100; i++)
			rig_step();
	}
	expect_no_completion(rig.send_cq);
	post_buffer(receiver, 3000);
	post_buffer(receiver, 3000);
	assert_int_equal(await_completion(rig.send_cq, IBV_WC_SUCCESS).wr_id, 100);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).byte_len, 3000);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).byte_len, 100);
}

CASE(rnr_retries_run_out_and_the_rest_is_flushed)
{
	settings.rnr_retry = 3;
	pair_connect();
	post_buffer(sender, 9);
	post_message(sender, 1, 0);
	post_message(sender, 2, 0);
	assert_int_equal(await_completion(rig.send_cq, IBV_WC_RNR_RETRY_EXC_ERR).wr_id, 1);
	assert_int_equal(expect_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 2);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 9);
	assert_int_equal(new_drops("receive_queue_empty"), 1 + 3);
	assert_int_equal(state_of(sender), IBV_QPS_ERR);
	assert_int_equal(state_of(receiver), IBV_QPS_RTS);
}

CASE(a_silent_peer_uses_up_the_retries)
{
	settings.timeout = SHORT_TIMEOUT;
	settings.retry_cnt = 2;
	rig_connect(sender, receiver, settings);
	post_message(sender, 8, 0);
	await_completion(rig.send_cq, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(new_drops("qp_not_ready"), 1 + 2);
	assert_int_equal(state_of(sender), IBV_QPS_ERR);
}

CASE(a_timeout_repairs_the_loss_of_the_last_packets)
{
	settings.timeout = SHORT_TIMEOUT;
	rig_connect(sender, receiver, settings);
	post_buffer(receiver, 3000);
	post_message(sender, 3000, IBV_SEND_SIGNALED);
	rig_step();
	rig_connect(receiver, sender, settings);
	await_completion(rig.send_cq, IBV_WC_SUCCESS);
	expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
	assert_memory_equal(target, source, 3000);
}

CASE(a_nak_repairs_a_gap_without_a_timeout)
{
	rig_connect(sender, receiver, settings);
	post_message(sender, 3000, IBV_SEND_SIGNALED);
	rig_step();
	rig_connect(receiver, sender, settings);
	post_buffer(receiver, 3000);
	post_buffer(receiver, 3000);
	post_message(sender, 2000, IBV_SEND_SIGNALED);
	expect_transfer(3000);
	expect_transfer(2000);
	assert_int_equal(new_drops("out_of_sequence"), 2);
}

CASE(a_message_whose_acks_are_lost_arrives_once)
{
	settings.timeout = SHORT_TIMEOUT;
	settings.retry_cnt = 2;
	rig_connect(sender, receiver, settings);
	rig_connect(receiver, rig.qp, settings);
	post_buffer(receiver, 8);
	post_buffer(receiver, 8);
	post_message(sender, 8, 0);
	await_completion(rig.send_cq, IBV_WC_RETRY_EXC_ERR);
	expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
	expect_no_completion(rig.receive_cq);
	assert_int_equal(new_drops("duplicate"), 2);
	assert_int_equal(new_drops("wrong_transport"), 1 + 2);
}

CASE(only_the_peers_lid_is_heard)
{
	rig_connect(sender, receiver, settings);
	settings.ah_attr.dlid++;
	rig_connect(receiver, sender, settings);
	post_buffer(receiver, 8);
	post_message(sender, 8, IBV_SEND_SIGNALED);
	rig_step();
	expect_no_completion(rig.receive_cq);
	expect_no_completion(rig.send_cq);
	assert_int_equal(new_drops("wrong_peer"), 1);
}

static void
expect_both_stopped(enum ibv_wc_status at_sender, enum ibv_wc_status at_receiver)
{
	rig_step();
	expect_completion(rig.send_cq, at_sender);
	expect_completion(rig.receive_cq, at_receiver);
	assert_int_equal(state_of(sender), IBV_QPS_ERR);
	assert_int_equal(state_of(receiver), IBV_QPS_ERR);
}

CASE(a_message_too_long_for_its_buffer_stops_both_ends)
{
	pair_connect();
	post_buffer(receiver, 2999);
	post_message(sender, 3000, 0);
	expect_both_stopped(IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(target[2999], 0);
}

CASE(different_path_mtus_stop_both_ends)
{
	rig_connect(sender, receiver, settings);
	settings.path_mtu = IBV_MTU_2048;
	rig_connect(receiver, sender, settings);
	post_buffer(receiver, 3000);
	post_message(sender, 3000, 0);
	expect_both_stopped(IBV_WC_REM_INV_REQ_ERR, IBV_WC_WR_FLUSH_ERR);
	expect_event(receiver, IBV_EVENT_QP_REQ_ERR);
	assert_int_equal(new_drops("invalid_request"), 1);
}

CASE(an_injected_receive_error_stops_both_ends)
{
	pair_connect();
	inject("recv-error", receiver);
	post_buffer(receiver, 8);
	post_message(sender, 8, 0);
	expect_both_stopped(IBV_WC_REM_OP_ERR, IBV_WC_LOC_PROT_ERR);
}

CASE(an_injected_send_error_waits_for_earlier_sends)
{
	pair_connect();
	post_message(sender, 1, IBV_SEND_SIGNALED);
	rig_step();
	inject("send-error", sender);
	post_message(sender, 2, 0);
	rig_step();
	expect_no_completion(rig.send_cq);
	post_buffer(receiver, 8);
	assert_int_equal(await_completion(rig.send_cq, IBV_WC_SUCCESS).wr_id, 1);
	assert_int_equal(expect_completion(rig.send_cq, IBV_WC_LOC_PROT_ERR).wr_id, 2);
	assert_int_equal(state_of(sender), IBV_QPS_ERR);
}

CASE(a_qp_in_rtr_receives_and_says_so_once)
{
	rig_connect(sender, receiver, settings);
	assert_int_equal(rig_to_rtr(receiver, sender, settings), 0);
	post_buffer(receiver, 3000);
	post_message(sender, 3000, IBV_SEND_SIGNALED);
	expect_transfer(3000);
	expect_event(receiver, IBV_EVENT_COMM_EST);
	assert_false(readable(rig.context->async_fd, 0));
}

CASE(unacknowledged_sends_are_flushed_and_the_qp_works_again)
{
	rig_connect(sender, receiver, settings);
	post_message(sender, 1, 0);
	post_message(sender, PAIR_LONGEST, 0);
	post_message(sender, 3, 0);
	rig_step();
	assert_int_equal(rig_set_state(sender, IBV_QPS_ERR), 0);
	assert_int_equal(expect_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 1);
	assert_int_equal(expect_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR).wr_id, PAIR_LONGEST);
	assert_int_equal(expect_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 3);
	assert_int_equal(rig_set_state(sender, IBV_QPS_RESET), 0);
	rig_init_rc(sender);
	pair_connect();
	post_buffer(receiver, 3000);
	post_message(sender, 3000, IBV_SEND_SIGNALED);
	expect_transfer(3000);
}

CASE(a_nop_completes_in_its_turn)
{
	const struct mlx5dv_qp rings = rig_rings(sender);
	struct rig_rc_wqe wqe = rig_rc_wqe(&rig, sender, 0, 8);

	pair_connect();
	wqe.control.fm_ce_se = 0;
	rig_post_rc_wqe(&rings, 0, &wqe);
	mlx5dv_set_ctrl_seg(&wqe.control, 1, MLX5_OPCODE_NOP, 0, sender->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE, 1, 0, 0);
	rig_post_rc_wqe(&rings, 1, &wqe);
	rig_step();
	expect_no_completion(rig.send_cq);
	post_buffer(receiver, 8);
	await_completion(rig.send_cq, IBV_WC_SUCCESS);
	expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
	expect_no_completion(rig.send_cq);
}

CASE(bad_attributes_are_refused)
{
	struct ibv_qp_init_attr wide = {.send_cq = rig.send_cq,
					.recv_cq = rig.send_cq,
					.cap = {1, 1, RIG_SEND_SEGMENTS + 1, 1, 0},
					.qp_type = IBV_QPT_RC};
	struct ibv_qp_attr bad = settings;

	assert_null(ibv_create_qp(rig.pd, &wide));
	assert_int_equal(errno, EINVAL);
	assert_int_equal(ibv_attach_mcast(sender, &rig_mgid, RIG_MLID), EINVAL);
	assert_int_equal(rig_set_state(sender, IBV_QPS_RTR), EINVAL);
	bad.qp_state = IBV_QPS_RTR;
	assert_int_equal(ibv_modify_qp(sender, &bad, RIG_TO_RTR | IBV_QP_QKEY), EINVAL);
	assert_int_equal(ibv_modify_qp(sender, &bad, RIG_TO_RTR | IBV_QP_ALT_PATH), EOPNOTSUPP);
	bad.path_mtu = IBV_MTU_4096 + 1;
	assert_int_equal(rig_to_rtr(sender, receiver, bad), EINVAL);
	assert_int_equal(rig_to_rtr(sender, receiver, settings), 0);
	bad.retry_cnt = 8;
	assert_int_equal(rig_to_rts(sender, bad), EINVAL);
	assert_int_equal(state_of(sender), IBV_QPS_RTR);
}

#define WITH_PAIR(name) cmocka_unit_test_setup_teardown(name, pair_set_up, pair_tear_down)

int
main(void)
{
	const struct CMUnitTest cases[] = {
		WITH_PAIR(messages_of_any_length_arrive_whole),
		WITH_PAIR(each_packet_takes_a_psn),
		WITH_PAIR(gathered_and_inline_messages_carry_an_immediate),
		WITH_PAIR(a_short_message_is_in_its_cqe_and_not_in_its_buffer),
		WITH_PAIR(a_send_completes_only_once_a_buffer_has_taken_it),
		WITH_PAIR(rnr_retries_run_out_and_the_rest_is_flushed),
		WITH_PAIR(a_silent_peer_uses_up_the_retries),
		WITH_PAIR(a_timeout_repairs_the_loss_of_the_last_packets),
		WITH_PAIR(a_nak_repairs_a_gap_without_a_timeout),
		WITH_PAIR(a_message_whose_acks_are_lost_arrives_once),
		WITH_PAIR(only_the_peers_lid_is_heard),
		WITH_PAIR(a_message_too_long_for_its_buffer_stops_both_ends),
		WITH_PAIR(different_path_mtus_stop_both_ends),
		WITH_PAIR(an_injected_receive_error_stops_both_ends),
		WITH_PAIR(an_injected_send_error_waits_for_earlier_sends),
		WITH_PAIR(a_qp_in_rtr_receives_and_says_so_once),
		WITH_PAIR(unacknowledged_sends_are_flushed_and_the_qp_works_again),
		WITH_PAIR(a_nop_completes_in_its_turn),
		WITH_PAIR(bad_attributes_are_refused),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
