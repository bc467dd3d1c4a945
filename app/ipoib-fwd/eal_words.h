/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_EAL_WORDS_H
#define FWD_EAL_WORDS_H

/* EAL's options as the file and the command line give them, for what must be known before EAL. */

#include "config/config.h"

#define EAL_MAX_WORDS (2 * CONFIG_MAX_EAL_WORDS + 2 * CONFIG_MAX_PORTS * CONFIG_MAX_MEMBERS + 8)

struct eal_words {
	int count;
	char *list[EAL_MAX_WORDS + 1];
	unsigned int lines[EAL_MAX_WORDS]; /* 0 unless it is from the file */
};

/* Each lists the names of options that do one job, and ends with NULL. */
extern const char *const eal_lcore_options[],
	*const eal_no_huge_options[], *const eal_memory_options[], *const eal_shared_file_options[];

/* The file's words and then the command line's. Logs the cause if it returns -1. */
int eal_words_collect(struct eal_words *words, const struct config *config, char **options,
		      int option_count);

void eal_words_add(struct eal_words *words, const char *word);

/* If a word is one of these options, gives the value joined to it, which may be empty. */
const char *eal_option_match(const char *word, const char *const *names);

/* The index of the last of these options, or -1. */
int eal_words_find(const struct eal_words *words, const char *const *names);

/* The value of the option at an index if it is one of these, or else NULL. Takes -1 too. */
const char *eal_words_value(const struct eal_words *words, int index, const char *const *names);

static inline bool
eal_words_have(const struct eal_words *words, const char *const *names)
{
	return eal_words_find(words, names) >= 0;
}

/* How many lcores they ask for. EAL refuses a list that this cannot read. */
unsigned int eal_words_lcore_count(const struct eal_words *words);

#endif /* FWD_EAL_WORDS_H */
