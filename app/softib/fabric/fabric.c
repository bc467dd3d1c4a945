/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agents.h"
#include "common/lane.h"
#include "control.h"
#include "hosts.h"
#include "mad_faults.h"
#include "sysfs.h"

/* Each takes up to two descriptors, which must fit the usual limit of 1024. */
#define MAX_CONNECTIONS (MAX_OPEN_FILES + 8) /* commands get through at the limit too */

enum {
	WATCH_LISTENER,
	WATCH_SIGNALS,
	WATCH_DIRECTORY,
	WATCH_FIRST_CONNECTION
};

/* A connection takes two entries: its channel, and its umad socket while that is full. */
struct watches {
	struct pollfd entries[WATCH_FIRST_CONNECTION + 2 * MAX_CONNECTIONS];
	struct connection *connections[MAX_CONNECTIONS];
	unsigned int connection_count;
};

static bool
set_up(struct fabric *fabric, const struct fabric_config *config)
{
	struct subnet *subnet = MAP_FAILED;

	fabric->subnet_fd = memfd_create("softib-subnet", MFD_CLOEXEC);
	if (fabric->subnet_fd >= 0 && ftruncate(fabric->subnet_fd, SUBNET_FILE_SIZE) == 0)
		subnet = mmap(NULL, sizeof(*subnet), PROT_READ | PROT_WRITE, MAP_SHARED,
			      fabric->subnet_fd, 0);
	if (subnet == MAP_FAILED)
		return complain("cannot create the fabric's shared memory: %s", strerror(errno));
	topology_build(&fabric->topology, subnet, config);
	if (!sysfs_create(fabric->instance, &fabric->topology))
		return false;
	fabric->listener = channel_listen(fabric->instance->directory);
	if (fabric->listener < 0)
		return complain("cannot listen in %s: %s", fabric->instance->directory,
				strerror(-fabric->listener));
	return true;
}

struct fabric *
fabric_create(struct instance *instance, const struct fabric_config *config)
{
	static struct fabric fabric;

	fabric.instance = instance;
	fabric.manager = (struct manager){
		.instance = instance,
		.topology = &fabric.topology,
		.lmc = config->lmc,
		.path_sl = config->path_sl,
		.sm_sl = config->sm_sl,
		.wants_standby = config->standby_sm,
	};
	fabric.capture_fd = -1;
	TAILQ_INIT(&fabric.connections);
	TAILQ_INIT(&fabric.delayed);
	return set_up(&fabric, config) ? &fabric : NULL;
}

static void
accept_connection(struct fabric *fabric, bool has_room)
{
	int channel = accept4(fabric->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct connection *connection;
	struct ucred peer = {0};
	socklen_t size = sizeof(peer);

	if (channel < 0)
		return;
	connection = has_room ? malloc(sizeof(*connection)) : NULL;
	if (connection == NULL) {
		complain("refused a connection: the limit is %d at once", MAX_CONNECTIONS);
		close(channel);
		return;
	}
	getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	*connection = (struct connection){.channel = channel, .pid = peer.pid, .events_fd = -1};
	TAILQ_INSERT_TAIL(&fabric->connections, connection, link);
}

static void
close_connection(struct fabric *fabric, struct connection *connection)
{
	TAILQ_REMOVE(&fabric->connections, connection, link);
	host_release(fabric, connection);
	close(connection->channel);
	free(connection);
}

static void
answer_command(struct fabric *fabric, struct connection *connection, struct message *request)
{
	json_t *document = control_execute(fabric, request);
	char *text = json_dumps(document, JSON_COMPACT);
	struct message reply = make_message(-ENOMEM, NULL, 0);

	if (text != NULL && strlen(text) <= MAX_MESSAGE)
		reply = make_message(0, text, strlen(text));
	channel_send(connection->channel, &reply);
	free(text);
	json_decref(document);
}

static int
handle_verbs_request(struct fabric *fabric, struct connection *connection, struct message *request,
		     struct message *reply)
{
	if (request->code == REQUEST_CAPTURE_FILE) {
		reply->fd = fabric->capture_fd;
		return 0;
	}
	if (connection->orphaned)
		return -EIO;
	if (request->code != REQUEST_EVENTS || connection->events_fd >= 0)
		return -EINVAL;
	connection->events_fd = request->fd;
	request->fd = -1;
	return 0;
}

static int
handle_umad_request(struct fabric *fabric, const struct connection *connection,
		    const struct message *request, struct message *reply)
{
	struct umad *umad = connection->umad;

	switch (request->code) {
	case REQUEST_REGISTER:
		if (connection->orphaned)
			return -EPIPE;
		reply->size = sizeof(uint32_t);
		return umad_add_agent(fabric, umad, request, reply->data);
	case REQUEST_UNREGISTER:
		return umad_remove_agent(umad, request);
	case REQUEST_SEND_MAD:
		return umad_submit(fabric, umad, request);
	default:
		return -EINVAL;
	}
}

static void
handle_request(struct fabric *fabric, struct connection *connection, struct message *request)
{
	uint32_t agent = 0;
	struct message reply = make_message(-EINVAL, &agent, 0);

	if (request->code == NOTICE_COUNTERS) {
		hosts_note_counters(fabric);
		return;
	}
	if (connection->role == ROLE_VERBS) {
		reply.code = handle_verbs_request(fabric, connection, request, &reply);
	} else if (connection->role == ROLE_UMAD) {
		reply.code = handle_umad_request(fabric, connection, request, &reply);
	} else if (request->code == REQUEST_COMMAND) {
		answer_command(fabric, connection, request);
		return;
	} else if (request->code >= REQUEST_OPEN_VERBS && request->code <= REQUEST_OPEN_ISSM) {
		reply.code = host_open(fabric, connection, request);
		if (reply.code == 0)
			return;
	}
	channel_send(connection->channel, &reply);
}

static void
serve_connection(struct fabric *fabric, struct connection *connection)
{
	static uint64_t buffer[MAX_MESSAGE / sizeof(uint64_t)];
	struct message request = make_message(0, buffer, sizeof(buffer));
	int error = channel_receive(connection->channel, &request);

	if (error == 0)
		handle_request(fabric, connection, &request);
	else if (error != -EAGAIN)
		close_connection(fabric, connection);
	if (request.fd >= 0)
		close(request.fd);
}

static uint64_t
earlier(uint64_t a, uint64_t b)
{
	return MIN(a, b);
}

/* Returns when the next one is due, or UINT64_MAX. */
static uint64_t
run_timers(struct fabric *fabric)
{
	uint64_t deadline = earlier(manager_service(&fabric->manager), hosts_service(fabric));
	struct connection *connection;

	/* First, since an answer makes room for a request that is held back. */
	mad_faults_service(fabric);
	TAILQ_FOREACH(connection, &fabric->connections, link) {
		if (connection->role == ROLE_UMAD)
			deadline = earlier(deadline, umad_service(fabric, connection->umad));
	}
	/* Last too, since a request that was sent again may have had its answer delayed. */
	return earlier(deadline, mad_faults_service(fabric));
}

/* Runs the timers and lists what to wait for. Returns poll()'s timeout. */
static int
prepare_watches(struct fabric *fabric, struct watches *watches)
{
	struct pollfd *entry = &watches->entries[WATCH_FIRST_CONNECTION];
	uint64_t deadline = run_timers(fabric), now;
	struct connection *connection;

	watches->connection_count = 0;
	TAILQ_FOREACH(connection, &fabric->connections, link) {
		int blocked =
			connection->role == ROLE_UMAD ? umad_blocked_fd(connection->umad) : -1;

		watches->connections[watches->connection_count++] = connection;
		*entry++ = (struct pollfd){.fd = connection->channel, .events = POLLIN};
		*entry++ = (struct pollfd){.fd = blocked, .events = POLLOUT};
	}
	if (deadline == UINT64_MAX)
		return -1;
	now = now_ns();
	return deadline <= now ? 0 : MIN(howmany(deadline - now, NS_PER_MS), INT_MAX);
}

static void
handle_signal(struct fabric *fabric, int signals)
{
	struct signalfd_siginfo signal;

	if (read(signals, &signal, sizeof(signal)) == sizeof(signal) && signal.ssi_signo != SIGCHLD)
		fabric->stopping = true;
}

/* With its socket deleted, nobody could reach the fabric even to end it. */
static void
handle_deletion(struct fabric *fabric, int deletions)
{
	struct path socket = instance_path(fabric->instance, SOCKET_NAME);
	char events[sizeof(struct inotify_event) + NAME_MAX + 1];

	if (read(deletions, events, sizeof(events)) > 0 && access(socket.text, F_OK) < 0)
		fabric->stopping = true;
}

static void
handle_watches(struct fabric *fabric, const struct watches *watches)
{
	const struct pollfd *entries = watches->entries;

	if (entries[WATCH_SIGNALS].revents != 0)
		handle_signal(fabric, entries[WATCH_SIGNALS].fd);
	if (entries[WATCH_DIRECTORY].revents != 0)
		handle_deletion(fabric, entries[WATCH_DIRECTORY].fd);
	/* Oldest first: a dead program's state is gone before its successor asks for anything. */
	for (unsigned int i = 0; i < watches->connection_count; i++) {
		if (entries[WATCH_FIRST_CONNECTION + 2 * i].revents != 0)
			serve_connection(fabric, watches->connections[i]);
	}
	if (entries[WATCH_LISTENER].revents != 0)
		accept_connection(fabric, watches->connection_count < MAX_CONNECTIONS);
}

static int
catch_signals(void)
{
	sigset_t caught;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGHUP);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return signalfd(-1, &caught, SFD_CLOEXEC);
}

void
fabric_serve(struct fabric *fabric)
{
	static struct watches watches;
	int deletions = inotify_init1(IN_CLOEXEC);

	inotify_add_watch(deletions, fabric->instance->directory, IN_DELETE);
	watches.entries[WATCH_LISTENER] = (struct pollfd){.fd = fabric->listener, .events = POLLIN};
	watches.entries[WATCH_SIGNALS] = (struct pollfd){.fd = catch_signals(), .events = POLLIN};
	watches.entries[WATCH_DIRECTORY] = (struct pollfd){.fd = deletions, .events = POLLIN};
	for (;;) {
		int timeout;

		/* OpenSM hangs if its fabric goes first, so it is served until it has ended. */
		if (fabric->stopping)
			manager_stop(&fabric->manager);
		timeout = prepare_watches(fabric, &watches);
		if (fabric->stopping && !manager_is_running(&fabric->manager))
			break;
		if (poll(watches.entries, WATCH_FIRST_CONNECTION + 2 * watches.connection_count,
			 timeout) > 0)
			handle_watches(fabric, &watches);
	}
	hosts_shut_down(fabric);
	instance_remove(fabric->instance);
}
