/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_KERNEL_IFACE_H
#define FWD_KERNEL_IFACE_H

/* The kernel's interfaces, from which net_af_packet and net_pcap take their frames. */

#include <linux/ethtool.h>
#include <net/if.h>

#include "config/config.h"

struct kernel_iface {
	unsigned int type; /* ARPHRD_ETHER and so on */
	unsigned int mtu;
	bool is_up;
	struct ethtool_drvinfo driver; /* zeroed if it does not tell */
};

/* False if the kernel has none of that name. */
bool kernel_iface_read(const char *name, struct kernel_iface *iface);

/* The name of the one that a device receives from, cut at a length that no name has. */
struct kernel_iface_name {
	char text[2 * IF_NAMESIZE]; /* empty for a device of another kind */
};
struct kernel_iface_name kernel_iface_of(const struct config_device *device);

/* Whether an interface joins TCP segments into frames that exceed the MTU. These are bits. */
enum joining {
	JOINING_OFF,
	JOINING_ON,
	JOINING_FIXED, /* its driver cannot turn that off */
};

#define JOINING_FIXED_TEXT                                                                      \
	"joins TCP segments, which cannot be forwarded, and its driver cannot stop that. Give " \
	"the card to DPDK instead"

/* For it and the interfaces below it. */
enum joining kernel_iface_joining(const char *name);

/* A veth hands on packets as its other end sent them, which may be with unfinished checksums. */
struct checksum_warning {
	bool is_certain; /* false if the other end is in another namespace, and cannot be read */
	char text[192]; /* with the cure; empty if there is nothing to say */
};

/* For it and the interfaces below it. */
struct checksum_warning kernel_iface_checksum_warning(const char *name);

/* Has a device's kernel interface, if any, pass frames as they came. Logs the cause of a -1. */
int kernel_iface_prepare(const struct config_port *port, const struct config_device *device);

#endif /* FWD_KERNEL_IFACE_H */
