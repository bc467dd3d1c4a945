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

#include "log.h"

/* Linux has 64 at most, because it keeps them in one word. */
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
	struct ifreq address, mtu, flags;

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

/* Marks the features that are on and join segments. The kernel knows them by name alone. */
static bool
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
	bool any = false;

	memset(marks, 0, FEATURE_BLOCKS * sizeof(*marks));
	if (ethtool(name, &state) < 0 || state.list.size > FEATURE_BLOCKS ||
	    ethtool(name, &names) < 0)
		return false;
	*block_count = state.list.size;
	for (size_t i = 0; i < names.list.len; i++) {
		const char *feature = (const char *)names.list.data + i * ETH_GSTRING_LEN;
		const uint32_t on = state.list.features[i / FEATURES_PER_BLOCK].active &
				    RTE_BIT32(i % FEATURES_PER_BLOCK);

		if (on != 0 && (strcmp(feature, "rx-gro") == 0 || strcmp(feature, "rx-lro") == 0 ||
				strcmp(feature, "rx-gro-hw") == 0)) {
			marks[i / FEATURES_PER_BLOCK].valid |= on;
			any = true;
		}
	}
	return any;
}

static bool
joins(const char *name)
{
	struct ethtool_set_features_block marks[FEATURE_BLOCKS];
	uint32_t block_count;

	return find_joining(name, marks, &block_count);
}

/* Gives whether it goes on joining. It is never turned on again, as another gateway may be there.
 */
static bool
stop_joining(const char *name)
{
	union {
		struct ethtool_sfeatures list;
		char room[sizeof(struct ethtool_sfeatures) +
			  FEATURE_BLOCKS * sizeof(struct ethtool_set_features_block)];
	} wish = {.list.cmd = ETHTOOL_SFEATURES};
	int ret;

	if (!find_joining(name, wish.list.features, &wish.list.size))
		return false;
	ret = ethtool(name, &wish);
	if (!joins(name)) {
		log_line("turned GRO and LRO off on %s, because joined packets cannot be forwarded",
			 name);
		return false;
	}
	log_cause("cannot turn GRO and LRO off on %s: %s. Joined packets cannot be forwarded; run "
		  "'ethtool -K %s gro off lro off rx-gro-hw off' as root",
		  name, strerror(ret < 0 ? -ret : EOPNOTSUPP), name);
	return true;
}

/* Under a VLAN, a bond or a bridge it is the card that joins them. The kernel allows no loop. */
static bool
holds_here_or_below(const char *name, bool (*holds)(const char *name))
{
	char pattern[sizeof("/sys/class/net//lower_*") + sizeof(struct kernel_iface_name)];
	bool found = holds(name);
	glob_t below;

	snprintf(pattern, sizeof(pattern), "/sys/class/net/%s/lower_*", name);
	if (found || glob(pattern, 0, NULL, &below) != 0)
		return found;
	for (size_t i = 0; !found && i < below.gl_pathc; i++)
		found = holds_here_or_below(strrchr(below.gl_pathv[i], '/') + strlen("/lower_"),
					    holds);
	globfree(&below);
	return found;
}

bool
kernel_iface_joins_segments(const char *name)
{
	return holds_here_or_below(name, joins);
}

int
kernel_iface_prepare(const struct config_port *port, const struct config_device *device)
{
	const struct kernel_iface_name name = kernel_iface_of(device);
	struct kernel_iface iface;

	if (!kernel_iface_read(name.text, &iface))
		return 0;
	if (iface.mtu < port->mtu)
		log_line("interface %s: %s has an MTU of %u, and loses longer packets; raise that "
			 "to %u, or set 'mtu = %u'",
			 port->iface_name, name.text, iface.mtu, port->mtu, iface.mtu);
	return holds_here_or_below(name.text, stop_joining) ? -1 : 0;
}
