/* SPDX-License-Identifier: BSD-3-Clause */

#include "check/check.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>

#include "check/parts.h"
#include "eal.h"
#include "log.h"
#include "tables/plan.h"

/* These would take memory, files or devices from a gateway that is running. */
static const char *const unshared_options[] = {
	"-m", "--vdev", "--file-prefix", "--proc-type", "--iova-mode", "--trace", NULL};
static const char *const unshared_flags[] = {
	"--no-huge",   "--no-pci",	   "--no-shconf", "--no-telemetry",
	"--telemetry", "--create-uio-dev", NULL};
/* Beside --no-huge EAL refuses most of these, which it should say only if the user gave both. */
static const char *const hugepage_options[] = {"--socket-mem", "--socket-limit", "--numa-mem",
					       "--numa-limit", "--huge-dir",	 NULL};
static const char *const hugepage_flags[] = {"--in-memory",
					     "--legacy-mem",
					     "--huge-unlink",
					     "--single-file-segments",
					     "--match-allocations",
					     "--huge-worker-stack",
					     NULL};

static char log_text[1 << 16];
static FILE *log_file;

static void
keep_log(const char *text, size_t size)
{
	fwrite(text, 1, size, log_file);
	fflush(log_file);
}

const char *
check_log(void)
{
	return log_text;
}

void
check_print(struct check *check, const char *subject, unsigned int line, struct finding finding)
{
	static const char *const words[] = {[FINE] = "ok", [NOTE] = "note", [FAULT] = "FAULT"};

	check->faults += finding.verdict == FAULT;
	printf("%-5s  %s: %s\n", words[finding.verdict], subject,
	       finding_at(finding, finding.verdict != FINE ? line : 0).text);
}

static void
add_harmless_options(struct eal_words *words, const struct check *check)
{
	for (int i = 0; i < check->given->count; i++) {
		const char *word = check->given->list[i];
		const char *value = eal_option_match(word, unshared_options);

		if (value == NULL && check->hugepages)
			value = eal_option_match(word, hugepage_options);
		if (value != NULL)
			i += *value == '\0';
		else if (eal_option_match(word, unshared_flags) == NULL &&
			 (!check->hugepages || eal_option_match(word, hugepage_flags) == NULL))
			eal_words_add(words, word);
	}
}

/* EAL prints its whole usage after a mistake, and stays on a CPU where a gateway may be polling. */
static int
init_eal_quietly(struct eal_words *words)
{
	const int output = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	cpu_set_t allowed;
	int used;

	fflush(stdout);
	dup2(nowhere, STDOUT_FILENO);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	used = rte_eal_init(words->count, words->list);
	sched_setaffinity(0, sizeof(allowed), &allowed);
	fflush(stdout);
	dup2(output, STDOUT_FILENO);
	close(output);
	close(nowhere);
	return used;
}

/* The line of the lcores if DPDK speaks of them, or else the first that has options. */
static unsigned int
line_of_eal_fault(const struct eal_words *given)
{
	const int lcores = eal_words_find(given, eal_lcore_options);

	return given->lines[lcores >= 0 && strstr(eal_messages(), "core") != NULL ? lcores : 0];
}

/* DPDK is the judge of its options. It gets those that leave the machine's devices alone. */
static bool
start_eal(struct check *check)
{
	static const char *const own[] = {"ipoib-fwd",
					  "--no-huge",
					  "-m64",
					  "--no-pci",
					  "--no-shconf",
					  "--no-telemetry",
					  "--log-level=lib.eal:error"};
	static struct eal_words words; /* EAL may keep pointers into it */
	int used;

	for (size_t i = 0; i < RTE_DIM(own); i++)
		eal_words_add(&words, own[i]);
	eal_limit_lcores(&words, check->given);
	add_harmless_options(&words, check);
	eal_forget_messages();
	used = init_eal_quietly(&words);
	if (used < 0)
		check_find(check, FAULT, "EAL options", line_of_eal_fault(check->given),
			   "DPDK does not start with them, so no device was checked. It says: %.*s",
			   (int)strcspn(eal_messages(), "\n"), eal_messages());
	else if (used + 1 < words.count)
		check_find(check, FAULT, "EAL options", check->given->lines[0],
			   "expected an option, found '%s'", words.list[used + 1]);
	return used >= 0;
}

static void
check_routing_tables(struct check *check)
{
	static const struct mirror nothing_mirrored;
	struct plan *plan = plan_create(check->config, &nothing_mirrored, NULL);

	if (plan == NULL)
		check_find(check, FAULT, "routes", 0, "%s", log_last_failure());
	plan_free(plan);
}

unsigned int
check_machine(const struct config *config, const struct eal_words *given, const char *socket_path)
{
	struct check check = {config, given, !eal_words_have(given, eal_no_huge_options), 0};

	/* The last byte stays zero, so the text has an end even while another thread adds to it. */
	log_file = fmemopen(log_text, sizeof(log_text) - 1, "w");
	if (log_file != NULL)
		log_sink = keep_log;
	check_memory(&check);
	check_sockets(&check, socket_path);
	check_twins(&check);
	check_routing_tables(&check);
	if (start_eal(&check)) {
		check_ports(&check);
		rte_eal_cleanup();
	}
	return check.faults;
}
