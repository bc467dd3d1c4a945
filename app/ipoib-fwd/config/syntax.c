/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * inih splits keys from values, but it is fed cleaned lines. On its own it would cut a long line
 * in two, join an indented line to the one before, and keep quiet about empty or repeated sections.
 */

#include "config/syntax.h"

#include <ctype.h>
#include <ini.h>
#include <stdarg.h>
#include <string.h>

#include <rte_string_fns.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
	FILE *file;
	const struct syntax_handlers *handlers;
	void *context;
	struct config_error *error;
	int status;
	size_t bytes_read;
	unsigned int line;
	size_t length;
	char text[CONFIG_MAX_LINE + 1];
};

void
config_error_set(struct config_error *error, unsigned int line, const char *format, ...)
{
	va_list args;

	error->line = line;
	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
}

/* Gives '\n' for each of LF, CRLF and CR. */
static int
next_byte(struct reader *r)
{
	int c = getc_unlocked(r->file);

	r->bytes_read++;
	if (c != '\r')
		return c;
	c = getc_unlocked(r->file);
	if (c != '\n')
		ungetc(c, r->file);
	return '\n';
}

static bool
remove_suffix(struct reader *r, const char *suffix)
{
	size_t size = strlen(suffix);

	if (r->length < size || memcmp(r->text + r->length - size, suffix, size) != 0)
		return false;
	r->length -= size;
	return true;
}

static bool
at_word_start(const struct reader *r)
{
	return r->length == 0 || r->text[r->length - 1] == ' ';
}

/* Adds a byte to the line. Indentation goes, and any run of blanks becomes one space. */
static int
append(struct reader *r, int c)
{
	if (iscntrl(c) && !isspace(c))
		return config_mistake(r->error, r->line,
				      "expected text, found the control character 0x%02x", c);
	if (r->length == CONFIG_MAX_LINE && isspace(c))
		return 0;
	if (r->length == CONFIG_MAX_LINE)
		return config_mistake(r->error, r->line, "expected a line of at most %d characters",
				      CONFIG_MAX_LINE);
	r->text[r->length++] = c;
	if (isgraph(c))
		return 0;
	remove_suffix(r, BYTE_ORDER_MARK);
	if (isspace(c))
		r->length--;
	else if (!remove_suffix(r, NO_BREAK_SPACE))
		return 0;
	if (!at_word_start(r))
		r->text[r->length++] = ' ';
	return 0;
}

/* Leaves the next line in r->text, without its comment. */
static int
read_line(struct reader *r)
{
	bool in_comment = false;
	int c;

	r->line++;
	r->length = 0;
	do {
		c = next_byte(r);
		if (r->bytes_read > (size_t)CONFIG_MAX_FILE_MIB << 20)
			return config_mistake(r->error, r->line,
					      "expected a file of at most %d MiB",
					      CONFIG_MAX_FILE_MIB);
		if (c == '\0')
			return config_mistake(r->error, r->line,
					      "expected text, found a zero byte; "
					      "if the file is UTF-16, save it as UTF-8");
		/* Inside a word these are not comments, because devargs may contain them. */
		in_comment |= (c == ';' || c == '#') && at_word_start(r);
		if (c != EOF && !in_comment && append(r, c) < 0)
			return -EINVAL;
	} while (c != EOF && c != '\n');
	if (ferror(r->file))
		return config_mistake(r->error, r->line, "cannot read: %s", strerror(errno));
	remove_suffix(r, " ");
	r->text[r->length] = '\0';
	return 0;
}

static int
announce_section(struct reader *r)
{
	if (!remove_suffix(r, "]"))
		return config_mistake(r->error, r->line,
				      "expected a line of the form [SECTION], found '%.80s'",
				      r->text);
	remove_suffix(r, " ");
	r->text[r->length] = '\0';
	return r->handlers->section(r->context, r->line, r->text + 1 + (r->text[1] == ' '));
}

/* Gives inih the next line that should hold a key. */
static char *
feed_inih(char *buffer, int size, void *reader)
{
	struct reader *r = reader;

	while (r->status == 0 && !feof(r->file)) {
		r->status = read_line(r);
		if (r->status < 0 || r->length == 0)
			continue;
		if (r->text[0] == '[') {
			r->status = announce_section(r);
			continue;
		}
		rte_strlcpy(buffer, r->text, size);
		/* Stands unless inih finds a key in the line and calls on_key(). */
		r->status =
			config_mistake(r->error, r->line,
				       "expected KEY = VALUE or [SECTION], found '%.80s'", r->text);
		return buffer;
	}
	return NULL;
}

static int
on_key(void *reader, const char *section, const char *key, const char *value)
{
	struct reader *r = reader;
	size_t length = strlen(value);

	(void)section;
	if (length >= 2 && strchr("\"'", value[0]) != NULL && value[length - 1] == value[0]) {
		value++;
		length -= 2;
	}
	memcpy(r->text, value, length);
	r->text[length] = '\0';
	r->status = r->handlers->key(r->context, r->line, key, r->text);
	return r->status == 0;
}

int
syntax_read(FILE *file, const struct syntax_handlers *handlers, void *context,
	    struct config_error *error)
{
	struct reader r = {.file = file, .handlers = handlers, .context = context, .error = error};

	ini_max_line = sizeof(r.text);
	if (ini_parse_stream(feed_inih, &r, on_key, &r) < 0)
		return config_mistake(error, r.line, "out of memory");
	return r.status;
}
