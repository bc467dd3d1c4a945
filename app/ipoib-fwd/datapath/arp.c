/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/arp.h"

#include "datapath/arp_codec.h"
#include "datapath/link.h"
#include "datapath/target.h"

#define MULTICAST_GID_PREFIX 0xff
#define MULTICAST_QPN 0xffffff

/* Fills in the sender's link address and sends the message. */
static void
send_message(struct worker *worker, struct worker_iface *out, struct arp_message message,
	     uint64_t target)
{
	struct rte_mbuf *m = rte_pktmbuf_alloc(worker->gateway->pool);

	if (m == NULL) {
		worker_drop(out, NULL, DROP_NO_MBUF);
		return;
	}
	message.sender = iface_link_addr(out->iface);
	m->data_len = arp_encode(out->iface->type, &message, rte_pktmbuf_mtod(m, void *));
	worker_count(out, message.opcode == RTE_ARP_OP_REQUEST ? COUNT_ARP_REQUESTS_SENT
							       : COUNT_ARP_REPLIES_SENT);
	link_send(worker, out, m, RTE_ETHER_TYPE_ARP, target);
}

static struct arp_message
request(rte_be32_t sender_ip, rte_be32_t target_ip)
{
	return (struct arp_message){
		.opcode = RTE_ARP_OP_REQUEST, .sender_ip = sender_ip, .target_ip = target_ip};
}

void
arp_solicit(struct worker *worker, const struct neighbor_info *neighbor, bool unicast)
{
	struct worker_iface *out = &worker->ifaces[neighbor->key.iface];
	const struct ip_addr *addr = &neighbor->key.addr;

	if (iface_is_up(out->iface))
		send_message(worker, out, request(iface_source_for(out->iface, addr), addr->v4),
			     unicast ? neighbor->target : link_broadcast_target(out->is_ipoib));
}

void
arp_announce(struct worker *worker, struct worker_iface *out)
{
	const struct config_iface *config = out->iface->config;

	for (unsigned int i = 0; i < config->address_count; i++) {
		rte_be32_t own = config->addresses[i].prefix.addr.v4;

		send_message(worker, out, request(own, own), link_broadcast_target(out->is_ipoib));
	}
}

/* The asker is NULL if it is not in the table, like a host that has no address yet. */
static void
reply(struct worker *worker, struct worker_iface *out, const struct arp_message *question,
      const struct neighbor_info *asker)
{
	const struct arp_message answer = {
		.opcode = RTE_ARP_OP_REPLY,
		.sender_ip = question->target_ip,
		.target = question->sender,
		.target_ip = question->sender_ip,
	};
	uint64_t target;

	if (asker != NULL) {
		send_message(worker, out, answer, asker->target);
	} else if (out->spent_count < RTE_DIM(out->spent_targets) &&
		   target_open(out->iface, &question->sender, &target) == 0) {
		send_message(worker, out, answer, target);
		out->spent_targets[out->spent_count++] = target;
		worker_flush(worker, out);
	} else {
		worker_drop(out, NULL, DROP_NO_PEER_HANDLE);
	}
}

/* A host that got a new LID keeps its link address, so only its packets' source shows it. */
static void
check_path(const struct worker *worker, const struct iface *iface, struct rte_mbuf *m,
	   const struct neighbor_info *sender)
{
	uint16_t lid = target_lid(iface, sender->target);

	if (lid != 0 &&
	    lid != rte_be_to_cpu_16(rte_pmd_ipoib_mbuf_sender(m, &worker->ipoib_layout)->lid))
		rte_pmd_ipoib_peer_refresh(iface->port_id, sender->target);
}

/* QP 0 and QP 1 are for management, and the last QPN is for groups. */
static bool
is_ipoib_host(const struct rte_pmd_ipoib_addr *addr)
{
	static const uint8_t no_guid[8];
	const uint32_t qpn = rte_pmd_ipoib_qpn(addr->qpn);

	return qpn > 1 && qpn != MULTICAST_QPN && addr->gid[0] != MULTICAST_GID_PREFIX &&
	       memcmp(addr->gid + 8, no_guid, sizeof(no_guid)) != 0;
}

static enum drop
check_sender(const struct iface *iface, const struct arp_message *message)
{
	const struct ip_addr ip = ip_addr_v4(message->sender_ip);
	union link_addr own;

	if (iface->type == LINK_IPOIB ? !is_ipoib_host(&message->sender.ipoib)
				      : !rte_is_valid_assigned_ether_addr(&message->sender.mac))
		return DROP_ARP_BAD_SENDER;
	if (!config_iface_has_address(iface->config, &ip))
		return DROP_NONE;
	/* Some ports hand back the broadcasts that were sent on them. */
	own = iface_link_addr(iface);
	return link_addr_equal(&own, &message->sender) ? DROP_ARP_BAD_SENDER
						       : DROP_ARP_ADDRESS_CONFLICT;
}

/* As in RFC 826, any message updates a known host, but only one for us adds a new host. */
static enum drop
handle(struct worker *worker, struct worker_iface *in, const struct arp_message *message,
       struct rte_mbuf *m)
{
	struct neighbor_table *neighbors = worker->gateway->neighbors;
	const struct iface *iface = in->iface;
	const struct neighbor_key key = {ip_addr_v4(message->sender_ip), iface->index};
	const struct ip_addr target_ip = ip_addr_v4(message->target_ip);
	bool for_us = config_iface_has_address(iface->config, &target_ip);
	const struct neighbor_info *sender = NULL;
	enum drop outcome = DROP_NONE;

	if (!for_us && neighbor_find(neighbors, &key) == NULL)
		return DROP_ARP_OTHER_HOST;
	if (config_iface_subnet(iface->config, &key.addr) != NULL) {
		outcome = neighbor_learn(neighbors, &key, &message->sender, worker->now);
		if (outcome == DROP_NONE) {
			sender = neighbor_find(neighbors, &key);
			check_path(worker, iface, m, sender);
		}
	} else if (message->opcode == RTE_ARP_OP_REPLY) {
		return DROP_ARP_BAD_SENDER;
	}
	if (for_us && message->opcode == RTE_ARP_OP_REQUEST)
		reply(worker, in, message, sender);
	return outcome;
}

void
arp_receive(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	struct arp_message message;
	enum drop outcome = DROP_ARP_MALFORMED;

	worker_count(in, COUNT_ARP_RECEIVED);
	if (arp_decode(in->iface->type, rte_pktmbuf_mtod(m, void *), m->data_len, &message))
		outcome = check_sender(in->iface, &message);
	if (outcome == DROP_NONE)
		outcome = handle(worker, in, &message, m);
	if (outcome == DROP_NONE)
		rte_pktmbuf_free(m);
	else
		worker_drop(in, m, outcome);
}
