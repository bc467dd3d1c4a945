/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual device driver: probing, removal, and memory that the application brings. */

#include <errno.h>

#include <bus_vdev_driver.h>
#include <ethdev_vdev.h>

#include "ipoib_port_choice.h"
#include "ipoib_queue_ops.h"
#include "shared/log.h"

#define KERNEL_MODULES "* ib_uverbs & ib_umad"

/* The rings and their doorbells are mapped in the primary process alone. */
static uint16_t
refuse_burst(void *queue __rte_unused, struct rte_mbuf **pkts __rte_unused,
	     uint16_t count __rte_unused)
{
	static bool has_said;

	if (!__atomic_exchange_n(&has_said, true, __ATOMIC_RELAXED))
		IPOIB_LOG(ERR, "net_ipoib",
			  "a secondary process cannot receive or transmit. Do that in the primary");
	rte_errno = ENOTSUP;
	return 0;
}

static int
attach_secondary(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_attach_secondary(rte_vdev_device_name(vdev));

	if (dev == NULL) {
		IPOIB_LOG(ERR, rte_vdev_device_name(vdev),
			  "a secondary process cannot create the port. Create it in the primary");
		return -ENOTSUP;
	}
	IPOIB_LOG(NOTICE, dev->data->name,
		  "a secondary process can read the port's state and statistics, and nothing more");
	dev->device = &vdev->device;
	dev->dev_ops = &ipoib_secondary_ops;
	dev->rx_pkt_burst = refuse_burst;
	dev->tx_pkt_burst = refuse_burst;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static int
probe(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	char error[IPOIB_DEVARGS_ERROR_SIZE];
	struct ipoib_devargs devargs;
	struct ipoib_rdma_port chosen;
	struct rte_eth_dev *dev;
	int ret;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return attach_secondary(vdev);
	if (ipoib_devargs_parse(rte_vdev_device_args(vdev), &devargs, error) != 0) {
		IPOIB_LOG(ERR, name, "%s", error);
		return -EINVAL;
	}
	ret = ipoib_choose_port(name, &devargs, &chosen);
	if (ret != 0)
		return ret;
	vdev->device.numa_node = ipoib_choose_socket(name, &chosen);
	dev = rte_eth_vdev_allocate(vdev, sizeof(struct ipoib_port));
	if (dev == NULL)
		return -ENOMEM;
	ret = ipoib_port_open(dev, &devargs, &chosen);
	if (ret != 0) {
		rte_eth_dev_release_port(dev);
		return ret;
	}
	dev->dev_ops = &ipoib_dev_ops;
	dev->rx_pkt_burst = ipoib_rx_burst;
	dev->tx_pkt_burst = ipoib_tx_burst;
	dev->rx_queue_count = ipoib_rx_queue_count;
	dev->rx_descriptor_status = ipoib_rx_descriptor_status;
	dev->tx_descriptor_status = ipoib_tx_descriptor_status;
	dev->data->dev_flags |=
		RTE_ETH_DEV_INTR_LSC | RTE_ETH_DEV_INTR_RMV | RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

/* NULL once the application has closed the port. */
static struct rte_eth_dev *
ethdev_of(const struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));

	/* In a secondary process a closed port keeps its name, which is the primary's. */
	return dev != NULL && dev->state != RTE_ETH_DEV_UNUSED ? dev : NULL;
}

static int
remove_device(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = ethdev_of(vdev);

	if (dev == NULL)
		return 0;
	dev->dev_ops->dev_close(dev);
	return rte_eth_dev_release_port(dev);
}

/* The vdev bus expects -1 and rte_errno from these two. */
static int
dma_result(int ret)
{
	if (ret != 0)
		rte_errno = -ret;
	return ret == 0 ? 0 : -1;
}

static int
dma_map(struct rte_vdev_device *vdev, void *addr, uint64_t iova __rte_unused, size_t len)
{
	const struct rte_eth_dev *dev = ethdev_of(vdev);

	if (dev == NULL || dev->dev_ops != &ipoib_dev_ops)
		return dma_result(dev == NULL ? -ENODEV : -ENOTSUP);
	return dma_result(ipoib_memory_keys_map(&ipoib_port_of(dev)->adapter->memory, addr, len));
}

static int
dma_unmap(struct rte_vdev_device *vdev, void *addr, uint64_t iova __rte_unused, size_t len)
{
	const struct rte_eth_dev *dev = ethdev_of(vdev);

	if (dev == NULL || dev->dev_ops != &ipoib_dev_ops)
		return dma_result(dev == NULL ? -ENODEV : -ENOTSUP);
	ipoib_memory_keys_unmap(&ipoib_port_of(dev)->adapter->memory, addr, len);
	return 0;
}

static struct rte_vdev_driver ipoib_driver = {
	.probe = probe,
	.remove = remove_device,
	.dma_map = dma_map,
	.dma_unmap = dma_unmap,
};

RTE_PMD_REGISTER_VDEV(net_ipoib, ipoib_driver);
RTE_PMD_REGISTER_PARAM_STRING(net_ipoib, IPOIB_DEVARGS_USAGE);
RTE_PMD_REGISTER_KMOD_DEP(net_ipoib, KERNEL_MODULES);

#ifdef IPOIB_OUT_OF_TREE
/* For dpdk-pmdinfo.py. DPDK's own build generates this from the three lines above. */
static const char pmd_info[] __rte_used =
	"PMD_INFO_STRING= {\"name\": \"net_ipoib\", \"params\": \"" IPOIB_DEVARGS_USAGE
	"\", \"kmod\": \"" KERNEL_MODULES "\", \"pci_ids\": []}";
#endif
