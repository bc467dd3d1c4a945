/* SPDX-License-Identifier: BSD-3-Clause */

#include "monitor.h"

#include <signal.h>

#include <rte_ethdev.h>

#include "log.h"

#define LINK_POLL_NS 100000000

static sigset_t
watched_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	return signals;
}

void
monitor_block_signals(void)
{
	sigset_t signals = watched_signals();

	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	/* A reader of the log that goes away must not end forwarding. */
	signal(SIGPIPE, SIG_IGN);
}

static struct link_report
read_link(const struct iface *iface)
{
	const union link_addr address = iface_link_addr(iface);
	struct link_report report = {
		.state = "no carrier",
		.mtu = config_iface_mtu(iface->config),
		.address = link_addr_text(iface->type, &address),
	};

	if (iface->type == LINK_IPOIB) {
		struct rte_pmd_ipoib_info info = {.link_state = RTE_PMD_IPOIB_LINK_DEVICE_ERROR};

		rte_pmd_ipoib_info_get(iface->port_id, &info);
		report.up = info.link_state == RTE_PMD_IPOIB_LINK_UP;
		report.state = rte_pmd_ipoib_link_state_name(info.link_state);
		report.mtu = RTE_MIN(report.mtu, info.mtu);
	} else {
		struct rte_eth_link link;

		report.up = rte_eth_link_get_nowait(iface->port_id, &link) == 0 && link.link_status;
		if (report.up)
			report.state = "up";
	}
	return report;
}

static void
log_link(const struct config_iface *config, const struct link_report *link)
{
	if (!link->up) {
		log_line("interface %s: link down: %s", config->name, link->state);
		return;
	}
	log_line("interface %s: link up, MTU %u, address %s", config->name, link->mtu,
		 link->address.text);
	if (config->mtu > link->mtu)
		log_line("interface %s: mtu = %u has no effect, because it can only lower the "
			 "broadcast group's; raise that in the subnet manager",
			 config->name, config->mtu);
}

static void
poll_links(struct monitor *monitor)
{
	for (unsigned int i = 0; i < monitor->gateway->iface_count; i++) {
		struct iface *iface = &monitor->gateway->ifaces[i];
		struct link_report *last = &monitor->links[i];
		struct link_report link = read_link(iface);

		if (last->state != NULL && strcmp(link.state, last->state) == 0 &&
		    link.mtu == last->mtu && strcmp(link.address.text, last->address.text) == 0)
			continue;
		*last = link;
		iface_publish_link(iface, link.up, link.mtu);
		log_link(iface->config, &link);
	}
}

static void *
run(void *context)
{
	const struct timespec interval = {.tv_nsec = LINK_POLL_NS};
	const sigset_t signals = watched_signals();
	struct monitor *monitor = context;

	while (!gateway_is_stopping(monitor->gateway)) {
		int number = sigtimedwait(&signals, NULL, &interval);

		if (number == SIGTERM || number == SIGINT)
			gateway_stop(monitor->gateway);
		else if (number == SIGHUP)
			log_line(
				"SIGHUP is ignored; restart the gateway to apply a changed config");
		else
			poll_links(monitor);
	}
	return NULL;
}

int
monitor_start(struct monitor *monitor, struct gateway *gateway)
{
	int ret;

	*monitor = (struct monitor){.gateway = gateway};
	poll_links(monitor);
	ret = rte_ctrl_thread_create(&monitor->thread, "fwd-monitor", NULL, run, monitor);
	return ret == 0 ? 0 : log_failure("cannot start a thread: %s", strerror(-ret));
}

void
monitor_join(struct monitor *monitor)
{
	pthread_join(monitor->thread, NULL);
}
