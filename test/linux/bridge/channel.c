/* SPDX-License-Identifier: BSD-3-Clause */
/* QEMU's end of the guest's network card: a stream in which each frame follows its length. */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "bridge.h"

int
channel_accept(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), guest;

	if (strlen(path) >= sizeof(address.sun_path))
		errx(EXIT_FAILURE, "%s: too long for the name of a socket", path);
	memcpy(address.sun_path, path, strlen(path));
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, 1) < 0)
		err(EXIT_FAILURE, "cannot listen on %s", path);
	warnx("waiting for the guest");
	guest = accept(listener, NULL, NULL);
	if (guest < 0)
		err(EXIT_FAILURE, "cannot accept the guest");
	close(listener);
	unlink(path);
	return guest;
}

static bool
read_all(int guest, void *bytes, size_t size)
{
	ssize_t got = size > 0 ? recv(guest, bytes, size, MSG_WAITALL) : 0;

	if (got < 0 && errno != ECONNRESET)
		err(EXIT_FAILURE, "cannot read from the guest");
	return got == (ssize_t)size;
}

bool
channel_read(int guest, struct rhca_message *message, void *data)
{
	__be32 length;

	if (!read_all(guest, &length, sizeof(length)) ||
	    !read_all(guest, message, sizeof(*message)))
		return false;
	if (message->data_size > RHCA_MAX_DATA ||
	    be32toh(length) != sizeof(*message) + message->data_size)
		errx(EXIT_FAILURE, "a frame of %u bytes is no message", be32toh(length));
	return read_all(guest, data, message->data_size);
}

/* This may block. The guest takes messages without waiting for anything from us. */
void
channel_write(int guest, const struct rhca_message *message, const void *data)
{
	size_t size = sizeof(*message) + message->data_size;
	__be32 length = htobe32(size);
	struct iovec parts[] = {
		{&length, sizeof(length)},
		{(void *)message, sizeof(*message)},
		{(void *)data, message->data_size},
	};
	const struct msghdr frame = {.msg_iov = parts,
				     .msg_iovlen = sizeof(parts) / sizeof(*parts)};

	if (sendmsg(guest, &frame, MSG_NOSIGNAL) != (ssize_t)(sizeof(length) + size))
		err(EXIT_FAILURE, "cannot write to the guest");
}
