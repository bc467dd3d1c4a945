/* SPDX-License-Identifier: BSD-3-Clause */
/* The fixture of the RC cases: a sender and a receiver, both in INIT. */
#ifndef SOFTIB_TEST_PAIR_H
#define SOFTIB_TEST_PAIR_H

#include "cases.h"
#include "rig_rc.h"

#define PAIR_LONGEST (1U << 20)

extern struct rig rig;
extern struct ibv_qp *sender, *receiver;
extern struct ibv_qp_attr settings;
extern uint8_t *source, *target; /* of PAIR_LONGEST bytes; the target starts zeroed */
extern uint32_t lkey;

int pair_set_up(void **state);
int pair_set_up_with_srq(void **state);
int pair_tear_down(void **state);

void pair_connect(void);

/* These use the start of the source and of the target. The length is also the request's ID. */
void post_message(struct ibv_qp *qp, uint32_t length, unsigned int flags);
void post_buffer(struct ibv_qp *qp, uint32_t length);

/* Steps the engine until there is a completion, for as long as its timers take. */
struct ibv_wc await_completion(struct ibv_cq *cq, enum ibv_wc_status status);

/* Expects both completions of a message that is due now, and its bytes in the target. */
struct ibv_wc expect_transfer(uint32_t length);

void expect_event(const struct ibv_qp *qp, enum ibv_event_type type);

/* How far this drop counter has risen during the case. */
unsigned long new_drops(const char *reason);

#endif
