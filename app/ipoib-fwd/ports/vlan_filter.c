/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/vlan_filter.h"

#include <rte_ethdev.h>

#include "log.h"
#include "ports/drivers.h"

/* Left off until it is needed, so that a port without VLANs runs as its driver does by default. */
static bool
switch_on(struct port_device *device, bool has_vlans)
{
	struct rte_eth_dev_info info;

	if (device->filters_vlans)
		return true;
	if ((!has_vlans && (device->traits & DRIVER_ALWAYS_FILTERS_VLANS) == 0) ||
	    (device->traits & DRIVER_FILTER_DROPS_UNTAGGED) != 0 ||
	    rte_eth_dev_info_get(device->id, &info) != 0 ||
	    (info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) == 0 ||
	    rte_eth_dev_set_vlan_offload(device->id, rte_eth_dev_get_vlan_offload(device->id) |
							     RTE_ETH_VLAN_FILTER_OFFLOAD) != 0)
		return false;
	/* For tags that carry only a priority. Drivers that pass them anyway may refuse this. */
	rte_eth_dev_vlan_filter(device->id, 0, 1);
	device->filters_vlans = true;
	return true;
}

static void
update_device(const struct plan_port *attached, struct port_device *device)
{
	for (uint16_t vlan = 1; vlan < VLAN_IDS; vlan++) {
		const struct iface *iface = attached->vlans != NULL ? attached->vlans[vlan] : NULL;
		uint8_t *entries = &device->vlans[vlan / CHAR_BIT], bit = 1u << vlan % CHAR_BIT;
		int ret;

		if ((iface != NULL) == ((*entries & bit) != 0))
			continue;
		ret = rte_eth_dev_vlan_filter(device->id, vlan, iface != NULL);
		/* A refusal is logged once, and not at each change of a route. */
		*entries ^= bit;
		if (ret < 0 && iface != NULL)
			log_line("interface %s: %s refuses VLAN %u, so it may receive nothing: %s. "
				 "For a virtual function, allow it on the physical one",
				 iface_name(iface), rte_dev_name(device->handle), vlan,
				 rte_strerror(-ret));
	}
}

/* Not through the bond, which cannot switch its filter on, and hides its members' refusals. */
void
vlan_filter_update(const struct plan_port *attached)
{
	struct port *port = attached->port;

	for (unsigned int i = 0; i < port_device_count(port); i++) {
		if (port_has_device(port, i) &&
		    switch_on(&port->devices[i], attached->vlans != NULL))
			update_device(attached, &port->devices[i]);
	}
}
