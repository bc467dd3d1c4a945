/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing's stations: the MACs that the application was shown, and whom they stand for. */

#ifndef IPOIB_STATIONS_H
#define IPOIB_STATIONS_H

#include "control/peers.h"
#include "shared/tables.h"

#define IPOIB_MAX_STATIONS 16384

struct ipoib_stations {
	/* In the order in which they make room: the oldest first, but those sent to last of all. */
	TAILQ_HEAD(, ipoib_station) overheard;
	TAILQ_HEAD(, ipoib_station) addressed;
	unsigned int count;
};

void ipoib_stations_init(struct ipoib_stations *stations);
void ipoib_stations_free_all(struct ipoib_link *link);
/* Gives its MAC either way. */
bool ipoib_station_uses_arp(const struct ipoib_station *station, struct rte_ether_addr *mac);
void ipoib_stations_learn(struct ipoib_link *link, const struct ipoib_sighting *sighting);

#endif /* IPOIB_STATIONS_H */
