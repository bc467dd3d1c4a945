/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The management agents in each adapter and switch. Each takes a Get or Set that came in by the
 * given port, turns its data into the answer's, and returns the MAD status.
 */
#ifndef SOFTIB_SMA_H
#define SOFTIB_SMA_H

#include "topology.h"

uint16_t sma_answer(struct topology *topology, struct port *entry, struct umad_smp *smp);
uint16_t pma_answer(struct topology *topology, struct port *entry, struct umad_dm_packet *mad);

/* The PortInfo attribute, for sma_answer(). */
void port_info_get(struct topology *topology, struct port *port, const struct port *entry,
		   uint8_t *data);
uint16_t port_info_set(struct topology *topology, struct port *port, uint8_t *data);

#endif
