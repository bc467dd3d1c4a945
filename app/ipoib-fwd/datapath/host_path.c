/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/host_path.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <rte_jhash.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "datapath/output.h"
#include "datapath/transmit.h"
#include "tables/target.h"

#define PROTOCOL_VRRP 112
#define BGP_PORT 179
#define BFD_PORT 3784

const struct ip_addr vrrp_ipv4_group = {.family = AF_INET, .bytes = {224, 0, 0, 18}};
const struct ip_addr vrrp_ipv6_group = {.family = AF_INET6, .bytes = {0xff, 0x02, [15] = 0x12}};

/* NULL unless the packet has so much of that protocol's header in its first mbuf. */
static const void *
header_of(const struct rte_mbuf *m, uint8_t protocol, size_t size)
{
	const struct ip_payload payload = packet_payload(m);

	if (payload.protocol != protocol || payload.is_fragment || payload.offset == 0 ||
	    payload.offset + size > m->data_len)
		return NULL;
	return packet_bytes(m, payload.offset);
}

/* The same in both directions of a BGP or BFD session. 0 for any other packet. */
static uint32_t
session_hash(const struct host_queues *queues, const struct rte_mbuf *m, bool from_kernel)
{
	const struct rte_tcp_hdr *tcp = header_of(m, IPPROTO_TCP, sizeof(*tcp));
	const struct rte_udp_hdr *udp = header_of(m, IPPROTO_UDP, sizeof(*udp));
	struct {
		struct ip_addr peer;
		uint32_t ports[2]; /* the peer's first; the hash reads whole words */
	} key = {from_kernel ? packet_destination(m) : packet_source(m), {0, 0}};

	if (tcp != NULL &&
	    (tcp->src_port == RTE_BE16(BGP_PORT) || tcp->dst_port == RTE_BE16(BGP_PORT))) {
		key.ports[from_kernel] = tcp->src_port;
		key.ports[!from_kernel] = tcp->dst_port;
	} else if (udp == NULL || udp->dst_port != RTE_BE16(BFD_PORT)) {
		return 0;
	}
	return rte_jhash(&key, sizeof(key), queues->session_seed) | 1u << 31;
}

static bool
knows_session(const struct host_queues *queues, uint32_t hash)
{
	const uint32_t *bucket = queues->sessions[hash % HOST_SESSION_BUCKETS];

	for (int way = 0; hash != 0 && way < HOST_SESSION_WAYS; way++) {
		if (__atomic_load_n(&bucket[way], __ATOMIC_RELAXED) == hash)
			return true;
	}
	return false;
}

/* Anybody can draw an acknowledgement or a reset. Only a daemon's peer gets a SYN or data. */
static void
note_session(struct host_queues *queues, const struct rte_mbuf *m)
{
	const struct rte_tcp_hdr *tcp = header_of(m, IPPROTO_TCP, sizeof(*tcp));
	const uint32_t hash = session_hash(queues, m, true);
	uint32_t *bucket = queues->sessions[hash % HOST_SESSION_BUCKETS];

	if (hash == 0 || knows_session(queues, hash) ||
	    (tcp != NULL && (tcp->tcp_flags & RTE_TCP_PSH_FLAG) == 0 &&
	     (tcp->tcp_flags & (RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG)) != RTE_TCP_SYN_FLAG))
		return;
	for (int way = HOST_SESSION_WAYS - 1; way >= 0; way--)
		__atomic_store_n(&bucket[way], way > 0 ? bucket[way - 1] : hash, __ATOMIC_RELAXED);
}

static bool
is_vrrp(const struct rte_mbuf *m)
{
	return header_of(m, PROTOCOL_VRRP, 1) != NULL && packet_hop_limit(m) == ON_LINK_HOP_LIMIT;
}

static enum host_class
classify(const struct host_queues *queues, const struct rte_mbuf *m)
{
	if (is_vrrp(m))
		return HOST_VRRP;
	return knows_session(queues, session_hash(queues, m, false)) ? HOST_SESSION : HOST_OTHER;
}

static enum drop
enqueue(struct worker *worker, struct worker_iface *in, const struct iface *twin,
	const struct rte_mbuf *m)
{
	const struct config_host *rates = &worker->plan->config->host;
	struct host_queues *queues = worker->gateway->host_queues;
	const enum host_class kind = classify(queues, m);
	struct fair_limiter *limiter = &in->host_limiters[kind];
	const struct ip_addr source = packet_source(m);
	struct host_packet *packet;

	if (m->pkt_len > HOST_PACKET_ROOM)
		return DROP_HOST_TOO_LONG;
	fair_limiter_set(limiter, kind == HOST_OTHER ? rates->rate : rates->routing_rate,
			 HOST_QUEUE_SIZE);
	if (!fair_limiter_allows(limiter, &worker->host_shares, &source))
		return kind == HOST_OTHER ? DROP_HOST_RATE_LIMITED : DROP_HOST_ROUTING_LIMITED;
	packet = host_queue_take(&queues->up[kind], in->iface, &source);
	if (packet == NULL)
		return DROP_HOST_QUEUE_FULL;
	packet->iface = twin->index;
	packet->length = m->pkt_len;
	packet_copy_out(m, 0, m->pkt_len, packet->bytes);
	host_ring_put(queues->up[kind].full, packet);
	host_queues_wake(queues);
	return DROP_NONE;
}

static void
copy_up(struct worker *worker, struct worker_iface *in, const struct iface *twin,
	const struct rte_mbuf *m)
{
	const enum drop fault = enqueue(worker, in, twin, m);

	if (fault == DROP_NONE)
		worker_count(in, COUNT_TO_HOST);
	else
		worker_drop(in, NULL, fault);
}

static bool
is_ping(const struct rte_mbuf *m)
{
	const bool is_ipv6 = packet_is_ipv6(m);
	const uint8_t *type = header_of(m, is_ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP, 1);

	return type != NULL && *type == (is_ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO);
}

/* The gateway goes on answering pings, since it may have routes that the kernel lacks. */
bool
host_path_take(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const struct ip_addr own = packet_destination(m);
	const struct iface *owner = in->iface;

	if (worker->plan->merger == NULL || is_ping(m))
		return false;
	if (!config_iface_has_address(owner->config, &own))
		owner = plan_find_owner(worker->plan, in->iface->routes, &own);
	if (owner == NULL || !config_iface_has_twin(owner->config))
		return false;
	copy_up(worker, in, config_iface_has_twin(in->iface->config) ? in->iface : owner, m);
	rte_pktmbuf_free(m);
	return true;
}

bool
host_path_wants_group(const struct iface *in, const struct ip_addr *group)
{
	return config_iface_has_twin(in->config) &&
	       ip_addr_equal(group, ip_is_v6(group) ? &vrrp_ipv6_group : &vrrp_ipv4_group);
}

void
host_path_take_group(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	copy_up(worker, in, in->iface, m);
	rte_pktmbuf_free(m);
}

void
host_path_show(struct worker *worker, struct worker_iface *in, const struct rte_mbuf *m)
{
	if (config_iface_has_twin(in->iface->config))
		copy_up(worker, in, in->iface, m);
}

/* A packet socket can write anything to a twin. */
static enum drop
check(const struct rte_mbuf *m)
{
	enum drop fault;
	uint8_t offset;

	if (packet_is_ipv6(m))
		return ipv6_check(ipv6_header(m), m->data_len, m->pkt_len);
	fault = ipv4_check(ipv4_header(m), m->data_len, m->pkt_len);
	return fault != DROP_NONE ? fault : ipv4_check_options(ipv4_header(m), &offset);
}

static void
send_to_many(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
	     const struct ip_addr *group)
{
	const uint16_t type = ip_is_v6(group) ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4;

	if (!iface_is_up(out->iface)) {
		worker_drop(out, m, DROP_LINK_DOWN);
	} else if (m->pkt_len > target_group_mtu(out->iface)) {
		worker_drop(out, m, DROP_TOO_BIG);
	} else if (ip_is_v6(group) || IN_MULTICAST(rte_be_to_cpu_32(group->v4))) {
		const union link_addr link = target_group(out->iface->port, group);

		transmit_to_address(worker, out, m, type, &link);
	} else {
		transmit_packet(worker, out, m, type, target_broadcast(out->iface));
	}
}

/* A twin does not tell the kernel's next hop, so the gateway's own table chooses again. */
static void
route(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m)
{
	const struct ip_addr destination = packet_destination(m);
	const enum route_type type =
		route_lookup(worker->plan, out->iface->routes, &destination)->type;

	packet_set_origin(m, ORIGIN_KERNEL, out->iface->index);
	note_session(worker->gateway->host_queues, m);
	if (type == ROUTE_NOT_UNICAST)
		send_to_many(worker, out, m, &destination);
	else
		output_own(worker, out, ORIGIN_KERNEL, m);
}

static void
send_down(struct worker *worker, const struct host_packet *packet)
{
	struct worker_iface *out = &worker->ifaces[packet->iface];
	struct rte_mbuf *m = worker_alloc(out);
	enum drop fault = DROP_HOST_TOO_LONG;

	worker_count(out, COUNT_FROM_HOST);
	if (m == NULL)
		return;
	if (packet->length <= HOST_PACKET_ROOM && packet->length <= rte_pktmbuf_tailroom(m)) {
		memcpy(rte_pktmbuf_append(m, packet->length), packet->bytes, packet->length);
		fault = check(m);
	}
	if (fault == DROP_NONE)
		route(worker, out, m);
	else
		worker_drop(out, m, fault);
}

unsigned int
host_path_send(struct worker *worker)
{
	struct host_queues *queues = gateway_host_queues(worker->gateway);
	struct host_packet *packet;
	unsigned int count = 0;

	while (queues != NULL && count < BURST_SIZE &&
	       (packet = host_ring_take(queues->down.full)) != NULL) {
		send_down(worker, packet);
		host_ring_put(queues->down.empty, packet);
		count++;
	}
	return count;
}
