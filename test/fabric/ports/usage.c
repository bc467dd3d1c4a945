/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include <jansson.h>
#include <rte_malloc.h>

#include "usage.h"
#include "wait.h"

struct usage
usage_now(void)
{
	struct rte_malloc_socket_stats heap;

	require(rte_malloc_get_socket_stats(0, &heap) == 0);
	return (struct usage){
		.descriptors = count_entries("/proc/self/fd"),
		.threads = count_entries("/proc/self/task"),
		.dpdk_blocks = heap.alloc_count,
		.dpdk_bytes = heap.heap_allocsz_bytes,
	};
}

static json_t *
subject_status(void)
{
	FILE *output = popen("softib status --json", "r");
	json_t *fabric, *subject;

	require(output != NULL);
	fabric = json_loadf(output, 0, NULL);
	assert_int_equal(pclose(output), 0);
	subject = json_incref(json_object_get(json_object_get(fabric, "nodes"), "subject"));
	json_decref(fabric);
	require(subject != NULL);
	return subject;
}

void
expect_usage(const struct usage *before, const struct rte_mempool *pool)
{
	json_t *subject = subject_status(), *count;
	const struct usage after = usage_now();
	const char *rule;

	assert_int_equal(json_array_size(json_object_get(subject, "clients")), 0);
	json_object_foreach(json_object_get(subject, "violations"), rule, count)
		assert_int_equal(json_integer_value(count), 0);
	json_decref(subject);
	assert_int_equal(rte_mempool_avail_count(pool), pool->size);
	assert_int_equal(after.descriptors, before->descriptors);
	assert_int_equal(after.dpdk_blocks, before->dpdk_blocks);
	assert_int_equal(after.dpdk_bytes, before->dpdk_bytes);
	/* A thread that has been joined is listed for a moment longer. */
	wait_until(usage_now().threads <= before->threads);
}

void
softib(const char *format, ...)
{
	char command[128] = "softib ";
	const size_t used = strlen(command);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command + used, sizeof(command) - used, format, arguments);
	va_end(arguments);
	assert_int_equal(system(command), 0);
}

const char *
failed_call(void)
{
	static char name[32];
	json_t *subject = subject_status();
	const json_t *failed = json_object_get(json_object_get(subject, "setup_fault"), "failed");

	snprintf(name, sizeof(name), "%s", json_is_string(failed) ? json_string_value(failed) : "");
	json_decref(subject);
	return name;
}
