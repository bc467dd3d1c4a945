/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that change something: mode, reload and capture. */

#include <stdlib.h>

#include "control/control.h"
#include "control/reload.h"
#include "control/request.h"
#include "datapath/capture.h"
#include "log.h"
#include "ports/monitor.h"

/* So that captures, which never time out, leave room for other clients. */
#define MAX_CAPTURES 8

void
command_mode(struct request *request, struct report *report)
{
	const struct iface *iface = request_iface(request, report);
	const char *mode = request->mode != NULL ? request->mode : "";
	const bool connected = strcasecmp(mode, "connected") == 0;
	int ret;

	if (iface == NULL)
		return;
	if (!connected && strcasecmp(mode, "datagram") != 0) {
		report_refuse(report, "expected the mode datagram or connected, found '%.80s'",
			      mode);
		return;
	}
	if (iface->framing != FRAMING_IPOIB) {
		report_refuse(report, "%s is an Ethernet interface, and only IPoIB has modes",
			      iface_name(iface));
		return;
	}
	ret = rte_pmd_ipoib_mode_set(iface->port->id, connected ? RTE_PMD_IPOIB_MODE_CONNECTED
								: RTE_PMD_IPOIB_MODE_DATAGRAM);
	if (ret < 0) {
		report_refuse(report, "%s keeps its mode: %s", iface_name(iface),
			      rte_pmd_ipoib_mode_strerror(ret));
		return;
	}
	/* The link address has changed, so this has it announced. */
	monitor_poll(request->control->gateway);
	report_add(report, report_iface_row(request->control->gateway, iface));
}

struct settling {
	struct pending_row pending;
	struct control *control;
};

static json_t *
reload_row(const struct control *control)
{
	const struct gateway *gateway = control->gateway;
	const struct plan *plan = gateway_plan(gateway);
	json_t *down = json_object();

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const char *reason = reload_down_reason(gateway, plan->listed[i]);

		if (reason != NULL)
			down = json_with(down, iface_name(plan->listed[i]), json_string(reason));
	}
	return json_pack("{s:o, s:i, s:i, s:o}", "file", json_any_text(control->config_path),
			 "interfaces", gateway->config->iface_count, "static_routes",
			 gateway->config->route_count, "down", down);
}

static json_t *
poll_settling(struct pending_row *pending)
{
	const struct control *control = container_of(pending, struct settling, pending)->control;

	return reload_settle(control->gateway) ? reload_row(control) : NULL;
}

/* The answer waits for the links that the reload has touched, to say which stay down. */
void
command_reload(struct request *request, struct report *report)
{
	struct control *control = request->control;
	struct settling *settling;

	if (control_reload(control) < 0) {
		report_refuse(report, "%s", log_last_failure());
		return;
	}
	settling = reload_settle(control->gateway) ? NULL : malloc(sizeof(*settling));
	if (settling == NULL) {
		report_add(report, reload_row(control));
		return;
	}
	settling->control = control;
	request_answer_later(request, report, &settling->pending, poll_settling);
}

struct stream {
	struct sequel sequel;
	struct capture *capture;
};

static const void *
next_packets(struct sequel *sequel, size_t *size)
{
	struct capture *capture = container_of(sequel, struct stream, sequel)->capture;

	return capture_is_live(capture) ? capture_read(capture, size) : NULL;
}

static void
free_stream(struct sequel *sequel)
{
	struct stream *stream = container_of(sequel, struct stream, sequel);

	capture_stop(stream->capture);
	free(stream);
}

static unsigned int
count_captures(const struct gateway *gateway)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < RTE_DIM(gateway->ports); i++)
		count += port_capture(&gateway->ports[i]) != NULL;
	return count;
}

void
command_capture(struct request *request, struct report *report)
{
	const struct iface *iface = request_iface(request, report);
	struct stream *stream;

	if (iface == NULL)
		return;
	if (port_capture(iface->port) != NULL ||
	    count_captures(request->control->gateway) == MAX_CAPTURES) {
		report_refuse(report,
			      "a device takes one capture at a time, and the gateway %d; end "
			      "another first",
			      MAX_CAPTURES);
		return;
	}
	stream = malloc(sizeof(*stream));
	if (stream != NULL)
		*stream = (struct stream){{next_packets, free_stream}, capture_start(iface)};
	if (stream == NULL || stream->capture == NULL) {
		free(stream);
		report_refuse(report, "out of memory");
		return;
	}
	request->sequel = &stream->sequel;
	report_add(report, json_pack("{s:s}", "interface", iface_name(iface)));
}
