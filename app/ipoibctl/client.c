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

static int
no_answer(void)
{
	if (errno == EAGAIN)
		return log_failure("no answer within %d s; see the gateway's log",
				   PATIENCE_SECONDS);
	return log_failure("no complete answer; is that the socket of a running ipoib-fwd?");
}

/* It stops at the value's last byte. */
static json_t *
read_value(FILE *in)
{
	return json_loadf(in, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
}

/* A reply starts with {"COMMAND":[ or with {"error": and has no spaces. */
static int
read_start(struct answer *answer, const char *command)
{
	char key[16];
	int end = 0;

	if (fscanf(answer->in, "{\"%15[a-z]\":%n", key, &end) != 1 || end == 0)
		return -1;
	if (strcmp(key, "error") != 0)
		return strcmp(key, command) == 0 && getc(answer->in) == '[' ? 0 : -1;
	answer->error = read_value(answer->in);
	return json_is_string(answer->error) ? 0 : -1;
}

int
client_ask(struct answer *answer, int fd, json_t *request, bool more_follows)
{
	int ret = -1;

	errno = 0;
	*answer = (struct answer){.in = fdopen(fd, "r")};
	if (answer->in != NULL && (!more_follows || setvbuf(answer->in, NULL, _IONBF, 0) == 0) &&
	    json_dump_callback(request, send_part, &fd, JSON_COMPACT) == 0 &&
	    send_part("\n", 1, &fd) == 0)
		ret = read_start(answer, json_string_value(json_object_get(request, "command")));
	if (ret < 0)
		no_answer();
	json_decref(request);
	return ret;
}

json_t *
client_next_row(struct answer *answer)
{
	json_t *row = NULL;
	int next;

	errno = 0;
	next = getc(answer->in);
	if (next == ']' && getc(answer->in) == '}')
		answer->is_whole = getc(answer->in) == '\n';
	else if (answer->rows++ > 0 ? next == ',' : ungetc(next, answer->in) == '{')
		row = read_value(answer->in);
	if (row == NULL && !answer->is_whole)
		no_answer();
	return row;
}

void
client_close(struct answer *answer)
{
	json_decref(answer->error);
	if (answer->in != NULL)
		fclose(answer->in);
}
