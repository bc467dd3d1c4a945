/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"
#include "wire/nd.h"
#include "wire/notice.h"

/* 1000 a second, in bursts of up to 100. */
#define ANSWER_COST IPOIB_MS(1)
#define ANSWER_CREDIT IPOIB_MS(100)
/* The first step waits, so that the broadcast cannot arrive after it. */
#define SPREAD_DELAY IPOIB_MS(100)
#define SPREAD_STEP IPOIB_MS(10)
#define SPREAD_PER_STEP 10

static bool
may_answer(struct ipoib_notices *notices, uint64_t now)
{
	if (notices->answers_paid_until > now + ANSWER_CREDIT)
		return false;
	notices->answers_paid_until = RTE_MAX(notices->answers_paid_until, now) + ANSWER_COST;
	return true;
}

void
ipoib_notices_too_big(struct ipoib_link *link, const struct rte_mbuf *frame, uint16_t mtu)
{
	uint8_t copy[IPOIB_NOTICE_MAX_LEN];
	uint8_t answer[IPOIB_NOTICE_MAX_LEN];
	const uint32_t quoted = RTE_MIN(frame->pkt_len, (uint32_t)sizeof(copy));
	size_t len;

	if (link->tables->framing != IPOIB_FRAMING_ETHERNET || !ipoib_link_is_up(link) ||
	    link->tables->loopback_peer != RTE_PMD_IPOIB_PEER_NONE)
		return;
	len = ipoib_notice_too_big(answer, rte_pktmbuf_read(frame, 0, quoted, copy), quoted, mtu);
	if (len != 0 && may_answer(&link->notices, link->adapter->timers.now) &&
	    link->hooks->deliver(link->owner, answer, len, NULL) == IPOIB_NO_DROP)
		ipoib_count(&link->tables->counters, IPOIB_TOO_BIG_ANSWERS, 1);
}

/* Only an advertisement says whether its sender is a router, which ours must repeat faithfully. */
void
ipoib_notices_overhear(struct ipoib_link *link, const struct rte_mbuf *frame)
{
	struct {
		struct rte_ether_hdr ether;
		uint8_t packet[IPOIB_IPV6_LEN + sizeof(struct nd_neighbor_advert)];
	} copy;
	const __typeof__(copy) *head = rte_pktmbuf_read(frame, 0, sizeof(copy), &copy);
	struct nd_neighbor_advert advert;
	const uint8_t *target;
	unsigned int i;

	if (head == NULL)
		return;
	memmove(&copy, head, sizeof(copy));
	target = ipoib_nd_target(copy.packet, sizeof(copy.packet), ND_NEIGHBOR_ADVERT);
	if (copy.ether.ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV6) || target == NULL)
		return;
	memcpy(&advert, copy.packet + IPOIB_IPV6_LEN, sizeof(advert));
	i = ipoib_own_address_add(&link->tables->own_addresses, ipoib_ipv6_tag(target));
	memcpy(link->notices.ipv6[i].address, target, IPOIB_IPV6_ADDR_LEN);
	link->notices.ipv6[i].is_router = (advert.nd_na_flags_reserved & ND_NA_FLAG_ROUTER) != 0;
}

static uint64_t
own_tag(const struct ipoib_link *link, unsigned int i)
{
	return __atomic_load_n(&link->tables->own_addresses.tags[i], __ATOMIC_RELAXED);
}

static void
send_frame(struct ipoib_link *link, rte_pmd_ipoib_peer_t to, const uint8_t *frame, size_t len)
{
	struct rte_mbuf *m = link->hooks->make_frame(link->owner, frame, len);

	ipoib_count(&link->tables->counters, IPOIB_TX_ANNOUNCEMENTS, 1);
	if (m != NULL && to != RTE_PMD_IPOIB_PEER_NONE && ipoib_tables_reserve_hold(link->tables)) {
		ipoib_peers_send(link, to, m, 0);
		return;
	}
	ipoib_count(&link->tables->counters, IPOIB_TX_NO_MEMORY, 1);
	rte_pktmbuf_free(m);
}

/* Returns how many frames it sent. */
static unsigned int
announce_ipv4(struct ipoib_link *link, rte_pmd_ipoib_peer_t to, const struct rte_ether_addr *mac)
{
	const struct rte_ether_addr own = ipoib_mac_of_key(ipoib_tables_own_mac(link->tables));
	uint8_t frame[IPOIB_NOTICE_MAX_LEN];
	unsigned int sent = 0;

	for (unsigned int i = 0; i < IPOIB_OWN_ADDRESSES; i++) {
		const uint64_t tag = own_tag(link, i);

		if (tag == 0 || tag > UINT32_MAX)
			continue;
		send_frame(link, to, frame, ipoib_notice_ipv4(frame, &own, mac, tag));
		sent++;
	}
	return sent;
}

void
ipoib_notices_announce(struct ipoib_link *link)
{
	static const struct ipoib_ip_group all_nodes = {true, {0xff, 0x02, [15] = 1}};
	const struct ipoib_gid mgid = ipoib_mgid_of_group(&link->broadcast.mgid, &all_nodes);
	const struct rte_ether_addr own = ipoib_mac_of_key(ipoib_tables_own_mac(link->tables));
	uint8_t frame[IPOIB_NOTICE_MAX_LEN];

	if (link->tables->framing != IPOIB_FRAMING_ETHERNET || !ipoib_link_is_up(link))
		return;
	announce_ipv4(link, RTE_PMD_IPOIB_PEER_BROADCAST, NULL);
	for (unsigned int i = 0; i < IPOIB_OWN_ADDRESSES; i++) {
		const uint8_t *address = link->notices.ipv6[i].address;

		if (own_tag(link, i) == ipoib_ipv6_tag(address))
			send_frame(link, ipoib_group_own_peer(link, &mgid), frame,
				   ipoib_notice_ipv6(frame, &own, address,
						     link->notices.ipv6[i].is_router));
	}
}

/* Only a host that we have sent to can have our address. */
static void
spread_some(struct ipoib_timer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, notices.spreading);
	struct ipoib_notices *notices = &link->notices;
	unsigned int sent = 0;

	if (!ipoib_link_is_up(link))
		return;
	for (; notices->next_slot < IPOIB_PEER_SLOTS && sent < SPREAD_PER_STEP;
	     notices->next_slot++) {
		const struct ipoib_peer *peer = &link->peers[notices->next_slot];
		struct rte_ether_addr mac;

		if (peer->station != NULL && peer->destination != NULL &&
		    ipoib_station_uses_arp(peer->station, &mac) &&
		    ipoib_addr_spread(&peer->addr, link->tables->rx_queues) != 0)
			sent += announce_ipv4(link, peer->handle, &mac);
	}
	if (notices->next_slot < IPOIB_PEER_SLOTS)
		ipoib_timer_start(&link->adapter->timers, timer, SPREAD_STEP, spread_some);
}

void
ipoib_notices_spread_peers(struct ipoib_link *link)
{
	link->notices.next_slot = 0;
	ipoib_timer_start(&link->adapter->timers, &link->notices.spreading, SPREAD_DELAY,
			  spread_some);
}
