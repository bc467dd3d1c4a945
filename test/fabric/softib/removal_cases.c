/* SPDX-License-Identifier: BSD-3-Clause */
/* What a program on node n1 sees when its adapter is taken out. */
#include <errno.h>
#include <string.h>

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#include "cases.h"

static struct rig rig;
static int umad_port, agent;

static int
lose_the_adapter(void **state __attribute__((unused)))
{
	rig_open(&rig);
	rig_start_qp(rig.qp, 0);
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	umad_port = umad_open_port(NULL, 0);
	agent = umad_register(umad_port, UMAD_CLASS_SUBN_ADM, 2, 0, NULL);
	return agent < 0 || system("softib adapter n1 remove") != 0;
}

CASE(the_event_comes_and_then_every_descriptor_gives_eio)
{
	static uint64_t mad[64];
	struct ibv_async_event event;
	int length = sizeof(struct umad_packet);
	struct ibv_cq *cq;
	void *unused;

	assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_DEVICE_FATAL);
	ibv_ack_async_event(&event);
	assert_true(readable(rig.context->async_fd, 0));
	assert_true(ibv_get_async_event(rig.context, &event) < 0 && errno == EIO);
	assert_true(ibv_get_cq_event(rig.channel, &cq, &unused) < 0 && errno == EIO);
	assert_int_equal(umad_recv(umad_port, mad, &length, -1), -EIO);
	assert_int_equal(umad_send(umad_port, agent, mad, length, 0, 0), -EIO);
	assert_true(umad_register(umad_port, UMAD_CLASS_SUBN_ADM, 2, 0, NULL) < 0 &&
		    errno == EPIPE);
	assert_int_equal(umad_close_port(umad_port), 0);
}

CASE(the_device_is_no_longer_listed)
{
	int count;

	ibv_free_device_list(ibv_get_device_list(&count));
	assert_int_equal(count, 0);
	assert_true(umad_open_port(NULL, 0) < 0);
}

CASE(doorbells_stay_mapped_and_nothing_completes)
{
	rig_post_send(&rig, rig.self, rig.qp->qp_num, RIG_QKEY, 64);
	assert_int_equal(ibv_req_notify_cq(rig.receive_cq, 0), 0);
	assert_int_equal(rig_step(), 0);
	expect_no_completion(rig.send_cq);
	expect_no_completion(rig.receive_cq);
}

CASE(the_old_context_stays_dead_when_the_adapter_is_back)
{
	struct rig fresh;

	assert_int_equal(system("softib adapter n1 insert"), 0);
	rig_open(&fresh);
	assert_int_equal(fresh.port.state, IBV_PORT_ACTIVE);
	rig_close(&fresh);
	assert_int_equal(ibv_query_port(rig.context, 1, &rig.port), EIO);
	assert_int_equal(rig_set_state(rig.qp, IBV_QPS_ERR), EIO);
	assert_true(ibv_alloc_pd(rig.context) == NULL && errno == EIO);
}

CASE(destroying_succeeds_only_where_libibverbs_is_told_to_allow_it)
{
	if (getenv("RDMAV_ALLOW_DISASSOC_DESTROY") != NULL) {
		rig_close(&rig);
		return;
	}
	assert_int_equal(ibv_destroy_qp(rig.qp), EIO);
	assert_int_equal(ibv_dereg_mr(rig.mr), EIO);
	assert_int_equal(ibv_close_device(rig.context), 0);
}

int
main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(the_event_comes_and_then_every_descriptor_gives_eio),
		cmocka_unit_test(the_device_is_no_longer_listed),
		cmocka_unit_test(doorbells_stay_mapped_and_nothing_completes),
		cmocka_unit_test(the_old_context_stays_dead_when_the_adapter_is_back),
		cmocka_unit_test(destroying_succeeds_only_where_libibverbs_is_told_to_allow_it),
	};

	return cmocka_run_group_tests(cases, lose_the_adapter, NULL);
}
