/* SPDX-License-Identifier: BSD-3-Clause */

/* The public calls that take a port. */

#include <errno.h>

#include "ipoib_port.h"

static int
find_tables(uint16_t port_id, struct ipoib_tables **tables)
{
	const struct rte_eth_dev *dev;

	if (!rte_eth_dev_is_valid_port(port_id))
		return -ENODEV;
	dev = &rte_eth_devices[port_id];
	if (dev->dev_ops != &ipoib_dev_ops)
		return -ENOTSUP;
	*tables = &ipoib_port_of(dev)->tables;
	return 0;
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
rte_pmd_ipoib_peer_info_get(uint16_t port_id, rte_pmd_ipoib_peer_t peer,
			    struct rte_pmd_ipoib_peer_info *info)
{
	struct rte_pmd_ipoib_addr addr;
	struct ipoib_tables *tables;
	struct ipoib_peer_path path;
	int ret = find_native_tables(port_id, &tables);

	if (ret != 0)
		return ret;
	if (!ipoib_peer_table_read(&tables->peers, peer, &addr, &path))
		return -ENOENT;
	*info = (struct rte_pmd_ipoib_peer_info){
		.addr = addr,
		.state = path.state,
		.lid = path.lid,
		.mtu = path.mtu == 0 ? 0 : path.mtu - IPOIB_HDR_LEN,
		.sl = path.sl,
	};
	return 0;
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
