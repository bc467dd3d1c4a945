/* SPDX-License-Identifier: BSD-3-Clause */
/* What the programs of verbs cases share. They run on node n1, with SOFTIB_ENGINE=manual. */
#ifndef SOFTIB_TEST_CASES_H
#define SOFTIB_TEST_CASES_H

#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "rig.h"

#define CASE(name) static void name(void **state __attribute__((unused)))

static inline struct ibv_wc
expect_completion(struct ibv_cq *cq, enum ibv_wc_status status)
{
	struct ibv_wc completion;

	assert_int_equal(ibv_poll_cq(cq, 1, &completion), 1);
	assert_int_equal(completion.status, status);
	return completion;
}

static inline void
expect_no_completion(struct ibv_cq *cq)
{
	struct ibv_wc completion;

	assert_int_equal(ibv_poll_cq(cq, 1, &completion), 0);
}

static inline enum ibv_qp_state
state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr attributes;

	assert_int_equal(ibv_query_qp(qp, &attributes, IBV_QP_STATE, &creation), 0);
	return attributes.qp_state;
}

static inline bool
readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

static inline void
inject(const char *fault, const struct ibv_qp *qp)
{
	char command[64];

	snprintf(command, sizeof(command), "softib fault n1 %s %u", fault, qp->qp_num);
	assert_int_equal(system(command), 0);
}

#endif
