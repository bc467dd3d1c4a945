/* SPDX-License-Identifier: BSD-3-Clause */
/* What one process sees of its adapter. Runs on node n1, with SOFTIB_ENGINE=manual. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static struct rig rig;

static int
set_up(void **state __attribute__((unused)))
{
	rig_open(&rig);
	rig_start_qp(rig.qp, 0);
	for (unsigned int i = 0; i < RIG_SLOT; i++)
		rig.outgoing[i] = i * 7 + 1;
	return 0;
}

static int
tear_down(void **state __attribute__((unused)))
{
	rig_close(&rig);
	return 0;
}

static void
send_to_self(uint32_t length)
{
	rig_post_send(&rig, rig.self, rig.qp->qp_num, RIG_QKEY, length);
}

static struct ibv_wc
loop_back(uint32_t length)
{
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	send_to_self(length);
	assert_int_equal(rig_step(), 2);
	expect_completion(rig.send_cq, IBV_WC_SUCCESS);
	return expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
}

static int
count_entries(const char *folder)
{
	DIR *entries = opendir(folder);
	int count = 0;

	REQUIRE(entries != NULL);
	while (readdir(entries) != NULL)
		count++;
	closedir(entries);
	return count;
}

CASE(a_completion_describes_its_packet)
{
	static const uint32_t lengths[] = {0, 1, 61, 2048, 4096};

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct ibv_wc received = loop_back(lengths[i]);

		assert_int_equal(received.byte_len, RIG_GRH + lengths[i]);
		assert_int_equal(received.src_qp, rig.qp->qp_num);
		assert_int_equal(received.slid, rig.port.lid);
		assert_int_equal(received.sl, 3);
		assert_int_equal(received.wc_flags, 0);
		assert_int_equal(received.dlid_path_bits, 0);
		assert_memory_equal(rig.slots + RIG_GRH, rig.outgoing, lengths[i]);
	}
}

CASE(segments_inline_data_and_immediates_arrive)
{
	uintptr_t out = (uintptr_t)rig.outgoing, in = (uintptr_t)rig.slots;
	struct ibv_sge gather[] = {
		{out, 5, rig.mr->lkey}, {out + 5, 20, rig.mr->lkey}, {out + 25, 30, rig.mr->lkey}};
	struct ibv_sge scatter[] = {{in, RIG_GRH + 10, rig.mr->lkey},
				    {in + 1000, 45, rig.mr->lkey}};
	struct ibv_recv_wr receive = {.sg_list = scatter, .num_sge = 2}, *bad_receive;
	struct ibv_send_wr *bad_send, send = {
					      .sg_list = gather,
					      .num_sge = 3,
					      .opcode = IBV_WR_SEND_WITH_IMM,
					      .wr.ud = {rig.self, rig.qp->qp_num, RIG_QKEY},
				      };

	/* The empty sends take one WQEBB, so that longer WQEs come to cross the end of the ring. */
	for (unsigned int i = 0; i < 600; i++) {
		send.send_flags = IBV_SEND_SIGNALED | (i % 2 != 0 ? IBV_SEND_INLINE : 0);
		send.imm_data = htobe32(i);
		memset(rig.slots, 0, RIG_SLOT);
		assert_int_equal(ibv_post_recv(rig.qp, &receive, &bad_receive), 0);
		assert_int_equal(ibv_post_send(rig.qp, &send, &bad_send), 0);
		rig_step();
		expect_completion(rig.send_cq, IBV_WC_SUCCESS);
		assert_int_equal(
			be32toh(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).imm_data), i);
		assert_memory_equal(rig.slots + RIG_GRH, rig.outgoing, 10);
		assert_memory_equal(rig.slots + 1000, rig.outgoing + 10, 45);
		loop_back(0);
	}
}

CASE(direct_wqes_run_past_the_counter_wrap)
{
	const struct mlx5dv_qp rings = rig_rings(rig.qp);
	const unsigned int burst = 32;
	uint16_t counter = 0;

	for (unsigned int sent = 0; sent < 70000; sent += burst) {
		struct rig_wqe wqe;

		for (unsigned int i = 0; i < burst; i++, counter += 2) {
			wqe = rig_wqe(&rig, counter, 1 + i);
			wqe.control.fm_ce_se = i + 1 == burst ? MLX5_WQE_CTRL_CQ_UPDATE : 0;
			rig_store_wqe(&rings, counter, &wqe);
			rig_post_receive(&rig, rig.qp, i, RIG_SLOT);
		}
		rig_write_record(&rings, MLX5_SND_DBR, counter);
		assert_int_equal(rig_step(), 0);
		rig_ring(&rings, &wqe);
		assert_int_equal(rig_step(), 2 * burst);
		expect_completion(rig.send_cq, IBV_WC_SUCCESS);
		expect_no_completion(rig.send_cq);
		for (unsigned int i = 0; i < burst; i++)
			assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).byte_len,
					 RIG_GRH + 1 + i);
	}
}

CASE(the_error_state_flushes_only_what_was_not_rung_for)
{
	send_to_self(8);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_ERR), 0);
	expect_completion(rig.send_cq, IBV_WC_SUCCESS);
	send_to_self(8);
	rig_step();
	expect_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR);
}

CASE(a_qp_flushes_resets_and_works_again)
{
	for (unsigned int round = 0; round < 3; round++) {
		loop_back(8);
		for (unsigned int slot = 0; slot < RIG_DEPTH; slot++)
			rig_post_receive(&rig, rig.qp, slot, RIG_SLOT);
		assert_int_equal(rig_set_state(rig.qp, IBV_QPS_ERR), 0);
		for (unsigned int slot = 0; slot < RIG_DEPTH; slot++)
			assert_int_equal(
				expect_completion(rig.receive_cq, IBV_WC_WR_FLUSH_ERR).wr_id, slot);
		assert_int_equal(rig_set_state(rig.qp, IBV_QPS_RESET), 0);
		rig_start_qp(rig.qp, 0);
	}
}

CASE(a_packet_too_long_for_its_buffer_stops_the_qp)
{
	rig_post_receive(&rig, rig.qp, 0, RIG_GRH + 7);
	rig_post_receive(&rig, rig.qp, 1, RIG_SLOT);
	send_to_self(8);
	rig_step();
	expect_completion(rig.receive_cq, IBV_WC_LOC_LEN_ERR);
	expect_completion(rig.receive_cq, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(state_of(rig.qp), IBV_QPS_ERR);
}

CASE(an_injected_send_error_stops_only_sending)
{
	inject("send-error", rig.qp);
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	send_to_self(8);
	send_to_self(8);
	rig_step();
	expect_completion(rig.send_cq, IBV_WC_LOC_PROT_ERR);
	expect_completion(rig.send_cq, IBV_WC_WR_FLUSH_ERR);
	expect_no_completion(rig.receive_cq);
	assert_int_equal(state_of(rig.qp), IBV_QPS_SQE);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_RTS), 0);
	loop_back(8);
}

CASE(an_injected_receive_error_stops_the_qp)
{
	inject("recv-error", rig.qp);
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	send_to_self(8);
	rig_step();
	expect_completion(rig.receive_cq, IBV_WC_LOC_PROT_ERR);
	assert_int_equal(state_of(rig.qp), IBV_QPS_ERR);
}

CASE(multicast_reaches_each_attached_qp_and_its_sender)
{
	struct ibv_ah *group = rig_address(&rig, RIG_MLID, &rig_mgid);
	struct ibv_qp *plain = rig.qp,
		      *deaf = rig_create_qp(&rig, IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);

	rig_start_qp(deaf, 0);
	for (unsigned int slot = 0; slot < 4; slot++) {
		rig_post_receive(&rig, slot % 2 == 0 ? plain : deaf, slot, RIG_SLOT);
		assert_int_equal(
			ibv_attach_mcast(slot % 2 == 0 ? plain : deaf, &rig_mgid, RIG_MLID), 0);
	}
	rig_post_send(&rig, group, RIG_MULTICAST_QPN, RIG_QKEY, 8);
	rig_step();
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).qp_num, plain->qp_num);
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).wc_flags, IBV_WC_GRH);
	assert_memory_equal(&((struct ibv_grh *)rig.slots)->dgid, &rig_mgid, sizeof(rig_mgid));

	rig.qp = deaf;
	rig_post_send(&rig, group, RIG_MULTICAST_QPN, RIG_QKEY, 8);
	rig.qp = plain;
	rig_step();
	assert_int_equal(expect_completion(rig.receive_cq, IBV_WC_SUCCESS).qp_num, plain->qp_num);
	expect_no_completion(rig.receive_cq);

	assert_int_equal(ibv_destroy_qp(deaf), EBUSY);
	assert_int_equal(ibv_detach_mcast(deaf, &rig_mgid, RIG_MLID), 0);
	assert_int_equal(ibv_detach_mcast(deaf, &rig_mgid, RIG_MLID), EINVAL);
	assert_int_equal(ibv_detach_mcast(plain, &rig_mgid, RIG_MLID), 0);
	assert_int_equal(ibv_attach_mcast(plain, &rig_mgid, 5), EINVAL);
	assert_int_equal(ibv_destroy_qp(deaf), 0);
	ibv_destroy_ah(group);
}

CASE(a_channel_gives_one_event_for_each_request)
{
	struct ibv_cq *cq;
	void *unused;

	loop_back(8);
	assert_int_equal(ibv_req_notify_cq(rig.receive_cq, 1), 0);
	loop_back(8);
	assert_false(readable(rig.channel->fd, 0));
	assert_int_equal(ibv_req_notify_cq(rig.receive_cq, 0), 0);
	rig_step();
	assert_false(readable(rig.channel->fd, 0));
	loop_back(8);
	loop_back(8);
	assert_int_equal(ibv_get_cq_event(rig.channel, &cq, &unused), 0);
	assert_ptr_equal(cq, rig.receive_cq);
	ibv_ack_cq_events(cq, 1);
	assert_false(readable(rig.channel->fd, 0));

	/* This event stays unread, which must not block the CQ's destruction. */
	assert_int_equal(ibv_req_notify_cq(rig.receive_cq, 0), 0);
	loop_back(8);
	assert_true(readable(rig.channel->fd, 0));
}

CASE(qps_that_share_doorbell_registers_all_send)
{
	struct ibv_qp *own = rig.qp, *many[48];

	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		many[i] = rig_create_qp(&rig, 0);
		rig_start_qp(many[i], 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		rig_post_receive(&rig, own, i, RIG_SLOT);
		rig.qp = many[i];
		rig_post_send(&rig, rig.self, own->qp_num, RIG_QKEY, 8);
	}
	rig.qp = own;
	assert_int_equal(rig_step(), 2 * ARRAY_SIZE(many));
	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
		assert_int_equal(ibv_destroy_qp(many[i]), 0);
	}
}

/* libmlx5 rings a register's halves in turn, so the third doorbell erases the first. */
CASE(a_first_doorbell_that_another_qp_erases_is_not_missing)
{
	struct ibv_qp *own = rig.qp, *qps[2];
	struct ibv_td *thread_domain = rig_create_sharing_qps(&rig, qps);
	struct ibv_pd *parent_domain = qps[0]->pd;

	for (unsigned int i = 0; i < 3; i++) {
		rig_post_receive(&rig, own, i, RIG_SLOT);
		rig.qp = qps[i > 0];
		rig_post_send(&rig, rig.self, own->qp_num, RIG_QKEY, 8);
	}
	rig.qp = own;
	assert_int_equal(rig_step(), 2 * 3);
	REQUIRE(ibv_destroy_qp(qps[0]) == 0 && ibv_destroy_qp(qps[1]) == 0);
	REQUIRE(ibv_dealloc_pd(parent_domain) == 0 && ibv_dealloc_td(thread_domain) == 0);
}

CASE(bad_requests_get_the_kernels_errno)
{
	struct ibv_qp_init_attr unreliable = {.send_cq = rig.send_cq,
					      .recv_cq = rig.send_cq,
					      .cap = {1, 1, 1, 1, 0},
					      .qp_type = IBV_QPT_UC};
	struct ibv_port_attr port;

	assert_null(ibv_create_qp(rig.pd, &unreliable));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_int_equal(ibv_dealloc_pd(rig.pd), EBUSY);
	assert_int_equal(ibv_destroy_cq(rig.send_cq), EBUSY);
	assert_int_equal(ibv_query_port(rig.context, 2, &port), EINVAL);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_RTR), EINVAL);
	assert_int_equal(ibv_modify_qp(rig.qp, &(struct ibv_qp_attr){0}, IBV_QP_PKEY_INDEX),
			 EINVAL);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_RESET), 0);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_INIT), EINVAL);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_ERR), EINVAL);
	assert_int_equal(rig_init_qp(rig.qp, rig.port.pkey_tbl_len, RIG_QKEY), EINVAL);
}

#define EXPECT_RELAXED(count)                                                                     \
	assert_int_equal(                                                                         \
		system("softib status --json | jq -e '.nodes.n1.clients[0].relaxed_mr == " #count \
		       "'"),                                                                      \
		0)

CASE(regions_with_relaxed_ordering_are_counted)
{
	struct ibv_mr *mr = ibv_reg_mr(rig.pd, rig.slots, RIG_SLOT, IBV_ACCESS_RELAXED_ORDERING);

	assert_non_null(mr);
	EXPECT_RELAXED(1);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	EXPECT_RELAXED(0);
}

CASE(registration_checks_pages_without_touching_them)
{
	const size_t size = (size_t)4 << 30, page = getpagesize();
	uint8_t *area = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct ibv_mr *mr = ibv_reg_mr(rig.pd, area, size, IBV_ACCESS_LOCAL_WRITE);
	unsigned char resident;

	assert_non_null(mr);
	assert_int_equal(mincore(area, page, &resident), 0);
	assert_int_equal(resident & 1, 0);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_int_equal(mprotect(area + page, page, PROT_READ), 0);
	assert_null(ibv_reg_mr(rig.pd, area, size, IBV_ACCESS_LOCAL_WRITE));
	assert_int_equal(errno, EFAULT);
	assert_null(ibv_reg_mr(rig.pd, area, page, IBV_ACCESS_REMOTE_WRITE));
	assert_int_equal(errno, EINVAL);
	munmap(area, size);
}

CASE(the_engine_thread_comes_and_goes)
{
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	assert_int_equal(ibv_req_notify_cq(rig.receive_cq, 0), 0);
	rig_pause(false);
	send_to_self(8);
	assert_true(readable(rig.channel->fd, -1));
	rig_pause(true);
	expect_completion(rig.send_cq, IBV_WC_SUCCESS);
	expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
	loop_back(8);
}

CASE(a_forked_child_leaves_the_parents_context_alone)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		close(rig.context->cmd_fd);
		rig_open(&rig);
		rig_close(&rig);
		_exit(EXIT_SUCCESS);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	loop_back(8);
}

CASE(contexts_are_limited_and_leave_nothing_open)
{
	int open_before = count_entries("/proc/self/fd");
	struct ibv_context *contexts[63];
	struct rig another;

	rig_open(&another);
	rig_close(&another);
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		contexts[i] = rig_open_device();
		assert_non_null(contexts[i]);
	}
	assert_null(rig_open_device());
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++)
		assert_int_equal(ibv_close_device(contexts[i]), 0);
	assert_int_equal(count_entries("/proc/self/fd"), open_before);
}

#define WITH_RIG(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest cases[] = {
		WITH_RIG(a_completion_describes_its_packet),
		WITH_RIG(segments_inline_data_and_immediates_arrive),
		WITH_RIG(direct_wqes_run_past_the_counter_wrap),
		WITH_RIG(the_error_state_flushes_only_what_was_not_rung_for),
		WITH_RIG(a_qp_flushes_resets_and_works_again),
		WITH_RIG(a_packet_too_long_for_its_buffer_stops_the_qp),
		WITH_RIG(an_injected_send_error_stops_only_sending),
		WITH_RIG(an_injected_receive_error_stops_the_qp),
		WITH_RIG(multicast_reaches_each_attached_qp_and_its_sender),
		WITH_RIG(a_channel_gives_one_event_for_each_request),
		WITH_RIG(qps_that_share_doorbell_registers_all_send),
		WITH_RIG(a_first_doorbell_that_another_qp_erases_is_not_missing),
		WITH_RIG(bad_requests_get_the_kernels_errno),
		WITH_RIG(regions_with_relaxed_ordering_are_counted),
		WITH_RIG(registration_checks_pages_without_touching_them),
		WITH_RIG(the_engine_thread_comes_and_goes),
		WITH_RIG(a_forked_child_leaves_the_parents_context_alone),
		WITH_RIG(contexts_are_limited_and_leave_nothing_open),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
