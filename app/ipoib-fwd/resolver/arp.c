/* SPDX-License-Identifier: BSD-3-Clause */

/* ARP, for the gateway's own addresses and by proxy. */

#include "wire/arp.h"

#include "datapath/packet.h"
#include "datapath/transmit.h"
#include "resolver/state.h"

/* Fills in the sender's link address. The host is NULL for a broadcast. */
static struct rte_mbuf *
build(struct worker_iface *out, struct arp_message message, const union link_addr *host)
{
	struct rte_mbuf *m = worker_alloc(out);

	if (m == NULL)
		return NULL;
	message.sender = port_link_addr(out->iface->port, host);
	packet_set_length(m, arp_encode(iface_link_type(out->iface), &message, packet_bytes(m, 0)));
	worker_count(out, message.opcode == RTE_ARP_OP_REQUEST ? COUNT_ARP_REQUESTS_SENT
							       : COUNT_ARP_REPLIES_SENT);
	return m;
}

static void
send_message(struct resolver *resolver, struct worker_iface *out, struct arp_message message,
	     const struct neighbor_info *neighbor)
{
	hosts_transmit(resolver, out,
		       build(out, message, neighbor != NULL ? &neighbor->link.addr : NULL),
		       RTE_ETHER_TYPE_ARP, neighbor);
}

void
arp_solicit(struct resolver *resolver, const struct neighbor_info *neighbor, bool unicast)
{
	struct worker_iface *out = &resolver->worker->ifaces[neighbor->key.iface];
	const struct ip_addr *host = &neighbor->key.addr;
	/* Every Linux host that overhears our address goes back to the first receive queue. */
	const struct ip_addr *own =
		unicast ? NULL : config_iface_arp_source(out->iface->config, host);

	if (own == NULL)
		own = iface_source_for(out->iface, host);
	send_message(resolver, out,
		     (struct arp_message){.opcode = RTE_ARP_OP_REQUEST,
					  .sender_ip = own->v4,
					  .target_ip = host->v4},
		     unicast ? neighbor : NULL);
}

void
arp_probe(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own)
{
	send_message(resolver, out,
		     (struct arp_message){.opcode = RTE_ARP_OP_REQUEST, .target_ip = own->v4},
		     NULL);
}

void
arp_announce(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own,
	     const struct neighbor_info *neighbor)
{
	struct arp_message message = {
		.opcode = RTE_ARP_OP_REQUEST, .sender_ip = own->v4, .target_ip = own->v4};

	/* In this form Linux takes a reply even within a second of its last update. */
	if (neighbor != NULL) {
		message.opcode = RTE_ARP_OP_REPLY;
		message.target = port_link_addr(out->iface->port, &neighbor->link.addr);
	}
	send_message(resolver, out, message, neighbor);
}

static void
reply(struct resolver *resolver, struct worker_iface *out, const struct arp_message *question)
{
	const struct neighbor_key key = {ip_addr_v4(question->sender_ip), out->iface->index};
	const struct neighbor_info *asker = neighbor_find(resolver->gateway->neighbors, &key);
	const struct arp_message answer = {
		.opcode = RTE_ARP_OP_REPLY,
		.sender_ip = question->target_ip,
		.target = question->sender,
		.target_ip = question->sender_ip,
	};
	struct rte_mbuf *m;

	if (asker != NULL && neighbor_is_resolved(asker->state) &&
	    link_addr_equal(&asker->link.addr, &question->sender)) {
		send_message(resolver, out, answer, asker);
		return;
	}
	/* It has no address yet, or is from another subnet. */
	m = build(out, answer, &question->sender);
	if (m != NULL)
		transmit_to_address(resolver->worker, out, m, RTE_ETHER_TYPE_ARP,
				    &question->sender);
}

static bool
decode(const struct iface *iface, const struct rte_mbuf *m, struct arp_message *message)
{
	return arp_decode(iface_link_type(iface), packet_bytes(m, 0), m->data_len, message);
}

bool
arp_read_sender(const struct iface *in, const struct rte_mbuf *m, struct ip_addr *sender)
{
	struct arp_message message;

	if (!decode(in, m, &message))
		return false;
	*sender = ip_addr_v4(message.sender_ip);
	return true;
}

bool
arp_is_held_request(const struct rte_mbuf *m)
{
	return m->packet_type == RTE_PTYPE_L2_ETHER_ARP;
}

void
arp_finish_held_request(struct resolver *resolver, struct rte_mbuf *m, const struct iface *far)
{
	struct worker_iface *in = &resolver->worker->ifaces[packet_iface(m)];
	struct arp_message question;

	/* Our request for the host may just have shown that the two sides are one. */
	if (far == NULL || in->tx == NULL || proxy_is_one_link(resolver, in->iface, far) ||
	    !decode(in->iface, m, &question)) {
		worker_drop(in, m, DROP_ARP_OTHER_HOST);
		return;
	}
	worker_count(in, COUNT_PROXY_ARP_REPLIES_SENT);
	reply(resolver, in, &question);
	rte_pktmbuf_free(m);
}

/* Answering for a host that is not there, or no longer, would take its address from this side. */
static void
hold_request(struct resolver *resolver, const struct iface *near, const struct iface *far,
	     const struct arp_message *request, struct rte_mbuf *m)
{
	const struct ip_addr asker = ip_addr_v4(request->sender_ip);

	m->packet_type = RTE_PTYPE_L2_ETHER_ARP;
	packet_set_origin(m, ORIGIN_PORT, near->index);
	neighbor_send(resolver->gateway->neighbors,
		      &(struct neighbor_key){ip_addr_v4(request->target_ip), far->index}, m,
		      budget_rank_sender(resolver, far->index, m, &asker) | NEIGHBOR_AWAIT_ANSWER,
		      resolver->worker->now);
}

static enum drop
check_sender(struct resolver *resolver, const struct iface *iface,
	     const struct arp_message *message, struct rte_mbuf *m)
{
	const struct neighbor_key key = {ip_addr_v4(message->sender_ip), iface->index};
	const struct ip_addr subject =
		message->sender_ip != 0 ? key.addr : ip_addr_v4(message->target_ip);

	if (!hosts_is_valid_link(iface, &message->sender) ||
	    proxy_is_echo(resolver, iface, &subject, &message->sender))
		return DROP_ARP_BAD_SENDER;
	if (proxy_find_owner(resolver->worker->plan, iface, &key.addr) != NULL) {
		addresses_conflict(resolver, iface, &key.addr, &message->sender);
		return DROP_ARP_ADDRESS_CONFLICT;
	}
	return budget_allows_link(resolver, &key, &message->sender, m) ? DROP_NONE
								       : DROP_SENDER_LIMITED;
}

static enum neighbor_state
state_on(struct resolver *resolver, const struct iface *iface, rte_be32_t ip)
{
	const struct neighbor_info *host =
		iface == NULL ? NULL
			      : neighbor_find(resolver->gateway->neighbors,
					      &(struct neighbor_key){ip_addr_v4(ip), iface->index});

	return host != NULL ? host->state : NEIGHBOR_NONE;
}

/* As in RFC 826, any message updates a known host, but only one for us adds a new host. */
static enum drop
learn_sender(struct resolver *resolver, const struct iface *iface,
	     const struct arp_message *message, struct rte_mbuf *m, bool for_us)
{
	const struct neighbor_key key = {ip_addr_v4(message->sender_ip), iface->index};
	const struct iface *far = proxy_far_side(resolver->worker->plan, iface, &key.addr);
	const enum neighbor_state far_state = state_on(resolver, far, key.addr.v4);
	const bool is_reply = message->opcode == RTE_ARP_OP_REPLY;
	enum drop fault;

	if (!for_us && state_on(resolver, iface, key.addr.v4) == NEIGHBOR_NONE &&
	    far_state == NEIGHBOR_NONE)
		return DROP_ARP_OTHER_HOST;
	if (config_iface_subnet(iface->config, &key.addr) < 0)
		return is_reply ? DROP_ARP_BAD_SENDER : DROP_NONE;
	if (hosts_learn(resolver, &key, &(struct neighbor_link){message->sender, 0},
			is_reply && for_us, m, &fault) == NULL ||
	    far == NULL)
		return fault;
	/* On one link a host is on both sides, but a packet that waits on both may leave once. */
	if (!proxy_is_one_link(resolver, iface, far) ||
	    (is_reply && !neighbor_is_resolved(far_state)))
		neighbor_forget(resolver->gateway->neighbors,
				&(struct neighbor_key){key.addr, far->index},
				resolver->worker->now);
	return DROP_NONE;
}

static void
handle(struct resolver *resolver, struct worker_iface *in, const struct arp_message *message,
       struct rte_mbuf *m)
{
	const struct ip_addr target = ip_addr_v4(message->target_ip);
	const bool is_request = message->opcode == RTE_ARP_OP_REQUEST;
	const struct iface *owner = proxy_find_owner(resolver->worker->plan, in->iface, &target);
	const bool for_us = owner != NULL && !proxy_is_one_link(resolver, in->iface, owner);
	const struct iface *far = is_request ? proxy_stands_in(resolver, in->iface, message) : NULL;
	const enum drop fault =
		learn_sender(resolver, in->iface, message, m, for_us || far != NULL);

	if (far != NULL && iface_is_up(far)) {
		hold_request(resolver, in->iface, far, message, m);
		return;
	}
	if (is_request && for_us)
		reply(resolver, in, message);
	if (is_request && message->sender_ip == 0)
		addresses_probed(resolver, in->iface,
				 config_iface_address(in->iface->config, &target));
	if (fault == DROP_NONE)
		rte_pktmbuf_free(m);
	else
		worker_drop(in, m, fault);
}

void
arp_receive(struct resolver *resolver, struct worker_iface *in, struct rte_mbuf *m)
{
	struct arp_message message;
	enum drop fault = DROP_ARP_MALFORMED;

	worker_count(in, COUNT_ARP_RECEIVED);
	if (decode(in->iface, m, &message))
		fault = check_sender(resolver, in->iface, &message, m);
	if (fault == DROP_NONE)
		handle(resolver, in, &message, m);
	else
		worker_drop(in, m, fault);
}
