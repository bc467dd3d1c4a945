/* SPDX-License-Identifier: BSD-3-Clause */

/* IPv6 neighbour discovery (RFC 4861), and the messages of duplicate address detection. */

#include "datapath/packet.h"
#include "datapath/transmit.h"
#include "resolver/state.h"
#include "tables/target.h"

static struct rte_mbuf *
build(struct worker_iface *out, const struct nd_message *message)
{
	struct rte_mbuf *m = worker_alloc(out);

	if (m == NULL)
		return NULL;
	packet_set_length(m, nd_encode(iface_link_type(out->iface), message, packet_bytes(m, 0)));
	worker_count(out, message->type == ND_NEIGHBOR_SOLICIT ? COUNT_ND_SOLICITATIONS_SENT
							       : COUNT_ND_ADVERTISEMENTS_SENT);
	return m;
}

/* On IPoIB the driver joins the group for sending only, which never creates it. */
static void
transmit_to_group(struct resolver *resolver, struct worker_iface *out, struct rte_mbuf *m,
		  const struct ip_addr *group)
{
	const union link_addr link = target_group(out->iface->port, group);

	if (m != NULL)
		transmit_to_address(resolver->worker, out, m, RTE_ETHER_TYPE_IPV6, &link);
}

/* Fills in our link address, in the host's own form. The host is NULL if it goes to a group. */
static struct rte_mbuf *
build_for(struct worker_iface *out, struct nd_message *message, const struct neighbor_link *host)
{
	message->has_link = true;
	message->link.addr = port_link_addr(out->iface->port, host != NULL ? &host->addr : NULL);
	message->link.nd_form = host != NULL ? host->nd_form : RTE_PMD_IPOIB_ND_STANDARD;
	return build(out, message);
}

static void
send_message(struct resolver *resolver, struct worker_iface *out, struct nd_message message,
	     const struct neighbor_info *neighbor)
{
	struct rte_mbuf *m = build_for(out, &message, neighbor != NULL ? &neighbor->link : NULL);

	if (neighbor == NULL)
		transmit_to_group(resolver, out, m, &message.destination);
	else
		hosts_transmit(resolver, out, m, RTE_ETHER_TYPE_IPV6, neighbor);
}

void
nd_solicit(struct resolver *resolver, const struct neighbor_info *neighbor, bool unicast)
{
	struct worker_iface *out = &resolver->worker->ifaces[neighbor->key.iface];
	const struct ip_addr *host = &neighbor->key.addr, *own = iface_source_for(out->iface, host);

	send_message(resolver, out,
		     (struct nd_message){
			     .type = ND_NEIGHBOR_SOLICIT,
			     .source = *own,
			     .destination = unicast ? *host : ipv6_solicited_node(host),
			     .target = *host,
		     },
		     unicast ? neighbor : NULL);
}

static struct nd_message
advertisement(const struct ip_addr *own, const struct ip_addr *destination, uint8_t flags)
{
	return (struct nd_message){
		.type = ND_NEIGHBOR_ADVERT,
		.flags = ADVERT_ROUTER | ADVERT_OVERRIDE | flags,
		.source = *own,
		.destination = *destination,
		.target = *own,
	};
}

void
nd_announce(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own,
	    const struct neighbor_info *neighbor)
{
	send_message(
		resolver, out,
		advertisement(own, neighbor != NULL ? &neighbor->key.addr : &ipv6_all_nodes, 0),
		neighbor);
}

void
nd_probe_duplicate(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own)
{
	struct nd_message probe = {
		.type = ND_NEIGHBOR_SOLICIT,
		.source.family = AF_INET6,
		.destination = ipv6_solicited_node(own),
		.target = *own,
		.has_nonce = true,
	};

	memcpy(probe.nonce, resolver->nonce, sizeof(probe.nonce));
	transmit_to_group(resolver, out, build(out, &probe), &probe.destination);
}

void
nd_report_group(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own)
{
	const struct ip_addr group = ipv6_solicited_node(own), none = {.family = AF_INET6};
	const int link_local = config_iface_link_local(out->iface->config);
	struct rte_mbuf *m = out->iface->framing != FRAMING_IPOIB ? worker_alloc(out) : NULL;

	if (m == NULL)
		return;
	packet_set_length(m, mld_encode_report(iface_may_use(out->iface, link_local)
						       ? iface_address(out->iface, link_local)
						       : &none,
					       &group, packet_bytes(m, 0)));
	transmit_to_group(resolver, out, m, &mld_routers);
}

static enum drop
answer(struct resolver *resolver, struct worker_iface *in, const struct nd_message *question,
       struct rte_mbuf *m)
{
	const struct neighbor_key key = {question->source, in->iface->index};
	const struct neighbor_info *asker = neighbor_find(resolver->gateway->neighbors, &key);
	struct nd_message reply =
		advertisement(&question->target, &question->source, ADVERT_SOLICITED);
	enum drop fault = DROP_NONE;

	if (question->has_link && config_iface_subnet(in->iface->config, &key.addr) >= 0)
		asker = hosts_learn(resolver, &key, &question->link, false, m, &fault);
	if (asker != NULL && neighbor_is_resolved(asker->state)) {
		send_message(resolver, in, reply, asker);
	} else if (question->has_link) {
		m = build_for(in, &reply, &question->link);
		if (m != NULL)
			transmit_to_address(resolver->worker, in, m, RTE_ETHER_TYPE_IPV6,
					    &question->link.addr);
	} else {
		/* It will ask again, and be known by then. */
		neighbor_probe(resolver->gateway->neighbors, &key, resolver->worker->now);
	}
	return fault;
}

static enum drop
handle_solicitation(struct resolver *resolver, struct worker_iface *in,
		    const struct nd_message *message, struct rte_mbuf *m)
{
	const int own = config_iface_address(in->iface->config, &message->target);

	if (own < 0)
		return DROP_ND_OTHER_HOST;
	if (!ip_is_unspecified(&message->source))
		return iface_may_use(in->iface, own) ? answer(resolver, in, message, m)
						     : DROP_ADDRESS_NOT_USABLE;
	if (iface_may_use(in->iface, own))
		nd_announce(resolver, in, &message->target, NULL);
	addresses_probed(resolver, in->iface, own);
	return DROP_ND_ADDRESS_CONFLICT;
}

/* The answer to a unicast solicitation need not repeat the link address that it was sent to. */
static bool
may_omit_link(const struct neighbor_info *host, const struct nd_message *message)
{
	return neighbor_is_resolved(host->state) ||
	       (host->is_dead && link_addr_port(&host->link.addr) != 0 &&
		(message->flags & ADVERT_SOLICITED) != 0);
}

/* RFC 4861 7.2.5. It never adds a host. */
static enum drop
handle_advertisement(struct resolver *resolver, struct worker_iface *in,
		     const struct nd_message *message, struct rte_mbuf *m)
{
	const struct neighbor_key key = {message->target, in->iface->index};
	const struct neighbor_info *host = neighbor_find(resolver->gateway->neighbors, &key);
	struct neighbor_link link = message->link;
	enum drop fault;

	if (host == NULL)
		return DROP_ND_OTHER_HOST;
	if (!message->has_link && !may_omit_link(host, message))
		return DROP_ND_BAD_SENDER;
	if (!message->has_link)
		link = host->link;
	if (neighbor_is_resolved(host->state) && (message->flags & ADVERT_OVERRIDE) == 0 &&
	    !link_addr_equal(&link.addr, &host->link.addr))
		return DROP_ND_BAD_SENDER;
	hosts_learn(resolver, &key, &link, (message->flags & ADVERT_SOLICITED) != 0, m, &fault);
	return fault;
}

static struct ip_addr
sender_of(const struct nd_message *message)
{
	return message->type == ND_NEIGHBOR_SOLICIT ? message->source : message->target;
}

static enum drop
check_sender(struct resolver *resolver, const struct iface *iface, const struct nd_message *message,
	     struct rte_mbuf *m)
{
	const struct neighbor_key key = {sender_of(message), iface->index};
	const union link_addr *link = message->has_link ? &message->link.addr : NULL;
	const union link_addr own = port_link_addr(iface->port, NULL);
	const bool from_own_address = config_iface_has_address(iface->config, &message->source);

	/* The link address alone says nothing: the kernel behind a tap has the same one. */
	if ((message->has_nonce && memcmp(message->nonce, resolver->nonce, NONCE_SIZE) == 0) ||
	    (from_own_address && link != NULL && link_addr_equal(link, &own)))
		return DROP_ND_OWN_ECHO;
	if (link != NULL && !hosts_is_valid_link(iface, link))
		return DROP_ND_BAD_SENDER;
	if (config_iface_has_address(iface->config, &key.addr)) {
		addresses_conflict(resolver, iface, &key.addr, link);
		return DROP_ND_ADDRESS_CONFLICT;
	}
	return link == NULL || budget_allows_link(resolver, &key, link, m) ? DROP_NONE
									   : DROP_SENDER_LIMITED;
}

static bool
decode(const struct iface *in, const struct rte_mbuf *m, struct nd_message *message)
{
	struct rte_pmd_ipoib_info info;

	return nd_decode(port_ipoib_info(in->port, &info), packet_bytes(m, 0), m->data_len,
			 message);
}

bool
nd_read_sender(const struct iface *in, const struct rte_mbuf *m, struct ip_addr *sender)
{
	struct nd_message message;

	if (!decode(in, m, &message))
		return false;
	*sender = sender_of(&message);
	return true;
}

void
nd_receive(struct resolver *resolver, struct worker_iface *in, struct rte_mbuf *m)
{
	struct nd_message message;
	enum drop fault = DROP_ND_MALFORMED;

	worker_count(in, COUNT_ND_RECEIVED);
	if (decode(in->iface, m, &message))
		fault = check_sender(resolver, in->iface, &message, m);
	if (fault == DROP_NONE)
		fault = message.type == ND_NEIGHBOR_SOLICIT
				? handle_solicitation(resolver, in, &message, m)
				: handle_advertisement(resolver, in, &message, m);
	if (fault == DROP_NONE)
		rte_pktmbuf_free(m);
	else
		worker_drop(in, m, fault);
}
