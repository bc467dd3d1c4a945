/* SPDX-License-Identifier: BSD-3-Clause */

/* RFC 791's options, as RFC 1812 5.3.13 wants a router to treat them. */

#include <netinet/ip.h>

#include "wire/ipv4.h"

#define SLOT_SIZE 4
#define TIMESTAMP_FLAGS 3 /* the byte with the overflow count above, and the kind below */
#define OVERFLOW_ONE 0x10

static unsigned int
option_size(const uint8_t *option)
{
	return option[IPOPT_OPTVAL] == IPOPT_NOP ? 1 : option[IPOPT_OLEN];
}

/* How many bytes a router adds to the option. */
static unsigned int
entry_size(const uint8_t *option)
{
	bool has_both = option[IPOPT_OPTVAL] == IPOPT_TS &&
			(option[TIMESTAMP_FLAGS] & 0xf) != IPOPT_TS_TSONLY;

	return has_both ? 2 * SLOT_SIZE : SLOT_SIZE;
}

/* The pointer counts from 1. It may be past the end, but not amid the last entry. */
static bool
has_sound_pointer(const uint8_t *option)
{
	unsigned int header =
		option[IPOPT_OPTVAL] == IPOPT_TS ? TIMESTAMP_FLAGS + 1 : IPOPT_OFFSET + 1;
	unsigned int size = option[IPOPT_OLEN], pointer;

	if (size < header)
		return false;
	pointer = option[IPOPT_OFFSET];
	return pointer > header && (pointer > size || pointer - 1 + entry_size(option) <= size);
}

enum drop
ipv4_check_options(const struct rte_ipv4_hdr *ip, uint8_t *fault)
{
	const uint8_t *bytes = (const uint8_t *)ip;
	unsigned int end = rte_ipv4_hdr_len(ip);

	for (unsigned int at = sizeof(*ip); at < end && bytes[at] != IPOPT_EOL;
	     at += option_size(bytes + at)) {
		const uint8_t *option = bytes + at;

		*fault = at;
		if (*option == IPOPT_NOP)
			continue;
		if (at + 1 == end || option[IPOPT_OLEN] < 2 || option[IPOPT_OLEN] > end - at)
			return DROP_IP_BAD_OPTION;
		if (*option == IPOPT_LSRR || *option == IPOPT_SSRR)
			return DROP_IP_SOURCE_ROUTE;
		if ((*option == IPOPT_RR || *option == IPOPT_TS) && !has_sound_pointer(option))
			return DROP_IP_BAD_OPTION;
	}
	return DROP_NONE;
}

static void
record(uint8_t *option, rte_be32_t own, rte_be32_t time)
{
	bool is_timestamp = *option == IPOPT_TS;
	unsigned int size = entry_size(option);
	uint8_t *entry;

	if (option[IPOPT_OFFSET] > option[IPOPT_OLEN]) {
		if (is_timestamp && option[TIMESTAMP_FLAGS] < 0xf * OVERFLOW_ONE)
			option[TIMESTAMP_FLAGS] += OVERFLOW_ONE;
		return;
	}
	entry = option + option[IPOPT_OFFSET] - 1;
	if (is_timestamp && (option[TIMESTAMP_FLAGS] & 0xf) > IPOPT_TS_TSANDADDR &&
	    memcmp(entry, &own, sizeof(own)) != 0)
		return;
	memcpy(entry, &own, sizeof(own));
	if (is_timestamp)
		memcpy(entry + size - sizeof(time), &time, sizeof(time));
	option[IPOPT_OFFSET] += size;
}

void
ipv4_record_hop(struct rte_ipv4_hdr *ip, rte_be32_t own, uint32_t ms_since_midnight)
{
	uint8_t *bytes = (uint8_t *)ip;
	unsigned int end = rte_ipv4_hdr_len(ip);

	for (unsigned int at = sizeof(*ip); at < end && bytes[at] != IPOPT_EOL;
	     at += option_size(bytes + at)) {
		if (bytes[at] == IPOPT_RR || bytes[at] == IPOPT_TS)
			record(bytes + at, own, rte_cpu_to_be_32(ms_since_midnight));
	}
	ipv4_seal(ip);
}
