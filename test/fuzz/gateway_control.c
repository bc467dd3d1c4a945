/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The control socket and the metrics listener, from a client's bytes to the reply. Each input goes
 * to both, through a socket pair, and each record is one write.
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/control.h"
#include "control/metrics.h"
#include "control/request.h"
#include "gateway_rig.h"
#include "ports/monitor.h"

/* More than a reply takes, unless it has a sequel. */
#define ROUNDS 6

enum {
	ANSWERED,
	REFUSED,
	SEQUEL,
	METRICS
};
static const char *const goals[] = {"an answer", "a refusal", "a reply that goes on", "the metrics",
				    NULL};

static const char *const seeds[] = {
	"{\"command\": \"interfaces\"}\n",
	("{\"command\": " FUZZ_SEPARATOR "\"neighbors\"}\n"),
	"{\"command\": \"routes\"}",
	"{\"command\": \"groups\"}\n",
	"{\"command\": \"host\"}\n",
	"{\"command\": \"stats\"}\n",
	"{\"command\": \"reload\"}\n",
	"{\"command\": \"resolve\", \"address\": \"192.0.2.7\"}\n",
	"{\"command\": \"resolve\", \"address\": \"fe80::7\", \"interface\": \"ib1\"}\n",
	"{\"command\": \"mode\", \"interface\": \"ib0\", \"mode\": \"datagram\"}\n",
	"{\"command\": \"mode\", \"interface\": \"\\u00e9\xc3\xa9\", \"mode\": \"connected\"}\n",
	"{\"command\": \"capture\", \"interface\": \"eth0\"}\n",
	("GET /metrics HTTP/1.1\r\nHost: localhost\r\n" FUZZ_SEPARATOR "\r\n"),
	NULL,
};

/* It has no twin, because a reload would make that in the machine's own kernel. */
static const char config[] = RIG_CONFIG("");
static struct control control;
static char reply[1 << 17];

static void
start(void)
{
	const int file = memfd_create("config", MFD_CLOEXEC);
	static char path[32];

	/* A reload would report to it. */
	unsetenv("NOTIFY_SOCKET");
	CHECK(write(file, config, strlen(config)) == (ssize_t)strlen(config));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	rig_start(config, NULL);
	control = (struct control){.gateway = rig, .config_path = path, .host.gateway = rig};
	server_init(&control.commands, &request_protocol, &control, -1);
	server_init(&control.metrics, &metrics_protocol, &control, -1);
}

static void
serve(struct server *server)
{
	struct pollfd fds[SERVER_FDS];

	server_prepare(server, fds);
	/* libFuzzer's timer can interrupt even a poll that does not wait. */
	CHECK(TEMP_FAILURE_RETRY(poll(fds, SERVER_FDS, 0)) >= 0);
	server_serve(server, fds);
}

/* Gives the size of the reply, or -1 if the server has not finished it. */
static ssize_t
converse(struct server *server, struct bytes input)
{
	struct client *client = &server->clients[0];
	struct bytes record;
	ssize_t size;
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
	client->fd = ends[0];
	client->active_at = UINT64_MAX / 2; /* never overdue */
	while (client->reply.text == NULL && fuzz_next_record(&input, &record)) {
		CHECK(send(ends[1], record.data, record.size, MSG_NOSIGNAL) ==
		      (ssize_t)record.size);
		serve(server);
	}
	shutdown(ends[1], SHUT_WR);
	for (int i = 0; i < ROUNDS && client->fd >= 0; i++)
		serve(server);
	CHECK(client->fd < 0 || client->reply.sequel != NULL);
	size = client->fd < 0 ? recv(ends[1], reply, sizeof(reply), 0) : -1;
	CHECK(size > 0 || client->fd >= 0);
	/* The server must notice a client that leaves in the middle. */
	close(ends[1]);
	if (client->fd >= 0)
		serve(server);
	CHECK(client->fd < 0);
	return size;
}

static void
check_json(size_t size)
{
	json_t *object = json_loadb(reply, size, 0, NULL);
	const json_t *value = json_object_iter_value(json_object_iter(object));

	CHECK(memchr(reply, '\n', size) == reply + size - 1 && json_object_size(object) == 1);
	if (json_object_get(object, "error") != NULL) {
		CHECK(json_string_length(value) > 0);
		fuzz_reach(REFUSED);
	} else {
		CHECK(json_is_array(value));
		fuzz_reach(ANSWERED);
	}
	json_decref(object);
}

static void
run(const uint8_t *data, size_t size)
{
	static const char found[] = "HTTP/1.0 200 ", not_found[] = "HTTP/1.0 404 ";
	ssize_t replied = converse(&control.commands, (struct bytes){data, size});

	if (replied < 0)
		fuzz_reach(SEQUEL);
	else
		check_json(replied);
	replied = converse(&control.metrics, (struct bytes){data, size});
	CHECK(replied > (ssize_t)sizeof(found) && reply[replied - 1] == '\n');
	if (memcmp(reply, found, strlen(found)) == 0)
		fuzz_reach(METRICS);
	else
		CHECK(memcmp(reply, not_found, strlen(not_found)) == 0);
	CHECK(control.failed_reloads == 0);
	ipoib_reset_mode();
	monitor_poll(rig);
	rig_settle();
}

const struct fuzz_target control_target = {"control",		start,	       run, 3000,
					   .text_seeds = seeds, .goals = goals};
