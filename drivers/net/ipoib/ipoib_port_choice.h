/* SPDX-License-Identifier: BSD-3-Clause */

/* Which physical port a vdev gets, from its devargs and EAL's -a and -b. */

#ifndef IPOIB_PORT_CHOICE_H
#define IPOIB_PORT_CHOICE_H

#include "control/discovery.h"
#include "ipoib_devargs.h"

/* Logs a failure under `name`. */
int ipoib_choose_port(const char *name, const struct ipoib_devargs *devargs,
		      struct ipoib_rdma_port *chosen);
/* The NUMA node for the port's memory: the adapter's if possible, or else SOCKET_ID_ANY. */
int ipoib_choose_socket(const char *name, const struct ipoib_rdma_port *port);

#endif /* IPOIB_PORT_CHOICE_H */
