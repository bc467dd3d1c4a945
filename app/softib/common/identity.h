/* SPDX-License-Identifier: BSD-3-Clause */
/* What the emulated hardware says it is, in sysfs, verbs and SMPs alike. */
#ifndef SOFTIB_IDENTITY_H
#define SOFTIB_IDENTITY_H

#define IB_VENDOR_ID 0x02c9
#define PCI_VENDOR_ID 0x15b3
#define ADAPTER_DEVICE_ID 0x1017 /* ConnectX-5 */
#define SWITCH_DEVICE_ID 0xcb20 /* Switch-IB */

#define FIRMWARE_MAJOR 16
#define FIRMWARE_MINOR 35
#define FIRMWARE_PATCH 1000

#endif
