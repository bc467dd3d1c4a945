/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/tcp.h"

#include <netinet/tcp.h>

#include <rte_ip.h>

/* The offset of the option's value, or 0. */
static uint32_t
find_mss(const uint8_t *segment, uint32_t size)
{
	uint32_t end = 4 * (segment[offsetof(struct rte_tcp_hdr, data_off)] >> 4);

	for (uint32_t at = sizeof(struct rte_tcp_hdr); end <= size && at + TCPOLEN_MAXSEG <= end;) {
		if (segment[at] == TCPOPT_MAXSEG && segment[at + 1] == TCPOLEN_MAXSEG)
			return at + 2;
		if (segment[at] == TCPOPT_NOP)
			at++;
		else if (segment[at] != TCPOPT_EOL && segment[at + 1] >= 2)
			at += segment[at + 1];
		else
			break;
	}
	return 0;
}

bool
tcp_clamp_mss(uint8_t *segment, uint32_t size, uint16_t limit)
{
	uint8_t *checksum = segment + offsetof(struct rte_tcp_hdr, cksum);
	uint32_t at = tcp_is_syn(segment, size) ? find_mss(segment, size) : 0;
	uint16_t parts[3];

	if (at == 0 || (segment[at] << 8 | segment[at + 1]) <= limit)
		return false;
	/* RFC 1624, on all words up to the value, because that may start at an odd offset. */
	memcpy(&parts[0], checksum, sizeof(parts[0]));
	parts[0] = ~parts[0];
	parts[1] = ~rte_raw_cksum(segment, at + 2);
	segment[at] = limit >> 8;
	segment[at + 1] = limit & 0xff;
	parts[2] = rte_raw_cksum(segment, at + 2);
	parts[0] = ~rte_raw_cksum(parts, sizeof(parts));
	memcpy(checksum, &parts[0], sizeof(parts[0]));
	return true;
}
