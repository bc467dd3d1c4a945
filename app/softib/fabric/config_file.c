/* SPDX-License-Identifier: BSD-3-Clause */
/* The fabric file's lines and sections. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <ini.h>

#include "config_parser.h"

#define BLANKS " \t\r\n"

bool
reject(struct parser *parser, const char *format, ...)
{
	char reason[CONFIG_ERROR_SIZE / 2];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	snprintf(parser->error, CONFIG_ERROR_SIZE, "%.200s:%u: %s", parser->file_name,
		 parser->line_number, reason);
	return false;
}

bool
was_set(const struct parser *parser, const char *key)
{
	for (unsigned int i = 0; i < parser->key_count; i++) {
		if (strcasecmp(parser->keys[i], key) == 0)
			return true;
	}
	return false;
}

static char *
trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	for (length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]) != NULL;
	     length--)
		text[length - 1] = '\0';
	return text;
}

static char *
unquote(char *text)
{
	const size_t length = strlen(text);

	if (length < 2 || (text[0] != '"' && text[0] != '\'') || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

static bool
begin_section(struct parser *parser, char *header)
{
	size_t length = strlen(header);
	char *title;

	if (header[length - 1] != ']')
		return reject(parser, "expected ']' at the end of '%s'", header);
	if (!finish_node(parser))
		return false;
	header[length - 1] = '\0';
	title = trim(header + 1);
	parser->key_count = 0;
	parser->node = NULL;
	parser->in_fabric = strcasecmp(title, "fabric") == 0;
	if (parser->in_fabric && parser->seen_fabric)
		return reject(parser, "[fabric] appears twice; merge its sections");
	parser->seen_fabric |= parser->in_fabric;
	if (parser->in_fabric)
		return true;
	if (strncasecmp(title, "node", 4) != 0 || !isblank((unsigned char)title[4]))
		return reject(parser, "unknown section [%s]; expected [fabric] or [node NAME]",
			      title);
	return begin_node(parser, unquote(trim(title + 4)));
}

static int
set_key(void *argument, const char *section __attribute__((unused)), const char *key,
	const char *written)
{
	struct parser *parser = argument;
	const char *value = unquote(strdupa(written));

	if (!parser->in_fabric && parser->node == NULL)
		return reject(parser,
			      "'%s' is outside a section; put [fabric] or [node NAME] above it",
			      key);
	if (was_set(parser, key))
		return reject(parser, "%s is set twice in this section; remove one", key);
	snprintf(parser->keys[parser->key_count++], NAME_SIZE, "%s", key);
	return parser->in_fabric ? set_fabric_key(parser, key, value)
				 : set_node_key(parser, key, value);
}

static bool
is_ascii(const char *text)
{
	while (*text != '\0' && isascii(*text))
		text++;
	return *text == '\0';
}

/*
 * inih never reports a section without keys, which is how a default node is written. It would also
 * join an indented line to the one before. So it is given only the key lines, trimmed.
 */
static char *
next_line(char *buffer, int room, void *argument)
{
	struct parser *parser = argument;
	ssize_t length;
	char *text;

	if (parser->error[0] != '\0' ||
	    (length = getline(&parser->line, &parser->line_room, parser->file)) < 0)
		return NULL;
	text = parser->line;
	if (parser->line_number++ == 0)
		text += byte_order_mark_length(text);
	buffer[0] = '\0';
	if (strlen(parser->line) != (size_t)length || strcspn(text, "\r") + 2 < strlen(text)) {
		reject(parser,
		       "this is not plain text; save the file as UTF-8, with LF or CRLF line ends");
		return NULL;
	}
	text[strcspn(text, ";#")] = '\0';
	text = trim(text);
	if (!is_ascii(text))
		reject(parser,
		       "'%s' has a character that is not ASCII, perhaps a no-break space; retype "
		       "it",
		       text);
	else if (text[0] == '[')
		begin_section(parser, text);
	else if (text[0] != '\0' && strchr(text, '=') == NULL)
		reject(parser, "expected KEY = VALUE or a [section], not '%s'", text);
	else if (snprintf(buffer, room, "%s", text) >= room)
		reject(parser, "the line is too long; the limit is %d characters", room - 1);
	return parser->error[0] == '\0' ? buffer : NULL;
}

bool
config_read(struct fabric_config *config, FILE *file, const char *name,
	    char error[CONFIG_ERROR_SIZE])
{
	struct parser parser = {.config = config, .file = file, .file_name = name, .error = error};
	int failed_line;

	config_default(config);
	config->node_count = 0;
	error[0] = '\0';
	failed_line = ini_parse_stream(next_line, &parser, set_key, &parser);
	if (ferror(file))
		reject(&parser, "cannot read: %s", strerror(errno));
	free(parser.line);
	if (error[0] != '\0' || !finish_node(&parser))
		return false;
	if (failed_line != 0) {
		parser.line_number = failed_line;
		return reject(&parser, "expected KEY = VALUE or a [section]");
	}
	if (config->node_count == 0)
		add_default_nodes(config);
	return finish_fabric(&parser);
}
