/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/control.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/log_queue.h"
#include "control/metrics.h"
#include "control/notify.h"
#include "control/reload.h"
#include "control/request.h"
#include "datapath/worker.h"
#include "dpdk_compat.h"
#include "eal.h"
#include "log.h"
#include "tables/readdress.h"

#define PORT_POLL_MS 100
/* While a client waits for something that no descriptor signals. */
#define BUSY_POLL_MS 5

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
control_block_signals(void)
{
	sigset_t signals = watched_signals();

	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	/* A reader of the log that goes away must not end forwarding. */
	signal(SIGPIPE, SIG_IGN);
}

/* Takes over the config. */
static int
apply(struct control *control, struct config *config)
{
	const struct config_metrics before = control->gateway->config->metrics;
	const bool moves = before.port != config->metrics.port ||
			   !ip_addr_equal(&before.addr, &config->metrics.addr);
	int ret = -1;

	if (reload_check(control->gateway, config) < 0) {
		config_free(config);
		return -1;
	}
	if ((moves && metrics_listen(&control->metrics, &config->metrics) < 0) ||
	    host_open_twins(&control->host, config) < 0)
		config_free(config);
	else
		ret = reload_apply(control->gateway, config);
	if (moves && ret < 0)
		metrics_listen(&control->metrics, &before);
	host_follow_config(&control->host);
	return ret;
}

int
control_reload(struct control *control)
{
	struct config_error error;
	struct config *config;
	int ret = -1;

	notify_systemd_of_reload();
	config = config_load(control->config_path, &error);
	if (config != NULL)
		ret = apply(control, config);
	if (config != NULL && ret < 0)
		snprintf(error.text, sizeof(error.text), "%s", log_last_failure());
	notify_systemd("READY=1");
	if (ret < 0) {
		control->failed_reloads++;
		return log_failure("not reloaded: %s", error.text);
	}
	control->reloads++;
	log_line("reloaded %s (interfaces: %u, static routes: %u)", control->config_path,
		 control->gateway->config->iface_count, control->gateway->config->route_count);
	return 0;
}

/* The link thread goes first, because it may be waiting for the lcores to take up a plan. */
static void
stop(struct control *control)
{
	notify_systemd("STOPPING=1");
	links_stop(&control->links);
	gateway_stop(control->gateway);
}

static void
take_signal(struct control *control)
{
	struct signalfd_siginfo signal;

	if (read(control->signals, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGHUP)
		control_reload(control);
	else
		stop(control);
}

/* The link thread leaves the plans that it replaces, because a turn of this one may use them. */
static void
free_replaced_plans(struct gateway *gateway)
{
	gateway_lock(gateway);
	plan_free_earlier_copies(gateway_plan(gateway));
	gateway_unlock(gateway);
}

static thread_result_t
run(void *context)
{
	struct control *control = context;
	struct gateway *gateway = control->gateway;
	struct pollfd fds[3 + 2 * SERVER_FDS] = {{control->signals, POLLIN, 0},
						 {control->links.news, POLLIN, 0}};
	struct pollfd *route_fd = fds + 2, *command_fds = route_fd + 1;
	struct pollfd *metrics_fds = command_fds + SERVER_FDS;
	uint64_t ports_due = 0;
	eventfd_t events;

	while (!gateway_is_stopping(gateway)) {
		bool busy = server_prepare(&control->commands, command_fds);

		busy |= updates_prepare(&control->updates, route_fd);
		server_prepare(&control->metrics, metrics_fds);
		if (poll(fds, RTE_DIM(fds), busy ? BUSY_POLL_MS : PORT_POLL_MS) < 0)
			continue;
		if ((fds[1].revents != 0 && eventfd_read(control->links.news, &events) == 0) ||
		    worker_clock() >= ports_due) {
			free_replaced_plans(gateway);
			reattach_poll(&control->reattach, gateway);
			pools_collect(gateway);
			reload_settle(gateway);
			ports_due = worker_clock() + PORT_POLL_MS / 2;
		}
		updates_serve(&control->updates, route_fd);
		server_serve(&control->metrics, metrics_fds);
		server_serve(&control->commands, command_fds);
		if (fds[0].revents != 0)
			take_signal(control);
	}
	return 0;
}

static int
start_threads(struct control *control)
{
	int ret;

	if (links_start(&control->links, &control->host) < 0)
		return -1;
	ret = control_thread_create(&control->thread, "fwd-control", run, control);
	if (ret == 0)
		return 0;
	links_stop(&control->links);
	return log_failure("cannot start a thread: %s", strerror(-ret));
}

static void
close_all(struct control *control)
{
	watch_close(&control->updates.watch);
	host_close(&control->host);
	server_hang_up(&control->commands);
	server_hang_up(&control->metrics);
	metrics_listen(&control->metrics, &(struct config_metrics){0});
	if (control->signals >= 0)
		close(control->signals);
}

int
control_start(struct control *control, struct gateway *gateway, const char *config_path,
	      int listener)
{
	const sigset_t signals = watched_signals();
	int ret;

	*control = (struct control){.gateway = gateway, .config_path = config_path};
	control->host.gateway = gateway;
	updates_init(&control->updates, &control->host);
	server_init(&control->commands, &request_protocol, control, listener);
	server_init(&control->metrics, &metrics_protocol, control, -1);
	control->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (control->signals < 0)
		return log_failure("cannot watch signals: %s", strerror(errno));
	/* This also leads DPDK's lines into the gateway's log. */
	eal_divert_log(NULL);
	ret = log_queue_start();
	if (ret == 0)
		ret = metrics_listen(&control->metrics, &gateway->config->metrics);
	if (ret == 0)
		ret = host_open_twins(&control->host, gateway->config);
	if (ret == 0) {
		host_follow_config(&control->host);
		/* The twins get their carrier only when their routes are in use. */
		updates_catch_up(&control->updates);
		ret = start_threads(control);
	}
	if (ret < 0)
		close_all(control);
	return ret;
}

void
control_join(struct control *control)
{
	pthread_join(control->thread, NULL);
	close_all(control);
}
