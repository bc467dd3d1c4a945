/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The scenarios' traffic:
 *   softib_peer send | listen | join | claim_cm | send_cm | register [SETTING=NUMBER...]
 * A listener prints port events too. It ends after "count" packets, which must
 * be in order.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

#include "rig.h"

static const union ibv_gid broadcast_mgid = {
	.raw = {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 0xff, 0xff, 0xff, 0xff},
};

static struct rig rig;
static uint64_t lid, qpn, guid, pkey_index, mlid, buffers = RIG_DEPTH, count = 1, size = 64,
						  qkey = RIG_QKEY;

static void
parse_setting(const char *text)
{
	static const struct {
		const char *prefix;
		uint64_t *value;
	} settings[] = {
		{"lid=", &lid},	    {"qpn=", &qpn},
		{"guid=", &guid},   {"pkey_index=", &pkey_index},
		{"mlid=", &mlid},   {"buffers=", &buffers},
		{"count=", &count}, {"size=", &size},
		{"qkey=", &qkey},
	};
	size_t i = 0;

	while (strncmp(text, settings[i].prefix, strlen(settings[i].prefix)) != 0)
		REQUIRE(++i < ARRAY_SIZE(settings));
	*settings[i].value = strtoull(text + strlen(settings[i].prefix), NULL, 0);
}

/* The number rides in the WQE, so many sends can be under way from one buffer. */
static void
post_numbered(struct ibv_ah *ah, uint32_t number)
{
	struct ibv_sge buffer = {(uintptr_t)rig.outgoing, size, rig.mr->lkey};
	struct ibv_send_wr *bad, request = {
					 .sg_list = &buffer,
					 .num_sge = 1,
					 .opcode = IBV_WR_SEND_WITH_IMM,
					 .send_flags = IBV_SEND_SIGNALED,
					 .imm_data = htobe32(number),
					 .wr.ud = {ah, mlid != 0 ? RIG_MULTICAST_QPN : qpn, qkey},
				 };

	REQUIRE(ibv_post_send(rig.qp, &request, &bad) == 0);
}

static void
send_packets(void)
{
	const union ibv_gid gid = {.global = {htobe64(UINT64_C(0xfe80) << 48), htobe64(guid)}};
	struct ibv_ah *ah = mlid != 0 ? rig_address(&rig, mlid, &broadcast_mgid)
				      : rig_address(&rig, lid, guid != 0 ? &gid : NULL);
	struct ibv_wc completion;
	uint64_t posted = 0;

	/* An IPoIB header with an experimental EtherType, so that a capture dissects cleanly. */
	memcpy(rig.outgoing, (const uint8_t[]){0x88, 0xb5}, 2);
	for (uint64_t completed = 0; completed < count;) {
		while (posted < count && posted - completed < RIG_DEPTH)
			post_numbered(ah, posted++);
		for (; ibv_poll_cq(rig.send_cq, 1, &completion) == 1; completed++)
			REQUIRE(completion.status == IBV_WC_SUCCESS);
	}
	ibv_destroy_ah(ah);
}

static void
print_port_event(void)
{
	struct ibv_async_event event;

	REQUIRE(ibv_get_async_event(rig.context, &event) == 0);
	REQUIRE(ibv_query_port(rig.context, 1, &rig.port) == 0);
	printf("event: %s; lid %u, sm_lid %u\n", ibv_event_type_str(event.event_type), rig.port.lid,
	       rig.port.sm_lid);
	ibv_ack_async_event(&event);
}

static uint64_t
take_packets(uint64_t received)
{
	struct ibv_wc completion;
	struct ibv_cq *cq;
	void *unused;

	REQUIRE(ibv_get_cq_event(rig.channel, &cq, &unused) == 0);
	ibv_ack_cq_events(cq, 1);
	REQUIRE(ibv_req_notify_cq(cq, 0) == 0);
	for (; ibv_poll_cq(cq, 1, &completion) == 1; received++) {
		REQUIRE(completion.status == IBV_WC_SUCCESS);
		REQUIRE(count == 0 || be32toh(completion.imm_data) == received);
		if (received == 0 || received + 1 == count)
			printf("packet %u: %u bytes, path bits %u, LID %u\n",
			       be32toh(completion.imm_data), completion.byte_len - RIG_GRH,
			       completion.dlid_path_bits, completion.slid);
		rig_post_receive(&rig, rig.qp, completion.wr_id, RIG_SLOT);
	}
	return received;
}

static void
listen_for_packets(void)
{
	struct pollfd sources[] = {{rig.context->async_fd, POLLIN, 0},
				   {rig.channel->fd, POLLIN, 0}};

	for (unsigned int slot = 0; slot < buffers; slot++)
		rig_post_receive(&rig, rig.qp, slot, RIG_SLOT);
	REQUIRE(mlid == 0 || ibv_attach_mcast(rig.qp, &broadcast_mgid, mlid) == 0);
	REQUIRE(ibv_req_notify_cq(rig.receive_cq, 0) == 0);
	printf("listening on QP %u\n", rig.qp->qp_num);
	for (uint64_t received = 0; count == 0 || received < count;) {
		REQUIRE(poll(sources, ARRAY_SIZE(sources), -1) > 0);
		if (sources[0].revents != 0)
			print_port_event();
		if (sources[1].revents != 0)
			received = take_packets(received);
	}
	REQUIRE(mlid == 0 || ibv_detach_mcast(rig.qp, &broadcast_mgid, mlid) == 0);
}

/* Joins the port to the broadcast group, and prints the MLID. "guid" asks for a GRH. */
static void
join_broadcast_group(void)
{
	static uint64_t user[64];
	int port = umad_open_port(NULL, 0), length = sizeof(struct umad_sa_packet);
	int agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	struct umad_sa_packet *mad = umad_get_mad(user);
	struct umad_sa_mcmember_record *record = (void *)mad->data;
	struct ib_mad_addr *address = umad_get_mad_addr(user);
	union ibv_gid gid;

	REQUIRE(agent >= 0 && ibv_query_gid(rig.context, 1, 0, &gid) == 0);
	mad->mad_hdr =
		(struct umad_hdr){UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
				  UMAD_METHOD_SET, .attr_id = htobe16(UMAD_SA_ATTR_MCMEMBER_REC)};
	mad->comp_mask = htobe64(UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID |
				 UMAD_SA_MCM_COMP_MASK_JOIN_STATE);
	memcpy(record->mgid, &broadcast_mgid, sizeof(record->mgid));
	memcpy(record->portgid, &gid, sizeof(record->portgid));
	record->scope_state = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER;
	umad_set_addr(user, rig.port.sm_lid, 1, rig.port.sm_sl, UMAD_QKEY);
	gid.global.interface_id = htobe64(guid);
	address->grh_present = guid != 0;
	memcpy(address->gid, &gid, sizeof(address->gid));
	REQUIRE(umad_send(port, agent, user, length, 1000, 30) == 0);
	REQUIRE(umad_recv(port, user, &length, -1) == agent && umad_status(user) == 0);
	REQUIRE(mad->mad_hdr.status == 0 && address->grh_present == (guid != 0));
	printf("%u\n", be16toh(record->mlid));
	umad_close_port(port);
}

static void
claim_cm_class(void)
{
	long methods[16 / sizeof(long)] = {1L << UMAD_METHOD_SEND};
	int port = umad_open_port(NULL, 0);

	REQUIRE(umad_register(port, UMAD_CLASS_CM, 2, 0, NULL) >= 0);
	REQUIRE(umad_register(port, UMAD_CLASS_CM, 2, 0, methods) >= 0);
	umad_close_port(port);
}

static void
send_cm_mads(void)
{
	static uint64_t user[64];
	int port = umad_open_port(NULL, 0), agent = umad_register(port, UMAD_CLASS_CM, 2, 0, NULL);

	*(struct umad_hdr *)umad_get_mad(user) =
		(struct umad_hdr){UMAD_BASE_VERSION, UMAD_CLASS_CM, 2, .method = UMAD_METHOD_SEND};
	umad_set_addr(user, lid, 1, 0, UMAD_QKEY);
	for (uint64_t i = 0; i < count; i++)
		REQUIRE(umad_send(port, agent, user, sizeof(struct umad_packet), 0, 0) == 0);
	umad_close_port(port);
}

/* Registers "size" bytes "count" times, freeing each before the next. */
static void
register_memory(void)
{
	void *memory = malloc(size);

	for (uint64_t i = 0; i < count; i++) {
		struct ibv_mr *mr = ibv_reg_mr(rig.pd, memory, size, IBV_ACCESS_LOCAL_WRITE);

		REQUIRE(mr != NULL && ibv_dereg_mr(mr) == 0);
	}
	free(memory);
}

int
main(int argc, char **argv)
{
	REQUIRE(argc >= 2);
	for (int i = 2; i < argc; i++)
		parse_setting(argv[i]);
	setlinebuf(stdout);
	rig_open(&rig);
	rig_start_qp(rig.qp, pkey_index);
	if (strcmp(argv[1], "send") == 0)
		send_packets();
	else if (strcmp(argv[1], "listen") == 0)
		listen_for_packets();
	else if (strcmp(argv[1], "join") == 0)
		join_broadcast_group();
	else if (strcmp(argv[1], "claim_cm") == 0)
		claim_cm_class();
	else if (strcmp(argv[1], "send_cm") == 0)
		send_cm_mads();
	else if (strcmp(argv[1], "register") == 0)
		register_memory();
	else
		rig_fail("the mode is known", __FILE__, __LINE__);
	rig_close(&rig);
	return EXIT_SUCCESS;
}
