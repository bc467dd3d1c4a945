/* SPDX-License-Identifier: BSD-3-Clause */

/* ARP, for the gateway's own addresses and by proxy. */

#include "wire/arp.h"

#include "datapath/packet.h"
#include "datapath/transmit.h"
#include "resolver/state.h"
#include "tables/route.h"
#include "tables/target.h"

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
	struct rte_mbuf *m = build(out, message, neighbor != NULL ? &neighbor->link.addr : NULL);

	if (m != NULL)
		transmit_packet(resolver->worker, out, m, RTE_ETHER_TYPE_ARP,
				neighbor != NULL ? neighbor->target : target_broadcast(out->iface));
}

void
arp_solicit(struct resolver *resolver, const struct neighbor_info *neighbor, bool unicast)
{
	struct worker_iface *out = &resolver->worker->ifaces[neighbor->key.iface];
	const struct ip_addr *own = iface_source_for(out->iface, &neighbor->key.addr);
	struct arp_message request = {.opcode = RTE_ARP_OP_REQUEST,
				      .target_ip = neighbor->key.addr.v4};

	/* Every Linux host that overhears our address would go back to the first receive queue. */
	if (own != NULL && (unicast || !port_spreads_peers(out->iface->port)))
		request.sender_ip = own->v4;
	send_message(resolver, out, request, unicast ? neighbor : NULL);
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
arp_finish_held_request(struct resolver *resolver, struct rte_mbuf *m, bool found)
{
	struct worker_iface *in = &resolver->worker->ifaces[m->hash.usr];
	struct arp_message question;

	if (!found || in->tx == NULL || !decode(in->iface, m, &question)) {
		worker_drop(in, m, DROP_ARP_OTHER_HOST);
		return;
	}
	worker_count(in, COUNT_PROXY_ARP_REPLIES_SENT);
	reply(resolver, in, &question);
	rte_pktmbuf_free(m);
}

/* The interface on which a host would be, if this one is to stand in for it. Otherwise NULL. */
static const struct iface *
far_side(const struct plan *plan, const struct iface *near, const struct ip_addr *host)
{
	const struct route_target *target;
	const struct iface *far;

	if (!near->config->proxy_arp)
		return NULL;
	target = route_lookup(plan, near->routes, host);
	if (target->type != ROUTE_CONNECTED)
		return NULL;
	far = &plan->ifaces[target->key.iface == near->index ? target->other_side
							     : target->key.iface];
	return far != near && far->config->proxy_arp ? far : NULL;
}

static bool
is_own(const struct plan *plan, const struct iface *iface, const struct ip_addr *addr)
{
	const struct iface *owner =
		iface->config->proxy_arp ? plan_find_owner(plan, iface->routes, addr) : NULL;

	return config_iface_has_address(iface->config, addr) ||
	       (owner != NULL && owner->config->proxy_arp);
}

static enum drop
check_sender(const struct plan *plan, const struct iface *iface, const struct arp_message *message)
{
	const struct ip_addr ip = ip_addr_v4(message->sender_ip);
	union link_addr own;

	if (!hosts_is_valid_link(iface, &message->sender))
		return DROP_ARP_BAD_SENDER;
	if (!is_own(plan, iface, &ip))
		return DROP_NONE;
	/* Some ports hand back the broadcasts that were sent on them. */
	own = port_link_addr(iface->port, NULL);
	return link_addr_equal(&own, &message->sender) ? DROP_ARP_BAD_SENDER
						       : DROP_ARP_ADDRESS_CONFLICT;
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
	const struct iface *far = far_side(resolver->worker->plan, iface, &key.addr);
	enum drop fault;

	if (!for_us && state_on(resolver, iface, key.addr.v4) == NEIGHBOR_NONE &&
	    state_on(resolver, far, key.addr.v4) == NEIGHBOR_NONE)
		return DROP_ARP_OTHER_HOST;
	if (config_iface_subnet(iface->config, &key.addr) < 0)
		return message->opcode == RTE_ARP_OP_REPLY ? DROP_ARP_BAD_SENDER : DROP_NONE;
	if (hosts_learn(resolver, &key, &(struct neighbor_link){message->sender, 0}, m, &fault) !=
		    NULL &&
	    far != NULL)
		neighbor_forget(resolver->gateway->neighbors,
				&(struct neighbor_key){key.addr, far->index},
				resolver->worker->now);
	return fault;
}

/*
 * The interface on which to seek a request's target, if the gateway is to answer for it. A host
 * that tests or announces its own address must not be told that it is taken.
 */
static const struct iface *
stand_in_for(struct resolver *resolver, const struct iface *near, const struct arp_message *request)
{
	const struct ip_addr target = ip_addr_v4(request->target_ip);
	const struct iface *far = NULL;

	if (request->sender_ip == request->target_ip)
		return NULL;
	if (state_on(resolver, near, target.v4) != NEIGHBOR_REACHABLE)
		far = far_side(resolver->worker->plan, near, &target);
	if (far == NULL && near->config->relay == RELAY_YES && request->sender_ip != 0 &&
	    config_iface_subnet(near->config, &target) >= 0 &&
	    !is_own(resolver->worker->plan, near, &target))
		return near;
	return far;
}

static void
handle(struct resolver *resolver, struct worker_iface *in, const struct arp_message *message,
       struct rte_mbuf *m)
{
	const struct worker *worker = resolver->worker;
	const struct ip_addr target = ip_addr_v4(message->target_ip);
	const bool is_request = message->opcode == RTE_ARP_OP_REQUEST;
	const bool for_us = is_own(worker->plan, in->iface, &target);
	const struct iface *far = is_request ? stand_in_for(resolver, in->iface, message) : NULL;
	const enum drop fault =
		learn_sender(resolver, in->iface, message, m, for_us || far != NULL);

	if (far != NULL && iface_is_up(far)) {
		/* Answering for a host that is not there would take its address from this side. */
		m->packet_type = RTE_PTYPE_L2_ETHER_ARP;
		m->hash.usr = in->iface->index;
		neighbor_send(resolver->gateway->neighbors,
			      &(struct neighbor_key){target, far->index}, m, worker->now);
		return;
	}
	if (is_request && for_us)
		reply(resolver, in, message);
	if (fault == DROP_NONE)
		rte_pktmbuf_free(m);
	else
		worker_drop(in, m, fault);
}

static void
note_conflict(struct resolver *resolver, const struct iface *iface, rte_be32_t claimed)
{
	const struct ip_addr addr = ip_addr_v4(claimed);
	const int own = config_iface_address(iface->config, &addr);

	if (own >= 0)
		addresses_conflict(resolver, iface, own);
}

void
arp_receive(struct resolver *resolver, struct worker_iface *in, struct rte_mbuf *m)
{
	struct arp_message message;
	enum drop fault = DROP_ARP_MALFORMED;

	worker_count(in, COUNT_ARP_RECEIVED);
	if (decode(in->iface, m, &message))
		fault = check_sender(resolver->worker->plan, in->iface, &message);
	if (fault == DROP_ARP_ADDRESS_CONFLICT)
		note_conflict(resolver, in->iface, message.sender_ip);
	if (fault == DROP_NONE &&
	    !hosts_admit(resolver,
			 &(struct neighbor_key){ip_addr_v4(message.sender_ip), in->iface->index},
			 &message.sender, m))
		fault = DROP_SENDER_LIMITED;
	if (fault == DROP_NONE)
		handle(resolver, in, &message, m);
	else
		worker_drop(in, m, fault);
}
