/* SPDX-License-Identifier: BSD-3-Clause */

#include "capture.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "log.h"
#include "pcap_format.h"

/* Bounds the delay of a signal that comes just before poll(). */
#define LONGEST_POLL_MS 200

static volatile sig_atomic_t interrupted;

struct copier {
	FILE *out;
	unsigned long limit;
	unsigned long packets;
	bool has_header;
	size_t size;
	char bytes[4 * PCAP_SNAP_LENGTH];
};

static bool
is_done(const struct copier *copier)
{
	return copier->limit != 0 && copier->packets == copier->limit;
}

/* Not through stdio, which would go on waiting for a reader after a signal. */
static int
write_out(int fd, const char *bytes, size_t size)
{
	while (size > 0) {
		const ssize_t written = write(fd, bytes, size);

		if (written < 0)
			return errno == EINTR ? 0 : -1;
		bytes += written;
		size -= written;
		if (interrupted)
			break;
	}
	return 0;
}

/* Writes what is complete, and keeps the rest. */
static int
write_records(struct copier *copier)
{
	struct pcap_record record;
	size_t used = 0;

	if (!copier->has_header && copier->size >= sizeof(struct pcap_header)) {
		copier->has_header = true;
		used = sizeof(struct pcap_header);
	}
	while (copier->has_header && !is_done(copier) && used + sizeof(record) <= copier->size) {
		memcpy(&record, copier->bytes + used, sizeof(record));
		if (record.captured > PCAP_SNAP_LENGTH)
			return log_failure("the gateway's stream is damaged");
		if (used + sizeof(record) + record.captured > copier->size)
			break;
		used += sizeof(record) + record.captured;
		copier->packets++;
	}
	if (write_out(fileno(copier->out), copier->bytes, used) < 0)
		return log_failure("cannot write the capture: %s", strerror(errno));
	copier->size -= used;
	memmove(copier->bytes, copier->bytes + used, copier->size);
	return 0;
}

static void
on_signal(int signal __attribute__((unused)))
{
	interrupted = 1;
}

int
capture_copy(int fd, FILE *out, unsigned long limit)
{
	static struct copier copier;
	const struct sigaction action = {.sa_handler = on_signal};
	int ret = 0;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	copier.out = out;
	copier.limit = limit;
	log_line("capturing; Ctrl-C ends it");
	while (ret == 0 && !is_done(&copier) && !interrupted) {
		ssize_t size;

		if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, LONGEST_POLL_MS) <= 0)
			continue;
		size = read(fd, copier.bytes + copier.size, sizeof(copier.bytes) - copier.size);
		if (size <= 0) {
			ret = log_failure("the gateway ended the capture: it has stopped, or a "
					  "reload or a lost adapter took the interface");
		} else {
			copier.size += size;
			ret = write_records(&copier);
		}
	}
	log_line("%lu packets captured", copier.packets);
	return ret;
}
