/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>
#include <sys/mman.h>

#include "lane.h"
#include "packet.h"

struct record {
	uint32_t size;
	uint8_t frame[];
};

#define RECORD_ALIGNMENT 64
#define MAX_RECORD roundup(sizeof(struct record) + MAX_FRAME, RECORD_ALIGNMENT)

/* A record never wraps: where the longest one would not fit, the ring starts again. */
static uint32_t
record_span(uint64_t position, uint32_t frame_size)
{
	uint32_t span = roundup(sizeof(struct record) + frame_size, RECORD_ALIGNMENT);
	uint32_t to_end = LANE_SIZE - position % LANE_SIZE;

	return to_end - span < MAX_RECORD ? to_end : span;
}

static uint64_t
advanced(uint64_t position, uint32_t span)
{
	return ((position >> 32) + 1) << 32 | (uint32_t)(position + span);
}

static struct record *
record_at(const struct lane *lane, uint64_t position)
{
	return (struct record *)(lane->ring + position % LANE_SIZE);
}

bool
lane_map(struct lane *lane, struct subnet *subnet, int subnet_fd, unsigned int sender,
	 unsigned int receiver)
{
	off_t offset = FIRST_LANE_OFFSET + (off_t)(receiver * MAX_CLIENTS + sender) * LANE_SIZE;
	void *ring;

	if (lane->ring != NULL)
		return true;
	ring = mmap(NULL, LANE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, subnet_fd, offset);
	if (ring == MAP_FAILED)
		return false;
	*lane = (struct lane){.positions = &subnet->lanes[receiver][sender], .ring = ring};
	return true;
}

void
lane_unmap(struct lane *lane)
{
	if (lane->ring != NULL)
		munmap(lane->ring, LANE_SIZE);
	lane->ring = NULL;
}

/*
 * An empty lane starts again, or it would wash the caches that the application runs in. The reader
 * looks at its position only once the counts of packets differ.
 */
static uint64_t
rewind_if_empty(struct lane_positions *positions)
{
	uint64_t written = positions->written;

	if (lane_packets(written) != lane_packets(positions->read))
		return written;
	written -= written % LANE_SIZE;
	atomic_store_explicit(&positions->read, written, memory_order_relaxed);
	return written;
}

bool
lane_write(struct lane *lane, const uint8_t *frame, uint32_t size)
{
	uint64_t written = rewind_if_empty(lane->positions);
	uint32_t used = written - lane->positions->read;
	uint32_t span = record_span(written, size);
	struct record *record = record_at(lane, written);

	if (used + span > LANE_SIZE)
		return false;
	record->size = size;
	memcpy(record->frame, frame, size);
	atomic_store_explicit(&lane->positions->written, advanced(written, span),
			      memory_order_release);
	return true;
}

const uint8_t *
lane_peek(const struct lane *lane, uint32_t *size)
{
	uint64_t written = lane->positions->written;
	uint64_t read = lane->positions->read;
	const struct record *record = record_at(lane, read);

	if (lane_packets(read) == lane_packets(written))
		return NULL;
	*size = MIN(record->size, MAX_FRAME);
	return record->frame;
}

void
lane_consume(struct lane *lane, uint32_t size)
{
	uint64_t read = lane->positions->read;

	atomic_store_explicit(&lane->positions->read, advanced(read, record_span(read, size)),
			      memory_order_release);
}

uint32_t
lane_discard(struct lane_positions *positions)
{
	uint64_t written = positions->written;
	uint32_t held = lane_packets(written) - lane_packets(positions->read);

	/* While a lane is empty, both positions are the writer's. */
	if (held != 0)
		positions->read = written;
	return held;
}
