/* SPDX-License-Identifier: BSD-3-Clause */

/* The public calls that take a port. */

#include <errno.h>

#include "ipoib_port.h"

static int
find_tables(uint16_t port_id, struct ipoib_tables **tables)
{
	struct ipoib_port *port;
	int ret = ipoib_port_find(port_id, &port);

	if (ret == 0)
		*tables = &port->tables;
	return ret;
}

/* In Ethernet framing the handles are control's own. */
static int
find_native_tables(uint16_t port_id, struct ipoib_tables **tables)
{
	int ret = find_tables(port_id, tables);

	return ret == 0 && (*tables)->framing != IPOIB_FRAMING_NATIVE ? -ENOTSUP : ret;
}

static bool
is_group_of(const struct ipoib_tables *tables, const struct rte_pmd_ipoib_addr *addr)
{
	struct rte_pmd_ipoib_info info;

	IPOIB_LATCH_READ(&tables->info, &info);
	return rte_pmd_ipoib_qpn(addr->qpn) == IPOIB_MULTICAST_QPN &&
	       ipoib_mgid_is_on_link(ipoib_addr_gid(&info.broadcast), ipoib_addr_gid(addr));
}

int
rte_pmd_ipoib_info_get(uint16_t port_id, struct rte_pmd_ipoib_info *info)
{
	struct ipoib_tables *tables;
	int ret = find_tables(port_id, &tables);

	if (ret == 0)
		IPOIB_LATCH_READ(&tables->info, info);
	return ret;
}

int
rte_pmd_ipoib_sa_answers(uint16_t port_id)
{
	struct ipoib_port *port;
	int ret = ipoib_port_find(port_id, &port);

	return ret != 0 ? ret : ipoib_sa_answers(&port->adapter->sa_watch);
}

int
rte_pmd_ipoib_peer_open(uint16_t port_id, const struct rte_pmd_ipoib_addr *addr,
			rte_pmd_ipoib_peer_t *peer)
{
	struct ipoib_tables *tables;
	int ret = find_native_tables(port_id, &tables);

	if (ret != 0)
		return ret;
	if (!ipoib_addr_is_unicast(addr) && !is_group_of(tables, addr))
		return -EINVAL;
	return ipoib_peer_table_open(&tables->peers, addr, peer);
}

int
rte_pmd_ipoib_peer_release(uint16_t port_id, rte_pmd_ipoib_peer_t peer)
{
	struct ipoib_tables *tables;
	int ret = find_native_tables(port_id, &tables);

	return ret != 0 ? ret : ipoib_peer_table_release(&tables->peers, peer);
}

int
rte_pmd_ipoib_peer_refresh(uint16_t port_id, rte_pmd_ipoib_peer_t peer)
{
	struct ipoib_tables *tables;
	int ret = find_native_tables(port_id, &tables);

	return ret != 0 ? ret : ipoib_peer_table_refresh(&tables->peers, peer);
}

int
rte_pmd_ipoib_peer_connect(uint16_t port_id, rte_pmd_ipoib_peer_t peer, uint16_t queue_id)
{
	struct ipoib_tables *tables;
	struct ipoib_peer_path path;
	int ret = find_tables(port_id, &tables);

	if (ret != 0 || queue_id >= tables->tx_queues)
		return ret != 0 ? ret : -EINVAL;
	if (!ipoib_peer_table_read(&tables->peers, peer, NULL, &path))
		return -ENOENT;
	if ((path.unconnected & RTE_BIT32(queue_id)) != 0)
		ipoib_peer_table_want_connection(&tables->peers, peer, queue_id);
	return 0;
}

int
rte_pmd_ipoib_peer_info_get(uint16_t port_id, rte_pmd_ipoib_peer_t peer,
			    struct rte_pmd_ipoib_peer_info *info)
{
	struct ipoib_tables *tables;
	int ret = find_tables(port_id, &tables);

	return ret != 0 || ipoib_peer_table_describe(&tables->peers, peer, info) ? ret : -ENOENT;
}

int
rte_pmd_ipoib_peer_membership(uint16_t port_id, rte_pmd_ipoib_peer_t peer)
{
	struct ipoib_tables *tables;
	int ret = find_tables(port_id, &tables);

	return ret != 0 ? ret : ipoib_peer_table_membership(&tables->peers, peer);
}

int
rte_pmd_ipoib_peer_of_mac(uint16_t port_id, const struct rte_ether_addr *mac,
			  rte_pmd_ipoib_peer_t *peer)
{
	struct ipoib_tables *tables;
	int ret = find_tables(port_id, &tables);

	if (ret != 0 || tables->framing != IPOIB_FRAMING_ETHERNET)
		return ret != 0 ? ret : -ENOTSUP;
	*peer = ipoib_key_map_get(tables->peer_of_mac, ipoib_mac_key(mac));
	if (*peer == RTE_PMD_IPOIB_PEER_NONE && !rte_is_multicast_ether_addr(mac))
		*peer = tables->default_peer;
	return *peer != RTE_PMD_IPOIB_PEER_NONE ? 0 : -ENOENT;
}

int
rte_pmd_ipoib_addr_for_peer(uint16_t port_id, const struct rte_pmd_ipoib_addr *peer,
			    struct rte_pmd_ipoib_addr *addr)
{
	struct rte_pmd_ipoib_info info;
	struct ipoib_tables *tables;
	int ret = find_tables(port_id, &tables);

	if (ret != 0)
		return ret;
	IPOIB_LATCH_READ(&tables->info, &info);
	ipoib_tables_addr_for_peer(tables, peer, &info.addr);
	*addr = info.addr;
	return 0;
}

int
rte_pmd_ipoib_mode_set(uint16_t port_id, enum rte_pmd_ipoib_mode mode)
{
	struct ipoib_port *port;
	int ret = ipoib_port_find(port_id, &port);

	if (ret == 0 && mode != RTE_PMD_IPOIB_MODE_DATAGRAM && mode != RTE_PMD_IPOIB_MODE_CONNECTED)
		ret = -EINVAL;
	return ret != 0 ? ret : ipoib_port_set_mode(port, mode);
}

int
rte_pmd_ipoib_event_callback_set(uint16_t port_id, rte_pmd_ipoib_event_fn callback, void *context)
{
	struct ipoib_port *port;
	int ret = ipoib_port_find(port_id, &port);

	if (ret == 0)
		ipoib_events_set_callback(port, callback, context);
	return ret;
}

/* On success the adapter is locked. */
static int
lock_link_of_group(uint16_t port_id, const struct rte_pmd_ipoib_addr *group,
		   struct ipoib_link **link)
{
	struct ipoib_tables *tables;
	int ret = find_tables(port_id, &tables);

	if (ret != 0)
		return ret;
	*link = container_of(tables, struct ipoib_port, tables)->link;
	if (!is_group_of(tables, group) ||
	    ipoib_gid_equal(ipoib_addr_gid(group), &(*link)->broadcast.mgid))
		return -EINVAL;
	ipoib_adapter_lock((*link)->adapter);
	return 0;
}

static int
set_listening(uint16_t port_id, const struct rte_pmd_ipoib_addr *group, bool listens)
{
	struct ipoib_link *link;
	int ret = lock_link_of_group(port_id, group, &link);

	if (ret != 0)
		return ret;
	ret = ipoib_group_listen(link, ipoib_addr_gid(group), IPOIB_LISTEN_API, listens);
	ipoib_adapter_unlock(link->adapter);
	return ret;
}

int
rte_pmd_ipoib_group_join(uint16_t port_id, const struct rte_pmd_ipoib_addr *group)
{
	return set_listening(port_id, group, true);
}

int
rte_pmd_ipoib_group_leave(uint16_t port_id, const struct rte_pmd_ipoib_addr *group)
{
	return set_listening(port_id, group, false);
}

int
rte_pmd_ipoib_group_is_joined(uint16_t port_id, const struct rte_pmd_ipoib_addr *group)
{
	const struct ipoib_group *found;
	struct ipoib_link *link;
	int ret = lock_link_of_group(port_id, group, &link);

	if (ret != 0)
		return ret;
	found = ipoib_group_find(link, ipoib_addr_gid(group));
	ret = found != NULL && found->attached_mlid != 0;
	ipoib_adapter_unlock(link->adapter);
	return ret;
}

static struct rte_pmd_ipoib_group_info
describe_group(const struct ipoib_group *group, bool listening)
{
	const struct ipoib_destination *destination = &group->destination;

	return (struct rte_pmd_ipoib_group_info){
		.addr = ipoib_addr_make(IPOIB_MULTICAST_QPN, &group->mgid),
		.state = destination->state,
		.mlid = destination->state == RTE_PMD_IPOIB_PEER_READY ? destination->route.dlid
								       : 0,
		.listening = listening,
	};
}

int
rte_pmd_ipoib_groups_get(uint16_t port_id, struct rte_pmd_ipoib_group_info *groups,
			 unsigned int room)
{
	const struct ipoib_group *group;
	struct ipoib_port *port;
	unsigned int count = 1;
	int ret = ipoib_port_find(port_id, &port);

	if (ret != 0)
		return ret;
	ipoib_adapter_lock(port->adapter);
	if (room > 0)
		groups[0] = describe_group(&port->link->broadcast, true);
	TAILQ_FOREACH(group, &port->link->groups.all, entry)
		if (count++ < room)
			groups[count - 1] = describe_group(group, group->reasons != 0);
	ipoib_adapter_unlock(port->adapter);
	return count;
}
