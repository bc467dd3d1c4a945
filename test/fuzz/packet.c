/* SPDX-License-Identifier: BSD-3-Clause */

#include "packet.h"

#include <netinet/in.h>
#include <string.h>

#define IPV4_SIZE 20
#define IPV6_SIZE 40
#define UDP_SIZE 8
#define SHAPE_MEND 1
#define SPLIT_UNIT 8

/* The checksummed message in an IP packet. */
struct message {
	size_t start;
	size_t checksum; /* where that stands in the packet; 0 if there is none to judge */
	uint32_t pseudo_header;
	bool is_udp;
};

static uint32_t
sum_of(const uint8_t *bytes, size_t size, uint32_t sum)
{
	for (size_t i = 0; i + 1 < size; i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	if (size % 2 != 0)
		sum += bytes[size - 1] << 8;
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return (sum & UINT16_MAX) + (sum >> 16);
}

static void
put_be16(uint8_t *bytes, unsigned int value)
{
	bytes[0] = value >> 8;
	bytes[1] = value;
}

static size_t
header_size(uint16_t type, const uint8_t *ip)
{
	return type == TYPE_IPV4 ? (ip[0] & 0xf) * 4 : IPV6_SIZE;
}

static bool
has_header(uint16_t type, const uint8_t *ip, size_t size)
{
	return (type == TYPE_IPV4 || type == TYPE_IPV6) && size >= IPV4_SIZE &&
	       header_size(type, ip) >= IPV4_SIZE && header_size(type, ip) <= size;
}

size_t
packet_ip_size(uint16_t type, const uint8_t *ip)
{
	return type == TYPE_IPV4 ? be16_at(ip + 2) : IPV6_SIZE + be16_at(ip + 4);
}

static struct message
find_message(uint16_t type, const uint8_t *ip, size_t size)
{
	const bool is_ipv6 = type == TYPE_IPV6;
	struct message message = {.start = header_size(type, ip)};
	uint8_t protocol = ip[is_ipv6 ? 6 : 9];

	while (is_ipv6 && message.start + 2 <= size &&
	       (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_DSTOPTS ||
		protocol == IPPROTO_ROUTING)) {
		protocol = ip[message.start];
		message.start += (ip[message.start + 1] + 1) * 8;
	}
	if (message.start + UDP_SIZE > size || (!is_ipv6 && (be16_at(ip + 6) & 0x3fff) != 0))
		return message;
	message.is_udp = protocol == IPPROTO_UDP;
	if (message.is_udp || protocol == (is_ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP))
		message.checksum = message.start + (message.is_udp ? 6 : 2);
	if (message.is_udp || is_ipv6)
		message.pseudo_header = sum_of(ip + (is_ipv6 ? 8 : 12), is_ipv6 ? 32 : 8,
					       protocol + size - message.start);
	return message;
}

static uint16_t
message_sum(const uint8_t *ip, size_t size, const struct message *message)
{
	return sum_of(ip + message->start, size - message->start, message->pseudo_header);
}

unsigned int
packet_faults(uint16_t type, const uint8_t *ip, size_t size)
{
	unsigned int faults = 0;
	struct message message;

	if (!has_header(type, ip, size) || packet_ip_size(type, ip) > size ||
	    packet_ip_size(type, ip) < header_size(type, ip))
		return WRONG_LENGTH;
	size = packet_ip_size(type, ip);
	if (type == TYPE_IPV4 && sum_of(ip, header_size(type, ip), 0) != UINT16_MAX)
		faults |= WRONG_HEADER_CHECKSUM;
	message = find_message(type, ip, size);
	if (message.checksum != 0 && !(message.is_udp && be16_at(ip + message.checksum) == 0) &&
	    message_sum(ip, size, &message) != UINT16_MAX)
		faults |= WRONG_MESSAGE_CHECKSUM;
	return faults;
}

static void
mend(uint16_t type, uint8_t *ip, size_t size)
{
	const struct message message = find_message(type, ip, size);

	if (type == TYPE_IPV4) {
		put_be16(ip + 2, size);
		put_be16(ip + 10, 0);
		put_be16(ip + 10, ~sum_of(ip, header_size(type, ip), 0));
	} else {
		put_be16(ip + 4, size - IPV6_SIZE);
	}
	if (message.checksum == 0)
		return;
	if (message.is_udp)
		put_be16(ip + message.start + 4, size - message.start);
	put_be16(ip + message.checksum, 0);
	put_be16(ip + message.checksum, ~message_sum(ip, size, &message));
}

struct packet
packet_of_record(struct bytes record)
{
	/* Around the MTUs, and past what a length field holds. */
	static const size_t padded_sizes[16] = {0, 1500, 2045, 4090, 9000, 65520, PACKET_MAX_SIZE};
	static uint8_t buffer[PACKET_MAX_SIZE];
	struct packet packet = {.way = fuzz_next_byte(&record), .data = buffer};
	const uint8_t shape = fuzz_next_byte(&record);

	packet.split = fuzz_next_byte(&record) * SPLIT_UNIT;
	packet.type = fuzz_next_byte(&record) << 8;
	packet.type |= fuzz_next_byte(&record);
	packet.size = padded_sizes[shape >> 1 & 0xf];
	if (packet.size < record.size)
		packet.size = record.size;
	if (packet.split >= packet.size)
		packet.split = 0;
	fuzz_fill(buffer, packet.size, record);
	if ((shape & SHAPE_MEND) != 0 && has_header(packet.type, buffer, packet.size))
		mend(packet.type, buffer, packet.size);
	return packet;
}
