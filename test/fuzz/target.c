/* SPDX-License-Identifier: BSD-3-Clause */

#include "target.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR_SIZE (sizeof(FUZZ_SEPARATOR) - 1)

static uint32_t reached;

void
fuzz_fail(const char *file, int line, const char *condition)
{
	/* Standard error may be closed, to silence the code under test. */
	printf("%s:%d: this does not hold: %s\n", file, line, condition);
	fflush(stdout);
	abort();
}

void
fuzz_reach(unsigned int goal)
{
	reached |= 1u << goal;
}

uint32_t
fuzz_take_reached(void)
{
	const uint32_t goals = reached;

	reached = 0;
	return goals;
}

bool
fuzz_next_record(struct bytes *input, struct bytes *record)
{
	const uint8_t *end;
	size_t taken;

	if (input->size == 0)
		return false;
	end = memmem(input->data, input->size, FUZZ_SEPARATOR, SEPARATOR_SIZE);
	*record = (struct bytes){input->data,
				 end != NULL ? (size_t)(end - input->data) : input->size};
	taken = record->size + (end != NULL ? SEPARATOR_SIZE : 0);
	*input = (struct bytes){input->data + taken, input->size - taken};
	return true;
}

uint8_t
fuzz_next_byte(struct bytes *record)
{
	if (record->size == 0)
		return 0;
	record->size--;
	return *record->data++;
}

void
fuzz_fill(void *buffer, size_t size, struct bytes from)
{
	memset(buffer, 0, size);
	memcpy(buffer, from.data, from.size < size ? from.size : size);
}

const struct fuzz_target *
fuzz_find_target(const char *name)
{
	for (const struct fuzz_target *const *target = fuzz_targets; *target != NULL; target++) {
		if (name != NULL && strcmp((*target)->name, name) == 0)
			return *target;
	}
	for (const struct fuzz_target *const *target = fuzz_targets; *target != NULL; target++)
		puts((*target)->name);
	exit(name == NULL ? EXIT_SUCCESS : EXIT_FAILURE);
}

size_t
fuzz_read_file(const char *path, uint8_t buffer[FUZZ_MAX_INPUT])
{
	FILE *file = fopen(path, "re");
	size_t size;

	if (file == NULL) {
		perror(path);
		exit(EXIT_FAILURE);
	}
	size = fread(buffer, 1, FUZZ_MAX_INPUT, file);
	fclose(file);
	return size;
}

static size_t
read_hex(const char *text, uint8_t buffer[FUZZ_MAX_INPUT])
{
	size_t size = 0;

	for (; *text != '\0'; text++) {
		CHECK(size + SEPARATOR_SIZE <= FUZZ_MAX_INPUT);
		if (*text == '|') {
			memcpy(buffer + size, FUZZ_SEPARATOR, SEPARATOR_SIZE);
			size += SEPARATOR_SIZE;
		} else if (*text != ' ') {
			CHECK(strspn(text, "0123456789abcdef") >= 2);
			buffer[size++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
			text++;
		}
	}
	return size;
}

void
fuzz_each_seed(const struct fuzz_target *target, void (*take)(struct bytes seed))
{
	uint8_t buffer[FUZZ_MAX_INPUT];
	char *pattern;
	glob_t files;

	for (const char *const *text = target->text_seeds; text != NULL && *text != NULL; text++)
		take((struct bytes){(const uint8_t *)*text, strlen(*text)});
	for (const char *const *hex = target->hex_seeds; hex != NULL && *hex != NULL; hex++)
		take((struct bytes){buffer, read_hex(*hex, buffer)});
	if (target->seed_files == NULL)
		return;
	CHECK(asprintf(&pattern, "%s/%s", EXAMPLES_FOLDER, target->seed_files) > 0);
	CHECK(glob(pattern, 0, NULL, &files) == 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		take((struct bytes){buffer, fuzz_read_file(files.gl_pathv[i], buffer)});
	globfree(&files);
	free(pattern);
}
