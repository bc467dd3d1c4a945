/* SPDX-License-Identifier: BSD-3-Clause */

#include "eal.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <rte_pci.h>

#include "control/log_queue.h"
#include "log.h"

#define NO_HUGE_BASE_MIB 256
#define NO_HUGE_MIB_PER_PORT 96
#define MAX_WORDS (2 * CONFIG_MAX_EAL_WORDS + 2 * CONFIG_MAX_PORTS * CONFIG_MAX_MEMBERS + 8)

struct words {
	int count;
	char *list[MAX_WORDS + 1];
};

static const char *const lcore_options[] = {"-l", "-c", "--lcores", NULL};
static const char *const allow_options[] = {"-a", "--allow", NULL};
static const char *const pci_filter_options[] = {"--no-pci", "-b", "--block", NULL};
static const char *const no_huge_options[] = {"--no-huge", NULL};
static const char *const memory_options[] = {"-m", "--socket-mem", NULL};
static const char *const legacy_memory_options[] = {"--legacy-mem", "--huge-unlink", NULL};
static const char *const shared_file_options[] = {"--file-prefix", "--in-memory", "--no-shconf",
						  "--proc-type", NULL};

static void
add(struct words *words, const char *word)
{
	/* EAL reorders the list, but does not write to the words. */
	words->list[words->count++] = (char *)(uintptr_t)word;
}

/* If a word is one of these options, gives the value joined to it, which may be empty. */
static const char *
match(const char *word, const char *const *names)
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

static bool
any_match(char *const *list, int count, const char *const *names)
{
	for (int i = 0; i < count; i++) {
		if (match(list[i], names) != NULL)
			return true;
	}
	return false;
}

static bool
has(const struct words *words, const char *const *names)
{
	return any_match(words->list, words->count, names);
}

/* Whether the words allow this PCI device or, given NULL, any. */
static bool
allows_pci(const struct words *words, const struct rte_pci_addr *wanted)
{
	for (int i = 0; i < words->count; i++) {
		const char *value = match(words->list[i], allow_options);
		struct rte_pci_addr addr;

		if (value == NULL)
			continue;
		if (*value == '\0' && i + 1 < words->count)
			value = words->list[i + 1];
		if (config_devargs_pci(value, &addr) &&
		    (wanted == NULL || rte_pci_addr_cmp(&addr, wanted) == 0))
			return true;
	}
	return false;
}

static void
allow_device(struct words *words, const struct words *given, const struct config_device *device)
{
	struct rte_pci_addr addr;

	if (config_devargs_pci(device->devargs, &addr) && !allows_pci(given, &addr)) {
		add(words, "-a");
		add(words, device->devargs);
	}
}

/* Left alone, EAL would take over every PCI device that it has a driver for. */
static void
limit_pci(struct words *words, const struct words *given, const struct config *config)
{
	if (has(given, pci_filter_options))
		return;
	for (const struct config_port *port = config->ports;
	     port < config->ports + config->port_count; port++) {
		allow_device(words, given, &port->device);
		for (unsigned int i = 0; i < port->member_count; i++)
			allow_device(words, given, &port->members[i]);
	}
	if (!allows_pci(words, NULL) && !allows_pci(given, NULL))
		add(words, "--no-pci");
}

/* Left alone, EAL would poll on every CPU of the machine. */
static void
limit_lcores(struct words *words, const struct words *given)
{
	static char option[32];
	cpu_set_t allowed;
	int cpu = 0;

	if (has(given, lcore_options) || sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return;
	while (!CPU_ISSET(cpu, &allowed))
		cpu++;
	snprintf(option, sizeof(option), "--lcores=0@%d", cpu);
	add(words, option);
}

static unsigned int
default_mib(const struct config *config)
{
	return NO_HUGE_BASE_MIB + NO_HUGE_MIB_PER_PORT * config->port_count;
}

static void
choose_memory(struct words *words, const struct words *given, const struct config *config)
{
	bool no_huge = has(given, no_huge_options);
	static char option[16];

	snprintf(option, sizeof(option), "-m%u", default_mib(config));
	if (no_huge && !has(given, memory_options))
		add(words, option);
	/* With no files in common, several gateways run side by side. */
	if (has(given, shared_file_options))
		return;
	if (no_huge)
		add(words, "--no-shconf");
	else if (!has(given, legacy_memory_options))
		add(words, "--in-memory");
}

/* EAL refuses two lists of lcores, so the command line's takes the place of the config's. */
static void
add_config_options(struct words *words, const struct config *config, bool without_lcores)
{
	for (unsigned int i = 0; i < config->eal_word_count; i++) {
		const char *lcores = match(config->eal_words[i], lcore_options);

		if (!without_lcores || lcores == NULL)
			add(words, config->eal_words[i]);
		else if (*lcores == '\0')
			i++;
	}
}

static int
collect_given(struct words *given, const struct config *config, char **options, int option_count)
{
	if (option_count > CONFIG_MAX_EAL_WORDS)
		return log_failure("expected at most %d words of EAL options",
				   CONFIG_MAX_EAL_WORDS);
	add_config_options(given, config, any_match(options, option_count, lcore_options));
	for (int i = 0; i < option_count; i++)
		add(given, options[i]);
	return 0;
}

/* --socket-mem has an amount for each NUMA node. */
static unsigned long
sum_of_list(const char *list)
{
	char *end;
	unsigned long sum = strtoul(list, &end, 10);

	while (*end == ',')
		sum += strtoul(end + 1, &end, 10);
	return sum;
}

struct eal_needs
eal_needs(const struct config *config, char **options, int option_count)
{
	struct eal_needs needs = {.mib = default_mib(config)};
	struct words given = {0};

	collect_given(&given, config, options, option_count);
	needs.hugepages = !has(&given, no_huge_options);
	for (int i = 0; i < given.count; i++) {
		const char *value = match(given.list[i], memory_options);

		if (value != NULL)
			needs.mib = sum_of_list(
				*value == '\0' && i + 1 < given.count ? given.list[i + 1] : value);
	}
	return needs;
}

int
eal_start(const struct config *config, char *program, char **options, int option_count)
{
	static struct words words; /* EAL may keep pointers into it */
	struct words given = {0};
	int used;

	if (collect_given(&given, config, options, option_count) < 0)
		return -1;
	/* The defaults go first, because EAL ignores whatever follows a word that is no option. */
	add(&words, program);
	limit_pci(&words, &given, config);
	limit_lcores(&words, &given);
	choose_memory(&words, &given, config);
	for (int i = 0; i < given.count; i++)
		add(&words, given.list[i]);

	used = rte_eal_init(words.count, words.list);
	if (used < 0 && (rte_errno == EACCES || rte_errno == ENOMEM) &&
	    !has(&given, no_huge_options))
		return log_failure(
			"DPDK found no usable hugepages. Reserve some, for instance with "
			"'dpdk-hugepages.py --setup 1G', or add --no-huge to the EAL "
			"options");
	if (used < 0)
		return log_failure("DPDK did not start; its messages above say why. Check the EAL "
				   "options in [eal] and on the command line");
	if (used + 1 < words.count) {
		log_line("expected an EAL option, found '%s'", words.list[used + 1]);
		rte_eal_cleanup();
		return -1;
	}
	return 0;
}

int
eal_out_of_memory(const char *what)
{
	return log_failure("DPDK has too little memory for %s. %s", what,
			   rte_eal_has_hugepages() ? "Reserve more hugepages"
						   : "Raise -m (in MiB) in the EAL options");
}

static ssize_t
write_dpdk_log(void *cookie __rte_unused, const char *text, size_t size)
{
	log_put(text, size);
	/* The program may be about to abort. */
	if (rte_log_cur_msg_loglevel() <= (int)RTE_LOG_CRIT)
		log_queue_flush();
	return size;
}

/* DPDK has one stream for all threads. Ours stays in its place, because they may be using it. */
void
eal_divert_log(FILE *file)
{
	static FILE *stream;

	if (stream == NULL) {
		stream = fopencookie(NULL, "w",
				     (cookie_io_functions_t){.write = write_dpdk_log});
		if (stream != NULL && setvbuf(stream, NULL, _IONBF, 0) == 0)
			rte_openlog_stream(stream);
	}
	log_diversion = file;
}
