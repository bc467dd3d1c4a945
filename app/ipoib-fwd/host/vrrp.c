/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/vrrp.h"

#include <pthread.h>
#include <stdlib.h>

#include "datapath/host_path.h"
#include "datapath/packet.h"

#define VRRP_PROTOCOL 112
#define VRRP_HOP_LIMIT 255
#define VRRP_ADVERT 1
/* A backup takes over after three intervals and a part of one. */
#define SILENT_INTERVALS 4

/* RFC 9568 5.1. The addresses follow. */
struct advert {
	uint8_t version_type;
	uint8_t router;
	uint8_t priority; /* 0 from a router that resigns */
	uint8_t address_count;
	uint8_t interval[2]; /* 12 bits of centiseconds; in version 2, seconds in the last byte */
	uint8_t checksum[2];
};

/* An address that the kernel has advertised. */
struct claim {
	struct ip_addr addr;
	uint64_t own_until; /* when the last advert runs out; 0 in a free slot */
	uint64_t other_until; /* 0 unless another router's has come since */
};

struct vrrp_watch {
	pthread_mutex_t lock;
	bool has_daemon[IFACE_SLOTS];
	struct claim claims[IFACE_SLOTS][MIRROR_ADDRESS_SLOTS];
};

struct vrrp_watch *
vrrp_watch_create(void)
{
	struct vrrp_watch *watch = calloc(1, sizeof(*watch));

	if (watch != NULL)
		pthread_mutex_init(&watch->lock, NULL);
	return watch;
}

/* NULL unless the packet holds a whole advert from the link itself. */
static const struct advert *
advert_in(const uint8_t *packet, size_t length, size_t address_size)
{
	const bool is_ipv6 = address_size == BYTES_IN_IPV6;
	const struct ipv6_header *ipv6 = (const struct ipv6_header *)packet;
	const struct rte_ipv4_hdr *ipv4 = (const struct rte_ipv4_hdr *)packet;
	const struct advert *advert;
	struct ip_payload payload;

	if (length < (is_ipv6 ? sizeof(*ipv6) : sizeof(*ipv4)) ||
	    (is_ipv6 ? ipv6->hop_limit : ipv4->time_to_live) != VRRP_HOP_LIMIT)
		return NULL;
	payload = ip_payload_of(packet, length);
	if (payload.protocol != VRRP_PROTOCOL || payload.is_fragment || payload.offset == 0 ||
	    payload.offset + sizeof(*advert) > length)
		return NULL;
	advert = (const struct advert *)(packet + payload.offset);
	if ((advert->version_type & 0xf) != VRRP_ADVERT ||
	    payload.offset + sizeof(*advert) + advert->address_count * address_size > length)
		return NULL;
	return advert;
}

/* Until the next advert. */
static unsigned int
interval_ms(const struct advert *advert)
{
	if (advert->priority == 0)
		return 0;
	if (advert->version_type >> 4 == 2)
		return advert->interval[1] * 1000;
	return ((advert->interval[0] & 0xf) << 8 | advert->interval[1]) * 10;
}

/* Gives the address's slot, or else the one that was advertised longest ago. */
static struct claim *
find_claim(struct vrrp_watch *watch, unsigned int iface, const struct ip_addr *addr)
{
	struct claim *claims = watch->claims[iface], *oldest = claims;

	for (struct claim *claim = claims; claim < claims + MIRROR_ADDRESS_SLOTS; claim++) {
		if (ip_addr_equal(&claim->addr, addr))
			return claim;
		if (claim->own_until < oldest->own_until)
			oldest = claim;
	}
	return oldest;
}

static bool
is_abandoned(const struct claim *claim, const struct ip_addr *addr, uint64_t now)
{
	return ip_addr_equal(&claim->addr, addr) && now >= claim->own_until &&
	       now < claim->other_until;
}

bool
vrrp_note_packet(struct vrrp_watch *watch, unsigned int iface, const uint8_t *packet, size_t length,
		 bool from_kernel, uint64_t now)
{
	const bool is_ipv6 = length > 0 && ip_version(packet) == VERSION_IPV6;
	const size_t size = is_ipv6 ? BYTES_IN_IPV6 : sizeof(rte_be32_t);
	const struct advert *advert = advert_in(packet, length, size);
	bool resumed = false;
	uint64_t until;

	if (advert == NULL)
		return false;
	until = now + (uint64_t)SILENT_INTERVALS * interval_ms(advert);
	pthread_mutex_lock(&watch->lock);
	watch->has_daemon[iface] |= from_kernel;
	for (unsigned int i = 0; i < advert->address_count; i++) {
		struct ip_addr addr = {.family = is_ipv6 ? AF_INET6 : AF_INET};
		struct claim *claim;

		memcpy(addr.bytes, (const uint8_t *)(advert + 1) + i * size, size);
		claim = find_claim(watch, iface, &addr);
		resumed |= from_kernel && is_abandoned(claim, &addr, now);
		if (from_kernel)
			*claim = (struct claim){addr, until, 0};
		else if (ip_addr_equal(&claim->addr, &addr))
			claim->other_until = until;
	}
	pthread_mutex_unlock(&watch->lock);
	return resumed;
}

bool
vrrp_is_abandoned(struct vrrp_watch *watch, const struct neighbor_key *own, uint64_t now)
{
	bool abandoned;

	pthread_mutex_lock(&watch->lock);
	abandoned = is_abandoned(find_claim(watch, own->iface, &own->addr), &own->addr, now);
	pthread_mutex_unlock(&watch->lock);
	return abandoned;
}

/* The file has a line for each interface, and after it an indented one for each of its groups. */
static bool
has_listener(uint32_t ifindex)
{
	FILE *groups = fopen("/proc/self/net/igmp", "re");
	bool is_ours = false, found = false;
	char line[128];

	if (groups == NULL)
		return false;
	while (!found && fgets(line, sizeof(line), groups) != NULL) {
		if (line[0] != '\t')
			is_ours = strtoul(line, NULL, 10) == ifindex;
		else
			found = is_ours && strtoul(line, NULL, 16) == vrrp_ipv4_group.v4;
	}
	fclose(groups);
	return found;
}

/* A backup sends nothing, and shows only by its membership of the group. */
bool
vrrp_runs_here(struct vrrp_watch *watch, unsigned int iface, uint32_t ifindex)
{
	bool runs;

	pthread_mutex_lock(&watch->lock);
	runs = watch->has_daemon[iface] || has_listener(ifindex);
	watch->has_daemon[iface] = runs;
	pthread_mutex_unlock(&watch->lock);
	return runs;
}

void
vrrp_forget(struct vrrp_watch *watch, unsigned int iface)
{
	pthread_mutex_lock(&watch->lock);
	watch->has_daemon[iface] = false;
	memset(watch->claims[iface], 0, sizeof(watch->claims[iface]));
	pthread_mutex_unlock(&watch->lock);
}
