/* SPDX-License-Identifier: BSD-3-Clause */

/* What the operator is told about a link. */

#include "control/link.h"
#include "shared/log.h"

#define REPORT_DOWN(link, format, ...) \
	IPOIB_LOG(WARNING, (link)->name, "link down: " format, __VA_ARGS__)

const char *
rte_pmd_ipoib_link_state_name(enum rte_pmd_ipoib_link_state state)
{
	static const char *const names[] = {
		[RTE_PMD_IPOIB_LINK_UP] = "up",
		[RTE_PMD_IPOIB_LINK_STOPPED] = "stopped",
		[RTE_PMD_IPOIB_LINK_PORT_DOWN] = "port down",
		[RTE_PMD_IPOIB_LINK_NO_SM] = "no subnet manager",
		[RTE_PMD_IPOIB_LINK_NO_GUID] = "no GUID",
		[RTE_PMD_IPOIB_LINK_NO_PKEY] = "not in the partition",
		[RTE_PMD_IPOIB_LINK_JOINING] = "joining",
		[RTE_PMD_IPOIB_LINK_NO_GROUP] = "no broadcast group",
		[RTE_PMD_IPOIB_LINK_DEVICE_ERROR] = "device error",
		[RTE_PMD_IPOIB_LINK_EXTENDED_LID] = "extended LID",
	};

	return (size_t)state < RTE_DIM(names) ? names[state] : "unknown";
}

void
ipoib_link_log_membership(const struct ipoib_link *link)
{
	if ((link->info.pkey & IPOIB_PKEY_FULL_MEMBER) == 0)
		IPOIB_LOG(WARNING, link->name,
			  "the port is a limited member of its partition, so it "
			  "reaches full members only");
}

static void
log_up(const struct ipoib_link *link)
{
	const struct rte_pmd_ipoib_info *info = &link->info;
	char addr[RTE_PMD_IPOIB_ADDR_FMT_SIZE];

	rte_pmd_ipoib_addr_format(addr, &info->addr);
	IPOIB_LOG(NOTICE, link->name,
		  "link up: address %s, LID %u, P_Key 0x%04x, Q_Key 0x%x, MTU %u, on %s (%s)", addr,
		  info->lid, info->pkey, info->qkey, info->mtu, link->adapter->name,
		  link->tables->address_handles == NULL ? "mlx5 direct verbs" : "portable verbs");
	if (ipoib_link_connects(link))
		IPOIB_LOG(NOTICE, link->name, "connected mode: receives up to %u bytes",
			  info->connected_mtu);
	if (link->keys.longest_datagram > IPOIB_MAX_DATAGRAM)
		IPOIB_LOG(WARNING, link->name,
			  "the broadcast group's MTU is %u, but verbs sends datagrams of %u "
			  "bytes at most. Longer ones from peers are dropped: set their MTU to "
			  "%u, or use connected mode",
			  link->keys.longest_datagram, IPOIB_MAX_DATAGRAM, info->mtu);
	ipoib_link_log_membership(link);
}

static void
log_no_sm(const struct ipoib_link *link)
{
	const struct ipoib_adapter *adapter = link->adapter;

	if (adapter->port.state == IBV_PORT_ACTIVE)
		REPORT_DOWN(link,
			    "no subnet manager answers at LID %u. Start one, such as "
			    "opensm, and check it with sminfo",
			    adapter->port.sm_lid);
	else
		REPORT_DOWN(link,
			    "no subnet manager has activated %s. Start one, such as opensm, on any "
			    "host or switch of the fabric",
			    adapter->name);
}

static void
log_no_pkey(const struct ipoib_link *link)
{
	const struct ipoib_adapter *adapter = link->adapter;
	const unsigned int partition = link->asker.pkey & ~IPOIB_PKEY_FULL_MEMBER;

	if ((link->pkey_if_hex & ~IPOIB_PKEY_FULL_MEMBER) != 0 &&
	    ipoib_ib_port_pkey_index(&adapter->port, link->pkey_if_hex) >= 0)
		REPORT_DOWN(
			link,
			"%s is not in partition 0x%04x, which is what pkey=%u means, since it is "
			"read as decimal. The port is in 0x%04x: for that, write pkey=0x%04x",
			adapter->name, partition, partition, link->pkey_if_hex, link->pkey_if_hex);
	else
		REPORT_DOWN(link,
			    "%s is not in partition 0x%04x. Add port GUID 0x%016" PRIx64
			    " to it in "
			    "the subnet manager's partition file, or correct the pkey devarg",
			    adapter->name, partition, ipoib_gid_guid(&link->asker.gid));
}

static void
log_no_group(const struct ipoib_link *link)
{
	const struct ipoib_ib_port *port = &link->adapter->port;
	const struct ipoib_route *group = &link->refusing_group;
	const unsigned int partition = link->asker.pkey & ~IPOIB_PKEY_FULL_MEMBER;
	char mgid[IPOIB_GID_TEXT_SIZE];

	ipoib_gid_format(mgid, ipoib_addr_gid(&link->info.broadcast));
	/* Our join has too few components to create the group, which is how its absence shows. */
	if (link->refusal == IPOIB_SA_STATUS(INSUF_COMPS))
		REPORT_DOWN(
			link,
			"the broadcast group %s does not exist (SA status 0x%04x). Add the ipoib "
			"flag to partition 0x%04x in the subnet manager's partition file",
			mgid, link->refusal, partition);
	else if (group->mtu > port->max_mtu ||
		 ipoib_mbps_of_rate(group->rate_code) > port->speed_mbps)
		REPORT_DOWN(
			link,
			"the SA refuses to join us to the broadcast group %s (status 0x%04x). "
			"The group needs %u bytes and %g Gb/s, but the port has %u bytes and %g "
			"Gb/s. Check the cable, or lower mtu= or rate= in the partition file and "
			"restart the subnet manager",
			mgid, link->refusal, group->mtu,
			ipoib_mbps_of_rate(group->rate_code) / 1000.0, port->max_mtu,
			port->speed_mbps / 1000.0);
	else
		REPORT_DOWN(link,
			    "the SA refuses to join us to the broadcast group %s (status 0x%04x, "
			    "%s). The group's MTU and rate (see saquery MCMR) must not exceed the "
			    "port's, which are %u bytes and %g Gb/s",
			    mgid, link->refusal, ipoib_sa_status_name(link->refusal), port->max_mtu,
			    port->speed_mbps / 1000.0);
}

void
ipoib_link_log_state(const struct ipoib_link *link)
{
	const char *port = link->adapter->name;

	switch (link->info.link_state) {
	case RTE_PMD_IPOIB_LINK_UP:
		log_up(link);
		break;
	case RTE_PMD_IPOIB_LINK_PORT_DOWN:
		REPORT_DOWN(link, "%s has no physical link. Check the cable and the switch port",
			    port);
		break;
	case RTE_PMD_IPOIB_LINK_NO_SM:
		log_no_sm(link);
		break;
	case RTE_PMD_IPOIB_LINK_NO_GUID:
		REPORT_DOWN(link,
			    "%s has no GUID. Give a virtual function one on its host, with "
			    "'ip link set DEVICE vf N port_guid GUID'",
			    port);
		break;
	case RTE_PMD_IPOIB_LINK_NO_PKEY:
		log_no_pkey(link);
		break;
	case RTE_PMD_IPOIB_LINK_NO_GROUP:
		log_no_group(link);
		break;
	case RTE_PMD_IPOIB_LINK_DEVICE_ERROR:
		REPORT_DOWN(link, "%s has failed, as reported above", port);
		break;
	case RTE_PMD_IPOIB_LINK_EXTENDED_LID:
		REPORT_DOWN(link,
			    "%s has an Omni-Path extended LID, which verbs shows as 0 and cannot "
			    "use. Have the fabric manager assign LIDs below 0xc000",
			    port);
		break;
	case RTE_PMD_IPOIB_LINK_STOPPED:
	case RTE_PMD_IPOIB_LINK_JOINING:
		IPOIB_LOG(INFO, link->name, "link %s",
			  rte_pmd_ipoib_link_state_name(link->info.link_state));
		break;
	}
}
