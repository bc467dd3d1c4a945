/* SPDX-License-Identifier: BSD-3-Clause */

#include "host_check.h"

#include <glob.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_pmd_ipoib.h>

#include "host/twin.h"

#define DESCRIPTORS 64
#define MBUFS 2047
#define JOIN_PATIENCE_MS 3000
#define JOIN_POLL_MS 20

enum verdict {
	FINE,
	NOTE,
	FAULT,
};

struct check {
	unsigned int faults;
	struct rte_mempool *pool;
	/* DPDK's log, in which the driver gives its causes and cures. */
	FILE *log;
	char *log_text;
	size_t log_size;
};

static void __attribute__((format(printf, 4, 5)))
find(struct check *check, enum verdict verdict, const char *subject, const char *format, ...)
{
	static const char *const words[] = {[FINE] = "ok", [NOTE] = "note", [FAULT] = "FAULT"};
	va_list args;

	check->faults += verdict == FAULT;
	printf("%-5s  %s: ", words[verdict], subject);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

static unsigned long
read_number(const char *path)
{
	FILE *file = fopen(path, "re");
	char text[32] = "";

	if (file != NULL && fgets(text, sizeof(text), file) == NULL)
		text[0] = '\0';
	if (file != NULL)
		fclose(file);
	return strtoul(text, NULL, 10);
}

static void
check_hugepages(struct check *check, struct eal_needs needs)
{
	unsigned long mib = 0;
	glob_t found;

	if (!needs.hugepages) {
		find(check, FINE, "hugepages", "none needed, with --no-huge");
		return;
	}
	if (glob("/sys/kernel/mm/hugepages/hugepages-*kB/free_hugepages", 0, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			mib += read_number(found.gl_pathv[i]) *
			       strtoul(strchr(found.gl_pathv[i], '-') + 1, NULL, 10) / 1024;
		globfree(&found);
	}
	if (mib >= needs.mib)
		find(check, FINE, "hugepages", "%lu MiB are free", mib);
	else
		find(check, FAULT, "hugepages",
		     "%lu MiB are free, and about %lu are needed. Reserve more, for instance with "
		     "'dpdk-hugepages.py --setup %luM', or add --no-huge to the EAL options",
		     mib, needs.mib, RTE_ALIGN_CEIL(needs.mib, 1024));
}

static bool
has_capability(int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[0].effective & CAP_TO_MASK(capability)) != 0;
}

/* The capability counts only outside user namespaces, where all IDs are mapped. */
static bool
may_lock_any_amount(void)
{
	FILE *map = fopen("/proc/self/uid_map", "re");
	char line[128] = "";

	if (map != NULL && fgets(line, sizeof(line), map) == NULL)
		line[0] = '\0';
	if (map != NULL)
		fclose(map);
	return strstr(line, "4294967295") != NULL && has_capability(CAP_IPC_LOCK);
}

static void
check_memory_limit(struct check *check, struct eal_needs needs)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || may_lock_any_amount())
		find(check, FINE, "memory limit", "the adapter may pin any amount");
	else if (limit.rlim_cur >> 20 > needs.mib)
		find(check, FINE, "memory limit", "the adapter may pin %lu MiB",
		     (unsigned long)(limit.rlim_cur >> 20));
	else
		find(check, FAULT, "memory limit",
		     "the adapter may pin %lu MiB, and needs more than %lu. Raise it with 'ulimit "
		     "-l unlimited', "
		     "or LimitMEMLOCK=infinity in the systemd unit",
		     (unsigned long)(limit.rlim_cur >> 20), needs.mib);
}

/* The driver's last message that has these words, from after them. Indented lines continue one. */
static void
find_in_log(struct check *check, const char *subject, const char *words, const char *otherwise)
{
	const char *cause = otherwise, *rest = "";

	fflush(check->log);
	for (const char *at = check->log_text; (at = strstr(at, words)) != NULL;) {
		at += strlen(words);
		if (*at != ' ')
			cause = rest = at;
	}
	find(check, FAULT, subject, "%.*s", (int)strcspn(cause, "\n"), cause);
	while ((rest = strstr(rest, words)) != NULL) {
		rest += strlen(words);
		printf("     %.*s\n", (int)strcspn(rest, "\n"), rest);
	}
}

static int
start_port(const struct check *check, uint16_t id)
{
	int ret = rte_eth_dev_configure(id, 1, 1, &(struct rte_eth_conf){0});

	if (ret == 0)
		ret = rte_eth_rx_queue_setup(id, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, check->pool);
	if (ret == 0)
		ret = rte_eth_tx_queue_setup(id, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL);
	return ret == 0 ? rte_eth_dev_start(id) : ret;
}

static void
check_link(struct check *check, const char *name, uint16_t id)
{
	static const char *const steps[] = {
		[RTE_PMD_IPOIB_LINK_PORT_DOWN] = "link",
		[RTE_PMD_IPOIB_LINK_NO_SM] = "subnet manager",
		[RTE_PMD_IPOIB_LINK_NO_PKEY] = "partition",
		[RTE_PMD_IPOIB_LINK_JOINING] = "subnet manager",
		[RTE_PMD_IPOIB_LINK_NO_GROUP] = "broadcast group",
	};
	struct rte_pmd_ipoib_info info;
	char subject[64];

	rte_pmd_ipoib_info_get(id, &info);
	for (int ms = 0; info.link_state == RTE_PMD_IPOIB_LINK_JOINING && ms < JOIN_PATIENCE_MS;
	     ms += JOIN_POLL_MS) {
		rte_delay_us_sleep(JOIN_POLL_MS * 1000);
		rte_pmd_ipoib_info_get(id, &info);
	}
	if (info.link_state != RTE_PMD_IPOIB_LINK_UP) {
		bool is_step = info.link_state < RTE_DIM(steps) && steps[info.link_state] != NULL;

		snprintf(subject, sizeof(subject), "%s: %s", name,
			 is_step ? steps[info.link_state] : "adapter");
		find_in_log(
			check, subject, "link down: ",
			"the SA does not answer. Start a subnet manager, and check it with sminfo");
		return;
	}
	find(check, FINE, name, "subnet manager: the port is active, with LID %u", info.lid);
	find(check, FINE, name, "broadcast group: joined with P_Key 0x%04x, MTU %u", info.pkey,
	     info.mtu);
}

static void
check_connected_mode(struct check *check, const struct config_port *port, uint16_t id)
{
	const bool wanted = config_port_starts_connected(port);
	int ret = rte_pmd_ipoib_mode_set(id, RTE_PMD_IPOIB_MODE_CONNECTED);

	if (ret == 0)
		find(check, FINE, port->iface_name, "ib_cm: not in the way of connected mode");
	else
		find(check, wanted ? FAULT : NOTE, port->iface_name, "%s: datagram mode only: %s",
		     ret == -EBUSY ? "ib_cm" : "adapter", rte_pmd_ipoib_mode_strerror(ret));
}

static void
check_ipoib_port(struct check *check, const struct config_port *port)
{
	struct rte_pmd_ipoib_info info;
	struct rte_eth_dev_info device;
	char subject[64], words[128];
	uint16_t id;

	snprintf(subject, sizeof(subject), "%s: adapter", port->iface_name);
	snprintf(words, sizeof(words), "%s: ", port->device.name);
	if (rte_dev_probe(port->device.devargs) != 0 ||
	    rte_eth_dev_get_port_by_name(port->device.name, &id) != 0) {
		find_in_log(check, subject, words,
			    "the driver cannot open it. Check the devargs, and ibstat");
		return;
	}
	if (start_port(check, id) < 0 || rte_pmd_ipoib_info_get(id, &info) < 0) {
		find_in_log(check, subject, ": ", "the driver cannot start it");
	} else {
		find(check, FINE, subject, "%s port %u", info.ibdev, info.ib_port);
		check_link(check, port->iface_name, id);
		check_connected_mode(check, port, id);
		rte_eth_dev_stop(id);
	}
	if (rte_eth_dev_info_get(id, &device) == 0 && rte_eth_dev_close(id) == 0)
		rte_dev_remove(device.device);
}

/* The driver is the judge. It gets a DPDK of its own, which leaves all other devices alone. */
static void
check_ipoib_ports(struct check *check, const struct config *config)
{
	static char words[][32] = {"check",
				   "--no-huge",
				   "-m64",
				   "--no-pci",
				   "--no-shconf",
				   "--no-telemetry",
				   "--log-level=lib.eal:error"};
	char *argv[RTE_DIM(words)];

	for (size_t i = 0; i < RTE_DIM(words); i++)
		argv[i] = words[i];
	check->log = open_memstream(&check->log_text, &check->log_size);
	if (check->log == NULL || rte_openlog_stream(check->log) < 0 ||
	    rte_eal_init(RTE_DIM(argv), argv) < 0) {
		find(check, FAULT, "DPDK", "it does not start, even without hugepages: %s",
		     rte_strerror(rte_errno));
		return;
	}
	check->pool = rte_pktmbuf_pool_create("check", MBUFS, 0, 0, 4096 + 2 * RTE_PKTMBUF_HEADROOM,
					      SOCKET_ID_ANY);
	for (unsigned int i = 0; check->pool != NULL && i < config->port_count; i++) {
		if (config->ports[i].type == LINK_IPOIB)
			check_ipoib_port(check, &config->ports[i]);
	}
	rte_mempool_free(check->pool);
	rte_eal_cleanup();
	rte_openlog_stream(NULL);
	fclose(check->log);
	free(check->log_text);
}

static void
check_twins(struct check *check)
{
	const char *fault = twin_kernel_fault();

	if (access(TWIN_DEVICE, R_OK | W_OK) != 0 || !has_capability(CAP_NET_ADMIN))
		find(check, FAULT, "host interfaces",
		     "they need " TWIN_DEVICE
		     " and CAP_NET_ADMIN. Load the module tun, and run as root");
	else if (fault != NULL)
		find(check, FAULT, "host interfaces", "%s", fault);
	else
		find(check, FINE, "host interfaces", "they can be made");
}

unsigned int
host_check(const struct config *config, struct eal_needs needs)
{
	struct check check = {0};
	bool has_ipoib = false;

	for (unsigned int i = 0; i < config->port_count; i++)
		has_ipoib |= config->ports[i].type == LINK_IPOIB;
	check_hugepages(&check, needs);
	if (config_find_twin(config, NULL) != NULL)
		check_twins(&check);
	if (has_ipoib) {
		check_memory_limit(&check, needs);
		check_ipoib_ports(&check, config);
	}
	return check.faults;
}
