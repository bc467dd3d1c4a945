/* SPDX-License-Identifier: BSD-3-Clause */

#include <arpa/inet.h>

#include "check.h"
#include "scenario.h"

#define MAX_DESTINATIONS 65536

static void
add(struct scenario *scenario, unsigned int side, const char *address, uint16_t host)
{
	static bool is_known[SIDES][UINT16_MAX + 1];
	struct destination *destination;

	require(side < SIDES && scenario->count[side] < MAX_DESTINATIONS);
	destination = &scenario->destinations[side][scenario->count[side]++];
	destination->host = host;
	scenario->is_ipv6 = strchr(address, ':') != NULL;
	require(inet_pton(scenario->is_ipv6 ? AF_INET6 : AF_INET, address, destination->address));
	if (!is_known[side][host])
		require(++scenario->hosts[side] == scenario->count[side]);
	is_known[side][host] = true;
}

void
scenario_read(struct scenario *scenario, FILE *file)
{
	static struct destination destinations[SIDES][MAX_DESTINATIONS];
	char side[2], address[INET6_ADDRSTRLEN], host[6];

	*scenario = (struct scenario){.destinations = {destinations[0], destinations[1]}};
	while (fscanf(file, "%1s %45s %5s", side, address, host) == 3)
		add(scenario, strtoul(side, NULL, 10), address, strtoul(host, NULL, 10));
	require(feof(file) && scenario->hosts[0] > 0 && scenario->hosts[0] == scenario->hosts[1]);
}
