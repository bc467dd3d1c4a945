/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "channel.h"

union fd_control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

static int
attach(int channel, const struct sockaddr_un *address, bool listening)
{
	const struct sockaddr *generic = (const struct sockaddr *)address;

	if (!listening)
		return TEMP_FAILURE_RETRY(connect(channel, generic, sizeof(*address))) < 0 ? -errno
											   : 0;
	if (bind(channel, generic, sizeof(*address)) < 0 || listen(channel, SOMAXCONN) < 0)
		return -errno;
	return 0;
}

/* A socket address holds about 100 characters, so a longer path is reached by a descriptor. */
static int
attach_in(int channel, const char *directory, bool listening)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const int room = sizeof(address.sun_path);
	int folder, error;

	if (snprintf(address.sun_path, room, "%s/" SOCKET_NAME, directory) < room)
		return attach(channel, &address, listening);
	folder = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return -errno;
	snprintf(address.sun_path, room, "/proc/self/fd/%d/" SOCKET_NAME, folder);
	error = attach(channel, &address, listening);
	close(folder);
	return error;
}

static int
open_channel(const char *directory, bool listening)
{
	int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int error;

	if (channel < 0)
		return -errno;
	error = attach_in(channel, directory, listening);
	if (error == 0)
		return channel;
	close(channel);
	return error;
}

int
channel_listen(const char *directory)
{
	return open_channel(directory, true);
}

int
channel_connect(const char *directory)
{
	return open_channel(directory, false);
}

int
channel_send(int channel, const struct message *message)
{
	int32_t code = message->code;
	struct iovec parts[] = {{&code, sizeof(code)}, {message->data, message->size}};
	struct msghdr header = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
	union fd_control control = {.room = {0}};

	if (message->fd >= 0) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		memcpy(CMSG_DATA(&control.header), &message->fd, sizeof(int));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int
channel_receive(int channel, struct message *message)
{
	struct iovec parts[] = {{&message->code, sizeof(message->code)},
				{message->data, message->size}};
	union fd_control control;
	struct msghdr header = {
		.msg_iov = parts,
		.msg_iovlen = ARRAY_SIZE(parts),
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(channel, &header, MSG_CMSG_CLOEXEC));

	message->fd = -1;
	if (size < 0)
		return -errno;
	if (header.msg_controllen >= CMSG_LEN(sizeof(int)))
		memcpy(&message->fd, CMSG_DATA(&control.header), sizeof(int));
	if (size >= (ssize_t)sizeof(message->code) &&
	    (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) == 0) {
		message->size = size - sizeof(message->code);
		return 0;
	}
	if (message->fd >= 0)
		close(message->fd);
	message->fd = -1;
	if ((header.msg_flags & MSG_CTRUNC) != 0)
		return -EMFILE;
	return size == 0 ? -ECONNRESET : -EMSGSIZE;
}

int
channel_call(int channel, struct message request, struct message *reply)
{
	struct message empty = make_message(0, NULL, 0);
	int error = channel_send(channel, &request);

	if (reply == NULL)
		reply = &empty;
	if (error == 0)
		error = channel_receive(channel, reply);
	if (error == -EPIPE || error == -ECONNRESET)
		return -ENODEV;
	return error != 0 ? error : reply->code;
}

void
channel_close(int channel)
{
	char nothing;

	shutdown(channel, SHUT_WR);
	TEMP_FAILURE_RETRY(recv(channel, &nothing, sizeof(nothing), 0));
	close(channel);
}
