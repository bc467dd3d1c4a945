/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "datapath/worker.h"

/* How long a client may take over its request, and over each part of the reply. */
#define CLIENT_PATIENCE_MS 10000
/* The same for its request, while another waits for its slot. */
#define CROWDED_PATIENCE_MS 1000
#define ACCEPT_PAUSE_MS 100

static void
hang_up(struct client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	if (client->reply.sequel != NULL)
		client->reply.sequel->free(client->reply.sequel);
	free(client->reply.text);
	*client = (struct client){.fd = -1};
}

void
server_init(struct server *server, const struct protocol *protocol, struct control *control,
	    int listener)
{
	*server = (struct server){.protocol = protocol, .control = control, .listener = listener};
	for (int i = 0; i < SERVER_MAX_CLIENTS; i++)
		server->clients[i].fd = -1;
}

void
server_hang_up(struct server *server)
{
	for (int i = 0; i < SERVER_MAX_CLIENTS; i++)
		hang_up(&server->clients[i]);
}

/* A reader of a long stream, such as a person at a pager, may pause for as long as it likes. */
static bool
is_overdue(const struct client *client, uint64_t now)
{
	return client->reply.sequel == NULL && now >= client->active_at + CLIENT_PATIENCE_MS;
}

/* A free slot, or else that of the client that has stalled longest. -1 if a newcomer must wait. */
static int
slot_for_newcomer(const struct server *server)
{
	int slot = -1;

	for (int i = 0; i < SERVER_MAX_CLIENTS; i++) {
		const struct client *client = &server->clients[i];
		const unsigned int patience =
			client->reply.text == NULL ? CROWDED_PATIENCE_MS : CLIENT_PATIENCE_MS;

		if (client->fd < 0)
			return i;
		if (server->polled_at >= client->active_at + patience &&
		    (slot < 0 || client->active_at < server->clients[slot].active_at))
			slot = i;
	}
	return slot;
}

static void
accept_client(struct server *server)
{
	const int slot = slot_for_newcomer(server);
	int fd;

	if (slot < 0)
		return;
	fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0) {
		/* Out of descriptors, the listener stays readable and poll() would spin. */
		server->paused_until = worker_clock() + ACCEPT_PAUSE_MS;
		return;
	}
	hang_up(&server->clients[slot]);
	server->clients[slot].fd = fd;
	server->clients[slot].active_at = worker_clock();
}

/* These two return false when the connection is done with. */
static bool
read_request(struct server *server, struct client *client)
{
	const struct protocol *protocol = server->protocol;
	ssize_t size = recv(client->fd, client->request + client->received,
			    protocol->max_request - client->received, 0);
	const char *end;

	if (size < 0)
		return errno == EAGAIN || errno == EINTR;
	client->received += size;
	end = memmem(client->request, client->received, protocol->terminator,
		     strlen(protocol->terminator));
	if (end == NULL && size > 0 && client->received < protocol->max_request)
		return true;
	if (end != NULL)
		client->received = end - client->request;
	client->reply = protocol->answer(server->control, client->request, client->received);
	client->unsent = client->reply.text;
	client->unsent_size = client->reply.size;
	client->active_at = worker_clock();
	return client->reply.text != NULL;
}

static bool
write_reply(struct client *client)
{
	struct sequel *sequel = client->reply.sequel;
	ssize_t size = client->unsent_size == 0 ? 0
						: send(client->fd, client->unsent,
						       client->unsent_size, MSG_NOSIGNAL);

	if (size < 0)
		return errno == EAGAIN || errno == EINTR;
	client->unsent += size;
	client->unsent_size -= size;
	client->active_at = worker_clock();
	if (client->unsent_size > 0)
		return true;
	client->unsent = sequel != NULL ? sequel->next(sequel, &client->unsent_size) : NULL;
	return client->unsent != NULL;
}

static bool
awaits_sequel(const struct client *client)
{
	return client->reply.sequel != NULL && client->unsent_size == 0;
}

bool
server_prepare(struct server *server, struct pollfd fds[SERVER_FDS])
{
	bool busy = false, accepts;

	server->polled_at = worker_clock();
	accepts = server->polled_at >= server->paused_until && slot_for_newcomer(server) >= 0;
	for (int i = 0; i < SERVER_MAX_CLIENTS; i++) {
		const struct client *client = &server->clients[i];

		fds[i] = (struct pollfd){client->fd, client->reply.text == NULL ? POLLIN : POLLOUT,
					 0};
		if (awaits_sequel(client)) {
			fds[i].events = 0;
			busy = true;
		}
	}
	fds[SERVER_MAX_CLIENTS] = (struct pollfd){accepts ? server->listener : -1, POLLIN, 0};
	return busy;
}

void
server_serve(struct server *server, const struct pollfd fds[SERVER_FDS])
{
	for (int i = 0; i < SERVER_MAX_CLIENTS; i++) {
		struct client *client = &server->clients[i];
		bool keep;

		if (awaits_sequel(client))
			keep = fds[i].revents == 0 && write_reply(client);
		else if (fds[i].revents == 0)
			keep = client->fd < 0 || !is_overdue(client, server->polled_at);
		else if (client->reply.text == NULL)
			keep = read_request(server, client);
		else
			keep = write_reply(client);
		if (!keep)
			hang_up(client);
	}
	if (fds[SERVER_MAX_CLIENTS].revents != 0)
		accept_client(server);
}
