/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_udp.h>

#include "check.h"
#include "packets.h"

#define DATAGRAM_MTU 2044
#define DISCARD_PORT 9
/* More than a flow sends in a minute. */
#define REMEMBERED 16384

/* The counts are relaxed, so that they order nothing which the driver should have ordered. */
#define PEEK(count) atomic_load_explicit(&(count), memory_order_relaxed)
#define BUMP(count) atomic_fetch_add_explicit(&(count), 1, memory_order_relaxed)

struct head {
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	struct flow flow;
	uint32_t number;
};

static struct record {
	_Atomic uint32_t written; /* a group's count is kept in its sender's own record */
	_Atomic uint32_t latest;
	uint32_t mark;
	_Atomic uint32_t arrived[REMEMBERED];
} records[FLOW_KINDS][NODES][QUEUES][NODES];

static uint8_t noise[2 * CONNECTED_MTU];
static _Atomic uint64_t intact, reported;

void
packets_init(void)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = next_random(&seed);
}

static struct record *
record_at(struct flow flow, unsigned int node)
{
	return &records[flow.kind][flow.from][flow.queue][node];
}

static struct record *
record_at_sender(struct flow flow)
{
	return record_at(flow, flow_is_unicast(flow) ? flow.to : flow.from);
}

static uint32_t
length_for(struct flow flow, uint64_t *seed)
{
	const uint32_t longest = next_random(seed) % 4 == 0 ? DATAGRAM_MTU : 200;

	if (flow.kind == LONG_UNICAST)
		return CONNECTED_MTU - next_random(seed) % (CONNECTED_MTU - DATAGRAM_MTU);
	return sizeof(struct head) + next_random(seed) % (longest + 1 - sizeof(struct head));
}

static uint32_t
compose(struct flow flow, uint32_t number, uint8_t *bytes)
{
	uint64_t seed = (uint64_t)number << 32 | flow.kind << 24 | flow.from << 16 |
			flow.queue << 8 | flow.to;
	const uint32_t len = length_for(flow, &seed);
	const struct head head = {
		.ip.version_ihl = RTE_IPV4_VHL_DEF,
		.ip.total_length = rte_cpu_to_be_16(len),
		.ip.time_to_live = 1,
		.ip.next_proto_id = IPPROTO_UDP,
		.ip.src_addr = ip_of_node(flow.from),
		.ip.dst_addr = flow_is_unicast(flow)	? ip_of_node(flow.to)
			       : flow.kind == MULTICAST ? RTE_BE32(GROUP_IP)
							: UINT32_MAX,
		.udp.dst_port = RTE_BE16(DISCARD_PORT),
		.udp.dgram_len = rte_cpu_to_be_16(len - sizeof(head.ip)),
		.flow = flow,
		.number = number,
	};

	memcpy(bytes, &head, sizeof(head));
	memcpy(bytes + sizeof(head), &noise[next_random(&seed) % CONNECTED_MTU],
	       len - sizeof(head));
	return len;
}

uint32_t
packet_write(struct flow flow, uint8_t *bytes)
{
	return compose(flow, BUMP(record_at_sender(flow)->written) + 1, bytes);
}

void
packet_report(const struct node *receiver, const char *fault)
{
	printf("n%u got a packet that %s\n", receiver->index, fault);
	BUMP(reported);
}

static bool
is_intact(const uint8_t *bytes, uint32_t len, struct head *head)
{
	uint8_t expected[CONNECTED_MTU];

	if (len < sizeof(*head))
		return false;
	memcpy(head, bytes, sizeof(*head));
	return head->flow.kind < FLOW_KINDS && head->flow.from < NODES &&
	       head->flow.queue < QUEUES && compose(head->flow, head->number, expected) == len &&
	       memcmp(bytes, expected, len) == 0;
}

void
packet_check(const struct node *receiver, const uint8_t *bytes, uint32_t len)
{
	struct record *record;
	struct head head;

	if (!is_intact(bytes, len, &head)) {
		packet_report(receiver, "is damaged");
		return;
	}
	record = record_at(head.flow, receiver->index);
	if (flow_is_unicast(head.flow) ? head.flow.to != receiver->index
				       : head.flow.from == receiver->index)
		packet_report(receiver, "was not meant for it");
	else if (atomic_exchange_explicit(&record->arrived[head.number % REMEMBERED], head.number,
					  memory_order_relaxed) == head.number)
		packet_report(receiver, "it has had before");
	else
		BUMP(intact);
	atomic_store_explicit(&record->latest, head.number, memory_order_relaxed);
}

/* Counts through all senders, queues and receivers. */
static struct flow
nth_flow(enum flow_kind kind, unsigned int n)
{
	return (struct flow){kind, n / NODES / QUEUES, n / NODES % QUEUES, n % NODES};
}

void
flows_mark(void)
{
	for (enum flow_kind kind = 0; kind < FLOW_KINDS; kind++) {
		for (unsigned int n = 0; n < NODES * QUEUES * NODES; n++) {
			const struct flow flow = nth_flow(kind, n);

			record_at(flow, flow.to)->mark = PEEK(record_at_sender(flow)->written);
		}
	}
}

unsigned int
flows_silent(enum flow_kind kind, bool list)
{
	static const char *const names[] = {"unicast", "long unicast", "broadcast", "multicast"};
	unsigned int silent = 0;

	for (unsigned int n = 0; n < NODES * QUEUES * NODES; n++) {
		const struct flow flow = nth_flow(kind, n);
		struct record *record = record_at(flow, flow.to);

		if (flow.from == flow.to || PEEK(record->latest) > record->mark ||
		    (kind == LONG_UNICAST &&
		     !(nodes[flow.from].connects && nodes[flow.to].connects)))
			continue;
		silent++;
		if (list)
			printf("no %s from queue %u of n%u reaches n%u\n", names[kind], flow.queue,
			       flow.from, flow.to);
	}
	return silent;
}

uint64_t
packets_intact(void)
{
	return PEEK(intact);
}

uint64_t
packets_reported(void)
{
	return PEEK(reported);
}
