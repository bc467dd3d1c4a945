/* SPDX-License-Identifier: BSD-3-Clause */
#include "pair.h"

struct rig rig;
struct ibv_qp *sender, *receiver;
struct ibv_qp_attr settings;
uint8_t *source, *target;
uint32_t lkey;

static struct ibv_mr *mr;

static void
set_up(bool with_srq)
{
	assert_int_equal(system("softib status --json >before.json"), 0);
	rig_open(&rig);
	source = calloc(2, PAIR_LONGEST);
	REQUIRE(source != NULL);
	target = source + PAIR_LONGEST;
	for (uint32_t i = 0; i < PAIR_LONGEST; i++)
		source[i] = i % 251 + 1;
	mr = ibv_reg_mr(rig.pd, source, (size_t)2 * PAIR_LONGEST, IBV_ACCESS_LOCAL_WRITE);
	REQUIRE(mr != NULL);
	lkey = mr->lkey;
	settings = rig_rc_settings(&rig);
	sender = rig_create_rc(&rig, rig.send_cq, rig.receive_cq, NULL);
	receiver = rig_create_rc(&rig, rig.send_cq, rig.receive_cq,
				 with_srq ? rig_create_srq(rig.pd, RIG_DEPTH - 1, 1) : NULL);
}

int
pair_set_up(void **state __attribute__((unused)))
{
	set_up(false);
	return 0;
}

int
pair_set_up_with_srq(void **state __attribute__((unused)))
{
	set_up(true);
	return receiver->srq == NULL;
}

int
pair_tear_down(void **state __attribute__((unused)))
{
	struct ibv_srq *srq = receiver->srq;

	REQUIRE(ibv_destroy_qp(sender) == 0 && ibv_destroy_qp(receiver) == 0);
	REQUIRE(srq == NULL || ibv_destroy_srq(srq) == 0);
	REQUIRE(ibv_dereg_mr(mr) == 0);
	free(source);
	rig_close(&rig);
	return 0;
}

void
pair_connect(void)
{
	rig_connect(sender, receiver, settings);
	rig_connect(receiver, sender, settings);
}

void
post_message(struct ibv_qp *qp, uint32_t length, unsigned int flags)
{
	struct ibv_sge buffer = {(uintptr_t)source, length, lkey};
	struct ibv_send_wr request = {.wr_id = length,
				      .sg_list = &buffer,
				      .num_sge = 1,
				      .opcode = IBV_WR_SEND,
				      .send_flags = flags};
	struct ibv_send_wr *bad;

	assert_int_equal(ibv_post_send(qp, &request, &bad), 0);
}

void
post_buffer(struct ibv_qp *qp, uint32_t length)
{
	rig_post_segments(qp, length, &(struct ibv_sge){(uintptr_t)target, length, lkey}, 1);
}

struct ibv_wc
await_completion(struct ibv_cq *cq, enum ibv_wc_status status)
{
	struct ibv_wc completion;

	while (ibv_poll_cq(cq, 1, &completion) == 0)
		rig_step();
	assert_int_equal(completion.status, status);
	return completion;
}

struct ibv_wc
expect_transfer(uint32_t length)
{
	struct ibv_wc received;

	rig_step();
	assert_int_equal(expect_completion(rig.send_cq, IBV_WC_SUCCESS).wr_id, length);
	received = expect_completion(rig.receive_cq, IBV_WC_SUCCESS);
	assert_int_equal(received.byte_len, length);
	assert_memory_equal(target, source, length);
	return received;
}

void
expect_event(const struct ibv_qp *qp, enum ibv_event_type type)
{
	struct ibv_async_event event;

	assert_true(readable(rig.context->async_fd, 0));
	assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
	ibv_ack_async_event(&event);
	assert_int_equal(event.event_type, type);
	assert_ptr_equal(event.element.qp, qp);
}

unsigned long
new_drops(const char *reason)
{
	char text[256];
	FILE *output;

	snprintf(text, sizeof(text),
		 "softib status --json | jq -se 'map(.nodes.n1.drops.%s) | .[0] - .[1]' - "
		 "before.json",
		 reason);
	output = popen(text, "r");
	REQUIRE(output != NULL && fgets(text, sizeof(text), output) != NULL);
	assert_int_equal(pclose(output), 0);
	return strtoul(text, NULL, 10);
}
