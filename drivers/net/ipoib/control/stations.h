/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing's stations: the MACs that the application was shown, and whom they stand for. */

#ifndef IPOIB_STATIONS_H
#define IPOIB_STATIONS_H

#include "control/peers.h"
#include "shared/tables.h"

#define IPOIB_MAX_STATIONS 16384
/* More than an adapter's virtual functions, which share its LID. */
#define IPOIB_STATIONS_PER_PORT 256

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
/* Gives its MAC either way. */
bool ipoib_station_uses_arp(const struct ipoib_station *station, struct rte_ether_addr *mac);
/* Its port has other LIDs now, which start at `lid`. Its frames keep their source MAC. */
void ipoib_station_move(struct ipoib_link *link, struct ipoib_station *station, uint16_t old_lid,
			uint16_t lid);
void ipoib_stations_learn(struct ipoib_link *link, const struct ipoib_sighting *sighting);

#endif /* IPOIB_STATIONS_H */
