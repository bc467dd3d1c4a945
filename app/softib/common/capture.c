/* SPDX-License-Identifier: BSD-3-Clause */
#include <endian.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capture.h"

#define PCAP_MAGIC 0xa1b2c3d4
#define PCAP_LINKTYPE_ERF 197
#define ERF_TYPE_INFINIBAND 21
#define ERF_VARIABLE_LENGTH 0x04

struct pcap_file_header {
	uint32_t magic;
	uint16_t major, minor;
	uint32_t reserved[2];
	uint32_t snap_length;
	uint32_t link_type;
};

struct pcap_record_header {
	uint32_t seconds, microseconds;
	uint32_t captured_length, length;
};

struct erf_header {
	uint64_t time; /* little-endian seconds with 32 fraction bits; the rest is big-endian */
	uint8_t type, flags;
	uint16_t record_length, losses, wire_length;
};

bool
capture_begin(int fd)
{
	const struct pcap_file_header header = {
		.magic = PCAP_MAGIC,
		.major = 2,
		.minor = 4,
		.snap_length = UINT16_MAX,
		.link_type = PCAP_LINKTYPE_ERF,
	};

	return write(fd, &header, sizeof(header)) == sizeof(header);
}

bool
capture_frame(int fd, const uint8_t *frame, size_t size)
{
	struct pcap_record_header pcap;
	struct erf_header erf;
	const struct iovec parts[] = {
		{&pcap, sizeof(pcap)}, {&erf, sizeof(erf)}, {(void *)frame, size}};
	uint32_t length = sizeof(erf) + size;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	pcap = (struct pcap_record_header){now.tv_sec, now.tv_nsec / NS_PER_US, length, length};
	erf = (struct erf_header){
		.time = htole64((uint64_t)now.tv_sec << 32 |
				((uint64_t)now.tv_nsec << 32) / NS_IN_A_SECOND),
		.type = ERF_TYPE_INFINIBAND,
		.flags = ERF_VARIABLE_LENGTH,
		.record_length = htobe16(length),
		.wire_length = htobe16(size),
	};
	return writev(fd, parts, ARRAY_SIZE(parts)) == (ssize_t)(sizeof(pcap) + length);
}
