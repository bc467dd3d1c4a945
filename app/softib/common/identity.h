/* SPDX-License-Identifier: BSD-3-Clause */
/* What the emulated hardware says it is, in sysfs, verbs and SMPs alike. */
#ifndef SOFTIB_IDENTITY_H
#define SOFTIB_IDENTITY_H

#include <stdint.h>

#define SWITCH_VENDOR_ID 0x02c9
#define SWITCH_DEVICE_ID 0xcb20 /* Switch-IB */

enum adapter_kind {
	KIND_NONE,
	KIND_MLX5,
	KIND_HFI1,
};

struct identity {
	const char *prefix; /* of its devices' names */
	const char *module;
	uint32_t vendor;
	uint16_t pci_vendor;
	uint16_t device;
	uint8_t pci_subclass;
	uint8_t provider_abi;
	uint16_t firmware[3];
};

static inline const struct identity *
identity_of(enum adapter_kind kind)
{
	static const struct identity connectx_5 = {
		"mlx5", "mlx5_core", 0x02c9, 0x15b3, 0x1017, 0x07, 1, {16, 35, 1000},
	};
	static const struct identity omni_path_100 = {
		"hfi1", "hfi1", 0x1175, 0x8086, 0x24f0, 0x08, 2, {1, 27, 0},
	};

	return kind == KIND_HFI1 ? &omni_path_100 : &connectx_5;
}

#endif
