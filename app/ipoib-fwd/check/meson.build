# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files('device.c', 'finding.c', 'pci.c')
fwd_check_sources = files('check.c', 'ipoib.c', 'kernel.c', 'memory.c', 'ports.c')
