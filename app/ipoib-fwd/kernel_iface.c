/* SPDX-License-Identifier: BSD-3-Clause */

#include "kernel_iface.h"

#include <errno.h>
#include <glob.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_common.h>
#include <rte_kvargs.h>

#include "host/netlink.h"
#include "log.h"

/* Linux has about 64. */
#define MAX_FEATURES 128
#define FEATURES_PER_BLOCK 32
#define FEATURE_BLOCKS (MAX_FEATURES / FEATURES_PER_BLOCK)

/* Returns 0 or a negative errno. */
static int
ask_kernel(const char *name, unsigned long command, struct ifreq *request)
{
	int fd, ret;

	if (strlen(name) >= sizeof(request->ifr_name))
		return -ENODEV;
	fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	memcpy(request->ifr_name, name, strlen(name) + 1);
	ret = ioctl(fd, command, request) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

static int
ethtool(const char *name, void *command)
{
	return ask_kernel(name, SIOCETHTOOL, &(struct ifreq){.ifr_data = command});
}

bool
kernel_iface_read(const char *name, struct kernel_iface *iface)
{
	struct ifreq address = {0}, mtu = {0}, flags = {0};

	if (ask_kernel(name, SIOCGIFHWADDR, &address) < 0 ||
	    ask_kernel(name, SIOCGIFMTU, &mtu) < 0 || ask_kernel(name, SIOCGIFFLAGS, &flags) < 0)
		return false;
	*iface = (struct kernel_iface){.type = address.ifr_hwaddr.sa_family,
				       .mtu = mtu.ifr_mtu,
				       .is_up = (flags.ifr_flags & IFF_UP) != 0,
				       .driver.cmd = ETHTOOL_GDRVINFO};
	ethtool(name, &iface->driver);
	return true;
}

struct kernel_iface_name
kernel_iface_of(const struct config_device *device)
{
	static const char *const keys[] = {"iface", "rx_iface", "rx_iface_in"};
	struct kernel_iface_name name = {""};
	struct rte_kvargs *list;

	if (!config_device_has_driver(device, "net_af_packet") &&
	    !config_device_has_driver(device, "net_pcap"))
		return name;
	list = rte_kvargs_parse(config_device_arguments(device), NULL);
	for (size_t i = 0; i < RTE_DIM(keys); i++) {
		const char *value = rte_kvargs_get(list, keys[i]);

		if (value != NULL)
			snprintf(name.text, sizeof(name.text), "%s", value);
	}
	rte_kvargs_free(list);
	return name;
}

static bool
joins_segments(const char *feature)
{
	return strcmp(feature, "rx-gro") == 0 || strcmp(feature, "rx-lro") == 0 ||
	       strcmp(feature, "rx-gro-hw") == 0;
}

/* Marks the features to turn off. The kernel gives their bits only by name. */
static enum joining
find_joining(const char *name, struct ethtool_set_features_block marks[FEATURE_BLOCKS],
	     uint32_t *block_count)
{
	union {
		struct ethtool_gstrings list;
		char room[sizeof(struct ethtool_gstrings) + MAX_FEATURES * ETH_GSTRING_LEN];
	} names = {.list = {.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_FEATURES}};
	union {
		struct ethtool_gfeatures list;
		char room[sizeof(struct ethtool_gfeatures) +
			  FEATURE_BLOCKS * sizeof(struct ethtool_get_features_block)];
	} state = {.list = {.cmd = ETHTOOL_GFEATURES, .size = FEATURE_BLOCKS}};
	enum joining joining = JOINING_OFF;

	memset(marks, 0, FEATURE_BLOCKS * sizeof(*marks));
	if (ethtool(name, &state) < 0 || state.list.size > FEATURE_BLOCKS ||
	    ethtool(name, &names) < 0)
		return JOINING_OFF;
	*block_count = state.list.size;
	for (size_t i = 0; i < names.list.len; i++) {
		const size_t block = i / FEATURES_PER_BLOCK;
		const uint32_t bit = RTE_BIT32(i % FEATURES_PER_BLOCK);

		if ((state.list.features[block].active & bit) == 0 ||
		    !joins_segments((const char *)names.list.data + i * ETH_GSTRING_LEN))
			continue;
		marks[block].valid |= state.list.features[block].available & bit;
		if ((marks[block].valid & bit) == 0)
			joining = JOINING_FIXED;
		else if (joining == JOINING_OFF)
			joining = JOINING_ON;
	}
	return joining;
}

static enum joining
read_joining(const char *name)
{
	struct ethtool_set_features_block marks[FEATURE_BLOCKS];
	uint32_t block_count;

	return find_joining(name, marks, &block_count);
}

/* Gives what remains. It is never turned on again, because another gateway may be there too. */
static enum joining
stop_joining(const char *name)
{
	union {
		struct ethtool_sfeatures list;
		char room[sizeof(struct ethtool_sfeatures) +
			  FEATURE_BLOCKS * sizeof(struct ethtool_set_features_block)];
	} wish = {.list.cmd = ETHTOOL_SFEATURES};
	int ret;

	if (find_joining(name, wish.list.features, &wish.list.size) == JOINING_OFF)
		return JOINING_OFF;
	ret = ethtool(name, &wish);
	if (read_joining(name) == JOINING_OFF) {
		log_line("turned GRO and LRO off on %s, because joined packets cannot be forwarded",
			 name);
		return JOINING_OFF;
	}
	if (ret >= 0 || read_joining(name) == JOINING_FIXED) {
		log_line("%s " JOINING_FIXED_TEXT, name);
		return JOINING_FIXED;
	}
	log_cause("cannot turn GRO and LRO off on %s: %s. Joined packets cannot be forwarded; run "
		  "'ethtool -K %s gro off lro off rx-gro-hw off' as root",
		  name, strerror(-ret), name);
	return JOINING_ON;
}

/*
 * Under a VLAN, a bond or a bridge it is the card that joins them. That comes first, because some
 * of those only repeat its features. The kernel allows no loop.
 */
static void
visit_from_below(const char *name, void (*visit)(const char *name, void *context), void *context)
{
	char pattern[sizeof("/sys/class/net//lower_*") + sizeof(struct kernel_iface_name)];
	glob_t below;

	snprintf(pattern, sizeof(pattern), "/sys/class/net/%s/lower_*", name);
	if (glob(pattern, 0, NULL, &below) == 0) {
		for (size_t i = 0; i < below.gl_pathc; i++)
			visit_from_below(strrchr(below.gl_pathv[i], '/') + strlen("/lower_"), visit,
					 context);
		globfree(&below);
	}
	visit(name, context);
}

static void
add_joining(const char *name, void *found)
{
	*(enum joining *)found |= read_joining(name);
}

static void
add_remaining_joining(const char *name, void *found)
{
	*(enum joining *)found |= stop_joining(name);
}

enum joining
kernel_iface_joining(const char *name)
{
	enum joining found = JOINING_OFF;

	visit_from_below(name, add_joining, &found);
	return found;
}

/* Leaves the name empty for an end in another namespace, where its index means something else. */
static void
name_far_end(void *name, const struct nlmsghdr *message)
{
	const struct nlattr *attribute;
	unsigned int index = 0;

	mnl_attr_for_each(attribute, message, sizeof(struct ifinfomsg))
	{
		if (mnl_attr_get_type(attribute) == IFLA_LINK_NETNSID)
			return;
		if (mnl_attr_get_type(attribute) == IFLA_LINK)
			index = mnl_attr_get_u32(attribute);
	}
	if_indextoname(index, name);
}

static void
find_far_end(const char *veth, char name[IF_NAMESIZE])
{
	struct mnl_socket *socket = netlink_open_bus(NETLINK_ROUTE);
	union netlink_request request;

	netlink_begin(&request, RTM_GETLINK, 0, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(&request.header, IFLA_IFNAME, veth);
	if (socket != NULL)
		netlink_ask(socket, &request, name_far_end, name);
	netlink_close(socket);
}

static void
warn_of_veth(const char *name, void *context)
{
	struct checksum_warning *warning = context;
	struct ethtool_value offload = {.cmd = ETHTOOL_GTXCSUM};
	char far_end[IF_NAMESIZE] = "";
	struct kernel_iface iface;

	if (warning->is_certain || !kernel_iface_read(name, &iface) ||
	    strcmp(iface.driver.driver, "veth") != 0)
		return;
	find_far_end(name, far_end);
	if (ethtool(far_end, &offload) < 0) {
		snprintf(warning->text, sizeof(warning->text),
			 "%s is a veth. Unless that is done, run 'ethtool -K PEER tx off' for its "
			 "other end, or TCP and UDP from there have wrong checksums",
			 name);
	} else if (offload.data != 0) {
		warning->is_certain = true;
		snprintf(
			warning->text, sizeof(warning->text),
			"%s is a veth whose other end leaves TCP and UDP checksums unfinished. Run "
			"'ethtool -K %s tx off'",
			name, far_end);
	}
}

struct checksum_warning
kernel_iface_checksum_warning(const char *name)
{
	struct checksum_warning warning = {0};

	visit_from_below(name, warn_of_veth, &warning);
	return warning;
}

int
kernel_iface_prepare(const struct config_port *port, const struct config_device *device)
{
	const struct kernel_iface_name name = kernel_iface_of(device);
	enum joining remaining = JOINING_OFF;
	struct checksum_warning warning;
	struct kernel_iface iface;

	if (!kernel_iface_read(name.text, &iface))
		return 0;
	if (iface.mtu < port->mtu)
		log_line("interface %s: %s has an MTU of %u, and loses longer packets; raise that "
			 "to %u, or set 'mtu = %u'",
			 port->iface_name, name.text, iface.mtu, port->mtu, iface.mtu);
	warning = kernel_iface_checksum_warning(name.text);
	if (warning.text[0] != '\0')
		log_line("interface %s: %s", port->iface_name, warning.text);
	visit_from_below(name.text, add_remaining_joining, &remaining);
	return (remaining & JOINING_ON) != 0 ? -1 : 0;
}
