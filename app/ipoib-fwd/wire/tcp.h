/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_WIRE_TCP_H
#define FWD_WIRE_TCP_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_tcp.h>

/* Takes a segment's readable bytes. */
static inline bool
tcp_is_syn(const uint8_t *segment, uint32_t size)
{
	return size >= sizeof(struct rte_tcp_hdr) &&
	       (segment[offsetof(struct rte_tcp_hdr, tcp_flags)] & RTE_TCP_SYN_FLAG) != 0;
}

/* Lowers a SYN's maximum segment size to the limit, and mends the checksum. False if untouched. */
bool tcp_clamp_mss(uint8_t *segment, uint32_t size, uint16_t limit);

#endif /* FWD_WIRE_TCP_H */
