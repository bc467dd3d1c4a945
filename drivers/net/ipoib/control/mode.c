/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <rte_errno.h>

#include "control/link.h"
#include "shared/log.h"

const char *
rte_pmd_ipoib_mode_strerror(int error)
{
	switch (abs(error)) {
	case EBUSY:
		return "connected mode needs the adapter's CM class, which the kernel's ib_cm "
		       "module or another process holds. Stop that process, or unload ib_cm with "
		       "its users (ib_ipoib, rdma_cm) and keep it from loading";
	case ENOTSUP:
		return "connected mode needs a net_ipoib port on an adapter with shared receive "
		       "queues and 9 gather entries. Stay in datagram mode";
	case ENOMEM:
		return "there is too little memory for connected mode's buffers. Give "
		       "the receive queues a larger pool or EAL more memory, and "
		       "check the locked-memory limit";
	case EINVAL:
		return "there is no such mode. Give datagram or connected";
	default:
		return rte_strerror(abs(error));
	}
}

/* A Linux peer would black-hole if we advertised connections that nobody accepts. */
uint8_t
ipoib_mode_flags(const struct ipoib_link *link)
{
	return link->info.mode == RTE_PMD_IPOIB_MODE_CONNECTED &&
			       (link->info.connected_mtu != 0 || !link->started)
		       ? RTE_PMD_IPOIB_ADDR_FLAG_RC
		       : 0;
}

int
ipoib_mode_start(struct ipoib_link *link)
{
	int max_len;

	if (!link->listens || !link->started || link->info.connected_mtu != 0)
		return 0;
	max_len = link->hooks->rc.open(link->owner, link->connections.limit);
	if (max_len > 0)
		link->info.connected_mtu = max_len - IPOIB_HDR_LEN;
	return RTE_MIN(max_len, 0);
}

void
ipoib_mode_stop(struct ipoib_link *link)
{
	if (link->info.connected_mtu == 0)
		return;
	link->info.connected_mtu = 0;
	ipoib_paths_republish_all(link);
	ipoib_connections_destroy_all(link);
	link->hooks->rc.close(link->owner);
}

static void
tell_everybody(struct ipoib_link *link)
{
	const uint8_t flags = link->info.addr.flags;

	link->info.addr.flags = ipoib_mode_flags(link);
	ipoib_paths_republish_all(link);
	ipoib_link_publish(link);
	if (flags != link->info.addr.flags)
		ipoib_notices_announce(link);
}

int
ipoib_mode_restart(struct ipoib_link *link)
{
	int ret;

	ipoib_mode_stop(link);
	ret = ipoib_mode_start(link);
	tell_everybody(link);
	return ret;
}

static int
start_listening(struct ipoib_link *link)
{
	const bool listened = link->listens;
	int ret = link->can_connect ? 0 : -ENOTSUP;

	if (ret == 0 && !listened)
		ret = ipoib_cm_agent_get(link->adapter);
	if (ret != 0)
		return ret;
	link->listens = true;
	ret = ipoib_mode_start(link);
	if (ret != 0 && !listened) {
		link->listens = false;
		ipoib_cm_agent_put(link->adapter);
	}
	return ret;
}

int
ipoib_mode_set(struct ipoib_link *link, enum rte_pmd_ipoib_mode mode)
{
	int ret = mode == RTE_PMD_IPOIB_MODE_CONNECTED ? start_listening(link) : 0;

	if (ret != 0)
		return ret;
	link->info.mode = mode;
	tell_everybody(link);
	if (mode == RTE_PMD_IPOIB_MODE_DATAGRAM)
		ipoib_connections_close(link, true, UINT32_MAX, true);
	return 0;
}
