/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/control.h"
#include "control/log_queue.h"
#include "control/report.h"
#include "datapath/next_hop.h"
#include "log.h"

#define PREFIX "ipoib_fwd_"

int
metrics_listen(struct server *server, const struct config_metrics *config)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = {.v6 = {.sin6_family = config->addr.family, .sin6_port = htons(config->port)}};
	const int on = 1;
	int fd, error;

	if (server->listener >= 0)
		close(server->listener);
	server->listener = -1;
	if (config->port == 0)
		return 0;
	if (ip_is_v6(&config->addr))
		memcpy(&address.v6.sin6_addr, config->addr.bytes, BYTES_IN_IPV6);
	else
		address.v4.sin_addr.s_addr = config->addr.v4;
	fd = socket(config->addr.family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
	    bind(fd, &address.any, sizeof(address)) == 0 && listen(fd, SOMAXCONN) == 0) {
		server->listener = fd;
		return 0;
	}
	error = errno;
	log_cause("cannot serve metrics on port %u of %s: %s; 'listen' (line %u) needs a free port "
		  "and an address of this machine's kernel",
		  config->port, ip_addr_text(&config->addr).text, strerror(error), config->line);
	if (fd >= 0)
		close(fd);
	errno = error;
	return -1;
}

static void
describe(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

/* Drivers name their own statistics, so a label's value is cut at what would need escaping. */
static void
sample(FILE *out, const char *name, const struct iface *iface, const char *label, const char *value,
       uint64_t number)
{
	fprintf(out, PREFIX "%s{interface=\"%s\"", name, iface_name(iface));
	if (label != NULL)
		fprintf(out, ",%s=\"%.*s\"", label, (int)strcspn(value, "\"\\\n"), value);
	fprintf(out, "} %" PRIu64 "\n", number);
}

static void
write_counters(FILE *out, const struct gateway *gateway, const struct plan *plan)
{
	struct counters totals[CONFIG_MAX_IFACES];
	const unsigned int count = plan->config->iface_count;
	char name[64];

	for (unsigned int i = 0; i < count; i++)
		totals[i] = workers_total(gateway, plan->listed[i]);
	for (int counter = 0; counter < COUNTER_COUNT; counter++) {
		snprintf(name, sizeof(name), "%s_total", counter_names[counter]);
		describe(out, name, "counter", "As in ipoibctl stats.");
		for (unsigned int i = 0; i < count; i++)
			sample(out, name, plan->listed[i], NULL, NULL, totals[i].events[counter]);
	}
	describe(out, "drops_total", "counter", "Packets that the gateway dropped.");
	for (unsigned int i = 0; i < count; i++) {
		for (int drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
			sample(out, "drops_total", plan->listed[i], "reason", drop_names[drop],
			       totals[i].drops[drop]);
	}
}

static void
write_ports(FILE *out, const struct plan *plan)
{
	describe(out, "link_up", "gauge", "Whether the link is up.");
	for (unsigned int i = 0; i < plan->config->iface_count; i++)
		sample(out, "link_up", plan->listed[i], NULL, NULL, iface_is_up(plan->listed[i]));
	describe(out, "mtu_bytes", "gauge", "The largest IP packet that any neighbour takes.");
	for (unsigned int i = 0; i < plan->config->iface_count; i++)
		sample(out, "mtu_bytes", plan->listed[i], NULL, NULL, iface_mtu(plan->listed[i]));
	describe(out, "sa_answers", "gauge", "Whether the subnet administrator answers.");
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];

		if (iface->framing == FRAMING_IPOIB)
			sample(out, "sa_answers", iface, NULL, NULL,
			       iface->port != NULL &&
				       rte_pmd_ipoib_sa_answers(iface->port->id) == 1);
	}
	describe(out, "port_total", "counter",
		 "The driver's statistics that are not zero, its drops among them.");
	for (const struct plan_port *port = plan->ports; port < plan->ports + RTE_DIM(plan->ports);
	     port++) {
		json_t *stats = report_port_stats(port->port), *value;
		const char *name;

		json_object_foreach(stats, name, value)
			sample(out, "port_total", port->first, "name", name,
			       json_integer_value(value));
		json_decref(stats);
	}
}

static void
write_next_hops(FILE *out, const struct gateway *gateway, const struct plan *plan)
{
	const struct route_target *hops = plan->targets + FIRST_HOP_TARGET;

	describe(out, "next_hop_up", "gauge", "Whether a router of some route answers.");
	for (const struct route_target *hop = hops; hop < hops + plan->hop_count; hop++) {
		if (report_hop_is_known(gateway, plan, hop))
			sample(out, "next_hop_up", &plan->ifaces[hop->key.iface], "address",
			       ip_addr_text(&hop->key.addr).text, next_hop_is_alive(plan, hop));
	}
}

static void
write_number(FILE *out, const char *name, const char *type, const char *help, uint64_t number)
{
	describe(out, name, type, help);
	fprintf(out, PREFIX "%s %" PRIu64 "\n", name, number);
}

static void
write_tables(FILE *out, const struct control *control, const struct plan *plan)
{
	uint32_t counts[IFACE_SLOTS][NEIGHBOR_STATE_COUNT] = {{0}}, cursor = 0;
	struct neighbor_info neighbor;

	while (neighbor_table_next(control->gateway->neighbors, &cursor, &neighbor))
		counts[neighbor.key.iface][neighbor.state]++;
	describe(out, "neighbors", "gauge", "Entries in the neighbour table.");
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		for (int state = NEIGHBOR_NONE + 1; state < NEIGHBOR_STATE_COUNT; state++)
			sample(out, "neighbors", plan->listed[i], "state",
			       neighbor_state_name(state), counts[plan->listed[i]->index][state]);
	}
	write_number(out, "neighbor_limit", "gauge",
		     "The most entries that the neighbour table takes.",
		     plan->config->neighbors.limit);
	write_number(out, "static_routes", "gauge", "Routes from the config file.",
		     plan->written->route_count);
	describe(out, "reloads_total", "counter", "Attempts to apply the config file again.");
	fprintf(out, PREFIX "reloads_total{result=\"applied\"} %" PRIu64 "\n", control->reloads);
	fprintf(out, PREFIX "reloads_total{result=\"refused\"} %" PRIu64 "\n",
		control->failed_reloads);
}

static void
write_mirror(FILE *out, const struct updates *updates, const struct merger *merger)
{
	write_number(out, "mirrored_addresses", "gauge", "The kernel's addresses in use.",
		     merger->addresses);
	write_number(out, "mirrored_routes", "gauge", "The kernel's routes in use.",
		     merger->routes);
	write_number(out, "mirror_skipped", "gauge",
		     "The kernel's addresses and routes that cannot be used.",
		     merger->skipped.count);
	write_number(out, "mirror_ignored", "gauge",
		     "The kernel's routes that are for its own packets.", merger->ignored.count);
	write_number(out, "mirror_resyncs_total", "counter", "Readings of all the kernel's routes.",
		     updates->watch.resyncs);
	write_number(out, "mirror_overruns_total", "counter",
		     "Times that the kernel's messages were lost.", updates_overruns(updates));
}

static bool
asks_for_metrics(const char *request, size_t size)
{
	static const char start[] = "GET /metrics";
	const size_t length = sizeof(start) - 1;

	return size > length && memcmp(request, start, length) == 0 &&
	       (request[length] == ' ' || request[length] == '?');
}

static struct reply
answer(struct control *control, const char *request, size_t size)
{
	const struct plan *plan = gateway_plan(control->gateway);
	const bool found = asks_for_metrics(request, size);
	struct reply reply = {0};
	FILE *out = open_memstream(&reply.text, &reply.size);

	if (out == NULL)
		return reply;
	fprintf(out,
		"HTTP/1.0 %s\r\nContent-Type: text/plain; version=0.0.4\r\n"
		"Connection: close\r\n\r\n",
		found ? "200 OK" : "404 Not Found");
	if (found) {
		write_counters(out, control->gateway, plan);
		write_ports(out, plan);
		write_next_hops(out, control->gateway, plan);
		write_tables(out, control, plan);
		write_number(out, "log_dropped_lines_total", "counter",
			     "Lines that the log had no room for.", log_dropped_lines());
		if (plan->merger != NULL)
			write_mirror(out, &control->updates, plan->merger);
	} else {
		fputs("expected GET /metrics\n", out);
	}
	if (fclose(out) == 0)
		return reply;
	free(reply.text);
	return (struct reply){0};
}

const struct protocol metrics_protocol = {"\r\n\r\n", SERVER_MAX_REQUEST, answer};
