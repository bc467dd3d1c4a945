/* SPDX-License-Identifier: BSD-3-Clause */

/* The telemetry commands. */

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include <rte_string_fns.h>
#include <rte_telemetry.h>

#include "compat.h"
#include "ipoib_port.h"

/* A reply has 16 KiB. */
#define ROWS_PER_PAGE 50

/* Held for a whole command, so that no port closes under it. */
static pthread_mutex_t ports_lock = PTHREAD_MUTEX_INITIALIZER;
static struct ipoib_port *ports[RTE_MAX_ETHPORTS];

struct page {
	struct rte_tel_data *rows;
	unsigned int first;
	unsigned int seen;
};

void
ipoib_telemetry_list(struct ipoib_port *port, bool listed)
{
	pthread_mutex_lock(&ports_lock);
	ports[port->dev->data->port_id] = listed ? port : NULL;
	pthread_mutex_unlock(&ports_lock);
}

static void
add_address(struct rte_tel_data *dict, const char *key, const struct rte_pmd_ipoib_addr *addr)
{
	char text[RTE_PMD_IPOIB_ADDR_FMT_SIZE];

	rte_pmd_ipoib_addr_format(text, addr);
	rte_tel_data_add_dict_string(dict, key, text);
}

static void
add_gid(struct rte_tel_data *dict, const char *key, const struct ipoib_gid *gid)
{
	char text[IPOIB_GID_TEXT_SIZE];

	rte_tel_data_add_dict_string(dict, key, ipoib_gid_format(text, gid));
}

static void
add_mac(struct rte_tel_data *dict, const struct rte_ether_addr *mac)
{
	char text[RTE_ETHER_ADDR_FMT_SIZE];

	rte_ether_format_addr(text, sizeof(text), mac);
	rte_tel_data_add_dict_string(dict, "mac", text);
}

static void
add_state(struct rte_tel_data *dict, enum rte_pmd_ipoib_peer_state state)
{
	static const char *const names[] = {"resolving", "ready", "unreachable"};

	rte_tel_data_add_dict_string(dict, "state", names[state]);
}

static void
add_queue_addresses(struct rte_tel_data *reply, const struct ipoib_port *port)
{
	struct rte_tel_data *list = rte_tel_data_alloc();

	if (list == NULL)
		return;
	rte_tel_data_start_array(list, RTE_TEL_STRING_VAL);
	for (unsigned int i = 0; i < port->tables.rx_queues; i++) {
		struct rte_pmd_ipoib_addr addr =
			ipoib_addr_make(port->tables.qpns[i], &port->link->asker.gid);
		char text[RTE_PMD_IPOIB_ADDR_FMT_SIZE];

		addr.flags = port->link->info.addr.flags;
		rte_pmd_ipoib_addr_format(text, &addr);
		rte_tel_data_add_array_string(list, text);
	}
	rte_tel_data_add_dict_container(reply, "queue_addresses", list, 0);
}

static void
show_info(struct ipoib_port *port, const char *argument __rte_unused, struct rte_tel_data *reply)
{
	const struct rte_pmd_ipoib_info *info = &port->link->info;

	ipoib_adapter_lock(port->adapter);
	rte_tel_data_start_dict(reply);
	rte_tel_data_add_dict_string(reply, "name", ipoib_port_name(port));
	rte_tel_data_add_dict_string(reply, "ibdev", info->ibdev);
	rte_tel_data_add_dict_int(reply, "ib_port", info->ib_port);
	rte_tel_data_add_dict_string(reply, "link",
				     rte_pmd_ipoib_link_state_name(info->link_state));
	rte_tel_data_add_dict_int(reply, "sa_answers", ipoib_sa_answers(&port->adapter->sa_watch));
	rte_tel_data_add_dict_string(reply, "mode", ipoib_mode_name(info->mode));
	rte_tel_data_add_dict_string(reply, "framing",
				     port->tables.framing == IPOIB_FRAMING_NATIVE ? "native"
										  : "ethernet");
	rte_tel_data_add_dict_string(reply, "datapath",
				     port->queues.device.direct ? "mlx5" : "verbs");
	add_address(reply, "address", &info->addr);
	add_queue_addresses(reply, port);
	add_address(reply, "broadcast", &info->broadcast);
	add_gid(reply, "gid", ipoib_addr_gid(&info->addr));
	add_mac(reply, port->dev->data->mac_addrs);
	rte_tel_data_add_dict_int(reply, "lid", info->lid);
	rte_tel_data_add_dict_int(reply, "pkey", info->pkey);
	ipoib_tel_add_unsigned(reply, "qkey", info->qkey);
	rte_tel_data_add_dict_int(reply, "datagram_mtu", info->mtu);
	rte_tel_data_add_dict_int(reply, "connected_mtu", info->connected_mtu);
	rte_tel_data_add_dict_int(reply, "outgoing_connections", port->link->connections.outgoing);
	rte_tel_data_add_dict_int(reply, "incoming_connections", port->link->connections.incoming);
	ipoib_adapter_unlock(port->adapter);
}

static void
switch_mode(struct ipoib_port *port, const char *argument, struct rte_tel_data *reply)
{
	struct rte_pmd_ipoib_info info;
	enum rte_pmd_ipoib_mode mode;
	int ret = 0;

	if (argument != NULL)
		ret = ipoib_mode_parse(argument, &mode) ? ipoib_port_set_mode(port, mode) : -EINVAL;
	if (ret != 0) {
		rte_tel_data_string(reply, rte_pmd_ipoib_mode_strerror(ret));
		return;
	}
	IPOIB_LATCH_READ(&port->tables.info, &info);
	rte_tel_data_start_dict(reply);
	rte_tel_data_add_dict_string(reply, "mode", ipoib_mode_name(info.mode));
}

/* The next row to fill in, or NULL if it is on another page. DPDK has no arrays of objects. */
static struct rte_tel_data *
next_row(struct page *page)
{
	const unsigned int number = page->seen++;
	struct rte_tel_data *row =
		number - page->first < ROWS_PER_PAGE ? rte_tel_data_alloc() : NULL;
	char key[sizeof("4294967295")];

	if (row == NULL)
		return NULL;
	snprintf(key, sizeof(key), "%u", number);
	rte_tel_data_start_dict(row);
	rte_tel_data_add_dict_container(page->rows, key, row, 0);
	return row;
}

static void
list_peers(struct ipoib_link *link, struct page *page)
{
	for (const struct ipoib_peer *peer = link->peers; peer < link->peers + IPOIB_PEER_SLOTS;
	     peer++) {
		struct rte_pmd_ipoib_peer_info info;
		struct rte_tel_data *row;
		struct rte_ether_addr mac;

		if (peer->handle == RTE_PMD_IPOIB_PEER_NONE ||
		    ipoib_gid_is_multicast(ipoib_addr_gid(&peer->addr)) ||
		    !ipoib_peer_table_describe(&link->tables->peers, peer->handle, &info) ||
		    (row = next_row(page)) == NULL)
			continue;
		add_address(row, "address", &info.addr);
		if (peer->station != NULL) {
			mac = ipoib_station_mac(peer->station);
			add_mac(row, &mac);
		}
		add_state(row, info.state);
		rte_tel_data_add_dict_int(row, "lid", info.lid);
		rte_tel_data_add_dict_int(row, "mtu", info.mtu);
		rte_tel_data_add_dict_string(row, "transport",
					     info.transport == RTE_PMD_IPOIB_TRANSPORT_RC ? "rc"
											  : "ud");
	}
}

static void
add_route(struct rte_tel_data *row, const struct ipoib_destination *destination)
{
	const struct ipoib_route *route = &destination->route;

	add_state(row, destination->state);
	if (destination->state != RTE_PMD_IPOIB_PEER_READY)
		return;
	rte_tel_data_add_dict_int(row, "lid", route->dlid);
	rte_tel_data_add_dict_int(row, "sl", route->sl);
	rte_tel_data_add_dict_int(row, "mtu", ipoib_mtu_of_code(route->mtu_code));
	rte_tel_data_add_dict_int(row, "rate_mbps", ibv_rate_to_mbps(route->rate_code));
}

static void
list_paths(struct ipoib_link *link, struct page *page)
{
	const struct ipoib_path *path;

	TAILQ_FOREACH(path, &link->paths.all, entry) {
		struct rte_tel_data *row = next_row(page);

		if (row == NULL)
			continue;
		add_gid(row, "gid",
			path->key.lid != 0 ? &path->destination.route.dgid : &path->key.gid);
		add_route(row, &path->destination);
	}
}

static void
list_group(const struct ipoib_group *group, bool listening, struct page *page)
{
	struct rte_tel_data *row = next_row(page);

	if (row == NULL)
		return;
	add_gid(row, "mgid", &group->mgid);
	rte_tel_data_add_dict_string(row, "role", listening ? "listening" : "sending");
	add_route(row, &group->destination);
}

static void
list_groups(struct ipoib_link *link, struct page *page)
{
	const struct ipoib_group *group;

	list_group(&link->broadcast, true, page);
	TAILQ_FOREACH(group, &link->groups.all, entry)
		list_group(group, group->reasons != 0, page);
}

static void
list_connections(struct ipoib_link *link, struct page *page)
{
	static const char *const states[] = {"connecting", "up", "closing", "closing"};
	const struct ipoib_connection *connection;

	TAILQ_FOREACH(connection, &link->connections.all, entry) {
		struct rte_tel_data *row = next_row(page);

		if (row == NULL)
			continue;
		add_gid(row, "gid", ipoib_addr_gid(&connection->peer));
		rte_tel_data_add_dict_int(row, "peer_qpn", rte_pmd_ipoib_qpn(connection->peer.qpn));
		rte_tel_data_add_dict_int(row, "qpn", connection->qp->qp_num);
		rte_tel_data_add_dict_string(row, "direction",
					     connection->is_outgoing ? "out" : "in");
		rte_tel_data_add_dict_string(row, "state", states[connection->state]);
		rte_tel_data_add_dict_int(row, "queue", connection->queue);
		rte_tel_data_add_dict_int(
			row, "mtu", RTE_MAX(connection->max_len, IPOIB_HDR_LEN) - IPOIB_HDR_LEN);
		rte_tel_data_add_dict_int(row, "idle_seconds",
					  (link->adapter->timers.now - connection->last_used) /
						  IPOIB_MS(1000));
	}
}

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *
read_number(const char *text, unsigned int *number)
{
	const size_t digits = text != NULL ? strspn(text, "0123456789") : 0;

	if (digits == 0 || digits > 6)
		return NULL;
	*number = strtoul(text, NULL, 10);
	return text + digits;
}

static void
show_page(struct ipoib_port *port, const char *argument, struct rte_tel_data *reply,
	  void (*list)(struct ipoib_link *link, struct page *page))
{
	struct page page = {0};
	unsigned int number = 0;
	const char *rest = argument != NULL ? read_number(argument, &number) : "";

	if (rest == NULL || *rest != '\0' || (page.rows = rte_tel_data_alloc()) == NULL) {
		rte_tel_data_string(reply, "the page must be a number, from 0");
		return;
	}
	page.first = number * ROWS_PER_PAGE;
	rte_tel_data_start_dict(page.rows);
	ipoib_adapter_lock(port->adapter);
	list(port->link, &page);
	ipoib_adapter_unlock(port->adapter);
	rte_tel_data_start_dict(reply);
	rte_tel_data_add_dict_int(reply, "total", page.seen);
	rte_tel_data_add_dict_int(reply, "page", number);
	rte_tel_data_add_dict_int(reply, "pages", (page.seen + ROWS_PER_PAGE - 1) / ROWS_PER_PAGE);
	rte_tel_data_add_dict_container(reply, "rows", page.rows, 0);
}

static const struct command {
	const char *name;
	void (*run)(struct ipoib_port *port, const char *argument, struct rte_tel_data *reply);
	void (*list)(struct ipoib_link *link, struct page *page);
	const char *help;
} commands[] = {
	{"/ipoib/info", show_info, NULL, "Addresses and link state. Parameters: int port_id"},
	{"/ipoib/mode", switch_mode, NULL,
	 "Shows or switches the mode. Parameters: int port_id[,datagram|connected]"},
	{"/ipoib/peers", NULL, list_peers, "Lists peers. Parameters: int port_id[,int page]"},
	{"/ipoib/paths", NULL, list_paths, "Lists paths. Parameters: int port_id[,int page]"},
	{"/ipoib/groups", NULL, list_groups, "Lists groups. Parameters: int port_id[,int page]"},
	{"/ipoib/connections", NULL, list_connections,
	 "Lists connections. Parameters: int port_id[,int page]"},
};

/* A failure is a string, because a command that returns an error shows only "null". */
static int
run_command(const char *name, const char *parameters, struct rte_tel_data *reply)
{
	const struct command *command = commands;
	unsigned int port_id = 0;
	const char *rest = read_number(parameters, &port_id);
	const char *argument = rest != NULL && *rest == ',' ? rest + 1 : NULL;

	while (strcmp(command->name, name) != 0)
		command++;
	pthread_mutex_lock(&ports_lock);
	if (rest == NULL || (*rest != '\0' && argument == NULL) || port_id >= RTE_MAX_ETHPORTS ||
	    ports[port_id] == NULL)
		rte_tel_data_string(
			reply, "the first parameter must be the ID of a net_ipoib port of this "
			       "process; /ipoib/list has them");
	else if (command->list != NULL)
		show_page(ports[port_id], argument, reply, command->list);
	else
		command->run(ports[port_id], argument, reply);
	pthread_mutex_unlock(&ports_lock);
	return 0;
}

static int
list_ports(const char *name __rte_unused, const char *parameters __rte_unused,
	   struct rte_tel_data *reply)
{
	rte_tel_data_start_array(reply, RTE_TEL_INT_VAL);
	pthread_mutex_lock(&ports_lock);
	for (int i = 0; i < RTE_MAX_ETHPORTS; i++)
		if (ports[i] != NULL)
			rte_tel_data_add_array_int(reply, i);
	pthread_mutex_unlock(&ports_lock);
	return 0;
}

RTE_INIT(register_commands)
{
	rte_telemetry_register_cmd("/ipoib/list", list_ports,
				   "Lists net_ipoib ports. Takes no parameters");
	for (size_t i = 0; i < RTE_DIM(commands); i++)
		rte_telemetry_register_cmd(commands[i].name, run_command, commands[i].help);
}
