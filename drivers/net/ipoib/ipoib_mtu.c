/* SPDX-License-Identifier: BSD-3-Clause */

/* The port's MTU, from the link's, the application's wish, and what its mbufs hold. */

#include <errno.h>

#include "ipoib_port.h"
#include "shared/log.h"

static bool
asked_for_scatter(const struct ipoib_port *port)
{
	return (port->dev->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER) != 0;
}

/* The largest IP packet that fits one mbuf of each receive queue. */
static uint16_t
mbuf_mtu(const struct ipoib_port *port)
{
	uint32_t room = IPOIB_MAX_MESSAGE;

	for (unsigned int i = 0; i < port->tables.rx_queues; i++)
		if (port->settings[i].pool != NULL)
			room = RTE_MIN(room, ipoib_pool_room(port->settings[i].pool));
	return room - IPOIB_HDR_LEN;
}

/* In connected mode, an MTU that no mbuf holds is as good as asking for them. */
bool
ipoib_port_takes_chains(const struct ipoib_port *port)
{
	return asked_for_scatter(port) || (port->link->listens && port->mtu_limit > mbuf_mtu(port));
}

uint32_t
ipoib_port_wanted_message(const struct ipoib_port *port)
{
	/* testpmd takes a CRC off a length of 65534, which whoever gave it did not count. */
	if (port->mtu_limit >= RTE_PMD_IPOIB_MAX_MTU - RTE_ETHER_CRC_LEN)
		return IPOIB_MAX_MESSAGE;
	if (port->mtu_limit != 0)
		return port->mtu_limit + IPOIB_HDR_LEN;
	return asked_for_scatter(port) ? IPOIB_MAX_MESSAGE : 0;
}

static uint16_t
possible_datagram_mtu(const struct ipoib_port *port)
{
	const uint16_t link_mtu = port->link->info.mtu;

	return port->chains ? link_mtu : RTE_MIN(link_mtu, mbuf_mtu(port));
}

void
ipoib_port_apply_mtu(struct ipoib_port *port)
{
	const struct ipoib_link *link = port->link;
	const bool loops_back = port->tables.loopback_peer != RTE_PMD_IPOIB_PEER_NONE;
	uint16_t mtu = possible_datagram_mtu(port);

	if (port->mtu_limit != 0)
		mtu = RTE_MIN(mtu, port->mtu_limit);
	/* A frame that is looped back keeps its longer header. */
	for (unsigned int i = 0; i < port->tables.qp_count; i++)
		ipoib_rxq_set_mtu(&port->queues.pairs[i]->rxq, loops_back ? link->info.mtu : mtu);
	port->dev->data->mtu =
		ipoib_link_connects(link) ? RTE_MAX(mtu, link->info.connected_mtu) : mtu;
}

static const char *
way_to_mtu(uint16_t wanted)
{
	if (wanted > IPOIB_MAX_DATAGRAM - IPOIB_HDR_LEN)
		return "datagrams carry 4092 bytes at most, on any fabric. Use connected mode";
	return "the broadcast group allows no more. Raise it with mtu=5 in the subnet manager's "
	       "partition file, or use connected mode";
}

void
ipoib_port_warn_of_small_mtu(const struct ipoib_port *port)
{
	const struct ipoib_link *link = port->link;
	const uint16_t link_mtu = link->info.mtu;
	const uint16_t possible = possible_datagram_mtu(port);

	if (port->mtu_limit > link_mtu && !link->listens)
		IPOIB_LOG(WARNING, ipoib_port_name(port), "the MTU is %u, not %u: %s", link_mtu,
			  port->mtu_limit, way_to_mtu(port->mtu_limit));
	if (possible < link_mtu && (port->mtu_limit == 0 || port->mtu_limit > possible))
		IPOIB_LOG(WARNING, ipoib_port_name(port),
			  "the link's MTU is %u, but packets over %u bytes do not fit the receive "
			  "queue's mbufs and will be dropped. Use a pool with a data room of %u "
			  "(--mbuf-size in testpmd), or scattered receive",
			  link_mtu, possible, RTE_PKTMBUF_HEADROOM + IPOIB_HDR_LEN + link_mtu);
}

static int
check_limit(const struct ipoib_port *port, uint16_t limit)
{
	const struct ipoib_link *link = port->link;

	if (!ipoib_link_is_up(link) || link->info.mode == RTE_PMD_IPOIB_MODE_CONNECTED ||
	    limit <= possible_datagram_mtu(port))
		return 0;
	IPOIB_LOG(ERR, ipoib_port_name(port),
		  "cannot set MTU %u in datagram mode: the broadcast group allows %u, and "
		  "the receive queue's mbufs %u",
		  limit, link->info.mtu, mbuf_mtu(port));
	return -EINVAL;
}

/* Returns -EINVAL if the connections' buffers cannot be made so large. */
static int
repost_connections(struct ipoib_port *port, uint16_t limit)
{
	struct ipoib_link *link = port->link;
	int ret = ipoib_mode_restart(link);

	return ret == 0 && link->info.connected_mtu != 0 && link->info.connected_mtu < limit &&
			       link->info.mode == RTE_PMD_IPOIB_MODE_CONNECTED
		       ? -EINVAL
		       : ret;
}

int
ipoib_port_limit_mtu(struct ipoib_port *port, uint16_t limit)
{
	const uint16_t before = port->mtu_limit;
	int ret;

	ipoib_adapter_lock(port->adapter);
	ret = check_limit(port, limit);
	if (ret == 0)
		port->mtu_limit = limit;
	if (ret == 0 && limit != before && port->link->listens && port->link->started) {
		ret = repost_connections(port, limit);
		if (ret != 0) {
			port->mtu_limit = before;
			repost_connections(port, before);
		}
	}
	if (ipoib_link_is_up(port->link))
		ipoib_port_apply_mtu(port);
	ipoib_adapter_unlock(port->adapter);
	return ret;
}
