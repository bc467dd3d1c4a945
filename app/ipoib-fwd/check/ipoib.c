/* SPDX-License-Identifier: BSD-3-Clause */

/* An IPoIB port's part of the report. The driver is the judge, and gives its causes in its log. */

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_pmd_ipoib.h>

#include "check/device.h"
#include "check/parts.h"

#define DESCRIPTORS 64
#define MBUFS 2047
#define JOIN_PATIENCE_MS 3000
#define JOIN_POLL_MS 20

/* The driver's last message that has these words, from after them. Indented lines continue one. */
static void
find_in_log(struct check *check, const char *subject, unsigned int line, const char *words,
	    const char *otherwise)
{
	const char *cause = otherwise, *rest = "";

	for (const char *at = check_log(); (at = strstr(at, words)) != NULL;) {
		at += strlen(words);
		if (*at != ' ')
			cause = rest = at;
	}
	check_find(check, FAULT, subject, line, "%.*s", (int)strcspn(cause, "\n"), cause);
	while ((rest = strstr(rest, words)) != NULL) {
		rest += strlen(words);
		printf("     %.*s\n", (int)strcspn(rest, "\n"), rest);
	}
}

static int
start_port(uint16_t id, struct rte_mempool *pool)
{
	int ret = rte_eth_dev_configure(id, 1, 1, &(struct rte_eth_conf){0});

	if (ret == 0)
		ret = rte_eth_rx_queue_setup(id, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool);
	if (ret == 0)
		ret = rte_eth_tx_queue_setup(id, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL);
	return ret == 0 ? rte_eth_dev_start(id) : ret;
}

static void
check_link(struct check *check, const struct config_port *port, uint16_t id)
{
	const char *name = port->iface_name;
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
			check, subject, port->line, "link down: ",
			"the SA does not answer. Start a subnet manager, and check it with sminfo");
		return;
	}
	check_find(check, FINE, name, 0, "subnet manager: the port is active, with LID %u",
		   info.lid);
	check_find(check, FINE, name, 0, "broadcast group: joined with P_Key 0x%04x, MTU %u",
		   info.pkey, info.mtu);
}

static void
check_connected_mode(struct check *check, const struct config_port *port, uint16_t id)
{
	const bool wanted = config_port_starts_connected(port);
	int ret = rte_pmd_ipoib_mode_set(id, RTE_PMD_IPOIB_MODE_CONNECTED);

	if (ret == 0)
		check_find(check, FINE, port->iface_name, 0,
			   "ib_cm: not in the way of connected mode");
	else
		check_find(check, wanted ? FAULT : NOTE, port->iface_name, port->line,
			   "%s: datagram mode only: %s", ret == -EBUSY ? "ib_cm" : "adapter",
			   rte_pmd_ipoib_mode_strerror(ret));
}

static void
check_open_port(struct check *check, const struct config_port *port, const char *subject,
		uint16_t id, struct rte_mempool *pool)
{
	const struct finding fit = device_fits(port, &port->device, id);
	struct rte_pmd_ipoib_info info;

	if (fit.verdict != FINE)
		check_print(check, subject, port->line, fit);
	if (start_port(id, pool) < 0 || rte_pmd_ipoib_info_get(id, &info) < 0) {
		find_in_log(check, subject, port->line, ": ", "the driver cannot start it");
		return;
	}
	check_find(check, FINE, subject, 0, "%s port %u", info.ibdev, info.ib_port);
	check_link(check, port, id);
	check_connected_mode(check, port, id);
	rte_eth_dev_stop(id);
}

void
check_ipoib_port(struct check *check, const struct config_port *port)
{
	struct rte_mempool *pool;
	struct rte_eth_dev_info device;
	char subject[64], words[128];
	uint16_t id;

	snprintf(subject, sizeof(subject), "%s: adapter", port->iface_name);
	snprintf(words, sizeof(words), "%s: ", port->device.name);
	if (rte_dev_probe(port->device.devargs) != 0 ||
	    rte_eth_dev_get_port_by_name(port->device.name, &id) != 0) {
		find_in_log(check, subject, port->line, words,
			    "the driver cannot open it. Check the devargs, and ibstat");
		return;
	}
	pool = rte_pktmbuf_pool_create("check", MBUFS, 0, 0, 4096 + 2 * RTE_PKTMBUF_HEADROOM,
				       SOCKET_ID_ANY);
	check_open_port(check, port, subject, id, pool);
	if (rte_eth_dev_info_get(id, &device) == 0 && rte_eth_dev_close(id) == 0)
		rte_dev_remove(device.device);
	rte_mempool_free(pool);
}
