/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether a PCI card has the kernel driver that its DPDK driver needs. */

#include <glob.h>
#include <unistd.h>

#include "check/device.h"
#include "sysfs.h"

#define MELLANOX 0x15b3
#define CLASS_SHIFT 16
#define CLASS_NETWORK 0x02
#define CLASS_BRIDGE 0x06

struct card {
	struct sysfs_text folder;
	const char *name;
	struct sysfs_text driver;
};

static bool
is_one_of(const char *driver, const char *a, const char *b)
{
	return strcmp(driver, a) == 0 || strcmp(driver, b) == 0;
}

static bool
all_ports_are_infiniband(const struct card *card)
{
	char pattern[2 * sizeof(card->folder)];
	bool all = true;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/infiniband/*/ports/*/link_layer", card->folder.text);
	if (glob(pattern, 0, NULL, &found) != 0)
		return false;
	for (size_t i = 0; i < found.gl_pathc; i++)
		all &= strcmp(sysfs_line("%s", found.gl_pathv[i]).text, "InfiniBand") == 0;
	globfree(&found);
	return all;
}

/* VFIO gives out a group only if no driver of the kernel's uses any card in it. */
static struct finding
look_at_group(const struct card *card)
{
	struct finding finding = finding_of(FINE, "%s is bound to vfio-pci", card->name);
	char pattern[2 * sizeof(card->folder)];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/iommu_group/devices/*", card->folder.text);
	if (glob(pattern, 0, NULL, &found) != 0)
		return finding;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *other = found.gl_pathv[i];
		const struct sysfs_text driver = sysfs_link("%s/driver", other);

		if (driver.text[0] != '\0' && !is_one_of(driver.text, "vfio-pci", "pci-stub") &&
		    sysfs_number(0, "%s/class", other) >> CLASS_SHIFT != CLASS_BRIDGE)
			finding = finding_of(FAULT,
					     "%s shares its IOMMU group with %s, which is bound to "
					     "%s. Bind that to vfio-pci too",
					     card->name, basename(other), driver.text);
	}
	globfree(&found);
	return finding;
}

static struct finding
needs_hugepages(const struct card *card)
{
	return finding_of(FAULT,
			  "%s is bound to %s with no IOMMU, which needs hugepages. Reserve some, "
			  "and remove --no-huge from the EAL options",
			  card->name, card->driver.text);
}

static struct finding
look_at_vfio(const struct card *card, bool hugepages)
{
	const struct sysfs_text group = sysfs_link("%s/iommu_group", card->folder.text);
	const bool has_iommu = strcmp(sysfs_line("%s/iommu_group/name", card->folder.text).text,
				      "vfio-noiommu") != 0;
	char path[2 * sizeof(group)];

	snprintf(path, sizeof(path), "/dev/vfio/%s%s", has_iommu ? "" : "noiommu-", group.text);
	if (!has_iommu && !hugepages)
		return needs_hugepages(card);
	if (access(path, R_OK | W_OK) != 0)
		return finding_of(FAULT,
				  "%s is bound to vfio-pci, but this user cannot open %s. Run as "
				  "root, or change that file's owner",
				  card->name, path);
	return look_at_group(card);
}

static struct finding
look_at_driver(const struct card *card, bool hugepages)
{
	const char *driver = card->driver.text;
	const char *bound = driver[0] != '\0' ? driver : "no driver";

	if (all_ports_are_infiniband(card))
		return finding_of(
			FAULT, "%s is an InfiniBand adapter. Write 'device = net_ipoib0,ibdev=%s'",
			card->name, card->name);
	if (is_one_of(driver, "mlx5_core", "mlx4_core") || strcmp(driver, "mana") == 0)
		return finding_of(FINE, "%s is bound to %s, which it must keep", card->name,
				  driver);
	if (sysfs_number(0, "%s/vendor", card->folder.text) == MELLANOX)
		return finding_of(FAULT,
				  "%s is bound to %s, but DPDK drives this card through the "
				  "kernel's. Run 'dpdk-devbind.py --bind mlx5_core %s'",
				  card->name, bound, card->name);
	if (strcmp(driver, "vfio-pci") == 0)
		return look_at_vfio(card, hugepages);
	if (is_one_of(driver, "uio_pci_generic", "igb_uio"))
		return hugepages ? finding_of(FINE, "%s is bound to %s", card->name, driver)
				 : needs_hugepages(card);
	return finding_of(FAULT,
			  "%s is bound to %s. Run 'modprobe vfio-pci' and 'dpdk-devbind.py --bind "
			  "vfio-pci %s', as in doc/hardware.md",
			  card->name, bound, card->name);
}

struct finding
pci_look_for(const struct rte_pci_addr *addr, bool hugepages)
{
	struct card card = {.folder = sysfs_pci_folder(addr)};
	const long class = sysfs_number(-1, "%s/class", card.folder.text);

	card.name = basename(card.folder.text);
	card.driver = sysfs_link("%s/driver", card.folder.text);
	if (class < 0 || class >> CLASS_SHIFT != CLASS_NETWORK)
		return finding_of(FAULT,
				  "this machine has no network card at %s. 'dpdk-devbind.py "
				  "--status' lists those that it has",
				  card.name);
	return look_at_driver(&card, hugepages);
}
