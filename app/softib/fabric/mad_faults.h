/* SPDX-License-Identifier: BSD-3-Clause */
/* Loses, delays or refuses a node's SA and CM MADs, as "softib fault" has asked. */
#ifndef SOFTIB_MAD_FAULTS_H
#define SOFTIB_MAD_FAULTS_H

#include "mad.h"

void chance_set(struct chance *chance, unsigned int percent, uint32_t seed);

/* To be shown each MAD that is about to arrive. Returns true if it has taken it over. */
bool mad_faults_intercept(struct fabric *fabric, struct port *source, struct port *entry,
			  const struct mad *mad);

/* Delivers the delayed MADs that are due. Returns when to call again, or UINT64_MAX. */
uint64_t mad_faults_service(struct fabric *fabric);

#endif
