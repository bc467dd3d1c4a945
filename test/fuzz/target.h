/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A fuzz target. libfuzzer.c and seeded.c are the two ways to run one; each program links one of
 * them with a list of targets.
 */

#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FUZZ_MAX_INPUT 4096
/* It stands between the records of an input. Unlike lengths, it survives insertions. */
#define FUZZ_SEPARATOR "\xfe\xed\xfa\xce"

struct fuzz_target {
	const char *name;
	void (*start)(void); /* may be NULL */
	/* Leaves no state behind that matters to the next input. */
	void (*run)(const uint8_t *data, size_t size);
	unsigned int quick_runs; /* for the seeded pass */
	/* Each of these may be NULL. The lists end with NULL. */
	const char *const *text_seeds;
	const char *const *hex_seeds; /* with any blanks, and | for the separator */
	const char *seed_files; /* a pattern within config/ */
	const char *const *goals; /* what the seeded pass must reach; see fuzz_reach() */
};

/* The program's own, up to a NULL. */
extern const struct fuzz_target *const fuzz_targets[];

struct bytes {
	const uint8_t *data;
	size_t size;
};

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);
#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* Notes that an input got as far as the goal with this index. */
void fuzz_reach(unsigned int goal);
/* Gives the goals that were reached since the last call, as bits. */
uint32_t fuzz_take_reached(void);

/* Takes the next record off the input. False at its end. */
bool fuzz_next_record(struct bytes *input, struct bytes *record);
/* Takes the first byte off, or gives 0. */
uint8_t fuzz_next_byte(struct bytes *record);
/* Fills the buffer from the bytes, and with zeros after them. */
void fuzz_fill(void *buffer, size_t size, struct bytes from);

/* Ends the program, with a list of the names, if there is no such target. */
const struct fuzz_target *fuzz_find_target(const char *name);
void fuzz_each_seed(const struct fuzz_target *target, void (*take)(struct bytes seed));
/* Returns the size. */
size_t fuzz_read_file(const char *path, uint8_t buffer[FUZZ_MAX_INPUT]);

#endif /* FUZZ_TARGET_H */
