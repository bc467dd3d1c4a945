/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the softib command can ask of the fabric. A request is a JSON array of words, and the reply
 * an object, which has "error" on failure. None waits: the command polls "progress" instead.
 */
#ifndef SOFTIB_CONTROL_H
#define SOFTIB_CONTROL_H

#include <jansson.h>

#include "fabric.h"

/* May keep the request's descriptor, and then sets it to -1. */
json_t *control_execute(struct fabric *fabric, struct message *request);

json_t *status_describe(struct fabric *fabric);

#endif
