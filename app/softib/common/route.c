/* SPDX-License-Identifier: BSD-3-Clause */
#include "route.h"

/* SMPs set the subnet up, so they pass wherever a link is up and belong to no partition. */
static bool
is_smp(const struct packet *packet)
{
	return packet->vl == MANAGEMENT_VL;
}

static bool
in_partition(const struct port *port, const struct packet *packet)
{
	for (unsigned int i = 0; i < PKEY_TABLE_SIZE; i++) {
		if (same_partition(port->pkeys[i], packet->pkey))
			return true;
	}
	return false;
}

static enum drop
check_link(const struct port *out, const struct port *in, const struct packet *packet)
{
	if (is_smp(packet))
		return out->state == IBV_PORT_DOWN ? DROP_LINK_DOWN : NOT_DROPPED;
	if (out->state < IBV_PORT_ARMED || in->state < IBV_PORT_ARMED)
		return DROP_LINK_DOWN;
	if (packet->length > mtu_bytes(out->mtu))
		return DROP_MTU_EXCEEDED;
	if ((out->check_pkey_out && !in_partition(out, packet)) ||
	    (in->check_pkey_in && !in_partition(in, packet)))
		return DROP_WRONG_PKEY;
	return NOT_DROPPED;
}

struct port *
route_cross_link(struct subnet *subnet, struct port *out, const struct packet *packet,
		 enum drop *drop)
{
	struct port *in = subnet_port(subnet, out->peer);
	enum drop reason = out->cabled ? check_link(out, in, packet) : DROP_LINK_DOWN;
	size_t size = packet_frame_size(packet);

	if (reason != NOT_DROPPED) {
		*drop = reason;
		return NULL;
	}
	out->traffic[TX_PACKETS]++;
	out->traffic[TX_BYTES] += size;
	in->traffic[RX_PACKETS]++;
	in->traffic[RX_BYTES] += size;
	return in;
}

static uint64_t
output_ports(const struct ib_switch *sw, unsigned int entry, uint16_t dlid)
{
	uint64_t existing = UINT64_MAX >> (MAX_SWITCH_PORTS - 1 - sw->port_count);
	unsigned int number;

	if (dlid >= FIRST_MLID + MLID_COUNT)
		return 0;
	if (dlid >= FIRST_MLID)
		return sw->multicast[dlid - FIRST_MLID] & existing & ~BIT(entry) & ~BIT(0);
	number = sw->unicast[dlid];
	return dlid <= sw->top_lid && number <= sw->port_count ? BIT(number) : 0;
}

/* A walk enters each switch once, so tables that form a loop cannot keep it going. */
struct walk {
	struct subnet *subnet;
	const struct packet *packet;
	struct arrivals arrivals;
	uint64_t switches_seen;
	struct port *entries[MAX_SWITCHES];
	unsigned int entry_count;
};

static void
arrive(struct walk *walk, struct port *in)
{
	uint16_t dlid = walk->packet->dlid;

	if (in == NULL)
		return;
	if (in->id.switch_index == ON_ADAPTER) {
		if (is_multicast_lid(dlid) || port_owns_lid(in, dlid))
			walk->arrivals.adapters |= BIT(in->id.number);
	} else if ((walk->switches_seen & BIT(in->id.switch_index)) == 0) {
		walk->switches_seen |= BIT(in->id.switch_index);
		walk->entries[walk->entry_count++] = in;
	}
}

static void
leave_by(struct walk *walk, struct port *out)
{
	arrive(walk, route_cross_link(walk->subnet, out, walk->packet, &walk->arrivals.drop));
}

static void
forward(struct walk *walk, struct port *in)
{
	struct ib_switch *sw = &walk->subnet->switches[in->id.switch_index];
	uint64_t outputs = output_ports(sw, in->id.number, walk->packet->dlid);

	while (outputs != 0) {
		unsigned int number = take_lowest(&outputs);

		if (number == 0)
			walk->arrivals.switch_entry = in;
		else
			leave_by(walk, &sw->ports[number]);
	}
}

struct arrivals
route_packet(struct subnet *subnet, struct port *source, const struct packet *packet)
{
	struct walk walk = {
		.subnet = subnet,
		.packet = packet,
		.arrivals.drop = is_multicast_lid(packet->dlid) ? DROP_NO_MEMBERS : DROP_WRONG_LID,
	};

	if (source->state != IBV_PORT_ACTIVE && !is_smp(packet))
		return (struct arrivals){.drop = DROP_PORT_INACTIVE};

	/* An adapter loops packets for its own LID back without using the link. */
	if (source->id.switch_index != ON_ADAPTER || port_owns_lid(source, packet->dlid))
		arrive(&walk, source);
	else
		leave_by(&walk, source);
	while (walk.entry_count > 0)
		forward(&walk, walk.entries[--walk.entry_count]);

	if (walk.arrivals.adapters != 0 || walk.arrivals.switch_entry != NULL)
		walk.arrivals.drop = NOT_DROPPED;
	return walk.arrivals;
}
