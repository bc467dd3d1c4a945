/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_NOTIFY_H
#define FWD_CONTROL_NOTIFY_H

/* The gateway's state for systemd, as in sd_notify(3). These do nothing if systemd did not ask. */

void notify_systemd(const char *state);
void notify_systemd_of_reload(void);

#endif /* FWD_CONTROL_NOTIFY_H */
