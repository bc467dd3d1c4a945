/* SPDX-License-Identifier: BSD-3-Clause */

#include <infiniband/umad.h>

#include "linux_bytes.h"
#include "verbs_host.h"
#include "wait.h"

static void
post_receive(struct verbs_host *host, uint64_t index)
{
	struct verbs_packet *packet = &host->packets[index];
	struct ibv_sge buffer = {(uintptr_t)packet->grh,
				 sizeof(packet->grh) + sizeof(packet->bytes), host->mr->lkey};
	struct ibv_recv_wr request = {.wr_id = index, .sg_list = &buffer, .num_sge = 1};
	struct ibv_recv_wr *refused;

	require((host->srq != NULL
			 ? ibv_post_srq_recv(host->srq, &request, &refused)
			 : ibv_post_recv(host->qps[index / host->depth], &request, &refused)) == 0);
}

void
verbs_qp_activate(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = VERBS_QKEY};

	require(qp != NULL);
	require(ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY) == 0);
	attr.qp_state = IBV_QPS_RTR;
	require(ibv_modify_qp(qp, &attr, IBV_QP_STATE) == 0);
	attr.qp_state = IBV_QPS_RTS;
	require(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN) == 0);
}

struct ibv_context *
verbs_open(const char *name, union ibv_gid *gid, uint16_t *lid)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	struct ibv_port_attr port;

	require(devices != NULL);
	for (int i = 0; context == NULL && devices[i] != NULL; i++)
		if (devices[1] == NULL || strcmp(ibv_get_device_name(devices[i]), name) == 0)
			context = ibv_open_device(devices[i]);
	ibv_free_device_list(devices);
	require(context != NULL);
	require(ibv_query_port(context, 1, &port) == 0 && ibv_query_gid(context, 1, 0, gid) == 0);
	*lid = port.lid;
	return context;
}

static struct verbs_host *
open_host(const char *device, unsigned int qp_count, unsigned int depth, bool is_shared)
{
	const unsigned int buffers = is_shared ? depth : qp_count * depth;
	const size_t size = (buffers + VERBS_MAX_POSTED) * sizeof(struct verbs_packet);
	const size_t whole_pages = (size + 4095) / 4096 * 4096;
	struct verbs_host *host = calloc(1, sizeof(*host));

	require(host != NULL && qp_count <= VERBS_MAX_QPS);
	host->context = verbs_open(device, &host->gid, &host->lid);
	host->pd = ibv_alloc_pd(host->context);
	require(host->pd != NULL);
	host->to_lid = host->lid;
	host->qp_count = qp_count;
	host->depth = depth;
	host->buffers = buffers;
	host->packets = aligned_alloc(4096, whole_pages);
	host->mr = ibv_reg_mr(host->pd, host->packets, size, IBV_ACCESS_LOCAL_WRITE);
	host->send_cq = ibv_create_cq(host->context, VERBS_MAX_POSTED, NULL, NULL, 0);
	host->receive_cq = ibv_create_cq(host->context, buffers, NULL, NULL, 0);
	require(host->mr != NULL && host->send_cq != NULL && host->receive_cq != NULL);
	if (is_shared) {
		host->srq = ibv_create_srq(host->pd,
					   &(struct ibv_srq_init_attr){.attr = {depth, 1, 0}});
		require(host->srq != NULL);
	}
	for (unsigned int i = 0; i < qp_count; i++) {
		host->qps[i] = ibv_create_qp(
			host->pd, &(struct ibv_qp_init_attr){
					  .qp_type = IBV_QPT_UD,
					  .send_cq = host->send_cq,
					  .recv_cq = host->receive_cq,
					  .srq = host->srq,
					  .sq_sig_all = 1,
					  .cap = {is_shared ? VERBS_SHARED_SENDS : VERBS_MAX_POSTED,
						  depth, 1, 1, 0},
				  });
		verbs_qp_activate(host->qps[i]);
	}
	for (unsigned int i = 0; i < buffers; i++)
		post_receive(host, i);
	return host;
}

struct verbs_host *
verbs_host_open(unsigned int qp_count, unsigned int depth)
{
	return open_host("mlx5_0", qp_count, depth, false);
}

struct verbs_host *
verbs_host_open_shared(const char *device, unsigned int qp_count, unsigned int depth)
{
	return open_host(device, qp_count, depth, true);
}

void
verbs_host_close(struct verbs_host *host)
{
	if (host->mlid != 0)
		ibv_detach_mcast(host->qps[0], &host->mgid, host->mlid);
	for (unsigned int i = 0; i < host->qp_count; i++)
		ibv_destroy_qp(host->qps[i]);
	if (host->srq != NULL)
		ibv_destroy_srq(host->srq);
	ibv_destroy_cq(host->send_cq);
	ibv_destroy_cq(host->receive_cq);
	ibv_dereg_mr(host->mr);
	ibv_dealloc_pd(host->pd);
	ibv_close_device(host->context);
	free(host->packets);
	free(host);
}

/* Sends a member record, and leaves the SA's answer in its place. */
static void
ask_sa(const struct verbs_host *host, uint8_t mad[256], const uint8_t mgid[16])
{
	const int fd = umad_open_port(ibv_get_device_name(host->context->device), 1);
	const int agent = umad_register(fd, 3, 2, 0, NULL);
	void *buffer = calloc(1, sizeof(struct ib_user_mad) + 256);
	struct ibv_port_attr port;
	int len = 256;

	require(agent >= 0 && buffer != NULL && ibv_query_port(host->context, 1, &port) == 0);
	memcpy(mad + 56, mgid, 16);
	memcpy(mad + 72, host->gid.raw, 16);
	memcpy(umad_get_mad(buffer), mad, len);
	umad_set_addr(buffer, port.sm_lid, 1, 0, (int)0x80010000);
	require(umad_send(fd, agent, buffer, len, 1000, WAIT_SECONDS) == 0);
	require(umad_recv(fd, buffer, &len, -1) == agent && umad_status(buffer) == 0);
	memcpy(mad, umad_get_mad(buffer), 256);
	free(buffer);
	umad_close_port(fd);
}

void
verbs_host_join_group(struct verbs_host *host, const uint8_t mgid[16])
{
	uint8_t mad[256] = {0};
	uint8_t others;

	unhex(LINUX_ALL_HOSTS_JOIN, mad);
	ask_sa(host, mad, mgid);
	require(mad[4] == 0 && host->mlid == 0);
	memcpy(host->mgid.raw, mgid, 16);
	host->mlid = mad[92] << 8 | mad[93];
	require(ibv_attach_mcast(host->qps[0], &host->mgid, host->mlid) == 0);
	/* As Linux does, give up the bits of the port's JoinState that were not asked for. */
	others = mad[104] & 0xe;
	if (others != 0) {
		unhex("01030215 00000000 0000000000000002 0038000000000000" SA_HEADER_REST
		      "0000000000010003",
		      mad);
		mad[104] = others;
		ask_sa(host, mad, mgid);
	}
}

void
verbs_host_join(struct verbs_host *host)
{
	uint8_t mgid[16];

	unhex(BROADCAST_MGID, mgid);
	verbs_host_join_group(host, mgid);
}

uint8_t
verbs_host_join_state(const struct verbs_host *host, const uint8_t mgid[16])
{
	uint8_t mad[256] = {0};

	/* A Get by MGID and port, with OpenSM's default key, without which it hides the state. */
	unhex("01030201 00000000 0000000000000001 0038000000000000 000000000000000000000000"
	      "0000000000000001 00000000 0000000000000003",
	      mad);
	ask_sa(host, mad, mgid);
	return mad[4] == 0 ? mad[104] & 0xf : 0;
}

struct rte_pmd_ipoib_addr
verbs_host_addr(const struct verbs_host *host, unsigned int qp)
{
	const uint32_t qpn = host->qps[qp]->qp_num;
	struct rte_pmd_ipoib_addr addr = {.qpn = {qpn >> 16, qpn >> 8, qpn}};

	memcpy(addr.gid, host->gid.raw, sizeof(addr.gid));
	return addr;
}

struct ibv_ah *
verbs_host_ah(const struct verbs_host *host, struct ibv_pd *pd, bool to_group, uint8_t rate)
{
	struct ibv_ah *ah = ibv_create_ah(pd, &(struct ibv_ah_attr){
						      .port_num = 1,
						      .dlid = to_group ? host->mlid : host->to_lid,
						      .static_rate = rate,
						      .is_global = to_group,
						      .grh.dgid = host->mgid,
					      });

	require(ah != NULL);
	return ah;
}

void
verbs_host_post(struct verbs_host *host, unsigned int qp, uint32_t to_qpn, const void *bytes,
		uint32_t len)
{
	uint8_t *copy = host->packets[host->buffers + host->posted].bytes;
	struct ibv_sge buffer = {(uintptr_t)copy, len, host->mr->lkey};
	struct ibv_send_wr request = {
		.opcode = IBV_WR_SEND,
		.sg_list = &buffer,
		.num_sge = 1,
		.wr.ud = {verbs_host_ah(host, host->pd, to_qpn == 0xffffff, 0), to_qpn, VERBS_QKEY},
	};
	struct ibv_send_wr *refused;

	require(host->posted < VERBS_MAX_POSTED);
	memcpy(copy, bytes, len);
	host->ahs[host->posted++] = request.wr.ud.ah;
	require(ibv_post_send(host->qps[qp], &request, &refused) == 0);
}

void
verbs_host_flush(struct verbs_host *host)
{
	for (unsigned int i = 0; i < host->posted; i++) {
		struct ibv_wc wc;

		wait_until(ibv_poll_cq(host->send_cq, 1, &wc) == 1);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
	}
	while (host->posted > 0)
		ibv_destroy_ah(host->ahs[--host->posted]);
}

void
verbs_host_send(struct verbs_host *host, unsigned int qp, uint32_t to_qpn, const void *bytes,
		uint32_t len)
{
	verbs_host_post(host, qp, to_qpn, bytes, len);
	verbs_host_flush(host);
}

bool
verbs_host_poll(struct verbs_host *host, struct verbs_packet *packet)
{
	const struct verbs_packet *posted;
	struct ibv_wc wc;

	if (ibv_poll_cq(host->receive_cq, 1, &wc) != 1)
		return false;
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	posted = &host->packets[wc.wr_id];
	packet->len = wc.byte_len - sizeof(packet->grh);
	packet->from_qpn = wc.src_qp;
	packet->to_qpn = wc.qp_num;
	packet->has_grh = (wc.wc_flags & IBV_WC_GRH) != 0;
	memcpy(packet->grh, posted->grh, sizeof(packet->grh));
	memcpy(packet->bytes, posted->bytes, packet->len);
	post_receive(host, wc.wr_id);
	return true;
}
