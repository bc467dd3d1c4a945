/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_HUGEPAGES_H
#define TEST_HUGEPAGES_H

#include "rte_pmd_ipoib.h"

#define PAGE RTE_PGSIZE_2M
/* Memory that the secondary process leaves behind. */
#define SECONDARY_ZONE "from_secondary"

/* Sends a packet from that very place, and checks what arrives. */
void send_from(rte_pmd_ipoib_peer_t peer, uint8_t *buffer);
/* These return how many tests failed. */
int test_memory(const char *devargs);
int test_processes(void);

#endif /* TEST_HUGEPAGES_H */
