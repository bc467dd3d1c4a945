/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "log.h"

int
control_address(const char *path, struct sockaddr_un *address)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	const int room = sizeof(address->sun_path);
	char *out = address->sun_path;
	int length;

	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if (path != NULL)
		length = snprintf(out, room, "%s", path);
	else if (geteuid() == 0)
		length = snprintf(out, room, "/run/ipoib-fwd/control.sock");
	else if (runtime != NULL && runtime[0] == '/')
		length = snprintf(out, room, "%s/ipoib-fwd/control.sock", runtime);
	else
		length = snprintf(out, room, "/tmp/ipoib-fwd-%u/control.sock", geteuid());
	if (length <= 0 || length >= room)
		return log_failure("the control socket's path must have 1 to %d bytes, not %d; "
				   "choose another with --socket",
				   room - 1, length);
	return 0;
}
