/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PCAP_FORMAT_H
#define FWD_PCAP_FORMAT_H

/* The pcap file format, in this machine's byte order. The gateway and ipoibctl share this. */

#include <stdint.h>

#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4d
#define PCAP_LINK_ETHERNET 1
#define PCAP_LINK_IPOIB 242
/* The largest IP packet with any link's header. */
#define PCAP_SNAP_LENGTH 65600

struct pcap_header {
	uint32_t magic;
	uint16_t major_version;
	uint16_t minor_version;
	uint32_t unused[2];
	uint32_t snap_length;
	uint32_t link_type;
};

struct pcap_record {
	uint32_t seconds;
	uint32_t nanoseconds;
	uint32_t captured;
	uint32_t length;
};

static inline struct pcap_header
pcap_header_for(uint32_t link_type)
{
	return (struct pcap_header){PCAP_MAGIC_NANOSECONDS, 2, 4, {0}, PCAP_SNAP_LENGTH, link_type};
}

#endif /* FWD_PCAP_FORMAT_H */
