/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/host.h"

#include "control/reload.h"
#include "datapath/worker.h"
#include "host/messages.h"
#include "log.h"

/* FRR changes an IPv6 route by deleting it and adding it again. */
#define UPDATE_DELAY_MS 10
/* keepalived answers a link's news by moving addresses, which should not wait for a dump. */
#define RESYNC_DELAY_MS 100
/* The pause after an update or a resync, as a multiple of the time that it took. */
#define PAUSE_FACTOR 3
#define RETRY_MS 1000

/* NULL if the config no longer has the twin. */
static const struct iface *
iface_of(const struct host *host, const struct twin *twin)
{
	const struct plan *plan = gateway_plan(host->gateway);
	const struct config_iface *config = config_find_twin(plan->config, twin->name.text);

	return config != NULL ? plan->listed[config - plan->config->ifaces] : NULL;
}

static void
tell_relay(const struct host *host)
{
	int fds[IFACE_SLOTS];

	memset(fds, -1, sizeof(fds));
	for (const struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++) {
		const struct iface *iface = iface_of(host, twin);

		/* A twin that is to be closed has no index. */
		if (iface != NULL && twin->ifindex != 0)
			fds[iface->index] = twin->fd;
	}
	relay_set_twins(host->relay, fds);
}

static bool
has_twin(const struct host *host, const char *name)
{
	for (unsigned int i = 0; i < host->twin_count; i++) {
		if (strcmp(host->twins[i].name.text, name) == 0)
			return true;
	}
	return false;
}

static int
start(struct host *host)
{
	const char *fault = twin_kernel_fault();

	if (fault != NULL)
		log_line("host interfaces: %s", fault);
	if (gateway_need_host_queues(host->gateway) == 0 &&
	    watch_open(&host->watch, &host->gateway->mirror) == 0)
		host->relay = relay_start(host->gateway);
	if (host->relay != NULL)
		return 0;
	watch_close(&host->watch);
	return -1;
}

int
host_open_twins(struct host *host, const struct config *config)
{
	for (const struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count; iface++) {
		if (!config_iface_has_twin(iface) || has_twin(host, iface->twin.text))
			continue;
		if ((host->relay == NULL && start(host) < 0) ||
		    twin_open(&host->twins[host->twin_count], host->watch.requests, &iface->twin) <
			    0)
			return -1;
		host->twin_count++;
	}
	return 0;
}

/* A connection's MTU would be too much for a peer that has none. */
static uint16_t
twin_mtu(const struct iface *iface)
{
	struct rte_pmd_ipoib_info info;

	if (iface->port == NULL || port_ipoib_info(iface->port, &info) == NULL)
		return iface_mtu(iface);
	return RTE_MIN(iface_mtu(iface), info.mtu);
}

/* The carrier waits for the groups. Until then keepalived would hear no master, and become one. */
static void
follow_links(struct host *host)
{
	for (struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++) {
		const struct iface *iface = iface_of(host, twin);

		twin_set_link(twin, host->watch.requests,
			      iface_is_up(iface) && (twin->carrier || iface->listens),
			      twin_mtu(iface));
	}
}

/* IPv6 addresses need their MTU first. */
static void
follow_mtus(struct host *host)
{
	for (struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++)
		twin_set_link(twin, host->watch.requests, twin->carrier,
			      twin_mtu(iface_of(host, twin)));
}

/* False if it is still missing. */
static bool
repair(struct host *host, struct twin *twin)
{
	const struct config_name name = twin->name;

	if (!twin_exists(twin, host->watch.requests)) {
		if (twin->fd >= 0)
			log_line("host_interface %s has gone, and is made again", name.text);
		twin->ifindex = 0;
		tell_relay(host);
		twin_remove(twin);
		if (twin_open(twin, host->watch.requests, &name) < 0)
			return false;
		twin_set_lasting(twin, true);
		tell_relay(host);
		host->watch.routes_stale = true;
	}
	twin_set_addresses(twin, host->watch.requests,
			   config_find_twin(host->gateway->config, name.text));
	return true;
}

struct listing {
	const struct host *host;
	struct mirror found;
};

static void
on_listed_address(void *context, const struct nlmsghdr *message)
{
	struct listing *listing = context;
	const int twin = mirror_find_twin(&listing->found, message_ifindex(message));
	struct ip_prefix address;

	if (twin >= 0 && message_address(message, &address) &&
	    !twin_was_given(&listing->host->twins[twin], &address))
		mirror_add_address(&listing->found.twins[twin], &address);
}

/* Addresses are few, so any news of them has them all read again. Returns 0 or a negative errno. */
static int
read_addresses(struct host *host)
{
	struct listing listing = {host, {.twin_count = host->twin_count}};
	struct mirror *mirror = &host->gateway->mirror;
	bool same = mirror->twin_count == host->twin_count;
	union netlink_request request;
	int ret;

	for (unsigned int i = 0; i < host->twin_count; i++) {
		listing.found.twins[i].name = host->twins[i].name;
		listing.found.twins[i].ifindex = host->twins[i].ifindex;
	}
	netlink_begin(&request, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	ret = netlink_ask(host->watch.requests, &request, on_listed_address, &listing);
	for (unsigned int i = 0; same && i < host->twin_count; i++)
		same = mirror_same_twin(&mirror->twins[i], &listing.found.twins[i]);
	if (ret < 0 || same)
		return ret;
	listing.found.routes = mirror->routes;
	*mirror = listing.found;
	host->watch.changed = true;
	host->update_due = worker_clock();
	return 0;
}

static void
read_twins(struct host *host)
{
	bool whole = true;
	int ret;

	for (unsigned int i = 0; i < host->twin_count; i++)
		whole &= repair(host, &host->twins[i]);
	ret = read_addresses(host);
	if (ret < 0 && ret != -EINTR)
		log_line("cannot read the kernel's addresses: %s; will try again", strerror(-ret));
	host->watch.twins_stale = !whole || ret < 0;
	host->next_repair = !whole || (ret < 0 && ret != -EINTR) ? worker_clock() + RETRY_MS : 0;
}

void
host_follow_config(struct host *host)
{
	unsigned int kept = 0;

	if (host->relay == NULL)
		return;
	tell_relay(host);
	for (struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++) {
		if (iface_of(host, twin) == NULL) {
			twin_remove(twin);
			continue;
		}
		twin_set_lasting(twin, true);
		host->twins[kept++] = *twin;
	}
	host->twin_count = kept;
	if (kept == 0)
		mirror_clear_routes(&host->gateway->mirror.routes);
	follow_mtus(host);
	read_twins(host);
	host->watch.routes_stale = true;
}

void
host_close(struct host *host)
{
	relay_stop(host->relay);
	for (unsigned int i = 0; i < host->twin_count; i++)
		twin_close(&host->twins[i]);
	watch_close(&host->watch);
}

static uint64_t
end_of_pause(uint64_t start_time)
{
	const uint64_t now = worker_clock();

	return now + PAUSE_FACTOR * (now - start_time);
}

static void
resync(struct host *host)
{
	const uint64_t start_time = worker_clock();
	const int ret = watch_resync(&host->watch);

	if (ret < 0)
		log_line("cannot read the kernel's routes: %s; will try again", strerror(-ret));
	host->next_resync = end_of_pause(start_time) + (ret < 0 ? RETRY_MS : 0);
	host->resync_due = 0;
}

static void
log_skipped(struct host *host, const struct merger *merger)
{
	static const struct merger_skip no_room = {.reason = "the mirror is full"};
	const struct merger_skip *first = merger->named_count > 0 ? merger->named : &no_room;

	if (merger->skip_count == 0) {
		host->logged_skip = (struct merger_skip){0};
	} else if (first->reason != host->logged_skip.reason) {
		host->logged_skip = *first;
		log_line("not mirrored: %s: %s; see 'ipoibctl host'",
			 first == &no_room ? "some routes" : ip_prefix_text(&first->prefix).text,
			 first->reason);
	}
}

static void
update(struct host *host)
{
	const uint64_t start_time = worker_clock();

	if (reload_plan(host->gateway, NULL) < 0) {
		host->update_due = end_of_pause(start_time) + RETRY_MS;
		return;
	}
	host->update_ms = worker_clock() - start_time;
	host->next_update = end_of_pause(start_time);
	host->update_due = 0;
	host->watch.changed = false;
	host->updates++;
	log_skipped(host, gateway_plan(host->gateway)->merger);
}

void
host_catch_up(struct host *host)
{
	if (host->twin_count == 0)
		return;
	resync(host);
	update(host);
	follow_links(host);
}

/* Sets the time for work that is new, and says whether that has come. */
static bool
is_due(uint64_t *due, unsigned int delay, uint64_t earliest)
{
	const uint64_t now = worker_clock();

	if (*due == 0)
		*due = RTE_MAX(now + delay, earliest);
	return now >= *due;
}

bool
host_is_current(const struct host *host)
{
	return !host->watch.changed && !host->watch.routes_stale && !host->watch.twins_stale;
}

bool
host_prepare(const struct host *host, struct pollfd fds[HOST_FDS])
{
	const bool active = host->twin_count > 0;

	fds[0] = (struct pollfd){active ? mnl_socket_get_fd(host->watch.link_news) : -1, POLLIN, 0};
	fds[1] =
		(struct pollfd){active ? mnl_socket_get_fd(host->watch.route_news) : -1, POLLIN, 0};
	return active && !host_is_current(host);
}

void
host_serve(struct host *host, const struct pollfd fds[HOST_FDS])
{
	struct watch *watch = &host->watch;

	if (host->twin_count == 0)
		return;
	follow_links(host);
	if (fds[0].revents != 0)
		watch_read_links(watch);
	if (watch->twins_stale && worker_clock() >= host->next_repair)
		read_twins(host);
	if (fds[1].revents != 0)
		watch_read_routes(watch);
	if (watch->changed && is_due(&host->update_due, UPDATE_DELAY_MS, host->next_update))
		update(host);
	else if (watch->routes_stale &&
		 is_due(&host->resync_due, RESYNC_DELAY_MS, host->next_resync))
		resync(host);
}
