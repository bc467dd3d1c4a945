/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing's stations: the MACs that the application was shown, and whom they stand for. */

#ifndef IPOIB_STATIONS_H
#define IPOIB_STATIONS_H

#include "control/peers.h"
#include "shared/tables.h"

#define IPOIB_MAX_STATIONS 16384
/* More than an adapter's virtual functions, which share its LID. */
#define IPOIB_STATIONS_PER_PORT 256

/* What notices.c needs to tell a station its receive queue, and has told it so far. */
struct ipoib_steering {
	struct ipoib_peer *peer;
	struct rte_ether_addr mac;
	bool uses_arp;
	bool uses_nd;
	uint8_t tellings; /* since the broadcast with the next member's number */
	uint32_t broadcast;
	uint64_t told_at;
};

/* In the order in which they make room: the oldest first, but those sent to last of all. */
struct ipoib_station_order {
	TAILQ_HEAD(ipoib_station_list, ipoib_station) overheard;
	struct ipoib_station_list addressed;
};

struct ipoib_stations {
	/* Those past their port's share go first. A sender can invent any address but its LID. */
	struct ipoib_station_order surplus;
	struct ipoib_station_order regular;
	unsigned int count;
	uint16_t regular_at[IPOIB_FIRST_MULTICAST_LID];
};

void ipoib_stations_init(struct ipoib_stations *stations);
void ipoib_stations_free_all(struct ipoib_link *link);
/* Whether it came past its port's share. Takes NULL too. */
bool ipoib_station_is_surplus(const struct ipoib_station *station);
struct rte_ether_addr ipoib_station_mac(const struct ipoib_station *station);
/* For the station whose packets come from that LID and QPN, or NULL. */
struct ipoib_steering *ipoib_station_steering(struct ipoib_link *link,
					      const struct rte_pmd_ipoib_sender *sender);
/* Its port has other LIDs now, which start at `lid`. Its frames keep their source MAC. */
void ipoib_station_move(struct ipoib_link *link, struct ipoib_station *station, uint16_t old_lid,
			uint16_t lid);
void ipoib_stations_learn(struct ipoib_link *link, const struct ipoib_sighting *sighting);

#endif /* IPOIB_STATIONS_H */
