/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/twin.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <linux/ip.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/messages.h"
#include "log.h"

#define RP_FILTER_LOOSE 2

/* Kernels before 6.0 ignore it, and the twin has a carrier for a moment. */
#ifndef IFF_NO_CARRIER
#define IFF_NO_CARRIER 0x0040
#endif

static struct ifinfomsg *
begin_link(union netlink_request *request, uint16_t type, const struct twin *twin)
{
	struct ifinfomsg *link = netlink_begin(request, type, 0, sizeof(*link));

	link->ifi_index = twin->ifindex;
	return link;
}

/* The gateway answers only for the link-local address that it has given. */
static void
forbid_link_local(const struct twin *twin, struct mnl_socket *requests)
{
	union netlink_request request;
	struct nlattr *families, *ipv6;

	begin_link(&request, RTM_SETLINK, twin);
	families = mnl_attr_nest_start(&request.header, IFLA_AF_SPEC);
	ipv6 = mnl_attr_nest_start(&request.header, AF_INET6);
	mnl_attr_put_u8(&request.header, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(&request.header, ipv6);
	mnl_attr_nest_end(&request.header, families);
	/* A kernel without IPv6 refuses, and makes none either. */
	netlink_ask(requests, &request, NULL, NULL);
}

static void
configure_ipv4(const struct twin *twin, struct mnl_socket *requests)
{
	union netlink_request request;
	struct nlattr *families, *ipv4, *settings;

	begin_link(&request, RTM_SETLINK, twin);
	families = mnl_attr_nest_start(&request.header, IFLA_AF_SPEC);
	ipv4 = mnl_attr_nest_start(&request.header, AF_INET);
	settings = mnl_attr_nest_start(&request.header, IFLA_INET_CONF);
	/* Otherwise deleting a subnet's first address would take keepalived's with it. */
	mnl_attr_put_u32(&request.header, IPV4_DEVCONF_PROMOTE_SECONDARIES, 1);
	/* The kernel's own way back to a neighbour may be by an ib0 in the same subnet. */
	mnl_attr_put_u32(&request.header, IPV4_DEVCONF_RP_FILTER, RP_FILTER_LOOSE);
	mnl_attr_nest_end(&request.header, settings);
	mnl_attr_nest_end(&request.header, ipv4);
	mnl_attr_nest_end(&request.header, families);
	netlink_ask(requests, &request, NULL, NULL);
}

/* An earlier gateway's addresses, and a dead keepalived's, must not be taken for new ones. */
static void
on_found_address(void *context, const struct nlmsghdr *message)
{
	struct twin *twin = context;

	if (message_ifindex(message) == twin->ifindex && twin->address_count < TWIN_ADDRESS_SLOTS)
		twin->address_count +=
			message_address(message, &twin->addresses[twin->address_count]);
}

/* Returns 0 or a negative errno. Any user could take over a twin that has no owner. */
static int
create(struct twin *twin, struct mnl_socket *requests)
{
	struct ifreq device = {.ifr_flags = IFF_TUN | IFF_NO_PI | IFF_NO_CARRIER};
	union netlink_request request;
	struct ifinfomsg *link;

	memcpy(device.ifr_name, twin->name.text, sizeof(twin->name.text));
	twin->fd = open(TWIN_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (twin->fd < 0 || ioctl(twin->fd, TUNSETIFF, &device) < 0 ||
	    ioctl(twin->fd, TUNSETCARRIER, &(int){0}) < 0 ||
	    ioctl(twin->fd, TUNSETOWNER, geteuid()) < 0)
		return -errno;
	twin->ifindex = if_nametoindex(twin->name.text);
	netlink_begin(&request, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	netlink_ask(requests, &request, on_found_address, twin);
	forbid_link_local(twin, requests);
	configure_ipv4(twin, requests);
	link = begin_link(&request, RTM_SETLINK, twin);
	link->ifi_flags = IFF_UP;
	link->ifi_change = IFF_UP;
	return netlink_ask(requests, &request, NULL, NULL);
}

int
twin_open(struct twin *twin, struct mnl_socket *requests, const struct config_name *name)
{
	int ret;

	*twin = (struct twin){.name = *name};
	ret = create(twin, requests);
	if (ret == 0)
		return 0;
	twin_close(twin);
	if (ret == -EBUSY || (ret == -EINVAL && if_nametoindex(twin->name.text) != 0))
		return log_failure("host_interface %s: the kernel has an interface of that name "
				   "already, in other use; choose another",
				   twin->name.text);
	return log_failure("host_interface %s: cannot make it: %s; that needs " TWIN_DEVICE
			   ", CAP_NET_ADMIN and Linux 5.0",
			   twin->name.text, strerror(-ret));
}

void
twin_close(struct twin *twin)
{
	if (twin->fd >= 0)
		close(twin->fd);
	*twin = (struct twin){.name = twin->name, .fd = -1};
}

void
twin_remove(struct twin *twin)
{
	twin_set_lasting(twin, false);
	twin_close(twin);
}

void
twin_set_lasting(const struct twin *twin, bool lasting)
{
	ioctl(twin->fd, TUNSETPERSIST, (unsigned long)lasting);
}

bool
twin_exists(const struct twin *twin, struct mnl_socket *requests)
{
	union netlink_request request;

	begin_link(&request, RTM_GETLINK, twin);
	return twin->fd >= 0 && netlink_ask(requests, &request, NULL, NULL) != -ENODEV;
}

void
twin_set_link(struct twin *twin, struct mnl_socket *requests, bool carrier, uint16_t mtu)
{
	union netlink_request request;

	if (twin->fd >= 0 && mtu != 0 && mtu != twin->mtu) {
		begin_link(&request, RTM_SETLINK, twin);
		mnl_attr_put_u32(&request.header, IFLA_MTU, mtu);
		netlink_ask(requests, &request, NULL, NULL);
		twin->mtu = mtu;
	}
	if (carrier != twin->carrier && ioctl(twin->fd, TUNSETCARRIER, &(int){carrier}) == 0) {
		twin->carrier = carrier;
		/* Linux may hold the news back for a second. Newer kernels tell it when asked. */
		twin_exists(twin, requests);
	}
}

static int
change_address(const struct twin *twin, struct mnl_socket *requests, uint16_t type,
	       const struct ip_prefix *prefix)
{
	union netlink_request request;
	struct ifaddrmsg *header =
		netlink_begin(&request, type, type == RTM_NEWADDR ? NLM_F_CREATE | NLM_F_EXCL : 0,
			      sizeof(*header));

	*header = (struct ifaddrmsg){.ifa_family = prefix->addr.family,
				     .ifa_prefixlen = prefix->length,
				     .ifa_flags = ip_is_v6(&prefix->addr) ? IFA_F_NODAD : 0,
				     .ifa_index = twin->ifindex};
	mnl_attr_put(&request.header, IFA_LOCAL, ip_bits(&prefix->addr) / 8, prefix->addr.bytes);
	mnl_attr_put(&request.header, IFA_ADDRESS, ip_bits(&prefix->addr) / 8, prefix->addr.bytes);
	return netlink_ask(requests, &request, NULL, NULL);
}

bool
twin_was_given(const struct twin *twin, const struct ip_prefix *address)
{
	for (unsigned int i = 0; i < twin->address_count; i++) {
		if (ip_prefix_compare(&twin->addresses[i], address) == 0)
			return true;
	}
	return false;
}

void
twin_set_addresses(struct twin *twin, struct mnl_socket *requests, const struct config_iface *iface)
{
	const struct twin former = *twin;

	twin->address_count = iface->address_count;
	for (unsigned int i = 0; i < iface->address_count; i++)
		twin->addresses[i] = iface->addresses[i].prefix;
	for (unsigned int i = 0; i < twin->address_count; i++) {
		int ret = change_address(twin, requests, RTM_NEWADDR, &twin->addresses[i]);

		if (ret == 0 || ret == -EEXIST || ret == twin->address_error)
			continue;
		twin->address_error = ret;
		log_line("host_interface %s: the kernel refuses the address %s: %s; for IPv6, see "
			 "its sysctl disable_ipv6",
			 twin->name.text, ip_prefix_text(&twin->addresses[i]).text, strerror(-ret));
	}
	/* Last, because the kernel drops the IPv4 routes of an interface that has no address. */
	for (unsigned int i = 0; i < former.address_count; i++) {
		if (!twin_was_given(twin, &former.addresses[i]))
			change_address(twin, requests, RTM_DELADDR, &former.addresses[i]);
	}
}
