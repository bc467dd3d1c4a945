/* SPDX-License-Identifier: BSD-3-Clause */

/* What the gateway asks of an IPoIB port, answered for a link that is up and has every path. */

#include <errno.h>

#include "gateway_rig.h"

/* So few that an input can use them up. */
#define HANDLES 8

static struct handle {
	rte_pmd_ipoib_peer_t number; /* 0 while it is free */
	struct rte_pmd_ipoib_addr addr;
} handles[HANDLES];

static enum rte_pmd_ipoib_mode present_mode = RTE_PMD_IPOIB_MODE_CONNECTED;

static struct handle *
find(rte_pmd_ipoib_peer_t number)
{
	for (struct handle *handle = handles; handle < handles + HANDLES; handle++) {
		if (handle->number == number)
			return handle;
	}
	return NULL;
}

unsigned int
ipoib_handle_mtu(rte_pmd_ipoib_peer_t peer)
{
	const struct handle *handle = peer != RTE_PMD_IPOIB_PEER_NONE ? find(peer) : NULL;

	if (handle == NULL)
		return peer == RTE_PMD_IPOIB_PEER_BROADCAST ? RIG_DATAGRAM_MTU : 0;
	return (handle->addr.flags & RTE_PMD_IPOIB_ADDR_FLAG_RC) != 0 ? RTE_PMD_IPOIB_MAX_MTU
								      : RIG_DATAGRAM_MTU;
}

unsigned int
ipoib_open_handles(void)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < HANDLES; i++)
		count += handles[i].number != RTE_PMD_IPOIB_PEER_NONE;
	return count;
}

void
ipoib_reset_mode(void)
{
	present_mode = RTE_PMD_IPOIB_MODE_CONNECTED;
}

int
rte_pmd_ipoib_mode_set(uint16_t port_id, enum rte_pmd_ipoib_mode mode)
{
	if (port_id != RIG_IB0)
		return -EBUSY;
	present_mode = mode;
	return 0;
}

int
rte_pmd_ipoib_info_get(uint16_t port_id, struct rte_pmd_ipoib_info *info)
{
	CHECK(port_id <= RIG_IB1);
	*info = (struct rte_pmd_ipoib_info){
		.addr = {0x80, {0, 1, 0x48}, {0xfe, 0x80, [8] = 2, [14] = 0x0b, 2}},
		.broadcast = {0,
			      {0xff, 0xff, 0xff},
			      {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 0xff, 0xff, 0xff, 0xff}},
		.pkey = 0xffff,
		.lid = 3,
		.mtu = RIG_DATAGRAM_MTU,
		.ibdev = "absent",
		.mode = present_mode,
		.connected_mtu = RTE_PMD_IPOIB_MAX_MTU,
	};
	return 0;
}

int
rte_pmd_ipoib_addr_for_peer(uint16_t port_id, const struct rte_pmd_ipoib_addr *peer __rte_unused,
			    struct rte_pmd_ipoib_addr *addr)
{
	struct rte_pmd_ipoib_info info;

	rte_pmd_ipoib_info_get(port_id, &info);
	*addr = info.addr;
	return 0;
}

int
rte_pmd_ipoib_peer_open(uint16_t port_id __rte_unused, const struct rte_pmd_ipoib_addr *addr,
			rte_pmd_ipoib_peer_t *peer)
{
	static rte_pmd_ipoib_peer_t last = RTE_PMD_IPOIB_PEER_BROADCAST;
	struct handle *handle = find(RTE_PMD_IPOIB_PEER_NONE);

	/* Nothing that a host says may lead to a management queue pair. */
	CHECK(rte_pmd_ipoib_qpn(addr->qpn) > 1);
	if (handle == NULL)
		return -ENOSPC;
	*handle = (struct handle){++last, *addr};
	*peer = last;
	return 0;
}

int
rte_pmd_ipoib_peer_release(uint16_t port_id __rte_unused, rte_pmd_ipoib_peer_t peer)
{
	struct handle *handle = find(peer);

	CHECK(peer != RTE_PMD_IPOIB_PEER_NONE && handle != NULL);
	handle->number = RTE_PMD_IPOIB_PEER_NONE;
	return 0;
}

int
rte_pmd_ipoib_peer_refresh(uint16_t port_id __rte_unused, rte_pmd_ipoib_peer_t peer)
{
	CHECK(ipoib_handle_mtu(peer) != 0);
	return 0;
}

int
rte_pmd_ipoib_peer_connect(uint16_t port_id __rte_unused, rte_pmd_ipoib_peer_t peer,
			   uint16_t queue_id __rte_unused)
{
	CHECK(ipoib_handle_mtu(peer) == RTE_PMD_IPOIB_MAX_MTU);
	return 0;
}

int
rte_pmd_ipoib_peer_info_get(uint16_t port_id __rte_unused, rte_pmd_ipoib_peer_t peer,
			    struct rte_pmd_ipoib_peer_info *info)
{
	const struct handle *handle = find(peer);

	if (peer == RTE_PMD_IPOIB_PEER_NONE || handle == NULL)
		return -ENOENT;
	*info = (struct rte_pmd_ipoib_peer_info){.addr = handle->addr,
						 .state = RTE_PMD_IPOIB_PEER_READY,
						 .lid = 2,
						 .mtu = ipoib_handle_mtu(peer)};
	/* Half of the peers that take connections never complete one. */
	if (info->mtu == RTE_PMD_IPOIB_MAX_MTU && handle->addr.qpn[2] % 2 == 0)
		info->transport = RTE_PMD_IPOIB_TRANSPORT_RC;
	return 0;
}

/* Each answer comes up, by turns. */
int
rte_pmd_ipoib_peer_membership(uint16_t port_id __rte_unused, rte_pmd_ipoib_peer_t peer)
{
	const struct handle *handle = find(peer);

	return handle == NULL ? -ENOENT : (handle - handles) % (RTE_PMD_IPOIB_MEMBER_FULL + 1);
}

int
rte_pmd_ipoib_event_callback_set(uint16_t port_id __rte_unused,
				 rte_pmd_ipoib_event_fn callback __rte_unused,
				 void *context __rte_unused)
{
	return 0;
}

int
rte_pmd_ipoib_group_is_joined(uint16_t port_id __rte_unused,
			      const struct rte_pmd_ipoib_addr *group __rte_unused)
{
	return 1;
}

int
rte_pmd_ipoib_groups_get(uint16_t port_id, struct rte_pmd_ipoib_group_info *groups,
			 unsigned int room)
{
	struct rte_pmd_ipoib_info info;

	rte_pmd_ipoib_info_get(port_id, &info);
	if (room > 0)
		*groups = (struct rte_pmd_ipoib_group_info){.addr = info.broadcast,
							    .state = RTE_PMD_IPOIB_PEER_READY,
							    .mlid = 0xc000,
							    .listening = 1};
	return 1;
}
