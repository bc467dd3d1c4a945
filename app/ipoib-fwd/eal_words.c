/* SPDX-License-Identifier: BSD-3-Clause */

#include "eal_words.h"

#include <ctype.h>
#include <stdlib.h>

#include <rte_common.h>

#include "log.h"

const char *const eal_lcore_options[] = {"-l", "-c", "--lcores", NULL};
const char *const eal_no_huge_options[] = {"--no-huge", NULL};
const char *const eal_memory_options[] = {"-m", "--socket-mem", "--numa-mem", NULL};
const char *const eal_shared_file_options[] = {"--file-prefix", "--in-memory", "--no-shconf",
					       "--proc-type", NULL};

void
eal_words_add(struct eal_words *words, const char *word)
{
	/* EAL reorders the list, but does not write to the words. */
	words->list[words->count++] = (char *)(uintptr_t)word;
}

const char *
eal_option_match(const char *word, const char *const *names)
{
	for (; *names != NULL; names++) {
		size_t size = strlen(*names);
		bool is_short = (*names)[1] != '-';

		if (strncmp(word, *names, size) != 0)
			continue;
		if (is_short || word[size] == '\0')
			return word + size;
		if (word[size] == '=')
			return word + size + 1;
	}
	return NULL;
}

int
eal_words_find(const struct eal_words *words, const char *const *names)
{
	int index = words->count - 1;

	while (index >= 0 && eal_option_match(words->list[index], names) == NULL)
		index--;
	return index;
}

const char *
eal_words_value(const struct eal_words *words, int index, const char *const *names)
{
	const char *value = index >= 0 ? eal_option_match(words->list[index], names) : NULL;

	return value != NULL && *value == '\0' && index + 1 < words->count ? words->list[index + 1]
									   : value;
}

/* EAL refuses two lists of lcores, so the command line's takes the place of the config's. */
int
eal_words_collect(struct eal_words *words, const struct config *config, char **options,
		  int option_count)
{
	bool without_lcores = false;

	if (option_count > CONFIG_MAX_EAL_WORDS)
		return log_failure("expected at most %d words of EAL options",
				   CONFIG_MAX_EAL_WORDS);
	for (int i = 0; i < option_count; i++)
		without_lcores |= eal_option_match(options[i], eal_lcore_options) != NULL;
	memset(words, 0, sizeof(*words));
	for (unsigned int i = 0; i < config->eal_word_count; i++) {
		const char *lcores = eal_option_match(config->eal_words[i], eal_lcore_options);

		if (!without_lcores || lcores == NULL) {
			words->lines[words->count] = config->eal_lines[i];
			eal_words_add(words, config->eal_words[i]);
		} else if (*lcores == '\0') {
			i++;
		}
	}
	for (int i = 0; i < option_count; i++)
		eal_words_add(words, options[i]);
	return 0;
}

static unsigned int
count_in_mask(const char *mask)
{
	unsigned int count = 0;

	for (; *mask != '\0'; mask++)
		count += __builtin_popcountl(strtoul((char[]){*mask, '\0'}, NULL, 16));
	return count;
}

/* Such as 1,4-7 or (0-3)@(8,9),4@2. What follows an @ are CPUs. */
static unsigned int
count_in_list(const char *list)
{
	bool is_named[RTE_MAX_LCORE] = {false};
	unsigned int count = 0;

	while (*list != '\0') {
		unsigned long first, last;
		char *end;

		if (*list == '@') {
			list += strcspn(list, list[1] == '(' ? ")" : ",");
			continue;
		}
		if (!isdigit((unsigned char)*list)) {
			list++;
			continue;
		}
		first = strtoul(list, &end, 10);
		last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
		list = end;
		if (first > last)
			RTE_SWAP(first, last);
		for (; first <= last && first < RTE_MAX_LCORE; first++) {
			count += !is_named[first];
			is_named[first] = true;
		}
	}
	return count;
}

unsigned int
eal_words_lcore_count(const struct eal_words *words)
{
	const int index = eal_words_find(words, eal_lcore_options);
	const char *value = eal_words_value(words, index, eal_lcore_options);
	unsigned int count = 0;

	if (value != NULL)
		count = words->list[index][1] == 'c' ? count_in_mask(value) : count_in_list(value);
	return RTE_MAX(count, 1u);
}
