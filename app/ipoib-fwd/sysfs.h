/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_SYSFS_H
#define FWD_SYSFS_H

/* Reading the kernel's small files. Each path is given as to printf(). */

#include <rte_common.h>
#include <rte_pci.h>

struct sysfs_text {
	char text[128];
};

struct sysfs_text sysfs_pci_folder(const struct rte_pci_addr *addr);

/* The file's first line, or the last part of the link's target. Empty if there is none. */
struct sysfs_text sysfs_line(const char *path, ...) __rte_format_printf(1, 2);
struct sysfs_text sysfs_link(const char *path, ...) __rte_format_printf(1, 2);

/* Decimal, or hexadecimal after 0x. */
long sysfs_number(long otherwise, const char *path, ...) __rte_format_printf(2, 3);

#endif /* FWD_SYSFS_H */
