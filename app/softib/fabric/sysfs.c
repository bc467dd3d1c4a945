/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>

#include "common/kernel_mad.h"
#include "sysfs.h"

#define FIRST_PCI_BUS 0x3b
#define PCI_ADDRESS "0000:%02x:00.0"
#define FIRST_EXTENDED_LID 0x10000
#define UNBUFFERED_NAME "hw_counters/out_of_buffer"

static const struct device_file {
	const char *class, *kind;
} device_files[] = {
	{"infiniband_mad", "umad"},
	{"infiniband_mad", "issm"},
	{"infiniband_verbs", "uverbs"},
};

/* Remembers a failure, so that a run of files needs one check. */
struct folder {
	char path[PATH_MAX / 2];
	bool failed;
};

static PRINTF_LIKE(4, 5) void enter(struct folder *folder, const struct instance *instance,
				    const struct node *node, const char *format, ...)
{
	int used = snprintf(folder->path, sizeof(folder->path), "%s/" NODES_NAME "/%s/",
			    instance->directory, node->config.host);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(folder->path + used, sizeof(folder->path) - used, format, arguments);
	va_end(arguments);
}

static PRINTF_LIKE(3, 4) void put(struct folder *folder, const char *name, const char *format, ...)
{
	char path[PATH_MAX], content[256];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(content, sizeof(content), format, arguments);
	va_end(arguments);
	snprintf(path, sizeof(path), "%s/%s", folder->path, name);
	folder->failed = folder->failed || !write_file(path, content, length);
}

#define QUADS "%04x:%04x:%04x:%04x"
#define QUADS_OF(n) \
	(uint16_t)((n) >> 48), (uint16_t)((n) >> 32), (uint16_t)((n) >> 16), (uint16_t)(n)

static void
put_port(struct folder *folder, const struct hca *hca, const struct port_view *view,
	 const struct port_view *old)
{
	const struct port *port = &hca->adapter->port;

#define CHANGED(field) (old == NULL || old->field != view->field)
	if (CHANGED(lid))
		put(folder, "lid", "0x%x\n",
		    view->lid + (hca->adapter->extended_lid && view->lid != 0 ? FIRST_EXTENDED_LID
									      : 0));
	if (CHANGED(lmc))
		put(folder, "lid_mask_count", "%u\n", view->lmc);
	if (CHANGED(sm_lid))
		put(folder, "sm_lid", "0x%x\n", view->sm_lid);
	if (CHANGED(sm_sl))
		put(folder, "sm_sl", "%u\n", view->sm_sl);
	if (CHANGED(capabilities))
		put(folder, "cap_mask", "0x%08x\n", view->capabilities);
	if (CHANGED(gid_prefix) || old->guid != view->guid)
		put(folder, "gids/0", QUADS ":" QUADS "\n", QUADS_OF(view->gid_prefix),
		    QUADS_OF(port->guid));
	for (unsigned int i = 0; i < PKEY_TABLE_SIZE; i++) {
		char name[NAME_SIZE];

		if (CHANGED(pkeys[i])) {
			snprintf(name, sizeof(name), "pkeys/%u", i);
			put(folder, name, "0x%04x\n", view->pkeys[i]);
		}
	}
	if (CHANGED(state)) {
		put(folder, "phys_state", "%u: %s\n", port_physical_state(port),
		    view->state == IBV_PORT_DOWN ? "Polling" : "LinkUp");
		put(folder, "state", "%u: %s\n", view->state, port_state_name(view->state));
	}
#undef CHANGED
}

static void
enter_port(struct folder *folder, const struct instance *instance, const struct hca *hca)
{
	enter(folder, instance, hca->node, "sys/class/infiniband/%s/ports/1",
	      hca->node->config.device);
}

bool
sysfs_update(const struct instance *instance, const struct hca *hca, const struct port_view *view)
{
	struct folder folder = {.failed = false};

	enter_port(&folder, instance, hca);
	put_port(&folder, hca, view, &hca->published);
	return !folder.failed;
}

/* In place, for readers that keep the file open. */
void
sysfs_write_counters(const struct instance *instance, const struct hca *hca)
{
	uint32_t count = hca->adapter->drops[DROP_RECEIVE_QUEUE_EMPTY] - hca->unbuffered_before;
	char path[PATH_MAX], text[NAME_SIZE];
	int fd, length = snprintf(text, sizeof(text), "%u\n", count);
	struct folder folder;

	if (!hca->present || hca->adapter->kind != KIND_MLX5)
		return;
	enter_port(&folder, instance, hca);
	snprintf(path, sizeof(path), "%s/" UNBUFFERED_NAME, folder.path);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || pwrite(fd, text, length, 0) != length || ftruncate(fd, length) < 0)
		complain("cannot write %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
}

static void
create_port(struct folder *folder, const struct instance *instance, struct hca *hca)
{
	const struct node_config *config = &hca->node->config;
	unsigned int tenths = config->width->amount * config->speed->amount;

	enter_port(folder, instance, hca);
	put(folder, "link_layer", "%s\n", hca->adapter->ethernet ? "Ethernet" : "InfiniBand");
	put(folder, "rate", "%u%s Gb/sec (%uX %s)\n", tenths / 10, tenths % 10 != 0 ? ".5" : "",
	    config->width->amount, config->speed->name);
	if (hca->adapter->kind == KIND_MLX5)
		put(folder, UNBUFFERED_NAME, "0\n");
	hca->published = port_view(&hca->adapter->port);
	put_port(folder, hca, &hca->published, NULL);
}

static void
create_device(struct folder *folder, const struct instance *instance, const struct hca *hca)
{
	const struct identity *identity = identity_of(hca->adapter->kind);
	const struct node_config *config = &hca->node->config;

	enter(folder, instance, hca->node, "sys/class/infiniband/%s", config->device);
	put(folder, "node_type", "%d: CA\n", IBV_NODE_CA);
	put(folder, "node_desc", "%s %s\n", config->host, config->device);
	put(folder, "node_guid", QUADS "\n", QUADS_OF(hca->adapter->port.guid));
	put(folder, "sys_image_guid", QUADS "\n", QUADS_OF(hca->adapter->port.guid));
	put(folder, "fw_ver", "%d.%d.%d\n", identity->firmware[0], identity->firmware[1],
	    identity->firmware[2]);
	put(folder, "hw_rev", "0\n");
	if (hca->adapter->kind == KIND_MLX5)
		put(folder, "hca_type", "MT%d\n", identity->device);
	put(folder, "board_id", "softib\n");
}

/* The modalias is what makes libibverbs choose the provider. */
static void
create_pci_function(struct folder *folder, const struct instance *instance, const struct hca *hca)
{
	const struct identity *identity = identity_of(hca->adapter->kind);
	char address[NAME_SIZE], target[2 * NAME_SIZE];

	snprintf(address, sizeof(address), PCI_ADDRESS,
		 FIRST_PCI_BUS + hca->node->config.device_number);
	enter(folder, instance, hca->node, "sys/devices/%s", address);
	put(folder, "modalias", "pci:v%08Xd%08Xsv%08Xsd00000001bc02sc%02Xi00\n",
	    identity->pci_vendor, identity->device, identity->pci_vendor, identity->pci_subclass);
	put(folder, "uevent", "DRIVER=%s\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n", identity->module,
	    identity->pci_vendor, identity->device, address);
	put(folder, "vendor", "0x%04x\n", identity->pci_vendor);
	put(folder, "device", "0x%04x\n", identity->device);
	put(folder, "numa_node", "%d\n", hca->node->config.numa_node);

	snprintf(target, sizeof(target), "../../../devices/%s", address);
	enter(folder, instance, hca->node, "sys/class/infiniband/%s/device",
	      hca->node->config.device);
	if (!folder->failed && symlink(target, folder->path) < 0)
		folder->failed = !complain("cannot create %s: %s", folder->path, strerror(errno));
}

/* A library takes the device to be there once it finds the file "ibdev", so that comes last. */
static void
create_device_file(struct folder *folder, const struct instance *instance, const struct hca *hca,
		   const struct device_file *file)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "%s%u", file->kind, hca->node->config.device_number);
	enter(folder, instance, hca->node, "dev/infiniband");
	put(folder, name, "softib answers for this device\n");
	enter(folder, instance, hca->node, "sys/class/%s/%s", file->class, name);
	if (strcmp(file->kind, "uverbs") == 0)
		put(folder, "abi_version", "%d\n", identity_of(hca->adapter->kind)->provider_abi);
	else
		put(folder, "port", "1\n");
	/* With no number, libibverbs neither checks the device nor looks for it in /dev/char. */
	put(folder, "dev", "0:0\n");
	put(folder, "ibdev", "%s\n", hca->node->config.device);
}

void
sysfs_write_guid(const struct instance *instance, const struct hca *hca)
{
	struct folder folder = {.failed = false};

	create_device(&folder, instance, hca);
}

bool
sysfs_add_adapter(const struct instance *instance, struct hca *hca)
{
	struct folder folder = {.failed = false};

	create_device(&folder, instance, hca);
	create_pci_function(&folder, instance, hca);
	create_port(&folder, instance, hca);
	for (size_t i = 0; i < ARRAY_SIZE(device_files); i++)
		create_device_file(&folder, instance, hca, &device_files[i]);
	return !folder.failed;
}

void
sysfs_remove_adapter(const struct instance *instance, const struct hca *hca)
{
	const struct node *node = hca->node;
	unsigned int number = node->config.device_number;
	struct folder folder;

	for (size_t i = ARRAY_SIZE(device_files); i-- > 0;) {
		const struct device_file *file = &device_files[i];

		enter(&folder, instance, node, "sys/class/%s/%s%u", file->class, file->kind,
		      number);
		remove_tree(folder.path);
		enter(&folder, instance, node, "dev/infiniband/%s%u", file->kind, number);
		remove_tree(folder.path);
	}
	enter(&folder, instance, node, "sys/class/infiniband/%s", node->config.device);
	remove_tree(folder.path);
	enter(&folder, instance, node, "sys/devices/" PCI_ADDRESS, FIRST_PCI_BUS + number);
	remove_tree(folder.path);
}

bool
sysfs_create(const struct instance *instance, struct topology *topology)
{
	struct folder folder = {.failed = false};

	for (unsigned int i = 0; i < topology->node_count; i++) {
		enter(&folder, instance, &topology->nodes[i], "sys/class");
		put(&folder, "infiniband_verbs/abi_version", "%d\n", IB_USER_VERBS_ABI_VERSION);
		put(&folder, "infiniband_mad/abi_version", "%d\n", IB_USER_MAD_ABI_VERSION);
		enter(&folder, instance, &topology->nodes[i], "sys/class/infiniband/");
		folder.failed = folder.failed || !make_parent_folders(folder.path);
	}
	for (unsigned int i = 0; i < topology->subnet->adapter_count; i++)
		folder.failed = folder.failed || !sysfs_add_adapter(instance, &topology->hcas[i]);
	return !folder.failed;
}
