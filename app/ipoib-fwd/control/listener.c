/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/listener.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/address.h"
#include "log.h"

static int
new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* The default folder may be under /tmp, where another user could have made it first. */
static int
make_private_folder(struct sockaddr_un address)
{
	const char *folder = dirname(address.sun_path);
	struct stat status;

	if ((mkdir(folder, S_IRWXU) < 0 && errno != EEXIST) || lstat(folder, &status) < 0)
		return log_failure("cannot make %s: %s; choose another place with --socket", folder,
				   strerror(errno));
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
	    (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
		return log_failure("%s is not a folder that only you can change; "
				   "remove it, or choose another place with --socket",
				   folder);
	return 0;
}

/* Removes the socket of a gateway that was killed, and nothing else. */
static int
clear_path(const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat status;
	int fd, error;

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return log_failure(
			"%s exists and is not a socket; choose another path with --socket", path);
	fd = new_socket();
	if (fd < 0)
		return log_failure("cannot make a socket: %s", strerror(errno));
	error = connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ? errno : 0;
	close(fd);
	if (error != ECONNREFUSED)
		return log_failure("%s is in use, probably by another gateway; "
				   "stop that, or choose another path with --socket",
				   path);
	unlink(path);
	return 0;
}

int
listener_open(struct listener *listener, const char *path)
{
	struct sockaddr_un *address = &listener->address;

	if (control_address(path, address) < 0 ||
	    (path == NULL && make_private_folder(*address) < 0) || clear_path(address) < 0)
		return -1;
	listener->fd = new_socket();
	if (listener->fd < 0)
		return log_failure("cannot make a socket: %s", strerror(errno));
	/* On Linux the file takes the socket's mode, so it is never open to others. */
	if (fchmod(listener->fd, S_IRUSR | S_IWUSR) < 0 ||
	    bind(listener->fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ||
	    listen(listener->fd, SOMAXCONN) < 0) {
		log_line("cannot listen on %s: %s; choose another path with --socket",
			 address->sun_path, strerror(errno));
		close(listener->fd);
		return -1;
	}
	return 0;
}

void
listener_close(struct listener *listener)
{
	unlink(listener->address.sun_path);
	close(listener->fd);
}
