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
#include "sizing.h"

/* A small gateway gets this much without hugepages, so that reloads can add to it. */
#define LEAST_MIB 256
#define LEAST_MIB_PER_PORT 96

static const char *const allow_options[] = {"-a", "--allow", NULL};
static const char *const pci_filter_options[] = {"--no-pci", "-b", "--block", NULL};
static const char *const legacy_memory_options[] = {"--legacy-mem", "--huge-unlink", NULL};

static __thread char messages[512];

/* Whether the words allow this PCI device or, given NULL, any. */
static bool
allows_pci(const struct eal_words *words, const struct rte_pci_addr *wanted)
{
	for (int i = 0; i < words->count; i++) {
		const char *value = eal_words_value(words, i, allow_options);
		struct rte_pci_addr addr;

		if (value != NULL && config_devargs_pci(value, &addr) &&
		    (wanted == NULL || rte_pci_addr_cmp(&addr, wanted) == 0))
			return true;
	}
	return false;
}

static void
allow_devices(struct eal_words *words, const struct eal_words *given,
	      const struct config_port *port)
{
	unsigned int count;
	const struct config_device *devices = config_port_devices(port, &count);
	struct rte_pci_addr addr;

	for (unsigned int i = 0; i < count; i++) {
		if (config_devargs_pci(devices[i].devargs, &addr) && !allows_pci(given, &addr)) {
			eal_words_add(words, "-a");
			eal_words_add(words, devices[i].devargs);
		}
	}
}

/* Left alone, EAL would take over every PCI device that it has a driver for. */
static void
limit_pci(struct eal_words *words, const struct eal_words *given, const struct config *config)
{
	if (eal_words_have(given, pci_filter_options))
		return;
	for (unsigned int i = 0; i < config->port_count; i++)
		allow_devices(words, given, &config->ports[i]);
	if (!allows_pci(words, NULL) && !allows_pci(given, NULL))
		eal_words_add(words, "--no-pci");
}

void
eal_limit_lcores(struct eal_words *words, const struct eal_words *given)
{
	static char option[32];
	cpu_set_t allowed;
	int cpu = 0;

	if (eal_words_have(given, eal_lcore_options) ||
	    sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return;
	while (!CPU_ISSET(cpu, &allowed))
		cpu++;
	snprintf(option, sizeof(option), "--lcores=0@%d", cpu);
	eal_words_add(words, option);
}

unsigned long
eal_default_mib(const struct config *config, const struct eal_words *given)
{
	const unsigned long mib = sizing_of(config, eal_words_lcore_count(given), false).mib;

	return RTE_MAX(mib + mib / 4, LEAST_MIB + LEAST_MIB_PER_PORT * config->port_count);
}

static void
choose_memory(struct eal_words *words, const struct eal_words *given, const struct config *config)
{
	const bool no_huge = eal_words_have(given, eal_no_huge_options);
	static char option[32];

	if (no_huge && !eal_words_have(given, eal_memory_options)) {
		snprintf(option, sizeof(option), "-m%lu", eal_default_mib(config, given));
		eal_words_add(words, option);
	}
	/* With no files in common, several gateways run side by side. */
	if (eal_words_have(given, eal_shared_file_options))
		return;
	if (no_huge)
		eal_words_add(words, "--no-shconf");
	else if (!eal_words_have(given, legacy_memory_options))
		eal_words_add(words, "--in-memory");
}

int
eal_start(const struct config *config, char *program, const struct eal_words *given)
{
	static struct eal_words words; /* EAL may keep pointers into it */
	int used;

	/* The defaults go first, because EAL ignores whatever follows a word that is no option. */
	eal_words_add(&words, program);
	limit_pci(&words, given, config);
	eal_limit_lcores(&words, given);
	choose_memory(&words, given, config);
	for (int i = 0; i < given->count; i++)
		eal_words_add(&words, given->list[i]);

	used = rte_eal_init(words.count, words.list);
	if (used < 0 && (rte_errno == EACCES || rte_errno == ENOMEM) &&
	    !eal_words_have(given, eal_no_huge_options))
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
	const size_t used = strlen(messages);

	/* The first ones stay, because a driver gives its cause before EAL adds its own words. */
	if (rte_log_cur_msg_loglevel() <= (int)RTE_LOG_WARNING)
		snprintf(messages + used, sizeof(messages) - used, "%.*s", (int)size, text);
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
		stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_dpdk_log});
		if (stream != NULL && setvbuf(stream, NULL, _IONBF, 0) == 0)
			rte_openlog_stream(stream);
	}
	log_diversion = file;
}

void
eal_forget_messages(void)
{
	eal_divert_log(log_diversion);
	messages[0] = '\0';
}

const char *
eal_messages(void)
{
	return messages;
}
