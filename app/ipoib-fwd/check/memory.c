/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether DPDK would get the memory that the config takes, and may pin it. */

#include <glob.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "check/parts.h"
#include "eal.h"
#include "sizing.h"
#include "sysfs.h"

#define ALL_NODES "/sys/kernel/mm"

static const char *const total_memory_options[] = {"-m", NULL};
static const char *const node_memory_options[] = {"--socket-mem", "--numa-mem", NULL};
static const char *const legacy_memory_options[] = {"--legacy-mem", NULL};
static const char *const folder_options[] = {"--huge-dir", NULL};
static const char *const in_memory_options[] = {"--in-memory", NULL};
static const char *const file_options[] = {"--file-prefix", "--no-shconf",   "--proc-type",
					   "--legacy-mem",  "--huge-unlink", NULL};

/* Gives -1 if the kernel does not have that folder. */
static long
free_hugepage_mib(const char *folder)
{
	char pattern[128];
	long kib = 0;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/hugepages/hugepages-*kB", folder);
	if (glob(pattern, 0, NULL, &found) != 0)
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++)
		kib += sysfs_number(0, "%s/free_hugepages", found.gl_pathv[i]) *
		       strtol(strrchr(found.gl_pathv[i], '-') + 1, NULL, 10);
	globfree(&found);
	return kib / 1024;
}

static const char *
value_of(const struct check *check, const char *const *names)
{
	return eal_words_value(check->given, eal_words_find(check->given, names), names);
}

static unsigned int
line_of(const struct check *check, const char *const *names)
{
	const int index = eal_words_find(check->given, names);

	return index >= 0 ? check->given->lines[index] : 0;
}

/* From a list with an amount for each NUMA node, one node's or, given -1, the sum. Takes NULL. */
static unsigned long
amount_in(const char *list, int wanted)
{
	unsigned long sum = 0;

	for (int node = 0; list != NULL; node++) {
		char *end;
		const unsigned long mib = strtoul(list, &end, 10);

		sum += wanted < 0 || wanted == node ? mib : 0;
		list = *end == ',' ? end + 1 : NULL;
	}
	return sum;
}

/* Pools move to another node if they must. A driver's rings and --socket-mem do not. */
static void
check_node(struct check *check, const struct sizing *sizing, int node)
{
	const unsigned long asked = amount_in(value_of(check, node_memory_options), node);
	unsigned long needed = 0;
	char folder[64];
	long mib;

	for (unsigned int i = 0; i < check->config->port_count; i++)
		needed += sizing->sockets[i] == node ? sizing->port_mib[i] : 0;
	snprintf(folder, sizeof(folder), "/sys/devices/system/node/node%d", node);
	mib = free_hugepage_mib(folder);
	if (asked > (unsigned long)RTE_MAX(mib, 0L))
		check_find(check, FAULT, "hugepages", line_of(check, node_memory_options),
			   "NUMA node %d has %ld MiB free, and the EAL options ask for %lu there. "
			   "Reserve more with 'dpdk-hugepages.py --node %d --reserve %luM'",
			   node, RTE_MAX(mib, 0L), asked, node, RTE_ALIGN_CEIL(asked, 1024));
	else if (mib >= 0 && needed > (unsigned long)mib)
		check_find(check, mib == 0 ? FAULT : NOTE, "hugepages", 0,
			   "NUMA node %d has %ld MiB free, and its cards want about %lu there. "
			   "Reserve more with 'dpdk-hugepages.py --node %d --reserve %luM'",
			   node, mib, needed, node, RTE_ALIGN_CEIL(needed, 1024));
}

static bool
is_hugetlbfs_mounted(void)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	const struct mntent *mount;
	bool found = false;

	if (mounts == NULL)
		return false;
	while ((mount = getmntent(mounts)) != NULL)
		found |= strcmp(mount->mnt_type, "hugetlbfs") == 0;
	endmntent(mounts);
	return found;
}

/* Without --in-memory, which is the gateway's default, hugepages are files. */
static void
check_hugepage_folder(struct check *check)
{
	const char *folder = value_of(check, folder_options);
	struct statfs status;

	if (eal_words_have(check->given, in_memory_options) ||
	    !eal_words_have(check->given, file_options))
		return;
	if (folder != NULL ? statfs(folder, &status) < 0 || status.f_type != HUGETLBFS_MAGIC
			   : !is_hugetlbfs_mounted())
		check_find(check, FAULT, "hugepages", line_of(check, file_options),
			   "these EAL options need a hugetlbfs, and %s has none. Mount one, for "
			   "instance with 'dpdk-hugepages.py --mount'",
			   folder != NULL ? folder : "this machine");
}

static void
check_hugepages(struct check *check, const struct sizing *sizing, unsigned long taken)
{
	const unsigned long mib = RTE_MAX(free_hugepage_mib(ALL_NODES), 0L);

	if (mib < taken) {
		check_find(check, FAULT, "hugepages", 0,
			   "%lu MiB are free, and about %lu are needed. Reserve more, for instance "
			   "with 'dpdk-hugepages.py --setup %luM', or add --no-huge to the EAL "
			   "options",
			   mib, taken, RTE_ALIGN_CEIL(taken, 1024));
		return;
	}
	check_find(check, FINE, "hugepages", 0, "%lu MiB are free, and about %lu are needed", mib,
		   taken);
	for (int node = 0; node < RTE_MAX_NUMA_NODES; node++)
		check_node(check, sizing, node);
	check_hugepage_folder(check);
}

/* The capability counts only outside user namespaces, where all IDs are mapped. */
static bool
may_lock_any_amount(void)
{
	return strstr(sysfs_line("/proc/self/uid_map").text, "4294967295") != NULL &&
	       check_has_capability(CAP_IPC_LOCK);
}

static void
check_memory_limit(struct check *check, unsigned long taken)
{
	struct rlimit limit = {0};
	unsigned long mib;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	mib = limit.rlim_cur >> 20;
	if (limit.rlim_cur == RLIM_INFINITY || may_lock_any_amount())
		check_find(check, FINE, "memory limit", 0, "the adapter may pin any amount");
	else if (mib > taken)
		check_find(check, FINE, "memory limit", 0, "the adapter may pin %lu MiB", mib);
	else
		check_find(check, FAULT, "memory limit", 0,
			   "the adapter may pin %lu MiB, and needs more than %lu. Raise it with "
			   "'ulimit -l unlimited', or LimitMEMLOCK=infinity in the systemd unit",
			   mib, taken);
}

static bool
pins_memory(const struct config *config)
{
	for (unsigned int i = 0; i < config->port_count; i++) {
		unsigned int count;
		struct rte_pci_addr addr;

		if (config->ports[i].type == LINK_IPOIB ||
		    config_devargs_pci(config_port_devices(&config->ports[i], &count)->name, &addr))
			return true;
	}
	return false;
}

void
check_memory(struct check *check)
{
	const struct sizing sizing =
		sizing_of(check->config, eal_words_lcore_count(check->given), check->hugepages);
	const unsigned long asked = amount_in(value_of(check, eal_memory_options), -1);
	const bool is_fixed =
		!check->hugepages || eal_words_have(check->given, legacy_memory_options);
	unsigned long taken = RTE_MAX(asked, sizing.mib);

	if (eal_words_have(check->given, total_memory_options) &&
	    eal_words_have(check->given, node_memory_options))
		check_find(check, FAULT, "memory", line_of(check, eal_memory_options),
			   "DPDK takes either -m or --socket-mem. Remove one");
	if (is_fixed && asked != 0 && asked < sizing.mib)
		check_find(check, FAULT, "memory", line_of(check, eal_memory_options),
			   "the EAL options give DPDK %lu MiB, and about %lu are needed. Raise "
			   "that, or leave it out",
			   asked, sizing.mib);
	if (!check->hugepages && asked == 0)
		taken = eal_default_mib(check->config, check->given);
	if (check->hugepages)
		check_hugepages(check, &sizing, taken);
	else
		check_find(check, FINE, "hugepages", 0,
			   "none needed, with --no-huge; DPDK needs about %lu MiB of other memory",
			   sizing.mib);
	if (pins_memory(check->config))
		check_memory_limit(check, taken);
}
