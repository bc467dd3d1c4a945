/* SPDX-License-Identifier: BSD-3-Clause */
/* The work of a UD QP's send queue, and of the lanes. Each call returns how much it handled. */
#ifndef SOFTIB_QUEUES_H
#define SOFTIB_QUEUES_H

#include "context.h"

/* How much one queue or lane may do before the others get their turn. */
#define TURN_LENGTH 64

/* In a QP, such a Q_Key needs privilege. In a WQE, it stands for the QP's own. */
#define QKEY_CONTROLLED 0x80000000U

unsigned int send_queue_run(struct context *context, struct qp *qp);

/* Whether congestion keeps its WQEs from being sent or, for now, from being flushed. */
bool send_queue_is_stuck(const struct context *context, const struct qp *qp);

/* Delivers arriving packets. If patient, they may wait for a busy application's buffers. */
unsigned int receive_packets(struct context *context, bool patient);

/* Moves the arrival clock on, as far as the packets that have been delivered allow. */
void arrival_clock_advance(struct context *context);

/* Tells whether "softib fault" has asked for this QP to fail. */
static inline bool
fault_is_due(const struct adapter *adapter, enum fault fault, const struct qp *qp)
{
	uint32_t victim = adapter->faults[fault];

	return victim == FAULT_ANY_QP || victim == qp->qpn;
}

/* The same, but only one caller is told. */
static inline bool
take_fault(struct adapter *adapter, enum fault fault, const struct qp *qp)
{
	return fault_is_due(adapter, fault, qp) && atomic_exchange(&adapter->faults[fault], 0) != 0;
}

#endif
