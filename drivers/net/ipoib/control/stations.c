/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "control/link.h"

/* The ways in which a received packet is traced to a station. */
enum sender_key {
	BY_ANNOUNCED_QP,
	BY_IPV4,
	BY_IPV6,
	/* A host of our own kind sends on one queue pair for each queue, and on control's. */
	BY_SENDING_QP,
	SENDER_KEY_COUNT = BY_SENDING_QP + IPOIB_MAX_QUEUES + 1,
};

struct ipoib_station {
	TAILQ_ENTRY(ipoib_station) entry;
	struct ipoib_station_list *list;
	uint16_t share_lid; /* whose share it counts against; 0 if it is surplus */
	uint8_t next_sending_qp;
	struct ipoib_peer *peer;
	uint64_t mac;
	uint64_t keys[SENDER_KEY_COUNT];
	struct ipoib_steering steering;
};

void
ipoib_stations_init(struct ipoib_stations *stations)
{
	TAILQ_INIT(&stations->surplus.overheard);
	TAILQ_INIT(&stations->surplus.addressed);
	TAILQ_INIT(&stations->regular.overheard);
	TAILQ_INIT(&stations->regular.addressed);
}

static void
enlist(struct ipoib_station *station, struct ipoib_station_list *list)
{
	station->list = list;
	TAILQ_INSERT_TAIL(list, station, entry);
}

static struct ipoib_station *
station_of(struct ipoib_link *link, uint64_t mac)
{
	rte_pmd_ipoib_peer_t handle = ipoib_key_map_get(link->tables->peer_of_mac, mac);

	return handle == RTE_PMD_IPOIB_PEER_NONE ? NULL : ipoib_peer_of(link, handle)->station;
}

static struct ipoib_station *
station_by_key(struct ipoib_link *link, uint64_t key)
{
	return station_of(link, ipoib_key_map_get(link->tables->mac_of_sender, key));
}

static void
set_keys(struct ipoib_link *link, struct ipoib_station *station,
	 const uint64_t keys[SENDER_KEY_COUNT])
{
	struct ipoib_key_map *map = link->tables->mac_of_sender;

	/* A key that stays is never absent, not even for a moment. */
	for (int old = 0; old < SENDER_KEY_COUNT; old++) {
		bool stays = false;

		for (int i = 0; i < SENDER_KEY_COUNT; i++)
			stays |= keys[i] == station->keys[old];
		if (!stays)
			ipoib_key_map_remove(map, station->keys[old], station->mac);
	}
	for (int i = 0; i < SENDER_KEY_COUNT; i++) {
		station->keys[i] = keys[i];
		if (keys[i] != 0 && !ipoib_key_map_set(map, keys[i], station->mac))
			ipoib_count(&link->tables->counters, IPOIB_PEERS_REFUSED, 1);
	}
}

/* In place of the oldest, once there are too many. */
static void
add_sending_qp(struct ipoib_station *station, uint64_t keys[SENDER_KEY_COUNT], uint64_t key)
{
	for (int i = BY_SENDING_QP; i < SENDER_KEY_COUNT; i++)
		if (keys[i] == key)
			return;
	keys[BY_SENDING_QP + station->next_sending_qp] = key;
	station->next_sending_qp =
		(station->next_sending_qp + 1) % (SENDER_KEY_COUNT - BY_SENDING_QP);
}

void
ipoib_station_move(struct ipoib_link *link, struct ipoib_station *station, uint16_t old_lid,
		   uint16_t lid)
{
	uint64_t keys[SENDER_KEY_COUNT];

	for (int i = 0; i < SENDER_KEY_COUNT; i++) {
		/* Keys of every kind have the LID in the same place. */
		struct rte_pmd_ipoib_sender key;
		uint16_t from;

		memcpy(&key, &station->keys[i], sizeof(key));
		from = rte_be_to_cpu_16(key.lid);
		if (from != 0 && ipoib_ib_port_base_lid(&link->adapter->port, from) == old_lid)
			key.lid = rte_cpu_to_be_16(lid + from - old_lid);
		memcpy(&keys[i], &key, sizeof(key));
	}
	set_keys(link, station, keys);
}

bool
ipoib_station_is_surplus(const struct ipoib_station *station)
{
	return station != NULL && station->share_lid == 0;
}

struct rte_ether_addr
ipoib_station_mac(const struct ipoib_station *station)
{
	return ipoib_mac_of_key(station->mac);
}

struct ipoib_steering *
ipoib_station_steering(struct ipoib_link *link, const struct rte_pmd_ipoib_sender *sender)
{
	struct ipoib_station *station = station_by_key(link, ipoib_sender_key(sender));

	return station != NULL ? &station->steering : NULL;
}

static void
free_station(struct ipoib_link *link, struct ipoib_station *station)
{
	struct ipoib_stations *stations = &link->stations;
	const uint64_t no_keys[SENDER_KEY_COUNT] = {0};

	set_keys(link, station, no_keys);
	ipoib_key_map_remove(link->tables->peer_of_mac, station->mac, station->peer->handle);
	ipoib_peer_table_release(&link->tables->peers, station->peer->handle);
	station->peer->station = NULL;
	TAILQ_REMOVE(station->list, station, entry);
	if (station->share_lid != 0)
		stations->regular_at[station->share_lid]--;
	stations->count--;
	free(station);
}

static struct ipoib_station *
first_to_go(struct ipoib_station_order *order)
{
	struct ipoib_station *station;

	while ((station = TAILQ_FIRST(&order->overheard)) != NULL) {
		if (station->peer->destination == NULL)
			return station;
		TAILQ_REMOVE(&order->overheard, station, entry);
		enlist(station, &order->addressed);
	}
	return TAILQ_FIRST(&order->addressed);
}

/* So a flood of ARP pushes out only its own kind, even if the application answers all of it. */
static struct ipoib_station *
least_needed(struct ipoib_stations *stations)
{
	struct ipoib_station *station = first_to_go(&stations->surplus);

	return station != NULL ? station : first_to_go(&stations->regular);
}

static void
admit(struct ipoib_stations *stations, struct ipoib_station *station, uint16_t base_lid)
{
	if (base_lid != 0 && stations->regular_at[base_lid] < IPOIB_STATIONS_PER_PORT) {
		stations->regular_at[base_lid]++;
		station->share_lid = base_lid;
		enlist(station, &stations->regular.overheard);
	} else {
		enlist(station, &stations->surplus.overheard);
	}
	stations->count++;
}

static struct ipoib_station *
add_station(struct ipoib_link *link, uint64_t mac, const struct rte_pmd_ipoib_addr *addr,
	    uint16_t lid)
{
	struct ipoib_station *station = calloc(1, sizeof(*station));
	rte_pmd_ipoib_peer_t handle;

	if (station == NULL || ipoib_peer_table_open(&link->tables->peers, addr, &handle) != 0) {
		free(station);
		return NULL;
	}
	if (link->stations.count == IPOIB_MAX_STATIONS) {
		free_station(link, least_needed(&link->stations));
		ipoib_count(&link->tables->counters, IPOIB_PEERS_EVICTED, 1);
	}
	station->mac = mac;
	station->peer = ipoib_peer_of(link, handle);
	station->peer->station = station;
	station->peer->lid = lid;
	station->steering =
		(struct ipoib_steering){.peer = station->peer, .mac = ipoib_mac_of_key(mac)};
	admit(&link->stations, station, ipoib_ib_port_base_lid(&link->adapter->port, lid));
	if (ipoib_key_map_set(link->tables->peer_of_mac, mac, handle))
		return station;
	free_station(link, station);
	return NULL;
}

static void
set_flags(struct ipoib_link *link, struct ipoib_peer *peer, uint8_t flags)
{
	if (peer->addr.flags == flags)
		return;
	peer->addr.flags = flags;
	/* The path first, so that whoever sees the new flags may send by their MTU. */
	if (peer->destination != NULL)
		ipoib_peer_publish(link, peer);
	ipoib_peer_table_set_addr(&link->tables->peers, peer->handle, &peer->addr);
}

static bool
learn_announced(struct ipoib_link *link, const struct ipoib_sighting *sighting, uint16_t lid)
{
	const uint64_t mac = ipoib_mac_key(&sighting->mac);
	struct ipoib_station *station = station_of(link, mac);
	struct rte_pmd_ipoib_sender announced = sighting->sender;
	const struct ipoib_destination *path;
	uint64_t keys[SENDER_KEY_COUNT];

	if (station == NULL)
		station = add_station(link, mac, &sighting->addr, lid);
	/* Two unknown interfaces may collide. The loser's next ARP gets a new MAC. */
	if (station == NULL || !ipoib_addr_same_interface(&station->peer->addr, &sighting->addr))
		return false;
	if (sighting->kind == IPOIB_SEEN_IN_REDIRECT)
		return true;
	if (sighting->kind == IPOIB_SEEN_IN_ND)
		station->peer->nd_form = sighting->nd_form;
	memcpy(announced.qpn, sighting->addr.qpn, sizeof(announced.qpn));
	memcpy(keys, station->keys, sizeof(keys));
	/* Its LID has changed, and the old one may go to another host. */
	if (keys[BY_ANNOUNCED_QP] != ipoib_sender_key(&announced))
		memset(keys, 0, sizeof(keys));
	keys[BY_ANNOUNCED_QP] = ipoib_sender_key(&announced);
	add_sending_qp(station, keys, ipoib_sender_key(&sighting->sender));
	if (sighting->ip_key != 0)
		keys[sighting->kind == IPOIB_SEEN_IN_ARP ? BY_IPV4 : BY_IPV6] = sighting->ip_key;
	set_keys(link, station, keys);
	station->steering.uses_arp |= sighting->kind == IPOIB_SEEN_IN_ARP;
	station->steering.uses_nd |= sighting->kind == IPOIB_SEEN_IN_ND;
	set_flags(link, station->peer, sighting->addr.flags);
	path = station->peer->destination;
	if (path != NULL && path->route.dlid != lid)
		ipoib_peer_refresh(station->peer);
	return true;
}

/* Takes NULL too. Virtual functions share a LID, and so a key may lead to another's station. */
static bool
is_at_senders_port(const struct ipoib_station *station, const struct ipoib_sighting *sighting)
{
	return station != NULL && ipoib_may_be_one_port(ipoib_addr_gid(&station->peer->addr),
							ipoib_addr_gid(&sighting->addr));
}

static bool
learn_stranger(struct ipoib_link *link, const struct ipoib_sighting *sighting, uint16_t lid)
{
	const uint64_t sender_key = ipoib_sender_key(&sighting->sender);
	const uint64_t mac = ipoib_mac_key(&sighting->mac);
	struct ipoib_station *station = station_of(link, mac);
	const struct ipoib_station *known = station_by_key(link, sender_key);
	const bool key_is_free = known == NULL;

	if (!is_at_senders_port(known, sighting))
		known = station_by_key(link, sighting->ip_key);
	/* Its ARP came just before it. This MAC is then only a second name, for that one answer. */
	if (is_at_senders_port(known, sighting)) {
		/* A copy, because making room for the new station may free the known one. */
		const struct ipoib_peer original = *known->peer;

		if (station == NULL)
			station = add_station(link, mac, &original.addr, lid);
		if (station != NULL)
			station->peer->nd_form = original.nd_form;
		return station != NULL;
	}
	if (station == NULL)
		station = add_station(link, mac, &sighting->addr, lid);
	if (station != NULL && key_is_free)
		set_keys(link, station, (uint64_t[SENDER_KEY_COUNT]){[BY_SENDING_QP] = sender_key});
	return station != NULL;
}

static bool
learn_sending_qp(struct ipoib_link *link, const struct ipoib_sighting *sighting)
{
	struct ipoib_station *station = station_of(link, ipoib_mac_key(&sighting->mac));
	uint64_t keys[SENDER_KEY_COUNT];

	if (station == NULL)
		return false;
	memcpy(keys, station->keys, sizeof(keys));
	add_sending_qp(station, keys, ipoib_sender_key(&sighting->sender));
	set_keys(link, station, keys);
	return true;
}

static bool
learn(struct ipoib_link *link, const struct ipoib_sighting *sighting)
{
	const uint16_t lid = rte_be_to_cpu_16(sighting->sender.lid);

	if (!ipoib_lid_is_unicast(lid) ||
	    !ipoib_qpn_is_unicast(rte_pmd_ipoib_qpn(sighting->addr.qpn)))
		return false;
	if (sighting->kind == IPOIB_SEEN_ON_ANOTHER_QP)
		return learn_sending_qp(link, sighting);
	return (sighting->kind == IPOIB_SEEN_SENDING ? learn_stranger
						     : learn_announced)(link, sighting, lid);
}

void
ipoib_stations_learn(struct ipoib_link *link, const struct ipoib_sighting *sighting)
{
	if (!learn(link, sighting))
		ipoib_count(&link->tables->counters, IPOIB_PEERS_REFUSED, 1);
}

void
ipoib_stations_free_all(struct ipoib_link *link)
{
	while (link->stations.count > 0)
		free_station(link, least_needed(&link->stations));
}
