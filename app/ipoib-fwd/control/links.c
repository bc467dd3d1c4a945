/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/links.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "control/log_queue.h"
#include "dpdk_compat.h"
#include "log.h"
#include "ports/monitor.h"

#define LINK_POLL_MS 100

/* Gives the descriptor of the kernel's news, or -1. */
static int
take_turn(struct links *links)
{
	struct host *host = links->host;
	struct gateway *gateway = host->gateway;
	eventfd_t events;
	const bool ports_have_news = eventfd_read(gateway->port_events, &events) == 0;
	struct log_text line;
	int fd;

	gateway_lock(gateway);
	monitor_poll(gateway);
	fd = host_serve(host);
	if (ports_have_news || host->addresses_changed || host->routes_stale)
		eventfd_write(links->news, 1);
	gateway_unlock(gateway);
	while (log_take_from_lcores(&line))
		log_line("%s", line.text);
	return fd;
}

static thread_result_t
run(void *context)
{
	struct links *links = context;
	const struct gateway *gateway = links->host->gateway;

	while (!__atomic_load_n(&links->stopping, __ATOMIC_RELAXED)) {
		struct pollfd fds[] = {{take_turn(links), POLLIN, 0},
				       {gateway->port_events, POLLIN, 0}};

		poll(fds, RTE_DIM(fds), LINK_POLL_MS);
	}
	return 0;
}

int
links_start(struct links *links, struct host *host)
{
	int ret;

	*links = (struct links){.host = host, .news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
	if (links->news < 0)
		return log_failure("cannot make an eventfd: %s", strerror(errno));
	take_turn(links);
	/* From here on a plan is the lcores' to take up, and its installer waits for them. */
	host->gateway->running = true;
	ret = control_thread_create(&links->thread, "fwd-links", run, links);
	if (ret == 0)
		return 0;
	close(links->news);
	return log_failure("cannot start a thread: %s", strerror(-ret));
}

void
links_stop(struct links *links)
{
	__atomic_store_n(&links->stopping, true, __ATOMIC_RELAXED);
	eventfd_write(links->host->gateway->port_events, 1);
	pthread_join(links->thread, NULL);
	close(links->news);
}
