/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"
#include "shared/priority_tag.h"
#include "wire/nd.h"
#include "wire/notice.h"

/* 1000 a second, in bursts of up to 100. */
#define ANSWER_COST IPOIB_MS(1)
#define ANSWER_CREDIT IPOIB_MS(100)
/* Hosts are told their queues with about 1000 frames a second. */
#define SPREAD_STEP IPOIB_MS(100)
#define SPREAD_PER_STEP 100
/*
 * Each move can reorder a host's packets, and Linux overhears at most one move a second. A host
 * that does not follow may have a static entry, so it is left alone until the next broadcast.
 */
#define TELLING_INTERVAL IPOIB_MS(1000)
#define TELLINGS_PER_BROADCAST 3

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
	size_t len;

	if (link->tables->framing != IPOIB_FRAMING_ETHERNET || !ipoib_link_is_up(link) ||
	    link->tables->loopback_peer != RTE_PMD_IPOIB_PEER_NONE)
		return;
	len = ipoib_notice_too_big(answer, copy, ipoib_copy_untagged(frame, copy, sizeof(copy)),
				   mtu);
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
	struct nd_neighbor_advert advert;
	const uint8_t *target;
	unsigned int i;

	if (ipoib_copy_untagged(frame, &copy, sizeof(copy)) < sizeof(copy))
		return;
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
	if (m != NULL && to != RTE_PMD_IPOIB_PEER_NONE &&
	    ipoib_tables_reserve_hold(link->tables, m->nb_segs, IPOIB_HOLD_FURTHER)) {
		ipoib_peers_send(link, to, m, 0);
		return;
	}
	ipoib_count(&link->tables->counters, IPOIB_TX_NO_MEMORY, 1);
	rte_pktmbuf_free(m);
}

/* These two return how many frames they sent. A null `to` means everybody. */
static unsigned int
announce_ipv4(struct ipoib_link *link, const struct ipoib_steering *to)
{
	const struct rte_ether_addr own = ipoib_mac_of_key(ipoib_tables_own_mac(link->tables));
	uint8_t frame[IPOIB_NOTICE_MAX_LEN];
	unsigned int sent = 0;

	for (unsigned int i = 0; i < IPOIB_OWN_ADDRESSES; i++) {
		const uint64_t tag = own_tag(link, i);

		if (tag == 0 || tag > UINT32_MAX)
			continue;
		send_frame(link, to != NULL ? to->peer->handle : RTE_PMD_IPOIB_PEER_BROADCAST,
			   frame,
			   ipoib_notice_ipv4(frame, &own, to != NULL ? &to->mac : NULL, tag));
		sent++;
	}
	return sent;
}

static rte_pmd_ipoib_peer_t
all_nodes(struct ipoib_link *link)
{
	static const struct ipoib_ip_group group = {true, {0xff, 0x02, [15] = 1}};
	const struct ipoib_gid mgid = ipoib_mgid_of_group(&link->broadcast.mgid, &group);

	return ipoib_group_own_peer(link, &mgid);
}

static unsigned int
announce_ipv6(struct ipoib_link *link, const struct ipoib_steering *to)
{
	const struct rte_ether_addr own = ipoib_mac_of_key(ipoib_tables_own_mac(link->tables));
	uint8_t frame[IPOIB_NOTICE_MAX_LEN];
	unsigned int sent = 0;

	for (unsigned int i = 0; i < IPOIB_OWN_ADDRESSES; i++) {
		const uint8_t *address = link->notices.ipv6[i].address;

		if (own_tag(link, i) != ipoib_ipv6_tag(address))
			continue;
		send_frame(link, to != NULL ? to->peer->handle : all_nodes(link), frame,
			   ipoib_notice_ipv6(frame, &own, to != NULL ? &to->mac : NULL, address,
					     link->notices.ipv6[i].is_router));
		sent++;
	}
	return sent;
}

void
ipoib_notices_announce(struct ipoib_link *link)
{
	if (link->tables->framing != IPOIB_FRAMING_ETHERNET || !ipoib_link_is_up(link))
		return;
	announce_ipv4(link, NULL);
	announce_ipv6(link, NULL);
}

static bool
may_tell(const struct ipoib_notices *notices, struct ipoib_steering *host, uint64_t now)
{
	if (host->broadcast != notices->broadcasts) {
		host->broadcast = notices->broadcasts;
		host->tellings = 0;
	}
	return host->tellings < TELLINGS_PER_BROADCAST &&
	       (host->told_at == 0 || now - host->told_at >= TELLING_INTERVAL);
}

static void
steer(struct ipoib_link *link, const struct rte_pmd_ipoib_sender *sender, unsigned int arrived_on)
{
	struct ipoib_notices *notices = &link->notices;
	const unsigned int queues = link->tables->rx_queues;
	const uint64_t now = link->adapter->timers.now;
	struct ipoib_steering *host = ipoib_station_steering(link, sender);

	if (host == NULL || notices->frames_in_step >= SPREAD_PER_STEP ||
	    ipoib_addr_spread(&host->peer->addr, queues) == arrived_on % queues ||
	    !may_tell(notices, host, now))
		return;
	host->tellings++;
	host->told_at = now;
	if (host->uses_arp)
		notices->frames_in_step += announce_ipv4(link, host);
	if (host->uses_nd)
		notices->frames_in_step += announce_ipv6(link, host);
}

static void
on_datagram(void *context, const struct rte_pmd_ipoib_sender *sender)
{
	struct ipoib_link *link = context;

	steer(link, sender, link->notices.traffic.queue);
}

/* One that a host has left stays up for a while, so only those in use count. */
static void
steer_connected_hosts(struct ipoib_link *link)
{
	const struct ipoib_connection *connection;

	TAILQ_FOREACH(connection, &link->connections.all, entry) {
		struct rte_pmd_ipoib_sender sender = {.lid = rte_cpu_to_be_16(connection->lid)};

		if (connection->is_outgoing || connection->state != IPOIB_CONNECTED ||
		    link->hooks->rc.status(connection->end).heard == connection->seen.heard)
			continue;
		memcpy(sender.qpn, connection->peer.qpn, sizeof(sender.qpn));
		steer(link, &sender, connection->queue);
	}
}

/* A host may come long after the broadcast that misled it, so this goes on until the port stops. */
static void
spread_some(struct ipoib_timer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, notices.spreading);

	link->notices.frames_in_step = 0;
	if (ipoib_link_is_up(link)) {
		link->hooks->read_traffic(link->owner, &link->notices.traffic, on_datagram, link);
		steer_connected_hosts(link);
	}
	ipoib_timer_start(&link->adapter->timers, timer, SPREAD_STEP, spread_some);
}

void
ipoib_notices_spread_peers(struct ipoib_link *link)
{
	struct ipoib_notices *notices = &link->notices;

	notices->broadcasts++;
	if (ipoib_timer_is_running(&notices->spreading) || !link->started ||
	    link->tables->rx_queues <= 1)
		return;
	notices->traffic.skips_multicast = true;
	ipoib_timer_start(&link->adapter->timers, &notices->spreading, SPREAD_STEP, spread_some);
}
