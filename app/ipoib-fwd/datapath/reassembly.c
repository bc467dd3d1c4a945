/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/reassembly.h"

#include <netinet/ip6.h>

#include "datapath/packet.h"
#include "datapath/worker.h"

#define REASSEMBLY_MS 2000

struct fragment {
	uint32_t id;
	uint32_t start; /* in the datagram's payload */
	uint32_t size;
	uint16_t header_size;
	bool is_last;
};

/* False unless it is a sound piece of an ICMP message, behind no other extension header. */
static bool
read_fragment(const struct rte_mbuf *m, struct fragment *piece)
{
	uint32_t room = UINT16_MAX;

	if (packet_is_ipv6(m)) {
		struct ip6_frag header;

		piece->header_size = sizeof(struct ipv6_header) + sizeof(header);
		if (ipv6_header(m)->next_header != IPPROTO_FRAGMENT ||
		    m->data_len < piece->header_size)
			return false;
		memcpy(&header, ipv6_header(m) + 1, sizeof(header));
		if (header.ip6f_nxt != IPPROTO_ICMPV6)
			return false;
		piece->id = header.ip6f_ident;
		piece->start = rte_be_to_cpu_16(header.ip6f_offlg & IP6F_OFF_MASK);
		piece->is_last = (header.ip6f_offlg & IP6F_MORE_FRAG) == 0;
	} else {
		const struct rte_ipv4_hdr *ip = ipv4_header(m);
		const uint16_t field = rte_be_to_cpu_16(ip->fragment_offset);

		if (ip->next_proto_id != IPPROTO_ICMP)
			return false;
		piece->header_size = rte_ipv4_hdr_len(ip);
		piece->id = ip->packet_id;
		piece->start = (field & RTE_IPV4_HDR_OFFSET_MASK) * FRAGMENT_UNIT;
		piece->is_last = (field & RTE_IPV4_HDR_MF_FLAG) == 0;
		room -= sizeof(*ip);
	}
	piece->size = m->pkt_len - piece->header_size;
	return piece->size > 0 && piece->start + piece->size <= room &&
	       (piece->is_last || piece->size % FRAGMENT_UNIT == 0);
}

static void
close_slot(struct worker *worker, struct datagram *datagram)
{
	datagram->fragments = 0;
	worker->reassembly.count--;
}

static void
give_up(struct worker *worker, struct datagram *datagram)
{
	counter_add(&worker->ifaces[datagram->iface].counters.drops[DROP_LOCAL_FRAGMENT],
		    datagram->fragments);
	close_slot(worker, datagram);
}

/* A host gets one slot, so that it cannot take the others'. NULL if all are in use. */
static struct datagram *
slot_for(struct worker *worker, const struct rte_mbuf *m, uint32_t id)
{
	const struct ip_addr source = packet_source(m), destination = packet_destination(m);
	struct datagram *slots = worker->reassembly.slots, *found = NULL;

	for (struct datagram *slot = slots; slot < slots + REASSEMBLY_SLOTS; slot++) {
		if (slot->fragments > 0 && slot->iface == packet_iface(m) &&
		    ip_addr_equal(&slot->source, &source)) {
			if (slot->id == id && ip_addr_equal(&slot->destination, &destination))
				return slot;
			give_up(worker, slot);
		}
		if (slot->fragments == 0)
			found = slot;
	}
	if (found == NULL)
		return NULL;
	memset(found, 0, offsetof(struct datagram, payload));
	found->source = source;
	found->destination = destination;
	found->id = id;
	found->iface = packet_iface(m);
	found->deadline = worker->now + REASSEMBLY_MS;
	worker->reassembly.count++;
	return found;
}

/* False if it overlaps an earlier one (RFC 5722), or disagrees about the end. */
static bool
store(struct datagram *datagram, const struct rte_mbuf *m, const struct fragment *piece)
{
	const uint32_t end = piece->start + piece->size;
	const size_t units = RTE_ALIGN_CEIL(piece->size, FRAGMENT_UNIT) / FRAGMENT_UNIT;
	uint8_t *is_filled = datagram->is_filled + piece->start / FRAGMENT_UNIT;

	if (memchr(is_filled, true, units) != NULL || (datagram->has_last && end > datagram->end) ||
	    (piece->is_last && end < datagram->end))
		return false;
	memset(is_filled, true, units);
	packet_copy_out(m, piece->header_size, piece->size, datagram->payload + piece->start);
	datagram->received += piece->size;
	datagram->end = RTE_MAX(datagram->end, end);
	datagram->has_last |= piece->is_last;
	return true;
}

/* Keeps a fragment's IP header, and puts the whole payload behind it. */
static bool
refill(struct rte_mbuf *m, const struct datagram *datagram)
{
	struct rte_mbuf *last = m;

	if (packet_is_ipv6(m)) {
		packet_trim(m, sizeof(struct ipv6_header));
		ipv6_header(m)->next_header = IPPROTO_ICMPV6;
		ipv6_header(m)->payload_length = rte_cpu_to_be_16(datagram->end);
	} else {
		packet_trim(m, sizeof(struct rte_ipv4_hdr));
		ipv4_header(m)->version_ihl = RTE_IPV4_VHL_DEF;
		ipv4_header(m)->fragment_offset = 0;
		ipv4_header(m)->total_length = rte_cpu_to_be_16(m->pkt_len + datagram->end);
	}
	for (uint32_t at = 0; at < datagram->end;) {
		const uint16_t size =
			RTE_MIN(datagram->end - at, (uint32_t)rte_pktmbuf_tailroom(last));

		memcpy(rte_pktmbuf_append(m, size), datagram->payload + at, size);
		at += size;
		if (at == datagram->end)
			break;
		last = rte_pktmbuf_alloc(m->pool);
		if (last == NULL)
			return false;
		rte_pktmbuf_chain(m, last);
	}
	return true;
}

struct rte_mbuf *
reassembly_add(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	struct fragment piece;
	struct datagram *datagram = read_fragment(m, &piece) ? slot_for(worker, m, piece.id) : NULL;

	if (datagram == NULL) {
		worker_drop(in, m, DROP_LOCAL_FRAGMENT);
		return NULL;
	}
	datagram->fragments++;
	if (!store(datagram, m, &piece)) {
		give_up(worker, datagram);
	} else if (datagram->has_last && datagram->received == datagram->end) {
		counter_add(&in->counters.events[COUNT_FRAGMENTS_JOINED], datagram->fragments);
		close_slot(worker, datagram);
		if (refill(m, datagram))
			return m;
		worker_drop(in, NULL, DROP_NO_MBUF);
	}
	rte_pktmbuf_free(m);
	return NULL;
}

void
reassembly_expire(struct worker *worker)
{
	struct datagram *slots = worker->reassembly.slots;

	for (struct datagram *slot = slots; slot < slots + REASSEMBLY_SLOTS; slot++) {
		if (slot->fragments > 0 && worker->now >= slot->deadline)
			give_up(worker, slot);
	}
}
