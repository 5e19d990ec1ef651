// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is shown of each kind of object. One table serves both text and JSON. */
#include <inttypes.h>

#include "fields.h"
#include "size.h"

enum form {
	NUMBER,
	BYTES,
	TAG,
	FLAG,
	STATE,
	ADDRESS,
	STRING,
	/* These two repeat. */
	NUMBERS,
	STRINGS,
};

struct field {
	const char *name;
	int attribute;
	enum form form;
};

/* The first field of each names the object. */
static const struct field context_fields[] = {
	{ "context", ONESIDED_A_CONTEXT, NUMBER },
	{ "pid", ONESIDED_A_PID, NUMBER },
	{ "process", ONESIDED_A_COMM, STRING },
	{ "uid", ONESIDED_A_UID, NUMBER },
	{ "region_count", ONESIDED_A_REGIONS, NUMBER },
	{ "keys", ONESIDED_A_KEYS, NUMBER },
	{ "pinned", ONESIDED_A_PINNED, BYTES },
	{ "user_pinned", ONESIDED_A_USER_PINNED, BYTES },
	{ "pin_limit", ONESIDED_A_PIN_LIMIT, BYTES },
	{ "messages", ONESIDED_A_MESSAGES, NUMBER },
	{ 0 },
};

static const struct field message_fields[] = {
	{ "message_from", ONESIDED_A_HANDLE, NUMBER },
	{ "space", ONESIDED_A_SPACE, NUMBER },
	{ "tag", ONESIDED_A_TAG, TAG },
	{ "length", ONESIDED_A_LENGTH, BYTES },
	{ 0 },
};

static const struct field listener_fields[] = {
	{ "listener", ONESIDED_A_HANDLE, NUMBER },
	{ "address", ONESIDED_A_ADDRESS, ADDRESS },
	{ 0 },
};

static const struct field peer_fields[] = {
	{ "peer", ONESIDED_A_HANDLE, NUMBER },
	{ "address", ONESIDED_A_ADDRESS, ADDRESS },
	{ "state", ONESIDED_A_STATE, STATE },
	{ "mirror", ONESIDED_A_MIRROR, FLAG },
	{ "link", ONESIDED_A_LINK, STRING },
	{ "device", ONESIDED_A_DEVICE, STRING },
	{ "bytes_out", ONESIDED_A_BYTES_OUT, BYTES },
	{ "bytes_in", ONESIDED_A_BYTES_IN, BYTES },
	{ "operations", ONESIDED_A_OPERATIONS, NUMBER },
	{ "errors", ONESIDED_A_ERRORS, NUMBER },
	{ "frames_out", ONESIDED_A_FRAMES_OUT, NUMBER },
	{ "frames_in", ONESIDED_A_FRAMES_IN, NUMBER },
	{ "frame_credits", ONESIDED_A_FRAME_CREDITS, NUMBER },
	{ "notify_credits", ONESIDED_A_NOTIFY_CREDITS, NUMBER },
	{ "envelope_credits", ONESIDED_A_ENVELOPE_CREDITS, NUMBER },
	{ "byte_credits", ONESIDED_A_BYTE_CREDITS, BYTES },
	{ "messages", ONESIDED_A_MESSAGES, NUMBER },
	{ "silent_ms", ONESIDED_A_SILENT_MS, NUMBER },
	{ 0 },
};

static const struct field queue_fields[] = {
	{ "queue", ONESIDED_A_HANDLE, NUMBER },
	{ "depth", ONESIDED_A_DEPTH, NUMBER },
	{ "pending", ONESIDED_A_PENDING, NUMBER },
	{ "recv_depth", ONESIDED_A_RECV_DEPTH, NUMBER },
	{ "recv_pending", ONESIDED_A_RECV_PENDING, NUMBER },
	{ 0 },
};

static const struct field region_fields[] = {
	{ "region", ONESIDED_A_HANDLE, NUMBER },
	{ "length", ONESIDED_A_LENGTH, BYTES },
	{ "pinned", ONESIDED_A_PINNED, BYTES },
	{ "read_only", ONESIDED_A_READ_ONLY, FLAG },
	{ "keys", ONESIDED_A_KEYS, NUMBER },
	{ "names", ONESIDED_A_NAME, STRINGS },
	{ 0 },
};

static const struct field lock_fields[] = {
	{ "lock_in_region", ONESIDED_A_HANDLE, NUMBER },
	{ "offset", ONESIDED_A_OFFSET, NUMBER },
	{ "shared", ONESIDED_A_SHARED, FLAG },
	{ "in_doubt", ONESIDED_A_IN_DOUBT, FLAG },
	{ "holder_count", ONESIDED_A_HOLDERS, NUMBER },
	{ "holders", ONESIDED_A_HOLDER, NUMBERS },
	{ "waiter_count", ONESIDED_A_WAITERS, NUMBER },
	{ "waiters", ONESIDED_A_WAITER, NUMBERS },
	{ 0 },
};

static const struct field *const fields_of[] = {
	[ONESIDED_CMD_CONTEXT] = context_fields, [ONESIDED_CMD_LISTENER] = listener_fields,
	[ONESIDED_CMD_PEER] = peer_fields,	 [ONESIDED_CMD_QUEUE] = queue_fields,
	[ONESIDED_CMD_REGION] = region_fields,	 [ONESIDED_CMD_LOCK] = lock_fields,
};

static const char *state_name(uint64_t state)
{
	static const char *const names[] = {
		[ONESIDED_STATE_DIALLING] = "dialling",
		[ONESIDED_STATE_GREETING] = "greeting",
		[ONESIDED_STATE_UP] = "up",
		[ONESIDED_STATE_CLOSING] = "closing",
	};

	return state < MNL_ARRAY_SIZE(names) ? names[state] : "unknown";
}

/* JSON holds a name as the text shows it, so it is still harmless once decoded. */
static void write_quoted(FILE *out, const char *quoted, bool json)
{
	for (; *quoted; quoted++) {
		if (json && *quoted == '\\')
			fputc('\\', out);
		fputc(*quoted, out);
	}
}

static void write_value(FILE *out, enum form form, const struct nlattr *attribute, bool json)
{
	const uint64_t number = attribute_number(attribute);
	const char *mark = json ? "\"" : "";
	char text[QUOTED_SIZE];

	if (form == STRING || form == STRINGS)
		write_quoted(out, attribute_quoted(attribute, text), json);
	else if (form == ADDRESS)
		fprintf(out, "%s%s%s", mark, attribute_address(attribute, text), mark);
	else if (form == STATE)
		fprintf(out, "%s%s%s", mark, state_name(number), mark);
	else if (form == TAG) /* Many readers of JSON would round a number of 64 bits. */
		fprintf(out, "%s0x%" PRIx64 "%s", mark, number, mark);
	else if (form == BYTES && !json)
		fputs(size_text((double)number, text), out);
	else
		fprintf(out, "%" PRIu64, number);
}

static void write_values(FILE *out, const struct record *record, const struct field *field,
			 bool json)
{
	const struct nlattr *each = record_find(record, field->attribute);

	while (each) {
		write_value(out, field->form, each, json);
		each = record_next(record, field->attribute, each);
		if (each)
			fputc(json ? ',' : ' ', out);
	}
}

static void write_members(FILE *out, const struct record *record, const struct field *fields)
{
	for (const struct field *field = fields; field->name; field++) {
		const struct nlattr *attribute = record_find(record, field->attribute);

		fprintf(out, "%s\"%s\":", field == fields ? "" : ",", field->name);
		if (field->form == FLAG) {
			fputs(attribute ? "true" : "false", out);
		} else if (field->form == NUMBERS || field->form == STRINGS) {
			fputc('[', out);
			write_values(out, record, field, true);
			fputc(']', out);
		} else if (attribute) {
			write_value(out, field->form, attribute, true);
		} else {
			fputs("null", out);
		}
	}
}

static void write_line(FILE *out, const struct record *record, const struct field *fields)
{
	const char *separator = fields == context_fields ? "" : "  ";

	for (const struct field *field = fields; field->name; field++) {
		if (!record_find(record, field->attribute))
			continue;
		fputs(separator, out);
		separator = field == fields ? ": " : ", ";
		for (const char *letter = field->name; *letter; letter++)
			fputc(*letter == '_' ? ' ' : *letter, out);
		if (field->form != FLAG) {
			fputc(' ', out);
			write_values(out, record, field, false);
		}
	}
	fputc('\n', out);
}

static void write_unexpected(FILE *out, const struct record *context, bool json)
{
	const struct nlattr *each = NULL;
	const char *separator = "";

	if (json)
		fputs(",\"unexpected\":[", out);
	while ((each = record_next(context, ONESIDED_A_UNEXPECTED, each))) {
		const struct record message = { .attributes = mnl_attr_get_payload(each),
						.length = mnl_attr_get_payload_len(each) };

		if (json) {
			fprintf(out, "%s\n{", separator);
			write_members(out, &message, message_fields);
			fputc('}', out);
			separator = ",";
		} else {
			write_line(out, &message, message_fields);
		}
	}
	if (json)
		fputc(']', out);
}

void fields_write(FILE *out, const struct record *record, bool json)
{
	if (json)
		write_members(out, record, fields_of[record->command]);
	else
		write_line(out, record, fields_of[record->command]);
	if (record->command == ONESIDED_CMD_CONTEXT)
		write_unexpected(out, record, json);
}
