/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agents.h"
#include "common/kernel_mad.h"
#include "kernel_cm.h"

#define MAX_AGENTS 32
#define MAX_BACKLOG 16384
#define MAX_TRANSACTIONS 16384
#define KERNEL_RECEIVE_QUEUE 512 /* ib_core's recv_queue_size */
#define CLASS_LIMIT 0x50
#define OPA_BASE_VERSION 0x80
#define OPA_MAD_SIZE 2048
#define MIN_MAD_SIZE offsetof(struct umad_rmpp_packet, data)

struct agent {
	uint32_t high_tid; /* 0 while the place is free */
	struct ib_user_mad_reg_req2 wants;
	unsigned int outstanding; /* of the requests that flow control counts */
	unsigned int held_back;
};

/* A request that waits for its response. */
struct transaction {
	TAILQ_ENTRY(transaction) link;
	struct ib_user_mad_hdr header;
	uint64_t deadline;
	uint32_t retries_left;
	bool is_counted;
	bool is_held_back;
	struct mad mad;
	uint64_t bytes[];
};

struct delivery {
	STAILQ_ENTRY(delivery) link;
	size_t size;
	uint8_t bytes[];
};

struct umad {
	struct hca *hca;
	int socket;
	struct agent agents[MAX_AGENTS];
	TAILQ_HEAD(, transaction) transactions;
	unsigned int transaction_count;
	STAILQ_HEAD(, delivery) backlog;
	unsigned int backlog_length;
};

int
umad_create(struct umad **created, struct hca *hca)
{
	struct umad *umad = calloc(1, sizeof(*umad));
	int ends[2];

	if (umad == NULL)
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		free(umad);
		return -ENFILE;
	}
	umad->hca = hca;
	umad->socket = ends[0];
	TAILQ_INIT(&umad->transactions);
	STAILQ_INIT(&umad->backlog);
	*created = umad;
	return ends[1];
}

static void
end_transaction(struct umad *umad, struct transaction *transaction)
{
	struct agent *agent = &umad->agents[transaction->header.id];

	if (transaction->is_held_back)
		agent->held_back--;
	else
		agent->outstanding -= transaction->is_counted;
	TAILQ_REMOVE(&umad->transactions, transaction, link);
	umad->transaction_count--;
	free(transaction);
}

static void
forget_agent(struct umad *umad, uint32_t id)
{
	struct transaction *transaction, *next;

	for (transaction = TAILQ_FIRST(&umad->transactions); transaction != NULL;
	     transaction = next) {
		next = TAILQ_NEXT(transaction, link);
		if (transaction->header.id == id)
			end_transaction(umad, transaction);
	}
	umad->agents[id].high_tid = 0;
}

static void
drop_first_delivery(struct umad *umad)
{
	struct delivery *delivery = STAILQ_FIRST(&umad->backlog);

	STAILQ_REMOVE_HEAD(&umad->backlog, link);
	umad->backlog_length--;
	free(delivery);
}

void
umad_silence(struct umad *umad)
{
	for (uint32_t id = 0; id < MAX_AGENTS; id++)
		forget_agent(umad, id);
	while (umad->backlog_length > 0)
		drop_first_delivery(umad);
	shutdown(umad->socket, SHUT_RDWR);
}

void
umad_destroy(struct umad *umad)
{
	umad_silence(umad);
	close(umad->socket);
	free(umad);
}

unsigned int
umad_agent_count(const struct umad *umad)
{
	unsigned int count = 0;

	for (uint32_t id = 0; id < MAX_AGENTS; id++)
		count += umad->agents[id].high_tid != 0;
	return count;
}

int
umad_blocked_fd(const struct umad *umad)
{
	return umad->backlog_length > 0 ? umad->socket : -1;
}

static void
flush_backlog(struct umad *umad)
{
	while (umad->backlog_length > 0) {
		const struct delivery *delivery = STAILQ_FIRST(&umad->backlog);

		if (send(umad->socket, delivery->bytes, delivery->size,
			 MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
			if (errno == EAGAIN)
				return;
			umad->hca->adapter
				->drops[errno == EPIPE || errno == ECONNRESET ? DROP_RECEIVER_GONE
									      : DROP_NO_MEMORY]++;
		}
		drop_first_delivery(umad);
	}
}

static void
hand_to_reader(struct umad *umad, struct ib_user_mad_hdr header, const void *mad, size_t size)
{
	struct delivery *delivery = NULL;

	header.length = sizeof(header) + size;
	if (umad->backlog_length < MAX_BACKLOG)
		delivery = malloc(sizeof(*delivery) + header.length);
	if (delivery == NULL) {
		umad->hca->adapter->drops[DROP_MAD_QUEUE_FULL]++;
		return;
	}
	delivery->size = header.length;
	memcpy(delivery->bytes, &header, sizeof(header));
	memcpy(delivery->bytes + sizeof(header), mad, size);
	STAILQ_INSERT_TAIL(&umad->backlog, delivery, link);
	umad->backlog_length++;
	flush_backlog(umad);
}

static bool
claims_overlap(const struct ib_user_mad_reg_req2 *a, const struct ib_user_mad_reg_req2 *b)
{
	return a->mgmt_class == b->mgmt_class && a->mgmt_class_version == b->mgmt_class_version &&
	       (!is_vendor_class(a->mgmt_class) || a->oui == b->oui) &&
	       ((a->method_mask[0] & b->method_mask[0]) |
		(a->method_mask[1] & b->method_mask[1])) != 0;
}

/* Finds the agent on this adapter that has claimed one of these methods. */
static struct umad *
find_claimant(struct fabric *fabric, const struct hca *hca,
	      const struct ib_user_mad_reg_req2 *claim, uint32_t *id)
{
	const struct connection *connection;

	TAILQ_FOREACH(connection, &fabric->connections, link) {
		if (connection->role != ROLE_UMAD || connection->hca != hca)
			continue;
		for (*id = 0; *id < MAX_AGENTS; (*id)++) {
			const struct agent *agent = &connection->umad->agents[*id];

			if (agent->high_tid != 0 && claims_overlap(&agent->wants, claim))
				return connection->umad;
		}
	}
	return NULL;
}

static bool
is_valid_registration(const struct ib_user_mad_reg_req2 *wants)
{
	unsigned int class = wants->mgmt_class;

	if (wants->qpn > 1 || wants->rmpp_version > UMAD_RMPP_VERSION)
		return false;
	/* Class 0 is for an agent that only sends requests. */
	if (class == 0)
		return true;
	return (class < CLASS_LIMIT || is_smp_class(class)) && wants->oui >> 24 == 0 &&
	       is_smp_class(class) == (wants->qpn == 0) &&
	       (wants->rmpp_version == 0 || rmpp_header_size(class) != 0) &&
	       (!is_vendor_class(class) || wants->oui != 0);
}

int
umad_add_agent(struct fabric *fabric, struct umad *umad, const struct message *request,
	       uint32_t *id)
{
	const struct ib_user_mad_reg_req2 *wants = request->data;

	if (request->size != sizeof(*wants) || !is_valid_registration(wants) ||
	    (wants->mgmt_class != 0 && find_claimant(fabric, umad->hca, wants, id) != NULL))
		return -EINVAL;
	if (umad->hca->node->config.kernel_cm->value &&
	    kernel_cm_claims(wants->mgmt_class, wants->mgmt_class_version, wants->method_mask[0]))
		return -EINVAL;
	if (wants->qpn == 0 && umad->hca->adapter->ethernet)
		return -EPROTONOSUPPORT;
	if (setup_fails(umad->hca->adapter, SETUP_UMAD_REGISTER))
		return -ENOMEM;
	for (*id = 0; *id < MAX_AGENTS; (*id)++) {
		if (umad->agents[*id].high_tid == 0) {
			umad->agents[*id] = (struct agent){.high_tid = ++fabric->agents_registered,
							   .wants = *wants};
			return 0;
		}
	}
	return -ENOMEM;
}

int
umad_remove_agent(struct umad *umad, const struct message *request)
{
	const uint32_t *id = request->data;

	if (request->size != sizeof(*id) || *id >= MAX_AGENTS || umad->agents[*id].high_tid == 0)
		return -EINVAL;
	forget_agent(umad, *id);
	return 0;
}

static struct transaction *
find_transaction(struct umad *umad, const struct umad_hdr *header)
{
	struct transaction *transaction;

	TAILQ_FOREACH(transaction, &umad->transactions, link) {
		if (transaction->mad.header->tid == header->tid &&
		    transaction->mad.header->mgmt_class == header->mgmt_class)
			return transaction;
	}
	return NULL;
}

static struct packet
address_packet(const struct port *port, const struct ib_user_mad_hdr *header)
{
	struct packet packet = {
		.sl = header->sl & 0xf,
		.dlid = be16toh(header->lid),
		.slid = port->lid | (header->path_bits & port_path_mask(port)),
		.has_grh = header->grh_present != 0,
		.traffic_class = header->traffic_class,
		.hop_limit = header->hop_limit,
		.flow_label = be32toh(header->flow_label) & 0xfffff,
		.sgid = port_gid(port),
		.pkey = port->pkeys[header->pkey_index],
		.dest_qpn = be32toh(header->qpn) & 0xffffff,
	};

	memcpy(packet.dgid.raw, header->gid, sizeof(packet.dgid.raw));
	return packet;
}

static bool
has_flow_control(unsigned int class)
{
	return class == UMAD_CLASS_SUBN_ADM || class == UMAD_CLASS_CM || is_smp_class(class);
}

/* As get_sol_fc_max_outstanding() in Linux's mad.c. The write succeeds, and the request waits. */
static bool
has_room(const struct agent *agent)
{
	const unsigned int class = agent->wants.mgmt_class;

	return (class != 0 && !has_flow_control(class)) ||
	       agent->outstanding < KERNEL_RECEIVE_QUEUE / (class == UMAD_CLASS_SUBN_ADM ? 32 : 4);
}

static int
prepare_transaction(struct umad *umad, const struct kernel_mad *user, size_t size,
		    struct transaction *transaction)
{
	const struct agent *agent = &umad->agents[user->hdr.id];
	struct umad_rmpp_packet *packet = memcpy(transaction->bytes, user->data, size);
	struct umad_hdr *header = &packet->mad_hdr;
	size_t rmpp_header = rmpp_header_size(header->mgmt_class);
	bool rmpp = agent->wants.rmpp_version != 0 && rmpp_header != 0 &&
		    (packet->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE) != 0;
	bool jumbo = umad->hca->adapter->kind == KIND_HFI1 &&
		     header->base_version == OPA_BASE_VERSION && size > MAD_SIZE &&
		     size <= OPA_MAD_SIZE;

	if (size < rmpp_header || (!rmpp && !jumbo && size > MAD_SIZE) ||
	    is_smp_class(header->mgmt_class) != (agent->wants.qpn == 0))
		return -EINVAL;
	if (!is_response(header)) {
		header->tid =
			htobe64((uint64_t)agent->high_tid << 32 | (uint32_t)be64toh(header->tid));
		if (find_transaction(umad, header) != NULL)
			return -EINVAL;
	}
	transaction->header = user->hdr;
	transaction->retries_left = user->hdr.retries;
	transaction->is_counted = !rmpp && has_flow_control(header->mgmt_class);
	transaction->mad = (struct mad){
		.header = header, .size = rmpp || jumbo ? size : MAD_SIZE, .rmpp = rmpp};
	return 0;
}

/* A response can arrive and end the transaction before this returns, so the wire gets a copy. */
static void
send_copy(struct fabric *fabric, struct umad *umad, const struct transaction *transaction)
{
	static uint64_t bytes[MAX_MESSAGE / sizeof(uint64_t)];
	struct port *port = &umad->hca->adapter->port;
	struct mad mad = transaction->mad;

	mad.packet = address_packet(port, &transaction->header);
	mad.header = memcpy(bytes, mad.header, MAX(mad.size, MAD_SIZE));
	manager_observe(&fabric->manager, umad->hca, mad.header);
	mad_transmit(fabric, port, &mad);
}

/* Returns the deadline. */
static uint64_t
start_transaction(struct fabric *fabric, struct umad *umad, struct transaction *transaction)
{
	const uint64_t deadline = now_ns() + transaction->header.timeout_ms * NS_PER_MS;
	struct agent *agent = &umad->agents[transaction->header.id];

	agent->held_back -= transaction->is_held_back;
	agent->outstanding += transaction->is_counted;
	transaction->is_held_back = false;
	transaction->deadline = deadline;
	send_copy(fabric, umad, transaction);
	return deadline;
}

static void
begin_or_hold_back(struct fabric *fabric, struct umad *umad, struct transaction *transaction)
{
	struct agent *agent = &umad->agents[transaction->header.id];

	TAILQ_INSERT_TAIL(&umad->transactions, transaction, link);
	umad->transaction_count++;
	transaction->is_held_back =
		transaction->is_counted && (agent->held_back > 0 || !has_room(agent));
	if (transaction->is_held_back)
		agent->held_back++;
	else
		start_transaction(fabric, umad, transaction);
}

int
umad_submit(struct fabric *fabric, struct umad *umad, const struct message *request)
{
	const struct kernel_mad *user = request->data;
	size_t size = request->size - sizeof(*user);
	struct transaction *transaction;
	int error;

	if (request->size < sizeof(*user) + MIN_MAD_SIZE || user->hdr.id >= MAX_AGENTS ||
	    user->hdr.pkey_index >= PKEY_TABLE_SIZE)
		return -EINVAL;
	if (umad->agents[user->hdr.id].high_tid == 0)
		return -EIO;
	if (user->hdr.grh_present ? user->hdr.gid_index != 0 : umad->hca->adapter->grh_required)
		return -EINVAL;
	if (umad->transaction_count == MAX_TRANSACTIONS)
		return -ENOMEM;
	transaction = calloc(1, sizeof(*transaction) + MAX(size, MAD_SIZE));
	if (transaction == NULL)
		return -ENOMEM;
	error = prepare_transaction(umad, user, size, transaction);
	if (error == 0 && user->hdr.timeout_ms != 0 && !is_response(transaction->mad.header)) {
		begin_or_hold_back(fabric, umad, transaction);
		return 0;
	}
	if (error == 0)
		send_copy(fabric, umad, transaction);
	free(transaction);
	return error;
}

uint64_t
umad_service(struct fabric *fabric, struct umad *umad)
{
	uint64_t now = now_ns(), next_deadline = UINT64_MAX;
	struct transaction *transaction, *next;

	flush_backlog(umad);
	for (transaction = TAILQ_FIRST(&umad->transactions); transaction != NULL;
	     transaction = next) {
		next = TAILQ_NEXT(transaction, link);
		if (transaction->is_held_back) {
			if (has_room(&umad->agents[transaction->header.id])) {
				const uint64_t deadline =
					start_transaction(fabric, umad, transaction);

				next_deadline = MIN(next_deadline, deadline);
			}
		} else if (transaction->deadline > now) {
			next_deadline = MIN(next_deadline, transaction->deadline);
		} else if (transaction->retries_left-- > 0) {
			transaction->deadline = now + transaction->header.timeout_ms * NS_PER_MS;
			next_deadline = MIN(next_deadline, transaction->deadline);
			send_copy(fabric, umad, transaction);
		} else {
			transaction->header.status = ETIMEDOUT;
			hand_to_reader(umad, transaction->header, transaction->bytes,
				       sizeof(struct umad_hdr));
			end_transaction(umad, transaction);
		}
	}
	return next_deadline;
}

/* A response is wanted only while its request waits, and only once. */
static struct umad *
find_requester(struct fabric *fabric, const struct hca *hca, const struct umad_hdr *response,
	       uint32_t *id)
{
	const struct connection *connection;

	TAILQ_FOREACH(connection, &fabric->connections, link) {
		struct transaction *transaction;

		if (connection->role != ROLE_UMAD || connection->hca != hca)
			continue;
		transaction = find_transaction(connection->umad, response);
		if (transaction != NULL) {
			*id = transaction->header.id;
			end_transaction(connection->umad, transaction);
			return connection->umad;
		}
	}
	return NULL;
}

static struct umad *
find_server(struct fabric *fabric, const struct hca *hca, const struct umad_hdr *request,
	    uint32_t *id)
{
	const uint8_t *oui = ((const struct umad_vendor_packet *)request)->oui;
	struct ib_user_mad_reg_req2 claim = {
		.mgmt_class = request->mgmt_class,
		.mgmt_class_version = request->class_version,
		.oui = oui[0] << 16 | oui[1] << 8 | oui[2],
	};

	claim.method_mask[request->method / 64] = BIT(request->method % 64);
	return find_claimant(fabric, hca, &claim, id);
}

bool
agents_deliver(struct fabric *fabric, struct hca *hca, const struct mad *mad,
	       unsigned int pkey_index)
{
	const struct packet *packet = &mad->packet;
	struct ib_user_mad_hdr header = {
		.qpn = htobe32(packet->source_qpn),
		.lid = htobe16(packet->slid),
		.sl = packet->sl,
		.path_bits = packet->dlid & port_path_mask(&hca->adapter->port),
		.pkey_index = pkey_index,
	};
	struct umad *umad = is_response(mad->header)
				    ? find_requester(fabric, hca, mad->header, &header.id)
				    : find_server(fabric, hca, mad->header, &header.id);

	if (umad == NULL)
		return false;
	if (packet->has_grh) {
		header.grh_present = 1;
		header.hop_limit = packet->hop_limit;
		header.traffic_class = packet->traffic_class;
		header.flow_label = htobe32(packet->flow_label);
		memcpy(header.gid, packet->sgid.raw, sizeof(header.gid));
	}
	/* An agent without RMPP never acknowledges the first segment, and so gets no more. */
	hand_to_reader(umad, header, mad->header,
		       umad->agents[header.id].wants.rmpp_version != 0 || !mad->rmpp ? mad->size
										     : MAD_SIZE);
	return true;
}
