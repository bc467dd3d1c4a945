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

#define PATIENCE_SECONDS 15

static const char *
cure_for(int error)
{
	if (error == EACCES)
		return "run this as root, or as the user who started the gateway";
	if (error == EAGAIN)
		return "the gateway is not accepting connections; see its log";
	return "start ipoib-fwd, or name its socket with --socket";
}

static int
connect_to(const struct sockaddr_un *address)
{
	const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
	    connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0)
		return fd;
	log_line("cannot reach a gateway at %s: %s; %s", address->sun_path, strerror(errno),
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

json_t *
client_ask(const char *socket_path, const char *command)
{
	struct sockaddr_un address;
	json_t *request, *reply = NULL;
	int fd;

	if (control_address(socket_path, &address) < 0)
		return NULL;
	fd = connect_to(&address);
	if (fd < 0)
		return NULL;
	request = json_pack("{s:s}", "command", command);
	errno = 0;
	if (json_dump_callback(request, send_part, &fd, JSON_COMPACT) == 0 &&
	    send_part("\n", 1, &fd) == 0)
		reply = json_load_callback(receive_part, &fd, 0, NULL);
	if (reply == NULL && errno == EAGAIN)
		log_line("no answer from %s within %d s; see the gateway's log", address.sun_path,
			 PATIENCE_SECONDS);
	else if (reply == NULL)
		log_line("no complete answer from %s; is it the socket of a running ipoib-fwd?",
			 address.sun_path);
	json_decref(request);
	close(fd);
	return reply;
}
