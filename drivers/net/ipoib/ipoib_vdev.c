/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual device driver: probing, removal, and memory that the application brings. */

#include <errno.h>

#include <bus_vdev_driver.h>
#include <ethdev_vdev.h>

#include "ipoib_port.h"
#include "shared/log.h"

static int
probe(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	char error[IPOIB_DEVARGS_ERROR_SIZE];
	struct ipoib_devargs devargs;
	struct rte_eth_dev *dev;
	int ret;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY) {
		IPOIB_LOG(ERR, name,
			  "a secondary process cannot use the port; use it from the primary");
		return -ENOTSUP;
	}
	if (ipoib_devargs_parse(rte_vdev_device_args(vdev), &devargs, error) != 0) {
		IPOIB_LOG(ERR, name, "%s", error);
		return -EINVAL;
	}
	dev = rte_eth_vdev_allocate(vdev, sizeof(struct ipoib_port));
	if (dev == NULL)
		return -ENOMEM;
	ret = ipoib_port_open(dev, &devargs);
	if (ret != 0) {
		rte_eth_dev_release_port(dev);
		return ret;
	}
	dev->dev_ops = &ipoib_dev_ops;
	if (devargs.framing == IPOIB_FRAMING_NATIVE) {
		dev->rx_pkt_burst = ipoib_rx_burst_native;
		dev->tx_pkt_burst = ipoib_tx_burst_native;
	} else {
		dev->rx_pkt_burst = ipoib_rx_burst_ethernet;
		dev->tx_pkt_burst = ipoib_tx_burst_ethernet;
	}
	rte_eth_dev_probing_finish(dev);
	return 0;
}

/* NULL once the application has closed the port. */
static struct rte_eth_dev *
ethdev_of(const struct rte_vdev_device *vdev)
{
	return rte_eth_dev_allocated(rte_vdev_device_name(vdev));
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

	if (dev == NULL)
		return dma_result(-ENODEV);
	return dma_result(ipoib_memory_keys_map(&ipoib_port_of(dev)->adapter->memory, addr, len));
}

static int
dma_unmap(struct rte_vdev_device *vdev, void *addr, uint64_t iova __rte_unused, size_t len)
{
	const struct rte_eth_dev *dev = ethdev_of(vdev);

	if (dev == NULL)
		return dma_result(-ENODEV);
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
RTE_PMD_REGISTER_KMOD_DEP(net_ipoib, "* ib_uverbs & ib_umad & mlx5_ib");
