/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_TWIN_H
#define FWD_HOST_TWIN_H

/*
 * The TUN device that stands for an interface in the kernel. It outlives the process, with no
 * carrier: keepalived 2.2.7 never becomes master again on an interface that was made anew.
 */

#include "host/netlink.h"
#include "tables/mirror.h"

#define TWIN_DEVICE "/dev/net/tun"
#define TWIN_ADDRESS_SLOTS (CONFIG_ADDRESS_SLOTS + MIRROR_ADDRESS_SLOTS)

struct twin {
	struct config_name name;
	int fd; /* -1 while it is closed */
	uint32_t ifindex;
	bool carrier;
	uint16_t mtu; /* the last that it was given */
	int address_error; /* the last that was logged */
	unsigned int address_count;
	struct ip_prefix addresses[TWIN_ADDRESS_SLOTS]; /* that it was given, or was found with */
};

/* Makes the device or takes it over, up and with no carrier. Logs the cause if it returns -1. */
int twin_open(struct twin *twin, struct mnl_socket *requests, const struct config_name *name);
void twin_close(struct twin *twin);
/* Closes it, and has the device deleted. */
void twin_remove(struct twin *twin);

/* Whether the device stays when it is closed. A new one does not. */
void twin_set_lasting(const struct twin *twin, bool lasting);

/* Also waits until the kernel has finished any change of a link that it has announced. */
bool twin_exists(const struct twin *twin, struct mnl_socket *requests);

/* Does nothing if they are as before. An MTU of 0 is not yet known. */
void twin_set_link(struct twin *twin, struct mnl_socket *requests, bool carrier, uint16_t mtu);

/* Gives it those of an interface's addresses that it lacks, and takes back the former ones. */
void twin_set_addresses(struct twin *twin, struct mnl_socket *requests,
			const struct config_iface *iface);

bool twin_was_given(const struct twin *twin, const struct ip_prefix *address);

#endif /* FWD_HOST_TWIN_H */
