/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <poll.h>

#include <rte_arp.h>
#include <rte_ip.h>

#include "rig.h"
#include "start_eal.h"

#define SEND_PERIOD 0.01
/* A longer time between two arrivals is an interruption, even if nothing was lost. */
#define PAUSE 0.25
#define SHORT_LEN 100
#define LONG_LEN 3000
#define PROTOCOL 253
#define MAX_FLOWS 32

struct payload {
	struct rte_ipv4_hdr ip;
	uint32_t flow;
	uint32_t number;
};

struct rte_mempool *pool;
struct end ends[SIDES][KINDS];
struct flow flows[2][KINDS];
struct verbs_host adapters[SIDES];
double last_event;

static struct rte_pmd_ipoib_mbuf_layout layout;
static struct flow further_flows[MAX_FLOWS];
static struct flow *all_flows[MAX_FLOWS];
static uint32_t flow_count;

static bool
is_ethernet(const struct end *end)
{
	return end->kind == ETHERNET_UD || end->kind == ETHERNET_RC;
}

static bool
is_connected(const struct end *end)
{
	return end->kind == NATIVE_RC || end->kind == ETHERNET_RC || end->kind == PORTABLE_RC;
}

static rte_be32_t
ip_of(const struct end *end)
{
	return rte_cpu_to_be_32(RTE_IPV4(192u, 0, 2, 1 + end->side * KINDS + end->kind));
}

double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

struct end *
end_create(enum side side, enum kind kind, const char *devargs)
{
	static const char *const kinds[] = {"framing=native",
					    "framing=native,mode=connected",
					    "framing=ethernet",
					    "framing=ethernet,mode=connected",
					    "framing=native,datapath=verbs",
					    "framing=native,datapath=verbs,mode=connected"};
	struct end *end = &ends[side][kind];
	char all[128];
	char name[32];

	snprintf(name, sizeof(name), "net_ipoib%d", side * KINDS + kind);
	snprintf(all, sizeof(all), "ibdev=mlx5_%d,%s%s%s", side, kinds[kind],
		 *devargs != '\0' ? "," : "", devargs);
	*end = (struct end){port_probe(name, all), true, false, side, kind, {0}};
	port_configure(end->port, pool, 256);
	return end;
}

struct end *
end_open(enum side side, enum kind kind, const char *devargs)
{
	struct end *end = end_create(side, kind, devargs);
	struct rte_pmd_ipoib_info info;

	port_start(end->port);
	end->is_polled = true;
	info = port_info(end->port);
	require(rte_pmd_ipoib_group_of_ipv4(&info,
					    rte_cpu_to_be_32(RTE_IPV4(233u, 252, 0, end->port)),
					    &end->group) == 0);
	require(rte_pmd_ipoib_group_join(end->port, &end->group) == 0);
	return end;
}

static struct flow *
add_flow(struct flow *flow, struct end *from, struct end *to)
{
	const struct rte_pmd_ipoib_addr addr = port_info(to->port).addr;

	require(flow_count < MAX_FLOWS);
	*flow = (struct flow){.from = from, .to = to};
	all_flows[flow_count++] = flow;
	if (!is_ethernet(from))
		require(rte_pmd_ipoib_peer_open(from->port, &addr, &flow->peer) == 0);
	return flow;
}

struct flow *
flow_open(struct end *from, struct end *to)
{
	return add_flow(&further_flows[flow_count], from, to);
}

/* Returns where the link header ends. */
static void *
start_packet(struct rte_mbuf *m, const struct end *from, const struct rte_ether_addr *to,
	     uint16_t type, uint32_t len)
{
	const uint32_t header = is_ethernet(from) ? RTE_ETHER_HDR_LEN : 4;
	uint8_t *bytes = (uint8_t *)rte_pktmbuf_append(m, header + len);
	const rte_be16_t wire_type = rte_cpu_to_be_16(type);

	require(bytes != NULL);
	memset(bytes, 0, header + len);
	memcpy(bytes + (is_ethernet(from) ? 2 * RTE_ETHER_ADDR_LEN : 0), &wire_type, 2);
	if (is_ethernet(from) && to != NULL)
		memcpy(bytes, to, sizeof(*to));
	else if (is_ethernet(from))
		memset(bytes, 0xff, sizeof(*to));
	return bytes + header;
}

static bool
transmit(const struct end *from, struct rte_mbuf *m)
{
	if (rte_eth_tx_burst(from->port, 0, &m, 1) == 1)
		return true;
	rte_pktmbuf_free(m);
	return false;
}

bool
flow_send(struct flow *flow)
{
	const uint32_t len =
		is_connected(flow->from) && is_connected(flow->to) && !flow->is_broadcast
			? LONG_LEN
			: SHORT_LEN;
	struct payload payload = {
		.ip = {.version_ihl = RTE_IPV4_VHL_DEF,
		       .total_length = rte_cpu_to_be_16(len),
		       .next_proto_id = PROTOCOL,
		       .src_addr = ip_of(flow->from),
		       .dst_addr = flow->is_broadcast ? UINT32_MAX : ip_of(flow->to)},
		.number = flow->sent,
	};
	struct rte_mbuf *m = rte_pktmbuf_alloc(pool);

	require(m != NULL);
	while (all_flows[payload.flow] != flow)
		payload.flow++;
	memcpy(start_packet(m, flow->from, flow->is_broadcast ? NULL : &flow->mac,
			    RTE_ETHER_TYPE_IPV4, len),
	       &payload, sizeof(payload));
	*rte_pmd_ipoib_mbuf_peer(m, &layout) =
		flow->is_broadcast ? RTE_PMD_IPOIB_PEER_BROADCAST : flow->peer;
	if (!transmit(flow->from, m))
		return false;
	flow->sent++;
	return true;
}

static void
send_arp_message(const struct end *from, const struct rte_ether_addr *to, rte_be32_t target)
{
	struct rte_arp_hdr arp = {
		RTE_BE16(RTE_ARP_HRD_ETHER),
		RTE_BE16(RTE_ETHER_TYPE_IPV4),
		RTE_ETHER_ADDR_LEN,
		sizeof(target),
		rte_cpu_to_be_16(to != NULL ? RTE_ARP_OP_REPLY : RTE_ARP_OP_REQUEST),
		{.arp_sip = ip_of(from), .arp_tip = target},
	};
	struct rte_mbuf *m = rte_pktmbuf_alloc(pool);

	require(m != NULL && rte_eth_macaddr_get(from->port, &arp.arp_data.arp_sha) == 0);
	if (to != NULL)
		arp.arp_data.arp_tha = *to;
	memcpy(start_packet(m, from, to, RTE_ETHER_TYPE_ARP, sizeof(arp)), &arp, sizeof(arp));
	transmit(from, m);
}

void
send_arp(struct end *from, const struct end *asked)
{
	send_arp_message(from, NULL, ip_of(asked));
}

/* Every request for the end's address is answered, as an IP stack would. */
static void
on_arp(const struct end *end, const struct rte_arp_hdr *arp)
{
	struct flow *flow = &flows[end->side == B][end->kind];

	if (arp->arp_data.arp_tip != ip_of(end))
		return;
	if (flow->from == end && arp->arp_data.arp_sip == ip_of(flow->to))
		flow->mac = arp->arp_data.arp_sha;
	if (arp->arp_opcode == RTE_BE16(RTE_ARP_OP_REQUEST))
		send_arp_message(end, &arp->arp_data.arp_sha, arp->arp_data.arp_sip);
}

static void
on_packet(const struct end *end, const struct rte_mbuf *m)
{
	const struct rte_ether_hdr *frame = rte_pktmbuf_mtod(m, const struct rte_ether_hdr *);
	const uint8_t *bytes = (const uint8_t *)frame + (is_ethernet(end) ? sizeof(*frame) : 4);
	struct payload payload;
	struct flow *flow;

	if (is_ethernet(end) && frame->ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		on_arp(end, (const struct rte_arp_hdr *)bytes);
	memcpy(&payload, bytes, sizeof(payload));
	if (payload.ip.version_ihl != RTE_IPV4_VHL_DEF || payload.ip.next_proto_id != PROTOCOL)
		return;
	require(payload.flow < flow_count);
	flow = all_flows[payload.flow];
	require(flow->to == end || flow->is_broadcast);
	if (flow->to != end)
		return;
	require(payload.number >= flow->next);
	if (payload.number != flow->next || now() - flow->last_arrival > PAUSE)
		flow->resumed = now();
	flow->last_arrival = now();
	flow->next = payload.number + 1;
	flow->received++;
	flow->source = frame->src_addr;
}

static void
receive_on(const struct end *end)
{
	struct rte_mbuf *pkts[32];
	const uint16_t count = rte_eth_rx_burst(end->port, 0, pkts, RTE_DIM(pkts));

	for (uint16_t i = 0; i < count; i++)
		on_packet(end, pkts[i]);
	rte_pktmbuf_free_bulk(pkts, count);
}

bool
pump(void)
{
	static double next_send;
	struct ibv_async_event event;

	for (enum side side = A; side < SIDES; side++)
		for (enum kind kind = 0; kind < KINDS; kind++)
			if (ends[side][kind].is_polled)
				receive_on(&ends[side][kind]);
	if (now() < next_send)
		return true;
	next_send = now() + SEND_PERIOD;
	for (enum side side = A; side < SIDES; side++) {
		while (ibv_get_async_event(adapters[side].context, &event) == 0) {
			ibv_ack_async_event(&event);
			last_event = now();
		}
	}
	for (uint32_t i = 0; i < flow_count; i++)
		if (all_flows[i]->runs)
			flow_send(all_flows[i]);
	return true;
}

bool
nap(void)
{
	usleep(4000);
	return false;
}

static unsigned long
number_from(const char *command)
{
	FILE *output = popen(command, "r");
	char line[256] = "";

	require(output != NULL);
	pump_until(poll(&(struct pollfd){fileno(output), POLLIN, 0}, 1, 0) == 1);
	require(fgets(line, sizeof(line), output) != NULL && pclose(output) == 0);
	return strtoul(line, NULL, 10);
}

void
run(const char *command)
{
	char script[512];

	snprintf(script, sizeof(script), "{ %s; } >&2 && echo 0", command);
	number_from(script);
}

unsigned long
status_number(const char *jq_filter)
{
	char command[256];

	snprintf(command, sizeof(command), "softib status --json | jq -e '%s'", jq_filter);
	return number_from(command);
}

void
set_flows(enum side from, bool run)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		flows[from][kind].runs = run && flows[from][kind].from != NULL;
}

struct rte_pmd_ipoib_peer_info
flow_peer(const struct flow *flow)
{
	rte_pmd_ipoib_peer_t peer = flow->peer;
	struct rte_pmd_ipoib_peer_info info;

	if (is_ethernet(flow->from))
		require(rte_pmd_ipoib_peer_of_mac(flow->from->port, &flow->mac, &peer) == 0);
	require(rte_pmd_ipoib_peer_info_get(flow->from->port, peer, &info) == 0);
	return info;
}

void
expect_traffic(void)
{
	for (uint32_t i = 0; i < flow_count; i++) {
		const struct flow *flow = all_flows[i];
		const uint32_t first = flow->sent;

		if (flow->runs)
			pump_until(flow->next > first + 1);
	}
}

void
expect_recovery(const char *what, double since, double limit)
{
	double took[2] = {0};

	expect_traffic();
	for (uint32_t i = 0; i < flow_count; i++) {
		const struct flow *flow = all_flows[i];
		double *of_mode = &took[is_connected(flow->from)];

		if (flow->runs)
			*of_mode = RTE_MAX(*of_mode, flow->resumed - since);
	}
	printf("measured: %s: datagram %.2f s, connected %.2f s\n", what, took[0], took[1]);
	assert_true(took[0] < limit && took[1] < limit);
}

uint32_t
packets_lost(void)
{
	uint32_t lost = 0;

	expect_traffic();
	for (enum side side = A; side <= B; side++)
		for (enum kind kind = 0; kind < KINDS; kind++)
			lost += flows[side][kind].next - flows[side][kind].received;
	return lost;
}

void
expect_broadcasts(void)
{
	const uint32_t first = flow_count;

	for (enum kind kind = 0; kind < KINDS; kind++) {
		for (enum side side = A; side <= B; side++) {
			struct flow *flow = &further_flows[flow_count];

			require(flow_count < MAX_FLOWS);
			*flow = (struct flow){&ends[side][kind], &ends[!side][kind], .runs = true,
					      .is_broadcast = true};
			all_flows[flow_count++] = flow;
		}
	}
	for (uint32_t i = first; i < flow_count; i++) {
		pump_until(all_flows[i]->received > 0);
		all_flows[i]->runs = false;
	}
}

void
pairs_open(const char *devargs)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct end *a = end_open(A, kind, devargs);
		struct end *b = end_open(B, kind, devargs);

		add_flow(&flows[A][kind], a, b);
		add_flow(&flows[B][kind], b, a);
		/* A join is answered before the switches know of it, so a request may be lost. */
		while (is_ethernet(a) && rte_is_zero_ether_addr(&flows[A][kind].mac)) {
			const double again = now() + 1;

			send_arp(a, b);
			pump_until(!rte_is_zero_ether_addr(&flows[A][kind].mac) || now() > again);
		}
	}
	set_flows(A, true);
	set_flows(B, true);
	expect_traffic();
}

int
rig_set_up(void **state __rte_unused)
{
	pool = pool_create("pool", 12287, 4224);
	require(rte_pmd_ipoib_mbuf_layout_get(&layout) == 0);
	for (enum side side = A; side < SIDES; side++) {
		struct verbs_host *adapter = &adapters[side];
		char name[16];

		snprintf(name, sizeof(name), "mlx5_%d", side);
		adapter->context = verbs_open(name, &adapter->gid, &adapter->lid);
		require(fcntl(adapter->context->async_fd, F_SETFL, O_NONBLOCK) == 0);
	}
	return 0;
}

/* For the log of a test that has failed. */
static void
print_state(const struct end *end)
{
	struct rte_eth_xstat_name names[256];
	struct rte_eth_xstat values[RTE_DIM(names)];
	const int count = rte_eth_xstats_get(end->port, values, RTE_DIM(values));

	rte_eth_xstats_get_names(end->port, names, RTE_DIM(names));
	printf("net_ipoib%d:", end->side * KINDS + end->kind);
	for (int i = 0; i < count && count <= (int)RTE_DIM(values); i++)
		if (values[i].value != 0 && strstr(names[i].name, "_q0_") == NULL &&
		    strstr(names[i].name, "bytes") == NULL)
			printf(" %s=%" PRIu64, names[i].name, values[i].value);
	putchar('\n');
}

int
rig_tear_down(void **state __rte_unused)
{
	for (enum side side = A; side < SIDES; side++) {
		for (enum kind kind = 0; kind < KINDS; kind++) {
			if (!ends[side][kind].is_open)
				continue;
			print_state(&ends[side][kind]);
			port_remove(ends[side][kind].port);
		}
		ibv_close_device(adapters[side].context);
	}
	memset(ends, 0, sizeof(ends));
	memset(flows, 0, sizeof(flows));
	flow_count = 0;
	pool_destroy(pool);
	return system("softib fault a clear");
}

/* The argument names the cases to run, with wildcards. */
int
main(int argc, char **argv)
{
	int failures;

	if (argc != 2)
		return EXIT_FAILURE;
	setlinebuf(stdout);
	cmocka_set_test_filter(argv[1]);
	start_eal();
	failures = _cmocka_run_group_tests("fabric", fabric_cases, fabric_case_count, NULL, NULL) +
		   _cmocka_run_group_tests("pressure", pressure_cases, pressure_case_count, NULL,
					   NULL);
	rte_eal_cleanup();
	return failures;
}
