/* SPDX-License-Identifier: BSD-3-Clause */

/* What the hosts say, above the link header. None of it comes from the gateway's codecs. */

#ifndef BENCH_PACKETS_H
#define BENCH_PACKETS_H

#include <stdbool.h>
#include <stdint.h>

struct packet {
	uint16_t ether_type;
	uint16_t len;
	uint8_t bytes[128]; /* of a longer packet, the start */
};

struct link_address {
	uint8_t len; /* 6 on Ethernet, 20 on IPoIB */
	uint8_t bytes[20];
};

/* UDP that fills a 64-byte frame. The lap and the number tell it from every other. */
struct packet packet_udp(bool is_ipv6, const uint8_t *from, const uint8_t *to, uint16_t lap,
			 uint16_t number);
bool packet_is_udp(const struct packet *packet);
uint16_t packet_lap(const struct packet *packet);
uint16_t packet_number(const struct packet *packet);

/* Fails unless a router has made one into the other: a hop less, and all else the same. */
void packet_check_forwarded(const struct packet *sent, const struct packet *arrived,
			    unsigned int ipv6_hops);

/* The host that an ARP request or a neighbour solicitation asks for, or else 0. */
uint16_t packet_solicited_host(const struct packet *packet);
struct packet packet_answer(const struct packet *question, const struct link_address *host);

#endif /* BENCH_PACKETS_H */
