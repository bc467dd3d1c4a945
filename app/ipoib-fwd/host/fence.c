/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/fence.h"

#include <errno.h>
#include <linux/if_infiniband.h>
#include <linux/netfilter_arp.h>
#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <sys/socket.h>

#include <rte_common.h>

#include "host/nftables.h"
#include "log.h"

#define ALL_IPV4 "/proc/sys/net/ipv4/conf/all/"

static const uint8_t link_address_sizes[] = {ETH_ALEN, INFINIBAND_ALEN};

void
fence_add_address(struct fence_rules *rules, uint32_t ifindex, bool is_twin,
		  const struct ip_prefix *address)
{
	struct fence_subnet *subnet = &rules->subnets[rules->subnet_count];

	if (is_twin) {
		if (rules->address_count < RTE_DIM(rules->addresses))
			rules->addresses[rules->address_count++] = address->addr;
	} else if (!ip_is_v6(&address->addr) && address->length < BITS_IN_IPV4 &&
		   rules->subnet_count < FENCE_MAX_SUBNETS) {
		*subnet = (struct fence_subnet){ifindex, address->addr.v4,
						htonl(ipv4_host_mask(address->length))};
		rules->subnet_count++;
	}
}

static uint32_t
sender_offset(uint8_t link_size)
{
	return sizeof(struct arphdr) + link_size;
}

static uint32_t
target_offset(uint8_t link_size)
{
	return sender_offset(link_size) + sizeof(rte_be32_t) + link_size;
}

/* The rule is for requests that have one of the twins' addresses at an offset. */
static void
begin_arp_rule(struct nft_batch *batch, const char *chain, uint8_t link_size, uint32_t offset)
{
	const uint8_t request[] = {link_size, sizeof(rte_be32_t), 0, ARPOP_REQUEST};

	nft_rule(batch, chain);
	nft_match_range(batch, offsetof(struct arphdr, ar_hln), request, request, sizeof(request));
	nft_match_set(batch, offset, AF_INET);
}

/*
 * The kernel asks from the source of the packet that is waiting. Dropping such a request would
 * also hold up the machine's other packets for that host, so it gets the interface's own address.
 */
static void
add_arp_rules(struct nft_batch *batch, const struct fence_rules *rules, uint8_t link_size)
{
	const uint32_t sender = sender_offset(link_size), target = target_offset(link_size);
	const rte_be32_t nobody = INADDR_ANY;

	begin_arp_rule(batch, "input", link_size, target);
	nft_verdict(batch, NF_DROP);
	for (const struct fence_subnet *subnet = rules->subnets;
	     subnet < rules->subnets + rules->subnet_count; subnet++) {
		const rte_be32_t first = subnet->own & ~subnet->host_mask;
		const rte_be32_t last = subnet->own | subnet->host_mask;

		begin_arp_rule(batch, "output", link_size, sender);
		nft_match_meta(batch, NFT_META_OIF, &subnet->ifindex, sizeof(subnet->ifindex));
		nft_match_range(batch, target, &first, &last, sizeof(first));
		nft_write(batch, sender, &subnet->own, sizeof(subnet->own));
		nft_verdict(batch, NF_ACCEPT);
	}
	begin_arp_rule(batch, "output", link_size, sender);
	nft_write(batch, sender, &nobody, sizeof(nobody));
}

static void
add_cable_rules(struct nft_batch *batch, const struct fence_rules *rules, uint32_t family)
{
	nft_table(batch, family == AF_INET6 ? NFPROTO_IPV6 : NFPROTO_IPV4);
	if (rules->cable_count == 0)
		return;
	nft_set(batch, family, rules->addresses, rules->address_count);
	nft_chain(batch, "input", NF_INET_LOCAL_IN);
	for (unsigned int i = 0; i < rules->cable_count; i++) {
		nft_rule(batch, "input");
		nft_match_meta(batch, NFT_META_IIF, &rules->cables[i], sizeof(rules->cables[i]));
		nft_match_set(batch,
			      family == AF_INET6 ? offsetof(struct ip6_hdr, ip6_dst)
						 : offsetof(struct ip, ip_dst),
			      family);
		nft_verdict(batch, NF_DROP);
	}
}

/* One transaction for each table, so that each fits the socket's buffer. */
static int
write_rules(struct mnl_socket *owner, const struct fence_rules *rules, bool is_trial)
{
	static const uint32_t families[] = {AF_INET, AF_INET6};
	static struct nft_batch batch;
	int ret;

	nft_begin(&batch, owner);
	nft_table(&batch, NFPROTO_ARP);
	nft_set(&batch, AF_INET, rules->addresses, rules->address_count);
	nft_chain(&batch, "input", NF_ARP_IN);
	nft_chain(&batch, "output", NF_ARP_OUT);
	for (size_t i = 0; i < RTE_DIM(link_address_sizes); i++)
		add_arp_rules(&batch, rules, link_address_sizes[i]);
	ret = nft_commit(&batch, is_trial);
	for (size_t i = 0; i < RTE_DIM(families) && ret == 0; i++) {
		nft_begin(&batch, owner);
		add_cable_rules(&batch, rules, families[i]);
		ret = nft_commit(&batch, is_trial);
	}
	return ret;
}

static int
apply(struct fence *fence, bool is_trial)
{
	if (fence->owner == NULL)
		fence->owner = netlink_open_bus(NETLINK_NETFILTER);
	return fence->owner != NULL ? write_rules(fence->owner, &fence->rules, is_trial) : -errno;
}

static bool
setting_is(const char *path, char value)
{
	FILE *setting = fopen(path, "re");
	bool is_so;

	if (setting == NULL)
		return false;
	is_so = fgetc(setting) == value;
	fclose(setting);
	return is_so;
}

static const char *
fault_without_rules(void)
{
	if (!setting_is(ALL_IPV4 "arp_ignore", '0') && setting_is(ALL_IPV4 "arp_announce", '2'))
		return NULL;
	return "the kernel refuses the nftables rules that keep its own interfaces, such as an ib0 "
	       "on the same fabric, from claiming the gateway's addresses by ARP. They need "
	       "CAP_NET_ADMIN, Linux 5.12 and the module nf_tables. Without them, set "
	       "net.ipv4.conf.all.arp_ignore to 1 and net.ipv4.conf.all.arp_announce to 2";
}

static bool
same_rules(const struct fence_rules *a, const struct fence_rules *b)
{
	bool same = a->address_count == b->address_count && a->subnet_count == b->subnet_count &&
		    a->cable_count == b->cable_count &&
		    memcmp(a->subnets, b->subnets, a->subnet_count * sizeof(*a->subnets)) == 0 &&
		    memcmp(a->cables, b->cables, a->cable_count * sizeof(*a->cables)) == 0;

	for (unsigned int i = 0; same && i < a->address_count; i++)
		same = ip_addr_equal(&a->addresses[i], &b->addresses[i]);
	return same;
}

void
fence_set(struct fence *fence, const struct fence_rules *rules)
{
	const char *fault;
	int ret;

	if (same_rules(&fence->rules, rules))
		return;
	fence->rules = *rules;
	ret = apply(fence, false);
	fault = ret < 0 && ret != fence->error ? fault_without_rules() : NULL;
	if (fault != NULL)
		log_line("host interfaces: %s (%s)", fault, strerror(-ret));
	fence->error = ret;
}

void
fence_close(struct fence *fence)
{
	netlink_close(fence->owner);
	memset(fence, 0, sizeof(*fence));
}

const char *
fence_fault(void)
{
	struct fence fence = {0};
	const int ret = apply(&fence, true);

	fence_close(&fence);
	return ret < 0 ? fault_without_rules() : NULL;
}
