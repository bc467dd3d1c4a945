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

static int
wake_on_success(struct ipoib_tables *tables, int ret)
{
	if (ret == 0)
		ipoib_wake(tables->waker);
	return ret;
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
	if (!ipoib_addr_is_unicast(addr))
		return -EINVAL;
	return wake_on_success(tables, ipoib_peer_table_open(&tables->peers, addr, peer));
}

int
rte_pmd_ipoib_peer_release(uint16_t port_id, rte_pmd_ipoib_peer_t peer)
{
	struct ipoib_tables *tables;
	int ret = find_native_tables(port_id, &tables);

	return ret != 0 ? ret
			: wake_on_success(tables, ipoib_peer_table_release(&tables->peers, peer));
}

int
rte_pmd_ipoib_peer_refresh(uint16_t port_id, rte_pmd_ipoib_peer_t peer)
{
	struct ipoib_tables *tables;
	int ret = find_native_tables(port_id, &tables);

	return ret != 0 ? ret
			: wake_on_success(tables, ipoib_peer_table_refresh(&tables->peers, peer));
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
