/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * PROGRAM TARGET runs a target on mutations of its seeds that are the same in every run.
 * PROGRAM TARGET FILE... runs it on those inputs, and PROGRAM alone lists its targets.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random_below.h"
#include "target.h"

#define MAX_SEEDS 128
#define MAX_CHANGES 4
#define LONGEST_PIECE 48

struct input {
	size_t size;
	uint8_t data[FUZZ_MAX_INPUT];
};

static struct input seeds[MAX_SEEDS];
static unsigned int seed_count;

static void
keep_seed(struct bytes seed)
{
	CHECK(seed_count < MAX_SEEDS);
	seeds[seed_count].size = seed.size;
	memcpy(seeds[seed_count++].data, seed.data, seed.size);
}

/* Puts a piece of any seed in the place of `length` bytes. */
static void
splice(struct input *input, size_t at, size_t length)
{
	const struct input *other = &seeds[random_below(seed_count)];
	const size_t from = random_below(other->size);
	const size_t added = random_below(other->size - from + 1) % LONGEST_PIECE;

	if (input->size - length + added > FUZZ_MAX_INPUT)
		return;
	memmove(input->data + at + added, input->data + at + length, input->size - at - length);
	memcpy(input->data + at, other->data + from, added);
	input->size += added - length;
}

static void
change(struct input *input)
{
	static const uint8_t edges[] = {0, 1, 2, 0x7f, 0x80, 0xfe, 0xff, ' ', '\n', '0', '9'};
	const size_t at = random_below(input->size);

	switch (random_below(8)) {
	case 0:
		input->size = at;
		break;
	case 1:
		splice(input, at, random_below(input->size - at + 1) % LONGEST_PIECE);
		break;
	case 2:
		input->data[at] = edges[random_below(sizeof(edges))];
		break;
	case 3:
		input->data[at] = input->data[random_below(input->size)];
		break;
	case 4:
		input->data[at] = random_below(UINT8_MAX + 1);
		break;
	default:
		input->data[at] ^= 1 << random_below(8);
	}
}

/* On a copy with nothing after it, so that the sanitizer sees a read past its end. */
static void
run(const struct fuzz_target *target, const struct input *input)
{
	uint8_t *copy = malloc(input->size > 0 ? input->size : 1);

	CHECK(copy != NULL);
	target->run(memcpy(copy, input->data, input->size), input->size);
	free(copy);
}

/* A target that refuses all of its inputs at the door would pass, and show nothing. */
static bool
has_reached_its_goals(const struct fuzz_target *target)
{
	const uint32_t reached = fuzz_take_reached();
	bool all = true;

	for (unsigned int i = 0; target->goals[i] != NULL; i++) {
		if ((reached & 1u << i) != 0)
			continue;
		printf("%s: no input led to %s; mend the seeds\n", target->name, target->goals[i]);
		all = false;
	}
	return all;
}

int
main(int argc, char **argv)
{
	const struct fuzz_target *target = fuzz_find_target(argv[1]);
	static struct input input;

	if (target->start != NULL)
		target->start();
	for (int i = 2; i < argc; i++) {
		input.size = fuzz_read_file(argv[i], input.data);
		run(target, &input);
	}
	if (argc > 2)
		return EXIT_SUCCESS;
	fuzz_each_seed(target, keep_seed);
	for (unsigned int i = 0; i < target->quick_runs; i++) {
		input = seeds[i < seed_count ? i : random_below(seed_count)];
		for (size_t left = i < seed_count ? 0 : 1 + random_below(MAX_CHANGES); left > 0;
		     left--)
			change(&input);
		run(target, &input);
	}
	printf("%s: %u inputs from %u seeds\n", target->name, target->quick_runs, seed_count);
	return has_reached_its_goals(target) ? EXIT_SUCCESS : EXIT_FAILURE;
}
