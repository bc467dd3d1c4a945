/* SPDX-License-Identifier: BSD-3-Clause */

#include "sysfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct sysfs_text
sysfs_pci_folder(const struct rte_pci_addr *addr)
{
	struct sysfs_text folder;

	snprintf(folder.text, sizeof(folder.text), "/sys/bus/pci/devices/" PCI_PRI_FMT,
		 addr->domain, addr->bus, addr->devid, addr->function);
	return folder;
}

static __rte_format_printf(1, 0) struct sysfs_text read_line(const char *format, va_list args)
{
	struct sysfs_text line = {""};
	char path[PATH_MAX];
	FILE *file;

	vsnprintf(path, sizeof(path), format, args);
	file = fopen(path, "re");
	if (file == NULL)
		return line;
	if (fgets(line.text, sizeof(line.text), file) == NULL)
		line.text[0] = '\0';
	fclose(file);
	line.text[strcspn(line.text, "\n")] = '\0';
	return line;
}

struct sysfs_text
sysfs_line(const char *path, ...)
{
	struct sysfs_text line;
	va_list args;

	va_start(args, path);
	line = read_line(path, args);
	va_end(args);
	return line;
}

long
sysfs_number(long otherwise, const char *path, ...)
{
	struct sysfs_text line;
	va_list args;

	va_start(args, path);
	line = read_line(path, args);
	va_end(args);
	return line.text[0] != '\0' ? strtol(line.text, NULL, 0) : otherwise;
}

struct sysfs_text
sysfs_link(const char *path, ...)
{
	char link[PATH_MAX], target[PATH_MAX] = "";
	struct sysfs_text name = {""};
	va_list args;

	va_start(args, path);
	vsnprintf(link, sizeof(link), path, args);
	va_end(args);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		snprintf(name.text, sizeof(name.text), "%.127s", basename(target));
	return name;
}
