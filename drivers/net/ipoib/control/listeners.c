/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"
#include "shared/priority_tag.h"
#include "wire/membership.h"

static int
listen_to(struct ipoib_link *link, const struct ipoib_ip_group *group,
	  enum ipoib_group_reason reason, bool listens)
{
	const struct ipoib_gid mgid = ipoib_mgid_of_group(&link->broadcast.mgid, group);

	return ipoib_group_listen(link, &mgid, reason, listens);
}

int
ipoib_listen_to_all_hosts(struct ipoib_link *link)
{
	static const struct ipoib_ip_group ipv4 = {false, {224, 0, 0, 1}};
	static const struct ipoib_ip_group ipv6 = {true, {0xff, 0x02, [15] = 1}};
	int ret = listen_to(link, &ipv4, IPOIB_LISTEN_ALWAYS, true);

	return ret != 0 ? ret : listen_to(link, &ipv6, IPOIB_LISTEN_ALWAYS, true);
}

static int
listen_to_mac(struct ipoib_link *link, const struct rte_ether_addr *mac, bool listens)
{
	struct ipoib_ip_group groups[IPOIB_GROUPS_PER_MAC];
	unsigned int likely;
	const unsigned int count = ipoib_groups_of_mac(mac, groups, &likely);
	int ret = 0;

	for (unsigned int i = 0; i < count && ret == 0; i++)
		ret = listen_to(link, &groups[i],
				i < likely ? IPOIB_LISTEN_MAC : IPOIB_LISTEN_MAC_PERHAPS, listens);
	return ret;
}

static bool
is_among(const struct rte_ether_addr *mac, const struct rte_ether_addr *macs, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (rte_is_same_ether_addr(mac, &macs[i]))
			return true;
	return false;
}

/* No two MACs share a group, so those that stay on the list are not disturbed. */
static void
replace_macs(struct ipoib_link *link, const struct rte_ether_addr *macs, uint32_t count)
{
	for (uint32_t i = 0; i < link->mac_count; i++)
		if (!is_among(&link->macs[i], macs, count))
			listen_to_mac(link, &link->macs[i], false);
	for (link->mac_count = 0; link->mac_count < count; link->mac_count++)
		link->macs[link->mac_count] = macs[link->mac_count];
}

int
ipoib_listen_to_macs(struct ipoib_link *link, const struct rte_ether_addr *macs, uint32_t count)
{
	int ret = 0;

	replace_macs(link, macs, count);
	for (uint32_t i = 0; i < count && ret == 0; i++)
		ret = listen_to_mac(link, &macs[i], true);
	if (ret != 0)
		replace_macs(link, NULL, 0);
	return ret;
}

struct report {
	struct ipoib_link *link;
	struct rte_ether_addr sender;
};

static void
on_record(void *context, const struct ipoib_group_record *record)
{
	const struct report *report = context;
	struct ipoib_link *link = report->link;
	const struct ipoib_gid mgid = ipoib_mgid_of_group(&link->broadcast.mgid, &record->group);
	struct ipoib_group *group;

	if (ipoib_record_is_join(record) &&
	    ipoib_group_listen(link, &mgid, IPOIB_LISTEN_REPORTED, true) != 0) {
		ipoib_count(&link->tables->counters, IPOIB_GROUPS_REFUSED, 1);
		return;
	}
	group = ipoib_group_find(link, &mgid);
	if (group != NULL && !ipoib_reporters_update(&group->reporters, &report->sender, record))
		ipoib_group_listen(link, &mgid, IPOIB_LISTEN_REPORTED, false);
}

void
ipoib_listen_as_reported(struct ipoib_link *link, const struct rte_mbuf *frame)
{
	uint8_t bytes[RTE_ETHER_HDR_LEN + IPOIB_MAX_DATAGRAM];
	const uint32_t len = ipoib_copy_untagged(frame, bytes, sizeof(bytes));
	struct report report = {.link = link};
	struct rte_ether_hdr header;

	memcpy(&header, bytes, sizeof(header));
	report.sender = header.src_addr;
	ipoib_membership_scan(header.ether_type, bytes + RTE_ETHER_HDR_LEN, len - RTE_ETHER_HDR_LEN,
			      on_record, &report);
}
