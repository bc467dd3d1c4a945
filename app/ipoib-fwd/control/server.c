/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "datapath/worker.h"
#include "log.h"

/* How long a client may take over its request, and over each part of the reply. */
#define CLIENT_PATIENCE_MS 10000
/* How often the thread looks at the deadlines, and whether the gateway is stopping. */
#define TICK_MS 100

static void
hang_up(struct client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	free(client->reply);
	*client = (struct client){.fd = -1};
}

/* When all slots are taken, the client that has been silent longest makes room. */
static void
accept_client(struct server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client *slot = &server->clients[0];

	if (fd < 0) {
		/* Out of descriptors, the listener stays readable and poll() would spin. */
		poll(NULL, 0, TICK_MS);
		return;
	}
	for (int i = 1; i < SERVER_MAX_CLIENTS; i++) {
		if (server->clients[i].deadline < slot->deadline)
			slot = &server->clients[i];
	}
	hang_up(slot);
	slot->fd = fd;
	slot->deadline = worker_clock() + CLIENT_PATIENCE_MS;
}

/* These two return false when the connection is done with. */
static bool
read_request(const struct gateway *gateway, struct client *client)
{
	ssize_t size = recv(client->fd, client->request + client->received,
			    sizeof(client->request) - client->received, 0);
	const char *newline;

	if (size < 0)
		return errno == EAGAIN || errno == EINTR;
	client->received += size;
	newline = memchr(client->request, '\n', client->received);
	if (newline == NULL && size > 0 && client->received < sizeof(client->request))
		return true;
	if (newline != NULL)
		client->received = newline - client->request;
	client->reply =
		request_answer(gateway, client->request, client->received, &client->reply_size);
	client->deadline = worker_clock() + CLIENT_PATIENCE_MS;
	return client->reply != NULL;
}

static bool
write_reply(struct client *client)
{
	ssize_t size = send(client->fd, client->reply + client->sent,
			    client->reply_size - client->sent, MSG_NOSIGNAL);

	if (size < 0)
		return errno == EAGAIN || errno == EINTR;
	client->sent += size;
	client->deadline = worker_clock() + CLIENT_PATIENCE_MS;
	return client->sent < client->reply_size;
}

static void
serve(struct server *server)
{
	struct pollfd fds[SERVER_MAX_CLIENTS + 1];

	for (int i = 0; i < SERVER_MAX_CLIENTS; i++) {
		const struct client *client = &server->clients[i];

		fds[i] = (struct pollfd){client->fd, client->reply == NULL ? POLLIN : POLLOUT, 0};
	}
	fds[SERVER_MAX_CLIENTS] = (struct pollfd){server->listener, POLLIN, 0};
	if (poll(fds, RTE_DIM(fds), TICK_MS) < 0)
		return;
	for (int i = 0; i < SERVER_MAX_CLIENTS; i++) {
		struct client *client = &server->clients[i];
		bool keep;

		if (fds[i].revents == 0)
			keep = client->fd < 0 || worker_clock() < client->deadline;
		else if (client->reply == NULL)
			keep = read_request(server->gateway, client);
		else
			keep = write_reply(client);
		if (!keep)
			hang_up(client);
	}
	if (fds[SERVER_MAX_CLIENTS].revents != 0)
		accept_client(server);
}

static void *
run(void *context)
{
	struct server *server = context;

	while (!gateway_is_stopping(server->gateway))
		serve(server);
	for (int i = 0; i < SERVER_MAX_CLIENTS; i++)
		hang_up(&server->clients[i]);
	return NULL;
}

int
server_start(struct server *server, const struct gateway *gateway, int listener)
{
	int ret;

	server->gateway = gateway;
	server->listener = listener;
	for (int i = 0; i < SERVER_MAX_CLIENTS; i++)
		server->clients[i] = (struct client){.fd = -1};
	ret = rte_ctrl_thread_create(&server->thread, "fwd-control", NULL, run, server);
	return ret == 0 ? 0 : log_failure("cannot start a thread: %s", strerror(-ret));
}

void
server_join(struct server *server)
{
	pthread_join(server->thread, NULL);
}
