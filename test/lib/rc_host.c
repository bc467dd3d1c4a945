/* SPDX-License-Identifier: BSD-3-Clause */

#include <infiniband/umad.h>

#include "linux_bytes.h"
#include "rc_host.h"
#include "verbs_host.h"
#include "wait.h"

#define DEVICE "mlx5_1"
#define GRH_LEN 40
#define FIRST_PSN 0x6154fd

enum {
	REQ = 0x10,
	REJ = 0x12,
	REP = 0x13,
	RTU = 0x14,
	DREQ = 0x15,
	DREP = 0x16,
};

struct mad {
	struct ib_user_mad header;
	uint8_t bytes[256];
};

static uint64_t
get(const uint8_t *mad, size_t offset, size_t len)
{
	uint64_t value = 0;

	while (len-- > 0)
		value = value << 8 | mad[offset++];
	return value;
}

static void
put(uint8_t *mad, size_t offset, size_t len, uint64_t value)
{
	for (; len > 0; value >>= 8)
		mad[offset + --len] = value;
}

static uint8_t *
buffer_of(const struct rc_host *host, size_t index)
{
	return host->buffers + index * host->buffer_len;
}

static void
post_receive(struct rc_host *host, uint32_t index)
{
	struct ibv_sge buffer = {(uintptr_t)buffer_of(host, index), host->buffer_len,
				 host->mr->lkey};
	struct ibv_recv_wr request = {.wr_id = index, .sg_list = &buffer, .num_sge = 1};
	struct ibv_recv_wr *refused;

	require(ibv_post_srq_recv(host->srq, &request, &refused) == 0);
}

static struct ibv_qp *
create_qp(struct rc_host *host, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp *qp = ibv_create_qp(host->pd, &(struct ibv_qp_init_attr){
							    .qp_type = type,
							    .send_cq = host->send_cq,
							    .recv_cq = host->receive_cq,
							    .srq = srq,
							    .sq_sig_all = 1,
							    .cap = {RC_HOST_SENDS, 0, 1, 0, 0},
						    });

	require(qp != NULL);
	return qp;
}

struct rc_host *
rc_host_open(uint32_t depth, uint32_t receive_size)
{
	struct rc_host *host = calloc(1, sizeof(*host));
	long methods[16 / sizeof(long)] = {1 << 3};
	size_t size;

	require(host != NULL);
	host->context = verbs_open(DEVICE, &host->gid, &host->lid);
	host->pd = ibv_alloc_pd(host->context);
	host->depth = depth;
	host->receive_size = receive_size;
	host->buffer_len = receive_size + GRH_LEN;
	host->held_buffer = -1;
	size = ((size_t)(depth + RC_HOST_SENDS) * host->buffer_len + 4095) / 4096 * 4096;
	host->buffers = aligned_alloc(4096, size);
	host->mr = ibv_reg_mr(host->pd, host->buffers, size, IBV_ACCESS_LOCAL_WRITE);
	host->send_cq = ibv_create_cq(host->context, RC_HOST_SENDS, NULL, NULL, 0);
	host->receive_cq = ibv_create_cq(host->context, depth, NULL, NULL, 0);
	host->srq = ibv_create_srq(host->pd, &(struct ibv_srq_init_attr){.attr = {depth, 1, 0}});
	host->empty_srq = ibv_create_srq(host->pd, &(struct ibv_srq_init_attr){.attr = {1, 1, 0}});
	require(host->mr && host->send_cq && host->receive_cq && host->srq && host->empty_srq);
	for (uint32_t i = 0; i < depth; i++)
		post_receive(host, i);
	host->ud = create_qp(host, IBV_QPT_UD, host->srq);
	verbs_qp_activate(host->ud);
	host->umad = umad_open_port(DEVICE, 1);
	host->agent = umad_register(host->umad, 7, 2, 0, methods);
	require(host->agent >= 0);
	return host;
}

void
rc_host_kill(struct rc_connection *connection)
{
	if (connection->qp != NULL) {
		ibv_modify_qp(connection->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR},
			      IBV_QP_STATE);
		require(ibv_destroy_qp(connection->qp) == 0);
	}
	connection->qp = NULL;
	connection->is_up = false;
}

void
rc_host_close(struct rc_host *host)
{
	for (unsigned int i = 0; i < host->count; i++)
		rc_host_kill(&host->connections[i]);
	umad_close_port(host->umad);
	ibv_destroy_qp(host->ud);
	ibv_destroy_srq(host->srq);
	ibv_destroy_srq(host->empty_srq);
	ibv_destroy_cq(host->send_cq);
	ibv_destroy_cq(host->receive_cq);
	ibv_dereg_mr(host->mr);
	ibv_dealloc_pd(host->pd);
	ibv_close_device(host->context);
	free(host->buffers);
	free(host);
}

struct rte_pmd_ipoib_addr
rc_host_addr(const struct rc_host *host, unsigned int interface)
{
	struct rte_pmd_ipoib_addr addr = {.flags = RTE_PMD_IPOIB_ADDR_FLAG_RC};

	put(addr.qpn, 0, sizeof(addr.qpn),
	    interface == 0 ? host->ud->qp_num : 0x800000 + interface);
	memcpy(addr.gid, host->gid.raw, sizeof(addr.gid));
	return addr;
}

/* Starts from one of Linux's messages, or from the bare header. */
static struct mad
message(const char *linux_bytes, uint8_t attribute, uint32_t local_id, uint32_t remote_id)
{
	static uint32_t transaction;
	struct mad mad = {.bytes = {0}};

	unhex(linux_bytes != NULL ? linux_bytes : "01070203", mad.bytes);
	put(mad.bytes, 8, 8, ++transaction);
	put(mad.bytes, 16, 2, attribute);
	put(mad.bytes, 24, 4, local_id);
	put(mad.bytes, 28, 4, remote_id);
	return mad;
}

static void
send_mad(struct rc_host *host, struct mad mad, uint16_t lid)
{
	umad_set_addr(&mad, lid, 1, 0, (int)0x80010000);
	require(umad_send(host->umad, host->agent, &mad, sizeof(mad.bytes), 0, 0) == 0);
}

static struct rc_connection *
add_connection(struct rc_host *host, uint32_t interface, uint16_t lid, struct ibv_srq *srq)
{
	struct rc_connection *connection = &host->connections[host->count];

	require(host->count++ < RC_HOST_MAX_CONNECTIONS);
	*connection = (struct rc_connection){
		.qp = create_qp(host, IBV_QPT_RC, srq),
		.interface = interface,
		.local_id = host->ud->qp_num << 12 | host->count,
		.remote_lid = lid,
	};
	host->interfaces[connection->qp->qp_num % RC_HOST_QPN_SLOTS] = interface;
	return connection;
}

/* As Linux does it, but for its retry counts of 0, which would not survive a busy machine. */
static void
bring_up(struct rc_connection *connection, uint8_t mtu, uint32_t receive_psn, uint32_t send_psn)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.ah_attr = {.dlid = connection->remote_lid, .port_num = 1},
		.path_mtu = mtu,
		.dest_qp_num = connection->remote_qpn,
		.rq_psn = receive_psn,
		.sq_psn = send_psn,
		.timeout = 17,
		.retry_cnt = 3,
		.rnr_retry = 6,
	};

	require(ibv_modify_qp(connection->qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_ACCESS_FLAGS) == 0);
	attr.qp_state = IBV_QPS_RTR;
	require(ibv_modify_qp(connection->qp, &attr,
			      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				      IBV_QP_MIN_RNR_TIMER) == 0);
	attr.qp_state = IBV_QPS_RTS;
	require(ibv_modify_qp(connection->qp, &attr,
			      IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				      IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC) == 0);
	connection->is_up = true;
}

static void
on_request(struct rc_host *host, const uint8_t *req, uint16_t lid)
{
	const uint32_t remote_id = get(req, 24, 4);
	struct rc_connection *connection = NULL;
	struct mad answer = message(NULL, REJ, 0, remote_id);

	for (unsigned int i = 0; i < host->count; i++)
		if (host->connections[i].remote_id == remote_id)
			connection = &host->connections[i];
	host->requests += connection == NULL;
	if (host->manner == RC_IGNORE || (connection != NULL && connection->qp == NULL))
		return;
	if (host->manner == RC_REFUSE || (host->manner == RC_ONLY_RFC_PREFIX && req[32] != 0x01)) {
		put(answer.bytes, 34, 2, host->manner == RC_REFUSE ? 28 : 8);
		send_mad(host, answer, lid);
		return;
	}
	if (connection == NULL) {
		connection = add_connection(host, get(req, 37, 3), get(req, 76, 2),
					    host->manner == RC_STALL ? host->empty_srq : host->srq);
		connection->remote_id = remote_id;
		connection->remote_qpn = get(req, 56, 3);
		connection->remote_size = get(req, 168, 4);
		bring_up(connection, req[74] >> 4, FIRST_PSN, get(req, 68, 3));
	}
	answer = message(LINUX_CM_REP, REP, connection->local_id, remote_id);
	put(answer.bytes, 36, 3, connection->qp->qp_num);
	answer.bytes[51] |= req[74] << 5;
	memcpy(answer.bytes + 52, &host->gid.global.interface_id, 8);
	put(answer.bytes, 60, 4, connection->interface);
	put(answer.bytes, 64, 4, host->receive_size);
	send_mad(host, answer, lid);
}

static void
on_answer(struct rc_host *host, struct rc_connection *connection, const uint8_t *mad)
{
	if (mad[17] == REP && connection->qp != NULL) {
		connection->remote_id = get(mad, 24, 4);
		connection->remote_qpn = get(mad, 36, 3);
		connection->remote_size = get(mad, 64, 4);
		if (!connection->is_up)
			bring_up(connection, IBV_MTU_2048, 0, get(mad, 44, 3));
		if (!host->withholds_rtu)
			send_mad(host,
				 message(NULL, RTU, connection->local_id, connection->remote_id),
				 connection->remote_lid);
	} else if (mad[17] == REJ) {
		connection->refusal = get(mad, 34, 2);
		rc_host_kill(connection);
	} else if (mad[17] == DREQ && host->manner != RC_IGNORE) {
		/* Its queue pair stays, since destroying it would discard what is unread. */
		host->disconnects += connection->is_up;
		connection->is_up = false;
		send_mad(host, message(NULL, DREP, connection->local_id, connection->remote_id),
			 connection->remote_lid);
	}
}

bool
rc_host_serve(struct rc_host *host)
{
	struct mad mad;

	for (int len = sizeof(mad.bytes); umad_recv(host->umad, &mad, &len, 0) >= 0;) {
		if (mad.bytes[17] == REQ)
			on_request(host, mad.bytes, be16toh(mad.header.addr.lid));
		for (unsigned int i = 0; i < host->count; i++)
			if (host->connections[i].local_id == get(mad.bytes, 28, 4))
				on_answer(host, &host->connections[i], mad.bytes);
	}
	return true;
}

bool
rc_host_poll(struct rc_host *host, struct rc_packet *packet)
{
	struct ibv_wc wc;

	if (host->held_buffer >= 0)
		post_receive(host, host->held_buffer);
	host->held_buffer = -1;
	if (ibv_poll_cq(host->receive_cq, 1, &wc) != 1)
		return false;
	host->held_buffer = wc.wr_id;
	*packet = (struct rc_packet){buffer_of(host, wc.wr_id), wc.byte_len, 0};
	if (wc.qp_num == host->ud->qp_num) {
		packet->bytes += GRH_LEN;
		packet->len -= GRH_LEN;
	}
	packet->interface = host->interfaces[wc.qp_num % RC_HOST_QPN_SLOTS];
	return wc.status == IBV_WC_SUCCESS;
}

struct rc_connection *
rc_host_connect(struct rc_host *host, unsigned int interface, const struct rte_pmd_ipoib_info *to,
		uint8_t prefix)
{
	const struct rte_pmd_ipoib_addr own = rc_host_addr(host, interface);
	struct rc_connection *connection =
		add_connection(host, rte_pmd_ipoib_qpn(own.qpn), to->lid, host->srq);
	struct mad req = message(LINUX_CM_REQ, REQ, connection->local_id, 0);

	put(req.bytes, 32, 8, (uint64_t)prefix << 56 | rte_pmd_ipoib_qpn(to->addr.qpn));
	memcpy(req.bytes + 40, &host->gid.global.interface_id, 8);
	put(req.bytes, 56, 3, connection->qp->qp_num);
	put(req.bytes, 72, 2, to->pkey);
	put(req.bytes, 76, 4, (uint32_t)host->lid << 16 | to->lid);
	memcpy(req.bytes + 80, host->gid.raw, 16);
	memcpy(req.bytes + 96, to->addr.gid, 16);
	put(req.bytes, 164, 4, connection->interface);
	send_mad(host, req, to->lid);
	wait_until(rc_host_serve(host) && (connection->is_up || connection->refusal != 0));
	return connection;
}

struct rc_connection *
rc_host_pair(struct rc_host *host, unsigned int interface, struct ibv_qp *qp, uint16_t lid)
{
	struct rc_connection *connection = add_connection(
		host, rte_pmd_ipoib_qpn(rc_host_addr(host, interface).qpn), lid, host->srq);
	struct rc_connection other_end = {qp, .remote_qpn = connection->qp->qp_num,
					  .remote_lid = host->lid};

	connection->remote_qpn = qp->qp_num;
	bring_up(connection, IBV_MTU_4096, 0, 0);
	bring_up(&other_end, IBV_MTU_4096, 0, 0);
	return connection;
}

void
rc_host_disconnect(struct rc_host *host, struct rc_connection *connection)
{
	struct mad dreq = message(NULL, DREQ, connection->local_id, connection->remote_id);

	put(dreq.bytes, 32, 3, connection->remote_qpn);
	send_mad(host, dreq, connection->remote_lid);
	rc_host_kill(connection);
}

static void
post_send(struct rc_host *host, struct ibv_qp *qp, struct ibv_send_wr request, const void *bytes,
	  uint32_t len)
{
	uint8_t *copy = buffer_of(host, host->depth + host->sends);
	struct ibv_sge buffer = {(uintptr_t)copy, len, host->mr->lkey};
	struct ibv_send_wr *refused;

	require(host->sends++ < RC_HOST_SENDS && len <= host->buffer_len);
	memcpy(copy, bytes, len);
	request.opcode = IBV_WR_SEND;
	request.sg_list = &buffer;
	request.num_sge = 1;
	require(ibv_post_send(qp, &request, &refused) == 0);
}

void
rc_host_post(struct rc_host *host, struct rc_connection *connection, const void *bytes,
	     uint32_t len)
{
	post_send(host, connection->qp, (struct ibv_send_wr){0}, bytes, len);
}

/* libmlx5 copies an address handle into the request, so it need not outlive the call. */
void
rc_host_post_datagram(struct rc_host *host, const struct rte_pmd_ipoib_info *to, const void *bytes,
		      uint32_t len)
{
	struct ibv_ah *ah =
		ibv_create_ah(host->pd, &(struct ibv_ah_attr){.dlid = to->lid, .port_num = 1});

	require(ah != NULL);
	post_send(host, host->ud,
		  (struct ibv_send_wr){.wr.ud = {ah, rte_pmd_ipoib_qpn(to->addr.qpn), VERBS_QKEY}},
		  bytes, len);
	ibv_destroy_ah(ah);
}

bool
rc_host_flush(struct rc_host *host)
{
	bool all_sent = true;

	for (; host->sends > 0; host->sends--) {
		struct ibv_wc wc;

		wait_until(ibv_poll_cq(host->send_cq, 1, &wc) == 1);
		all_sent &= wc.status == IBV_WC_SUCCESS;
	}
	return all_sent;
}

unsigned int
rc_host_live(const struct rc_host *host)
{
	unsigned int live = 0;

	for (unsigned int i = 0; i < host->count; i++)
		live += host->connections[i].is_up;
	return live;
}
