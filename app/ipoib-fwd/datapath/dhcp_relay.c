/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/dhcp_relay.h"

#include <rte_arp.h>
#include <rte_udp.h>

#include "datapath/output.h"
#include "datapath/relay.h"
#include "datapath/transmit.h"
#include "tables/target.h"
#include "wire/dhcp.h"

#define MAX_HOPS 16

struct dhcp_datagram {
	struct rte_udp_hdr udp;
	struct dhcp_header dhcp;
} __attribute__((packed));

static struct dhcp_datagram *
datagram_of(const struct rte_mbuf *m)
{
	return (struct dhcp_datagram *)packet_bytes(m, rte_ipv4_hdr_len(ipv4_header(m)));
}

static bool
is_sound(const struct rte_mbuf *m)
{
	const uint16_t size = m->data_len - rte_ipv4_hdr_len(ipv4_header(m));
	const struct dhcp_datagram *datagram = datagram_of(m);

	return m->nb_segs == 1 && size >= sizeof(*datagram) &&
	       rte_be_to_cpu_16(datagram->udp.dgram_len) == size &&
	       (datagram->udp.dgram_cksum == 0 ||
		rte_ipv4_udptcp_cksum_verify(ipv4_header(m), datagram) == 0);
}

/* Gives the message new IP and UDP headers. */
static void
readdress(struct worker *worker, struct rte_mbuf *m, rte_be32_t source, rte_be32_t destination,
	  uint16_t port)
{
	struct dhcp_datagram *datagram = datagram_of(m);

	rte_pktmbuf_adj(m, rte_ipv4_hdr_len(ipv4_header(m)) - sizeof(struct rte_ipv4_hdr));
	output_write_ipv4_header(worker, m, source, destination, IPPROTO_UDP, 0);
	datagram->udp.src_port = RTE_BE16(DHCP_SERVER_PORT);
	datagram->udp.dst_port = rte_cpu_to_be_16(port);
	datagram->udp.dgram_cksum = 0;
	datagram->udp.dgram_cksum = rte_ipv4_udptcp_cksum(ipv4_header(m), datagram);
}

static void
relay_request(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const struct config_iface *config = in->iface->config;
	const rte_be32_t own = iface_address(in->iface, config_iface_first(config, AF_INET))->v4;
	struct dhcp_header *dhcp = &datagram_of(m)->dhcp;

	if (dhcp->hops++ >= MAX_HOPS) {
		worker_drop(in, m, DROP_DHCP_TOO_MANY_HOPS);
		return;
	}
	if (dhcp->relay_ip == 0)
		dhcp->relay_ip = own;
	worker_count(in, COUNT_DHCP_REQUESTS_RELAYED);
	for (unsigned int i = 0; i < config->dhcp_server_count; i++) {
		struct rte_mbuf *copy = rte_pktmbuf_copy(m, m->pool, 0, UINT32_MAX);

		if (copy == NULL) {
			worker_drop(in, NULL, DROP_NO_MBUF);
			continue;
		}
		readdress(worker, copy, own, config->dhcp_servers[i].prefix.addr.v4,
			  DHCP_SERVER_PORT);
		output_own(worker, in, ORIGIN_GATEWAY, copy);
	}
	rte_pktmbuf_free(m);
}

/* An IPoIB client's message does not hold its link address, so only a broadcast reaches it. */
static void
relay_reply(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m)
{
	const struct dhcp_header *dhcp = &datagram_of(m)->dhcp;
	const bool by_mac = out->iface->framing != FRAMING_IPOIB && dhcp->your_ip != 0 &&
			    (dhcp->flags & RTE_BE16(DHCP_FLAG_BROADCAST)) == 0 &&
			    dhcp->hardware_type == RTE_ARP_HRD_ETHER &&
			    dhcp->hardware_length == RTE_ETHER_ADDR_LEN;

	if (!iface_is_up(out->iface) || m->pkt_len > target_group_mtu(out->iface)) {
		worker_drop(out, m, iface_is_up(out->iface) ? DROP_TOO_BIG : DROP_LINK_DOWN);
		return;
	}
	readdress(worker, m, dhcp->relay_ip, by_mac ? dhcp->your_ip : INADDR_BROADCAST,
		  DHCP_CLIENT_PORT);
	worker_count(out, COUNT_DHCP_REPLIES_RELAYED);
	transmit_packet(worker, out, m, RTE_ETHER_TYPE_IPV4,
			by_mac ? target_of_mac(dhcp->client_hardware)
			       : target_broadcast(out->iface));
}

/* A server that was asked at a floating address may answer from its own, and name the first. */
static const struct ip_addr *
find_server(const struct config_iface *config, const struct rte_mbuf *reply)
{
	const struct dhcp_datagram *datagram = datagram_of(reply);
	const rte_be32_t named = dhcp_server_id(
		&datagram->dhcp, rte_be_to_cpu_16(datagram->udp.dgram_len) - sizeof(datagram->udp));
	const struct ip_addr *server = NULL;

	for (unsigned int i = 0; i < config->dhcp_server_count; i++) {
		const struct ip_addr *listed = &config->dhcp_servers[i].prefix.addr;

		if (listed->v4 == ipv4_header(reply)->src_addr)
			return listed;
		if (listed->v4 == named)
			server = listed;
	}
	return server;
}

/* Any host can put a server's address into a reply, so its way here has to vouch for it. */
static bool
came_from(const struct worker *worker, const struct worker_iface *in,
	  const struct worker_iface *out, struct rte_mbuf *reply, const struct ip_addr *server)
{
	const struct plan *plan = worker->plan;

	if (!route_uses_iface(plan, route_lookup(plan, in->iface->routes, server),
			      in->iface->index))
		return false;
	/* A limited member must not reach the others by posing as a server in their partition. */
	return in->framing != FRAMING_IPOIB || in->guarded_link != out->link ||
	       relay_came_from(worker, in->iface, reply, server);
}

/* The relay's address in a reply names the interface, and so the partition, of its client. */
static void
find_client(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const struct ip_addr relay = ip_addr_v4(datagram_of(m)->dhcp.relay_ip);
	const struct plan *plan = worker->plan;

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];
		struct worker_iface *out = &worker->ifaces[iface->index];
		const struct ip_addr *server = NULL;

		if (iface->routes == in->iface->routes &&
		    config_iface_has_address(iface->config, &relay))
			server = find_server(iface->config, m);
		if (server == NULL)
			continue;
		if (came_from(worker, in, out, m, server))
			relay_reply(worker, out, m);
		else
			worker_drop(in, m, DROP_DHCP_WRONG_INTERFACE);
		return;
	}
	worker_drop(in, m, DROP_DHCP_UNKNOWN_SERVER);
}

bool
dhcp_relay_wants(const struct iface *in, const struct rte_mbuf *m)
{
	const struct rte_ipv4_hdr *ip = ipv4_header(m);
	const struct dhcp_datagram *datagram = datagram_of(m);

	return ip->next_proto_id == IPPROTO_UDP && !ipv4_is_fragment(ip) &&
	       m->data_len > rte_ipv4_hdr_len(ip) + sizeof(datagram->udp) &&
	       datagram->udp.dst_port == RTE_BE16(DHCP_SERVER_PORT) &&
	       (datagram->dhcp.op == DHCP_OP_REPLY || in->config->dhcp_server_count > 0);
}

void
dhcp_relay_take(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const uint8_t op = datagram_of(m)->dhcp.op;

	if (!is_sound(m) || (op != DHCP_OP_REPLY && op != DHCP_OP_REQUEST))
		worker_drop(in, m, DROP_DHCP_MALFORMED);
	else if (op == DHCP_OP_REPLY)
		find_client(worker, in, m);
	else
		relay_request(worker, in, m);
}
