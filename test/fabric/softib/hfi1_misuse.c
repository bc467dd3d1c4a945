/* SPDX-License-Identifier: BSD-3-Clause */
/* As misuse.c, for the mistakes that classic verbs calls can make. */
#include "mistakes.h"

static struct rig rig;
static struct ibv_sge segments[4];
static struct ibv_send_wr request;

static void
post(void)
{
	struct ibv_send_wr *bad;

	REQUIRE(ibv_post_send(rig.qp, &request, &bad) == 0);
	rig_step();
}

static void
never_polled(void)
{
	for (unsigned int i = 0; i < RIG_DEPTH; i++)
		post();
}

static void
receive_in_reset(void)
{
	REQUIRE(rig_set_state(rig.qp, IBV_QPS_RESET) == 0);
	rig_post_receive(&rig, rig.qp, 0, RIG_SLOT);
	rig_start_qp(rig.qp, 0);
}

#define SPOILED(name, change)    \
	static void name(void)   \
	{                        \
		change;          \
		post();          \
		rig_close(&rig); \
	}

SPOILED(none, rig_post_receive(&rig, rig.qp, 0, RIG_SLOT))
SPOILED(unknown_key, segments[0].lkey++)
SPOILED(past_the_end, segments[0].addr += RIG_SLOT)
SPOILED(receive_past_the_end, rig_post_receive(&rig, rig.qp, RIG_DEPTH, RIG_SLOT + 1))
SPOILED(above_mtu, segments[0].length = 4097)
SPOILED(too_many_segments, request.num_sge = 4)
SPOILED(inline_data, request.send_flags |= IBV_SEND_INLINE)
SPOILED(rdma_write, request.opcode = IBV_WR_RDMA_WRITE)
SPOILED(foreign_address,
	(rig.pd = ibv_alloc_pd(rig.context), request.wr.ud.ah = rig_address(&rig, 1, NULL)))
SPOILED(multicast_to_one_qp, request.wr.ud.ah = rig_address(&rig, RIG_MLID, &rig_mgid))
SPOILED(send_in_reset, rig_set_state(rig.qp, IBV_QPS_RESET))
SPOILED(leaked_address, (rig.pd = ibv_alloc_pd(rig.context), rig_address(&rig, 1, NULL),
			 ibv_close_device(rig.context)))

static const struct mistake mistakes[] = {
	{"none", NULL, none},
	{"unknown_key", "key_unknown", unknown_key},
	{"past_the_end", "key_bounds", past_the_end},
	{"receive_past_the_end", "key_bounds", receive_past_the_end},
	{"above_mtu", "wqe_mtu", above_mtu},
	{"too_many_segments", "wqe_size", too_many_segments},
	{"inline_data", "wqe_reserved", inline_data},
	{"rdma_write", "wqe_opcode", rdma_write},
	{"foreign_address", "wqe_address", foreign_address},
	{"multicast_to_one_qp", "wqe_multicast", multicast_to_one_qp},
	{"send_in_reset", "qp_state", send_in_reset},
	{"receive_in_reset", "qp_state", receive_in_reset},
	{"never_polled", "cq_overrun", never_polled},
	{"leaked_address", "leak", leaked_address},
};

static void
prepare(void)
{
	segments[0] = (struct ibv_sge){(uintptr_t)rig.outgoing, 64, rig.mr->lkey};
	request = (struct ibv_send_wr){.sg_list = segments,
				       .num_sge = 1,
				       .opcode = IBV_WR_SEND,
				       .send_flags = IBV_SEND_SIGNALED,
				       .wr.ud = {rig.self, rig.qp->qp_num, RIG_QKEY}};
}

int
main(int argc, char **argv)
{
	return make_mistake(argc > 1 ? argv[1] : NULL, mistakes, ARRAY_SIZE(mistakes), &rig,
			    prepare);
}
