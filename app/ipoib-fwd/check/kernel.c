/* SPDX-License-Identifier: BSD-3-Clause */

/* What the gateway asks of the kernel beside its devices: sockets and host interfaces. */

#include <errno.h>
#include <libgen.h>
#include <linux/capability.h>
#include <net/if_arp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check/parts.h"
#include "control/address.h"
#include "control/metrics.h"
#include "host/fence.h"
#include "host/twin.h"
#include "kernel_iface.h"
#include "log.h"

bool
check_has_capability(int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[0].effective & CAP_TO_MASK(capability)) != 0;
}

static bool
is_served(const struct sockaddr_un *address)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool answers;

	if (fd < 0)
		return false;
	answers = connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 ||
		  errno == EAGAIN;
	close(fd);
	return answers;
}

/* The gateway makes the folder of its default path, but of no other. */
static bool
may_create(struct sockaddr_un address, bool is_default)
{
	char *folder = dirname(address.sun_path);

	if (is_default && access(folder, F_OK) != 0)
		folder = dirname(folder);
	return access(folder, W_OK | X_OK) == 0;
}

/* Gives whether a gateway is running there. */
static bool
check_control_socket(struct check *check, const char *path)
{
	static const char subject[] = "control socket";
	struct sockaddr_un address;
	struct stat status;

	if (control_address(path, &address) < 0) {
		check_find(check, FAULT, subject, 0, "%s", log_last_failure());
	} else if (is_served(&address)) {
		check_find(check, NOTE, subject, 0,
			   "a gateway is running at %s. What it holds shows as taken",
			   address.sun_path);
		return true;
	} else if (lstat(address.sun_path, &status) == 0 && !S_ISSOCK(status.st_mode)) {
		check_find(check, FAULT, subject, 0,
			   "%s exists and is not a socket. Choose another path with --socket",
			   address.sun_path);
	} else if (!may_create(address, path == NULL)) {
		check_find(check, FAULT, subject, 0,
			   "cannot make %s: %s. Choose another path with --socket",
			   address.sun_path, strerror(errno));
	}
	return false;
}

static bool
is_gateways_address(const struct config *config, const struct ip_addr *addr)
{
	for (unsigned int i = 0; i < config->iface_count; i++) {
		if (config_iface_has_address(&config->ifaces[i], addr))
			return true;
	}
	return false;
}

/* A gateway that is running may have the port, and a reload would leave it there. */
static void
check_metrics(struct check *check, bool is_running)
{
	const struct config_metrics *metrics = &check->config->metrics;
	static struct server server = {.listener = -1};

	if (metrics_listen(&server, metrics) == 0) {
		close(server.listener);
		check_find(check, FINE, "metrics", 0, "port %u is free", metrics->port);
	} else if (errno == EADDRNOTAVAIL && is_gateways_address(check->config, &metrics->addr)) {
		check_find(check, FAULT, "metrics", metrics->line,
			   "%s is the gateway's own address, and metrics need one of the kernel's. "
			   "Write 'listen = :%u' for all of those",
			   ip_addr_text(&metrics->addr).text, metrics->port);
	} else {
		check_find(check, errno == EADDRINUSE && is_running ? NOTE : FAULT, "metrics",
			   metrics->line, "%s", log_last_failure());
	}
}

void
check_sockets(struct check *check, const char *socket_path)
{
	const bool is_running = check_control_socket(check, socket_path);

	if (check->config->metrics.port != 0)
		check_metrics(check, is_running);
}

/* A TUN device of that name is taken over, as an earlier gateway leaves its twins behind. */
static void
check_twin_name(struct check *check, const struct config_iface *iface)
{
	struct kernel_iface found;

	if (config_iface_has_twin(iface) && kernel_iface_read(iface->twin.text, &found) &&
	    (found.type != ARPHRD_NONE || strcmp(found.driver.driver, "tun") != 0))
		check_find(check, FAULT, "host interfaces", iface->twin_line,
			   "the kernel has an interface %s already. Choose a name for a new one, "
			   "such as fwd-%.11s",
			   iface->twin.text, iface->twin.text);
}

void
check_twins(struct check *check)
{
	const struct config_iface *first = config_find_twin(check->config, NULL);
	const unsigned int faults = check->faults;
	const char *fault;

	if (first == NULL)
		return;
	fault = fence_fault();
	if (access(TWIN_DEVICE, R_OK | W_OK) != 0 || !check_has_capability(CAP_NET_ADMIN))
		check_find(check, FAULT, "host interfaces", first->twin_line,
			   "they need " TWIN_DEVICE
			   " and CAP_NET_ADMIN. Load the module tun, and run as root");
	else if (fault != NULL)
		check_find(check, FAULT, "host interfaces", 0, "%s", fault);
	for (unsigned int i = 0; i < check->config->iface_count; i++)
		check_twin_name(check, &check->config->ifaces[i]);
	if (check->faults == faults)
		check_find(check, FINE, "host interfaces", 0, "they can be made");
}
