/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/notify.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "log.h"

void
notify_systemd(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	size_t length = path != NULL ? strlen(path) : 0;
	int fd;

	if (length == 0 || length > sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	/* An abstract socket's name starts with a zero byte. */
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || sendto(fd, state, strlen(state), 0, (const struct sockaddr *)&address,
			     offsetof(struct sockaddr_un, sun_path) + length) < 0)
		log_line("cannot tell systemd at %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
}

void
notify_systemd_of_reload(void)
{
	struct timespec now;
	char state[64];

	clock_gettime(CLOCK_MONOTONIC, &now);
	snprintf(state, sizeof(state), "RELOADING=1\nMONOTONIC_USEC=%lld",
		 now.tv_sec * 1000000LL + now.tv_nsec / 1000);
	notify_systemd(state);
}
