/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Records that stand for packets, and a judge of IP checksums that shares no code with the product.
 *
 * A record is a byte for the target's own use, the shape, the place to split the packet at, the
 * EtherType, and the packet.
 */

#ifndef FUZZ_PACKET_H
#define FUZZ_PACKET_H

#include "linux_bytes.h"
#include "target.h"

#define PACKET_MAX_SIZE 65600
#define TYPE_IPV4 0x0800
#define TYPE_ARP 0x0806
#define TYPE_IPV6 0x86dd

struct packet {
	uint8_t way;
	size_t split; /* how much of it is in the first of two buffers; 0 for one buffer */
	uint16_t type;
	size_t size;
	uint8_t *data; /* valid until the next packet is read */
};

/* The shape may have it padded, and its lengths and checksums made right, as mutation seldom does.
 */
struct packet packet_of_record(struct bytes record);

static inline unsigned int
be16_at(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

enum {
	WRONG_LENGTH = 1, /* nothing else is judged then */
	WRONG_HEADER_CHECKSUM = 2,
	WRONG_MESSAGE_CHECKSUM = 4, /* of ICMP, ICMPv6 or UDP */
};

/* What is wrong with an IP packet, which may be followed by padding. */
unsigned int packet_faults(uint16_t type, const uint8_t *ip, size_t size);
/* The length that its header gives. */
size_t packet_ip_size(uint16_t type, const uint8_t *ip);

/* Parts of seeds. These first ones are a shape and a split. */
#define AS_IT_IS " 00 00 "
#define MENDED " 01 00 "
#define MENDED_2045 " 05 00 "
#define MENDED_9000 " 09 00 "
#define MENDED_65520_CHAIN " 0b f0 "

#define ZEROS_16 "00000000000000000000000000000000"
#define ZEROS_64 ZEROS_16 ZEROS_16 ZEROS_16 ZEROS_16
#define IPV4(protocol, from, to) "0800 45000000 00010000 40" protocol "0000" from to
#define IPV4_DF(protocol, from, to) "0800 45000000 00014000 40" protocol "0000" from to
#define IPV6(protocol, from, to) "86dd 60000000 0000" protocol "ff" from to
#define UDP(from, to) from to "0000 ffff"
#define DHCP(start, relay, hardware, options)                               \
	start "12345678 00000000 00000000 c0000263 00000000" relay hardware \
	      "00000000000000000000" ZEROS_64 ZEROS_64 ZEROS_64 "63825363 350101" options
#define ETHER_ARP(opcode, mac, from, target_mac, to) \
	"0806 000108000604" opcode mac from target_mac to
#define IPOIB_ARP(opcode, addr, from, target, to) "0806 002008001404" opcode addr from target to
#define SOLICITATION(from, to, target, options) \
	IPV6("3a", from, to) "87000000 00000000" target options
#define ADVERTISEMENT(from, to, options) IPV6("3a", from, to) "88000000 60000000" from options
#define ALL_NODES "ff020000000000000000000000000001"

#endif /* FUZZ_PACKET_H */
