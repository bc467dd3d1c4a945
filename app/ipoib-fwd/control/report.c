/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/report.h"

#include <stdarg.h>
#include <stdlib.h>

void
report_begin(struct report *report, const char *name)
{
	*report = (struct report){.name = name};
	report->out = open_memstream(&report->text, &report->size);
}

static void
write_json(struct report *report, json_t *value)
{
	if (value == NULL || report->out == NULL ||
	    json_dumpf(value, report->out, JSON_COMPACT) < 0)
		report->failed = true;
	json_decref(value);
}

void
report_add(struct report *report, json_t *row)
{
	if (report->out != NULL && report->rows++ == 0)
		fprintf(report->out, "{\"%s\":[", report->name);
	else if (report->out != NULL)
		fputc(',', report->out);
	write_json(report, row);
}

void
report_refuse(struct report *report, const char *format, ...)
{
	char text[CONFIG_MAX_LINE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	write_json(report, json_pack("{s:o}", "error", json_any_text(text)));
	if (report->out != NULL)
		fputc('\n', report->out);
	report->name = NULL;
}

char *
report_end(struct report *report, size_t *size)
{
	if (report->out == NULL)
		return NULL;
	if (report->name != NULL && !report->goes_on && report->rows == 0)
		fprintf(report->out, "{\"%s\":[", report->name);
	if (report->name != NULL && !report->goes_on)
		fputs("]}\n", report->out);
	report->failed |= ferror(report->out) != 0;
	if (fclose(report->out) != 0 || report->failed) {
		free(report->text);
		return NULL;
	}
	*size = report->size;
	return report->text;
}

json_t *
json_with(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

json_t *
json_with_item(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

json_t *
json_number_or_null(unsigned int number)
{
	return number != 0 ? json_integer(number) : json_null();
}

json_t *
json_any_text(const char *text)
{
	json_t *value = json_string(text);
	char copy[CONFIG_MAX_LINE];
	size_t size;

	if (value != NULL)
		return value;
	for (size = 0; size < sizeof(copy) && text[size] != '\0'; size++)
		copy[size] = (text[size] & 0x80) != 0 ? '?' : text[size];
	return json_stringn(copy, size);
}
