/* SPDX-License-Identifier: BSD-3-Clause */
/* An Omni-Path adapter under the stock hfi1 provider, and above all where it differs from mlx5. */
#include <errno.h>
#include <string.h>

#include "pair.h"

#define LENGTH 100

static int
set_up(void **state)
{
	int failed = pair_set_up_with_srq(state);

	rig_start_qp(rig.qp, 0);
	memcpy(rig.outgoing, source, RIG_SLOT);
	return failed;
}

static void
send_to_self(uint32_t length)
{
	rig_post_send(&rig, rig.self, rig.qp->qp_num, RIG_QKEY, length);
	rig_step();
	expect_completion(rig.send_cq, IBV_WC_SUCCESS);
}

CASE(datagrams_run_past_the_ends_of_all_rings)
{
	for (unsigned int i = 0; i < 70000; i++) {
		struct ibv_wc received;

		rig_post_receive(&rig, rig.qp, i % RIG_DEPTH, RIG_SLOT);
		send_to_self(i % LENGTH);
		received = expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
		assert_int_equal(received.wr_id, i % RIG_DEPTH);
		assert_int_equal(received.byte_len, RIG_GRH + i % LENGTH);
		assert_int_equal(received.opcode, IBV_WC_RECV);
		assert_int_equal(received.wc_flags, 0);
		assert_int_equal(received.src_qp, rig.qp->qp_num);
		assert_int_equal(received.slid, rig.port.lid);
	}
}

CASE(multicast_is_gathered_and_scattered_with_its_grh)
{
	struct ibv_ah *group = rig_address(&rig, RIG_MLID, &rig_mgid);
	struct ibv_sge gather[] = {
		{(uintptr_t)source, 7, lkey}, {0}, {(uintptr_t)source + 7, 93, lkey}};
	struct ibv_sge scatter[] = {{(uintptr_t)target + LENGTH, RIG_GRH, lkey},
				    {(uintptr_t)target, LENGTH, lkey}};
	struct ibv_send_wr *bad, request = {.sg_list = gather,
					    .num_sge = 3,
					    .opcode = IBV_WR_SEND_WITH_IMM,
					    .imm_data = htobe32(5),
					    .wr.ud = {group, RIG_MULTICAST_QPN, RIG_QKEY}};
	struct ibv_wc received;

	assert_int_equal(ibv_attach_mcast(rig.qp, &rig_mgid, RIG_MLID), 0);
	rig_post_segments(rig.qp, 0, scatter, 2);
	assert_int_equal(ibv_post_send(rig.qp, &request, &bad), 0);
	rig_step();
	expect_no_completion(rig.send_cq);
	received = expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
	assert_int_equal(received.wc_flags, IBV_WC_GRH | IBV_WC_WITH_IMM);
	assert_int_equal(be32toh(received.imm_data), 5);
	assert_memory_equal(target, source, LENGTH);
	assert_memory_equal(target + LENGTH + offsetof(struct ibv_grh, dgid), &rig_mgid,
			    sizeof(rig_mgid));
	assert_int_equal(ibv_detach_mcast(rig.qp, &rig_mgid, RIG_MLID), 0);
	assert_int_equal(ibv_destroy_ah(group), 0);
}

CASE(a_long_datagram_is_dropped_and_its_buffer_kept)
{
	rig_post_receive(&rig, rig.qp, 3, RIG_GRH + LENGTH);
	send_to_self(LENGTH + 1);
	expect_no_completion(rig.receive_cq);
	assert_int_equal(new_drops("receive_too_long"), 1);
	send_to_self(LENGTH);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).wr_id, 3);
}

CASE(a_full_send_queue_refuses_the_rest_of_a_list)
{
	struct ibv_send_wr requests[RIG_DEPTH + 2], *bad;

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		requests[i] = (struct ibv_send_wr){
			.next = i + 1 < ARRAY_SIZE(requests) ? &requests[i + 1] : NULL,
			.opcode = IBV_WR_SEND,
			.send_flags = i == 1 ? IBV_SEND_SIGNALED : 0,
			.wr.ud = {rig.self, rig.qp->qp_num, RIG_QKEY}};
	assert_int_equal(ibv_post_send(rig.qp, requests, &bad), ENOMEM);
	assert_ptr_equal(bad, &requests[RIG_DEPTH]);
	rig_step();
	assert_int_equal(ibv_post_send(rig.qp, bad, &bad), 0);
	assert_int_equal(ibv_post_send(rig.qp, requests, &bad), ENOMEM);
}

CASE(only_a_later_completion_gives_an_event)
{
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	rig_post_receive(&rig, rig.qp, 1, RIG_SLOT);
	send_to_self(LENGTH);
	assert_int_equal(ibv_req_notify_cq(rig.receive_cq, 0), 0);
	rig_step();
	assert_false(readable(rig.channel->fd, 0));
	send_to_self(LENGTH);
	assert_true(readable(rig.channel->fd, 0));
}

CASE(receives_are_flushed_once_and_a_reset_qp_works_again)
{
	rig_post_receive(&rig, rig.qp, 1, RIG_SLOT);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_ERR), 0);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 1);
	rig_post_receive(&rig, rig.qp, 2, RIG_SLOT);
	rig_post_send(&rig, rig.self, rig.qp->qp_num, RIG_QKEY, LENGTH);
	rig_step();
	expect_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR);
	expect_no_completion(rig.receive_cq);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_RESET), 0);
	rig_start_qp(rig.qp, 0);
	rig_post_receive(&rig, rig.qp, 3, RIG_SLOT);
	send_to_self(LENGTH);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).wr_id, 3);
}

CASE(a_connection_takes_the_largest_mtu_code_and_reports_its_events)
{
	settings.path_mtu = IBV_MTU_4096 + 2;
	rig_connect(sender, receiver, settings);
	assert_int_equal(rig_to_rtr(receiver, sender, settings), 0);
	post_buffer(receiver, PAIR_LONGEST);
	post_message(sender, 65524, IBV_SEND_SIGNALED);
	assert_int_equal(expect_transfer(65524).qp_num, receiver->qp_num);
	expect_event(receiver, IBV_EVENT_COMM_EST);

	post_buffer(receiver, LENGTH);
	post_message(sender, LENGTH + 1, 0);
	await_completion(rig.send_cq, IBV_WC_REM_INV_REQ_ERR);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_LOC_LEN_ERR).wr_id, LENGTH);
	expect_event(receiver, IBV_EVENT_QP_LAST_WQE_REACHED);
}

CASE(what_the_provider_lacks_is_refused)
{
	struct ibv_ah_attr multicast_without_grh = {.dlid = RIG_MLID, .port_num = 1};
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr attributes;

	assert_false(mlx5dv_is_supported(rig.context->device));
	assert_int_equal(ibv_query_qp(rig.qp, &attributes, IBV_QP_CAP, &creation), 0);
	assert_int_equal(attributes.cap.max_inline_data, 0);
	assert_null(ibv_create_ah(rig.pd, &multicast_without_grh));
	assert_int_equal(errno, EINVAL);
}

#define HFI1(name) cmocka_unit_test_setup_teardown(name, set_up, pair_tear_down)

int
main(void)
{
	const struct CMUnitTest cases[] = {
		HFI1(datagrams_run_past_the_ends_of_all_rings),
		HFI1(multicast_is_gathered_and_scattered_with_its_grh),
		HFI1(a_long_datagram_is_dropped_and_its_buffer_kept),
		HFI1(a_full_send_queue_refuses_the_rest_of_a_list),
		HFI1(only_a_later_completion_gives_an_event),
		HFI1(receives_are_flushed_once_and_a_reset_qp_works_again),
		HFI1(a_connection_takes_the_largest_mtu_code_and_reports_its_events),
		HFI1(what_the_provider_lacks_is_refused),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
