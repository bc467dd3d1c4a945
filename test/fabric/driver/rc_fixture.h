/* SPDX-License-Identifier: BSD-3-Clause */

/* The fixture in connected mode, with a connected-mode peer on the other adapter. */

#ifndef TEST_RC_FIXTURE_H
#define TEST_RC_FIXTURE_H

#include "fixture.h"
#include "rc_host.h"

#define LONGEST 65524
#define NEAR "ibdev=mlx5_0,"

extern struct rc_host *far;

/* A port with these further devargs, which takes chains. An MTU of 0 is "no wish". */
void rc_fixture_open(const char *devargs, uint16_t queues, uint16_t mtu);
int rc_tear_down(void **state);
#define rc_test(test) cmocka_unit_test_teardown(test, rc_tear_down)

/* The peer must answer CM messages while a test waits. */
#define serve_until(condition) wait_until(rc_host_serve(far) && (condition))

rte_pmd_ipoib_peer_t far_peer(unsigned int interface);
/* A handle whose connection is up, on queue 0. */
rte_pmd_ipoib_peer_t connected_peer(unsigned int interface);
struct rc_packet far_expect(const void *bytes, uint32_t len);
void far_send(struct rc_connection *connection, const void *bytes, uint32_t len);
/* Connects to the port as Linux does. */
struct rc_connection *far_connect(unsigned int interface);

#endif /* TEST_RC_FIXTURE_H */
