/* SPDX-License-Identifier: BSD-3-Clause */
/* Frames, and the lanes that carry them. */
#include <sys/mman.h>
#include <unistd.h>

#include "common/lane.h"
#include "common/packet.h"
#include "support.h"

static uint8_t frame[MAX_FRAME];

static void
random_packet(struct packet *packet)
{
	*packet = (struct packet){
		.kind = random_below(3),
		.syndrome = random_below(256),
		.msn = random_below(BIT(24)),
		.vl = random_below(16),
		.sl = random_below(16),
		.dlid = random_below(BIT(16)),
		.slid = random_below(BIT(16)),
		.has_grh = random_below(2),
		.traffic_class = random_below(256),
		.hop_limit = random_below(256),
		.flow_label = random_below(BIT(20)),
		.solicited = random_below(2),
		.has_immediate = random_below(2),
		.pkey = random_below(BIT(16)),
		.dest_qpn = random_below(BIT(24)),
		.psn = random_below(BIT(24)),
		.qkey = random_below(BIT(32)),
		.source_qpn = random_below(BIT(24)),
		.immediate = random_below(BIT(32)),
		.length =
			random_below(2) ? random_below(8) : MAX_PAYLOAD - random_below(MAX_PAYLOAD),
	};
	if (packet->kind == PACKET_RC_SEND) {
		packet->first = random_below(2);
		packet->last = random_below(2);
	}
	packet->has_immediate &= packet->kind == PACKET_DATAGRAM || packet->last;
	random_fill(&packet->sgid, sizeof(packet->sgid));
	random_fill(&packet->dgid, sizeof(packet->dgid));
}

CASE(a_broadcast_has_the_bytes_that_wireshark_dissects)
{
	static const uint8_t headers[] =
		"\x00\x03\xc0\x00\x00\x21\x00\x02"
		"\x60\x00\x00\x00\x00\x54\x1b\x00"
		"\xfe\x80\x00\x00\x00\x00\x00\x00\x00\x02\xc9\x03\x00\x0a\x00\x01"
		"\xff\x12\x40\x1b\xff\xff\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff"
		"\x64\x00\xff\xff\x00\xff\xff\xff\x00\x00\x00\x00"
		"\x00\x00\x0b\x1b\x00\x00\x00\x48";
	struct packet packet = {
		.dlid = 0xc000,
		.slid = 2,
		.has_grh = true,
		.pkey = 0xffff,
		.dest_qpn = 0xffffff,
		.qkey = 0xb1b,
		.source_qpn = 0x48,
		.length = 60,
	};

	memcpy(&packet.sgid, headers + 16, sizeof(packet.sgid));
	memcpy(&packet.dgid, headers + 32, sizeof(packet.dgid));
	packet_encode(&packet, frame);
	assert_int_equal(packet_header_size(&packet), sizeof(headers) - 1);
	assert_int_equal(packet_frame_size(&packet), 134);
	assert_memory_equal(frame, headers, sizeof(headers) - 1);
}

CASE(an_rnr_nak_has_its_syndrome_after_the_bth)
{
	static const uint8_t headers[] = "\x00\x02\x00\x03\x00\x07\x00\x02"
					 "\x11\x00\xff\xff\x00\x00\x01\x00\x00\xab\xcd\xef"
					 "\x2c\x00\x00\x05";
	const struct packet packet = {
		.kind = PACKET_RC_RESPONSE,
		.dlid = 3,
		.slid = 2,
		.pkey = 0xffff,
		.dest_qpn = 0x100,
		.psn = 0xabcdef,
		.syndrome = RESPONSE_NOT_READY | 12,
		.msn = 5,
	};

	packet_encode(&packet, frame);
	assert_int_equal(packet_header_size(&packet), sizeof(headers) - 1);
	assert_memory_equal(frame, headers, sizeof(headers) - 1);
}

CASE(decoding_undoes_encoding)
{
	for (unsigned int round = 0; round < 20000; round++) {
		struct packet sent, seen;
		uint8_t again[MAX_FRAME];

		random_packet(&sent);
		packet_encode(&sent, frame);
		assert_true(packet_decode(&seen, frame, packet_frame_size(&sent)));
		assert_int_equal(seen.length, sent.length);
		packet_encode(&seen, again);
		assert_memory_equal(again, frame, packet_header_size(&sent));
		assert_false(packet_decode(&seen, frame,
					   packet_frame_size(&sent) - 1 - random_below(8)));
	}
}

CASE(a_damaged_frame_never_leads_outside_itself)
{
	for (unsigned int round = 0; round < 50000; round++) {
		struct packet packet;
		uint8_t *exact;
		size_t size;

		random_packet(&packet);
		packet_encode(&packet, frame);
		size = random_below(2) ? packet_frame_size(&packet) : 2 + 4 * random_below(24);
		frame[4] = (size / 4) >> 8;
		frame[5] = size / 4;
		frame[random_below(2) ? 1 : random_below(64)] = random_below(256);
		exact = memcpy(malloc(size), frame, size);
		if (packet_decode(&packet, exact, size)) {
			assert_int_equal(packet_frame_size(&packet), size);
			assert_in_range(packet.length, 0, MAX_PAYLOAD);
		}
		free(exact);
	}
}

static uint32_t
size_of_frame(uint32_t number)
{
	return sizeof(number) + number * 2654435761U % (MAX_FRAME - sizeof(number) + 1);
}

CASE(a_lane_keeps_order_when_full_and_across_its_counters_wrap)
{
	static struct subnet subnet;
	int fd = memfd_create("lanes", 0);
	uint32_t written = 0, read = 0, size;
	struct lane lane = {0};

	assert_int_equal(ftruncate(fd, SUBNET_FILE_SIZE), 0);
	assert_true(lane_map(&lane, &subnet, fd, MAX_CLIENTS - 1, MAX_CLIENTS - 1));
	lane.positions->written = lane.positions->read = (uint64_t)-5 << 32 | -(3 * LANE_SIZE);
	assert_null(lane_peek(&lane, &size));
	for (unsigned int round = 0; round < 100; round++) {
		while (lane_write(&lane, memcpy(frame, &written, sizeof(written)),
				  size_of_frame(written)))
			written++;
		assert_true(written - read >= LANE_SIZE / MAX_FRAME - 6);
		for (uint32_t take = random_below(written - read + 1); take > 0; take--, read++) {
			assert_memory_equal(lane_peek(&lane, &size), &read, sizeof(read));
			assert_int_equal(size, size_of_frame(read));
			lane_consume(&lane, size);
		}
	}
	assert_int_equal(lane_discard(lane.positions), written - read);
	assert_null(lane_peek(&lane, &size));
	/* Once it is empty, it starts again at the ring's first bytes. */
	assert_true(lane_write(&lane, frame, 1));
	assert_in_range(lane_peek(&lane, &size) - lane.ring, 0, 63);
	lane_unmap(&lane);
	close(fd);
}

int
main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(a_broadcast_has_the_bytes_that_wireshark_dissects),
		cmocka_unit_test(an_rnr_nak_has_its_syndrome_after_the_bth),
		cmocka_unit_test(decoding_undoes_encoding),
		cmocka_unit_test(a_damaged_frame_never_leads_outside_itself),
		cmocka_unit_test(a_lane_keeps_order_when_full_and_across_its_counters_wrap),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
