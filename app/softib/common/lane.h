/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A ring of frames from one client to another. With one writer and one reader it needs no lock,
 * so a process that is stopped or killed at any point leaves none held.
 *
 * The rings follow struct subnet in a sparse file. Only pairs that talk use any memory.
 */
#ifndef SOFTIB_LANE_H
#define SOFTIB_LANE_H

#include "subnet.h"

#define LANE_SIZE (1U << 20)
#define FIRST_LANE_OFFSET ((off_t)roundup(sizeof(struct subnet), LANE_SIZE))
#define SUBNET_FILE_SIZE (FIRST_LANE_OFFSET + (off_t)MAX_CLIENTS * MAX_CLIENTS * LANE_SIZE)

struct lane {
	struct lane_positions *positions;
	uint8_t *ring; /* NULL until mapped */
};

/* How many packets have passed a position. */
static inline uint32_t
lane_packets(uint64_t position)
{
	return position >> 32;
}

bool lane_map(struct lane *lane, struct subnet *subnet, int subnet_fd, unsigned int sender,
	      unsigned int receiver);
void lane_unmap(struct lane *lane);

/* Returns false if the lane is full. */
bool lane_write(struct lane *lane, const uint8_t *frame, uint32_t size);

/* Returns the oldest frame, which stays in place until lane_consume(), or NULL. */
const uint8_t *lane_peek(const struct lane *lane, uint32_t *size);
void lane_consume(struct lane *lane, uint32_t size);

/* Empties the lane of a reader that is gone. Returns how many frames it held. */
uint32_t lane_discard(struct lane_positions *positions);

#endif
