/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel's MAD rules, between two umad files on one port. KERNEL_CM_LID has cm = kernel. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmocka.h>
#include <infiniband/umad_cm.h>
#include <infiniband/umad_sa.h>

#include "common/kernel_mad.h"

#define CLASS UMAD_CLASS_CM
#define VERSION 2
#define FOREVER (-1)
#define LONG_MS 60000

static int client, server, client_agent, server_agent, lid, sm_lid;
static uint64_t storage[2048];
static struct ib_user_mad *const user = (void *)storage;
static struct umad_hdr *mad;

static int
claim(int fd, unsigned int method)
{
	long methods[16 / sizeof(long)] = {1L << method};

	return umad_register(fd, CLASS, VERSION, 0, methods);
}

static int
set_up(void **state __attribute__((unused)))
{
	umad_port_t port;

	assert_int_equal(umad_get_port(NULL, 0, &port), 0);
	lid = port.base_lid;
	sm_lid = port.sm_lid;
	umad_release_port(&port);
	client = umad_open_port(NULL, 0);
	server = umad_open_port(NULL, 0);
	client_agent = umad_register(client, CLASS, VERSION, 0, NULL);
	server_agent = claim(server, UMAD_METHOD_GET);
	mad = umad_get_mad(user);
	return client_agent < 0 || server_agent < 0;
}

static int
tear_down(void **state __attribute__((unused)))
{
	return umad_close_port(client) | umad_close_port(server);
}

#define CASE(name) static void name(void **state __attribute__((unused)))

static void
compose(unsigned int method, uint32_t tid)
{
	memset(storage, 0, sizeof(storage));
	*mad = (struct umad_hdr){UMAD_BASE_VERSION, CLASS, VERSION, method, .tid = htobe64(tid)};
	umad_set_addr(user, lid, 1, 0, UMAD_QKEY);
}

static int
request(unsigned int method, uint32_t tid, int timeout_ms, int retries)
{
	compose(method, tid);
	return umad_send(client, client_agent, user, sizeof(struct umad_packet), timeout_ms,
			 retries);
}

/* Returns the length, or a negative errno. */
static int
receive(int fd, int timeout_ms)
{
	int length = sizeof(storage) - umad_size();
	int agent = umad_recv(fd, user, &length, timeout_ms);

	return agent < 0 ? agent : length;
}

static void
respond(void)
{
	mad->method = UMAD_METHOD_GET_RESP;
	assert_int_equal(umad_send(server, server_agent, user, sizeof(struct umad_packet), 0, 0),
			 0);
}

CASE(a_response_arrives_once)
{
	assert_int_equal(request(UMAD_METHOD_GET, 7, LONG_MS, 0), 0);
	assert_int_equal(receive(server, FOREVER), 256);
	assert_int_equal(be16toh(user->addr.lid), lid);
	assert_int_not_equal(be64toh(mad->tid) >> 32, 0);
	respond();
	respond();
	assert_int_equal(receive(client, FOREVER), 256);
	assert_int_equal((uint32_t)be64toh(mad->tid), 7);
	assert_int_equal(receive(client, 0), -EAGAIN);
}

CASE(a_send_without_a_timeout_gets_no_response)
{
	assert_int_equal(request(UMAD_METHOD_GET, 7, 0, 0), 0);
	assert_int_equal(receive(server, FOREVER), 256);
	respond();
	assert_int_equal(receive(client, 0), -EAGAIN);
}

CASE(an_unanswered_request_is_repeated_and_then_fails)
{
	assert_int_equal(request(UMAD_METHOD_GET, 7, 5, 2), 0);
	assert_int_equal(receive(client, FOREVER), sizeof(*mad));
	assert_int_equal(umad_status(user), ETIMEDOUT);
	assert_int_equal((uint32_t)be64toh(mad->tid), 7);
	for (int copy = 0; copy < 3; copy++)
		assert_int_equal(receive(server, 0), 256);
	assert_int_equal(receive(server, 0), -EAGAIN);
}

CASE(an_unclaimed_set_is_refused)
{
	assert_int_equal(request(UMAD_METHOD_SET, 7, LONG_MS, 0), 0);
	assert_int_equal(receive(client, FOREVER), 256);
	assert_int_equal(be16toh(mad->status), UMAD_STATUS_ATTR_NOT_SUPPORTED);
}

CASE(bad_sends_fail_at_once)
{
	assert_int_equal(request(UMAD_METHOD_GET, 7, LONG_MS, 0), 0);
	assert_int_not_equal(request(UMAD_METHOD_GET, 7, LONG_MS, 0), 0);
	assert_int_equal(errno, EINVAL);
	compose(UMAD_METHOD_GET, 8);
	assert_int_not_equal(umad_send(client, client_agent, user, 257, 0, 0), 0);
	assert_int_equal(errno, EINVAL);
	mad->mgmt_class = UMAD_CLASS_SUBN_ADM;
	assert_int_not_equal(umad_send(client, client_agent, user,
				       offsetof(struct umad_sa_packet, data) - 1, 0, 0),
			     0);
	assert_int_equal(errno, EINVAL);
	assert_int_equal(umad_unregister(client, client_agent), 0);
	assert_int_not_equal(request(UMAD_METHOD_GET, 9, LONG_MS, 0), 0);
	assert_int_equal(errno, EIO);
}

CASE(bad_calls_fail_at_once)
{
	struct ib_user_mad_reg_req2 wide_oui = {.qpn = 1, .mgmt_class = CLASS, .oui = 1 << 24};

	assert_int_equal(ioctl(client, IB_USER_MAD_REGISTER_AGENT2, &wide_oui), -1);
	assert_int_equal(errno, EINVAL);
	assert_int_equal(ioctl(client, IB_USER_MAD_ENABLE_PKEY), -1);
	assert_int_equal(errno, EINVAL);
	assert_int_equal(read(client, storage, umad_size() - 1), -1);
	assert_int_equal(errno, EINVAL);
}

CASE(a_method_has_one_owner_on_a_port)
{
	assert_int_equal(claim(client, UMAD_METHOD_GET), -EPERM);
	assert_true(claim(client, UMAD_METHOD_SEND) >= 0);
	umad_close_port(server);
	assert_true(claim(client, UMAD_METHOD_GET) >= 0);
	server = umad_open_port(NULL, 0);
}

CASE(a_slow_reader_loses_nothing)
{
	const uint32_t count = 2000;

	for (uint32_t tid = 0; tid < count; tid++)
		assert_int_equal(request(UMAD_METHOD_GET, tid, 0, 0), 0);
	for (uint32_t tid = 0; tid < count; tid++) {
		assert_int_equal(receive(server, FOREVER), 256);
		assert_int_equal((uint32_t)be64toh(mad->tid), tid);
	}
}

static void
expect_held_back_past(uint32_t limit)
{
	for (uint32_t tid = 0; tid <= limit; tid++)
		assert_int_equal(request(UMAD_METHOD_GET, tid, LONG_MS, 0), 0);
	/* One that expects no response is not held back. */
	assert_int_equal(request(UMAD_METHOD_GET, 1000, 0, 0), 0);
	for (uint32_t tid = 0; tid <= limit; tid++) {
		assert_int_equal(receive(server, FOREVER), 256);
		assert_int_equal((uint32_t)be64toh(mad->tid), tid < limit ? tid : 1000);
	}
	mad->tid = htobe64(be64toh(mad->tid) - 1000);
	respond();
	assert_int_equal(receive(server, FOREVER), 256);
	assert_int_equal((uint32_t)be64toh(mad->tid), limit);
}

CASE(an_agent_has_only_so_many_open_requests)
{
	expect_held_back_past(128);
	client_agent = umad_register(client, 0, 0, 0, NULL);
	expect_held_back_past(128);
	client_agent = umad_register(client, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	expect_held_back_past(16);
}

CASE(a_table_too_long_for_the_buffer_stays_queued)
{
	int agent = umad_register(client, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
				  UMAD_RMPP_VERSION, NULL);
	int length = sizeof(struct umad_packet);

	compose(UMAD_SA_METHOD_GET_TABLE, 7);
	mad->mgmt_class = UMAD_CLASS_SUBN_ADM;
	mad->attr_id = htobe16(UMAD_SA_ATTR_NODE_REC);
	umad_set_addr(user, sm_lid, 1, 0, UMAD_QKEY);
	assert_int_equal(umad_send(client, agent, user, length, LONG_MS, 0), 0);
	assert_int_equal(umad_recv(client, user, &length, FOREVER), -ENOSPC);
	/* Four nodes, two for the SM and the switch, in records of 112 bytes. */
	assert_int_equal(length, offsetof(struct umad_sa_packet, data) + (size_t)7 * 112);
	assert_int_equal(receive(client, 0), length);
}

CASE(one_program_at_a_time_is_the_sm)
{
	char path[256];
	int first;

	assert_int_equal(umad_get_issm_path(NULL, 0, path, sizeof(path)), 0);
	first = open(path, O_RDWR | O_NONBLOCK);
	assert_true(first >= 0);
	assert_int_equal(open(path, O_RDWR | O_NONBLOCK), -1);
	assert_int_equal(errno, EAGAIN);
	close(first);
}

static void
send_cm_message(uint16_t attribute)
{
	compose(UMAD_METHOD_SEND, 7);
	mad->attr_id = htobe16(attribute);
	memcpy(mad + 1, "locaremo and more", 17);
	assert_int_equal(umad_send(client, client_agent, user, sizeof(struct umad_packet), 0, 0),
			 0);
}

CASE(the_kernels_cm_refuses_connections)
{
	const char *holder = getenv("KERNEL_CM_LID");

	assert_true(claim(server, UMAD_METHOD_SEND) >= 0);
	lid = holder != NULL ? (int)strtol(holder, NULL, 10) : 0;
	send_cm_message(UMAD_CM_ATTR_REP);
	send_cm_message(UMAD_CM_ATTR_REQ);
	assert_int_equal(receive(server, FOREVER), 256);
	assert_int_equal(be16toh(mad->attr_id), UMAD_CM_ATTR_REJ);
	assert_int_equal((uint32_t)be64toh(mad->tid), 7);
	assert_memory_equal(mad + 1, "\0\0\0\0loca\0\0\0\x08\0", 13);
	send_cm_message(UMAD_CM_ATTR_DREQ);
	assert_int_equal(receive(server, FOREVER), 256);
	assert_int_equal(be16toh(mad->attr_id), UMAD_CM_ATTR_DREP);
	assert_memory_equal(mad + 1, "remoloca\0", 9);
}

#define WITH_PORTS(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest cases[] = {
		WITH_PORTS(a_response_arrives_once),
		WITH_PORTS(a_send_without_a_timeout_gets_no_response),
		WITH_PORTS(an_unanswered_request_is_repeated_and_then_fails),
		WITH_PORTS(an_unclaimed_set_is_refused),
		WITH_PORTS(bad_sends_fail_at_once),
		WITH_PORTS(bad_calls_fail_at_once),
		WITH_PORTS(a_method_has_one_owner_on_a_port),
		WITH_PORTS(a_slow_reader_loses_nothing),
		WITH_PORTS(an_agent_has_only_so_many_open_requests),
		WITH_PORTS(a_table_too_long_for_the_buffer_stays_queued),
		WITH_PORTS(one_program_at_a_time_is_the_sm),
		WITH_PORTS(the_kernels_cm_refuses_connections),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
