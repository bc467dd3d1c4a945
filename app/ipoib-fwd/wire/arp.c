/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/arp.h"

/* What both link types start with. The addresses that follow differ only in length. */
struct arp_start {
	rte_be16_t hardware;
	rte_be16_t protocol;
	uint8_t hardware_len;
	uint8_t protocol_len;
	rte_be16_t opcode;
};

static struct arp_start
start_for(enum link_type type, uint16_t opcode)
{
	bool is_ipoib = type == LINK_IPOIB;

	return (struct arp_start){
		.hardware = rte_cpu_to_be_16(is_ipoib ? RTE_PMD_IPOIB_ARP_HRD : RTE_ARP_HRD_ETHER),
		.protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.hardware_len = is_ipoib ? sizeof(struct rte_pmd_ipoib_addr) : RTE_ETHER_ADDR_LEN,
		.protocol_len = sizeof(rte_be32_t),
		.opcode = rte_cpu_to_be_16(opcode),
	};
}

static const uint8_t *
take(const uint8_t *from, void *field, size_t size)
{
	memcpy(field, from, size);
	return from + size;
}

bool
arp_decode(enum link_type type, const void *bytes, size_t size, struct arp_message *message)
{
	struct arp_start start, expected = start_for(type, 0);
	const uint8_t *next;

	if (size < sizeof(start) + 2 * ((size_t)expected.hardware_len + expected.protocol_len))
		return false;
	next = take(bytes, &start, sizeof(start));
	expected.opcode = start.opcode;
	*message = (struct arp_message){.opcode = rte_be_to_cpu_16(start.opcode)};
	if (memcmp(&start, &expected, sizeof(start)) != 0)
		return false;
	next = take(next, &message->sender, expected.hardware_len);
	next = take(next, &message->sender_ip, sizeof(message->sender_ip));
	next = take(next, &message->target, expected.hardware_len);
	take(next, &message->target_ip, sizeof(message->target_ip));
	return message->opcode == RTE_ARP_OP_REQUEST || message->opcode == RTE_ARP_OP_REPLY;
}

uint16_t
arp_encode(enum link_type type, const struct arp_message *message, void *bytes)
{
	const struct arp_start start = start_for(type, message->opcode);
	uint8_t *next = mempcpy(bytes, &start, sizeof(start));

	next = mempcpy(next, &message->sender, start.hardware_len);
	next = mempcpy(next, &message->sender_ip, sizeof(message->sender_ip));
	next = mempcpy(next, &message->target, start.hardware_len);
	next = mempcpy(next, &message->target_ip, sizeof(message->target_ip));
	return next - (uint8_t *)bytes;
}
