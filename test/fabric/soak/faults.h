/* SPDX-License-Identifier: BSD-3-Clause */
/* The soak's faults, dealt from a deck that is shuffled anew when all have had their turn. */
#ifndef SOAK_FAULTS_H
#define SOAK_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

/* Injects up to three at once, lets them last a moment, and ends them. Names them in a line. */
void faults_run_episode(uint64_t *seed);
/* Whether every kind has had its turn as often as any other. */
bool faults_are_even(void);
unsigned int faults_injected(void);

#endif /* SOAK_FAULTS_H */
