/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/log_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_ring.h>

#include "dpdk_compat.h"
#include "log.h"

#define QUEUE_BYTES (256 << 10)
#define LCORE_LINES 256
#define FLUSH_PATIENCE_MS 1000
/* How soon the writer learns of lines that lcores had to drop. */
#define IDLE_MS 1000

/* The queue is a pipe, which takes a line whole or not at all. */
static int ends[2];
static int64_t unwritten; /* bytes */
static uint64_t dropped;

static union {
	struct rte_ring ring;
	uint8_t bytes[sizeof(struct rte_ring) + LCORE_LINES * sizeof(struct log_text)];
} from_lcores;

RTE_INIT(init_lcore_ring)
{
	rte_ring_init(&from_lcores.ring, "log", LCORE_LINES, RING_F_SC_DEQ);
}

static void
enqueue(const char *text, size_t size)
{
	for (size_t part; size > 0; text += part, size -= part) {
		part = RTE_MIN(size, (size_t)PIPE_BUF);
		__atomic_fetch_add(&unwritten, part, __ATOMIC_RELAXED);
		if (write(ends[1], text, part) >= 0)
			continue;
		__atomic_fetch_sub(&unwritten, part, __ATOMIC_RELAXED);
		for (size_t i = 0; i < part; i++)
			__atomic_fetch_add(&dropped, text[i] == '\n', __ATOMIC_RELAXED);
	}
}

/* Not through stdio, whose lock exit() would wait for. */
static void
write_out(const char *text, size_t size)
{
	while (size > 0) {
		const ssize_t written = write(STDERR_FILENO, text, size);

		if (written >= 0) {
			text += written;
			size -= written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
		} else if (errno != EINTR) {
			return;
		}
	}
}

static thread_result_t
run(void *context __rte_unused)
{
	char text[PIPE_BUF];
	uint64_t told = 0;

	for (;;) {
		const ssize_t size = read(ends[0], text, sizeof(text));
		const uint64_t lost = log_dropped_lines() - told;

		if (size > 0) {
			write_out(text, size);
			__atomic_fetch_sub(&unwritten, size, __ATOMIC_RELAXED);
		} else if (lost > 0) {
			log_line("%" PRIu64 " lines of this log were dropped, because they came "
				 "faster than it was read",
				 lost);
			told += lost;
		} else {
			poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, IDLE_MS);
		}
	}
	return 0;
}

void
log_queue_flush(void)
{
	int64_t least = INT64_MAX, left;
	int waited_ms = 0;

	while ((left = __atomic_load_n(&unwritten, __ATOMIC_RELAXED)) > 0 &&
	       waited_ms < FLUSH_PATIENCE_MS) {
		waited_ms = left < least ? 0 : waited_ms + 1;
		least = RTE_MIN(least, left);
		rte_delay_us_sleep(US_PER_S / MS_PER_S);
	}
}

int
log_queue_start(void)
{
	pthread_t thread;
	int ret = pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0 ? -errno : 0;

	if (ret == 0)
		ret = control_thread_create(&thread, "fwd-log", run, NULL);
	if (ret != 0)
		return log_failure("cannot start the log's thread: %s", strerror(-ret));
	pthread_detach(thread);
	/* A user who is out of pipe memory keeps the usual 64 KiB. */
	fcntl(ends[1], F_SETPIPE_SZ, QUEUE_BYTES);
	atexit(log_queue_flush);
	__atomic_store_n(&log_sink, enqueue, __ATOMIC_RELEASE);
	return 0;
}

uint64_t
log_dropped_lines(void)
{
	return __atomic_load_n(&dropped, __ATOMIC_RELAXED);
}

void
log_from_lcore(const char *format, ...)
{
	struct log_text line;
	va_list args;

	va_start(args, format);
	vsnprintf(line.text, sizeof(line.text), format, args);
	va_end(args);
	if (rte_ring_mp_enqueue_elem(&from_lcores.ring, &line, sizeof(line)) != 0)
		__atomic_fetch_add(&dropped, 1, __ATOMIC_RELAXED);
}

bool
log_take_from_lcores(struct log_text *line)
{
	return rte_ring_sc_dequeue_elem(&from_lcores.ring, line, sizeof(*line)) == 0;
}
