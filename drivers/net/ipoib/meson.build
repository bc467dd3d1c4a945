# SPDX-License-Identifier: BSD-3-Clause
sources = files('wire/address.c')
headers = files('rte_pmd_ipoib.h')
