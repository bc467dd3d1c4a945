/* SPDX-License-Identifier: BSD-3-Clause */

#include "capture.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "log.h"
#include "pcap_format.h"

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
	if (fwrite(copier->bytes, 1, used, copier->out) != used || fflush(copier->out) != 0)
		return log_failure("cannot write the capture: %s", strerror(errno));
	copier->size -= used;
	memmove(copier->bytes, copier->bytes + used, copier->size);
	return 0;
}

static int
watch_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

int
capture_copy(int fd, FILE *out, unsigned long limit)
{
	static struct copier copier;
	struct pollfd fds[] = {{fd, POLLIN, 0}, {watch_signals(), POLLIN, 0}};
	int ret = 0;

	copier.out = out;
	copier.limit = limit;
	log_line("capturing; Ctrl-C ends it");
	while (ret == 0 && !is_done(&copier) && fds[1].revents == 0 && poll(fds, 2, -1) > 0) {
		ssize_t size;

		if (fds[0].revents == 0)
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
	close(fds[1].fd);
	return ret;
}
