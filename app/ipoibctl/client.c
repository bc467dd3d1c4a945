/* SPDX-License-Identifier: BSD-3-Clause */

#include "client.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "control/address.h"
#include "log.h"

/* A reload that opens devices keeps the gateway from answering for seconds. */
#define PATIENCE_SECONDS 60

static const char *
cure_for(int error)
{
	if (error == EACCES)
		return "run this as root, or as the user who started the gateway";
	if (error == EAGAIN)
		return "the gateway is not accepting connections; see its log";
	return "start ipoib-fwd, or name its socket with --socket";
}

int
client_connect(const char *socket_path)
{
	const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
	struct sockaddr_un address;
	int fd;

	if (control_address(socket_path, &address) < 0)
		return -1;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	log_line("cannot reach a gateway at %s: %s; %s", address.sun_path, strerror(errno),
		 cure_for(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

static int
send_part(const char *bytes, size_t size, void *fd)
{
	return send(*(int *)fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size ? 0 : -1;
}

static size_t
receive_part(void *buffer, size_t size, void *fd)
{
	return recv(*(int *)fd, buffer, size, 0);
}

static size_t
receive_byte_of_line(void *buffer, size_t size, void *fd)
{
	size = receive_part(buffer, 1, fd);
	return size == 1 && *(char *)buffer == '\n' ? 0 : size;
}

json_t *
client_ask(int fd, json_t *request, bool more_follows)
{
	json_t *reply = NULL;

	errno = 0;
	if (json_dump_callback(request, send_part, &fd, JSON_COMPACT) == 0 &&
	    send_part("\n", 1, &fd) == 0)
		reply = json_load_callback(more_follows ? receive_byte_of_line : receive_part, &fd,
					   0, NULL);
	if (reply == NULL && errno == EAGAIN)
		log_line("no answer within %d s; see the gateway's log", PATIENCE_SECONDS);
	else if (reply == NULL)
		log_line("no complete answer; is that the socket of a running ipoib-fwd?");
	json_decref(request);
	return reply;
}
