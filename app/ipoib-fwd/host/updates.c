/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/updates.h"

#include "control/reload.h"
#include "datapath/worker.h"
#include "log.h"

/* FRR changes an IPv6 route by deleting it and adding it again. */
#define UPDATE_DELAY_MS 10
/* One change of a link brings several messages. */
#define RESYNC_DELAY_MS 100
/* The pause after an update or a resync, as a multiple of the time that it took. */
#define PAUSE_FACTOR 3
#define RETRY_MS 1000

void
updates_init(struct updates *updates, struct host *host)
{
	*updates = (struct updates){.host = host, .watch.mirror = &host->gateway->mirror};
}

static uint64_t
end_of_pause(uint64_t start_time)
{
	const uint64_t now = worker_clock();

	return now + PAUSE_FACTOR * (now - start_time);
}

/* Takes what the link thread has learnt of the twins. False if there are none. */
static bool
take_news(struct updates *updates)
{
	struct host *host = updates->host;
	struct watch *watch = &updates->watch;

	gateway_lock(host->gateway);
	if (host->addresses_changed) {
		mirror_copy_twins(watch->mirror, &host->addresses);
		watch->changed = true;
		updates->update_due = worker_clock();
	}
	watch->stale |= host->routes_stale;
	host->addresses_changed = false;
	host->routes_stale = false;
	gateway_unlock(host->gateway);
	if (watch->mirror->twin_count > 0 && gateway_plan(host->gateway)->merger != NULL)
		return true;
	mirror_clear_routes(&watch->mirror->routes);
	watch_close(watch);
	return false;
}

static void
resync(struct updates *updates)
{
	const uint64_t start_time = worker_clock();
	const int ret = watch_resync(&updates->watch);

	if (ret < 0)
		log_line("cannot read the kernel's routes: %s; will try again", strerror(-ret));
	updates->next_resync = end_of_pause(start_time) + (ret < 0 ? RETRY_MS : 0);
	updates->resync_due = 0;
}

static void
log_skipped(struct updates *updates, const struct merger_skips *skipped)
{
	static const struct merger_skip no_room = {.reason = "the mirror is full"};
	const struct merger_skip *first = skipped->named_count > 0 ? skipped->named : &no_room;

	if (skipped->count == 0) {
		updates->logged_skip = (struct merger_skip){0};
	} else if (first->reason != updates->logged_skip.reason) {
		updates->logged_skip = *first;
		log_line("not mirrored: %s: %s; see 'ipoibctl host'",
			 first == &no_room ? "some routes" : ip_prefix_text(&first->prefix).text,
			 first->reason);
	}
}

static void
update(struct updates *updates)
{
	struct gateway *gateway = updates->host->gateway;
	const uint64_t start_time = worker_clock();

	if (reload_plan(gateway, NULL) < 0) {
		updates->update_due = end_of_pause(start_time) + RETRY_MS;
		return;
	}
	updates->last_ms = worker_clock() - start_time;
	updates->next_update = end_of_pause(start_time);
	updates->update_due = 0;
	updates->watch.changed = false;
	updates->count++;
	log_skipped(updates, &gateway_plan(gateway)->merger->skipped);
}

void
updates_catch_up(struct updates *updates)
{
	if (!take_news(updates))
		return;
	resync(updates);
	update(updates);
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
updates_are_current(const struct updates *updates)
{
	const struct host *host = updates->host;
	bool has_news;

	gateway_lock(host->gateway);
	has_news = host->twins_stale || host->addresses_changed || host->routes_stale;
	gateway_unlock(host->gateway);
	return !has_news && !updates->watch.changed && !updates->watch.stale;
}

uint64_t
updates_overruns(const struct updates *updates)
{
	return updates->watch.overruns +
	       __atomic_load_n(&updates->host->overruns, __ATOMIC_RELAXED);
}

bool
updates_prepare(struct updates *updates, struct pollfd *fd)
{
	const bool active = take_news(updates);
	struct mnl_socket *news = updates->watch.news;

	*fd = (struct pollfd){news != NULL ? mnl_socket_get_fd(news) : -1, POLLIN, 0};
	return active && !updates_are_current(updates);
}

void
updates_serve(struct updates *updates, const struct pollfd *fd)
{
	struct watch *watch = &updates->watch;

	if (!take_news(updates))
		return;
	if (fd->revents != 0)
		watch_read(watch);
	if (watch->changed && is_due(&updates->update_due, UPDATE_DELAY_MS, updates->next_update))
		update(updates);
	else if (watch->stale &&
		 is_due(&updates->resync_due, RESYNC_DELAY_MS, updates->next_resync))
		resync(updates);
}
