// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Values out of netlink attributes. */
#include <string.h>

#include "record.h"

const struct nlattr *record_next(const struct record *record, int type,
				 const struct nlattr *previous)
{
	const char *end = (const char *)record->attributes + record->length;
	const struct nlattr *each = previous ? mnl_attr_next(previous) : record->attributes;

	for (; mnl_attr_ok(each, end - (const char *)each); each = mnl_attr_next(each))
		if (mnl_attr_get_type(each) == type)
			return each;
	return NULL;
}

const struct nlattr *record_find(const struct record *record, int type)
{
	return record_next(record, type, NULL);
}

uint64_t record_number(const struct record *record, int type)
{
	return attribute_number(record_find(record, type));
}

uint64_t attribute_number(const struct nlattr *attribute)
{
	switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
	case sizeof(uint16_t):
		return mnl_attr_get_u16(attribute);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attribute);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attribute);
	default:
		return 0;
	}
}

const char *attribute_address(const struct nlattr *attribute, char text[ONESIDED_ADDRESS_SIZE])
{
	*text = '\0';
	if (attribute && mnl_attr_get_payload_len(attribute) >= sizeof(struct onesided_address))
		onesided_address_text(mnl_attr_get_payload(attribute), text);
	return text;
}

const char *attribute_quoted(const struct nlattr *attribute, char text[QUOTED_SIZE])
{
	const char *bytes;
	size_t length;

	if (!attribute)
		return quote("", 0, text);
	bytes = mnl_attr_get_payload(attribute);
	length = mnl_attr_get_payload_len(attribute);
	/* A published name may hold NULs, and the other strings end at one. */
	if (mnl_attr_get_type(attribute) != ONESIDED_A_NAME)
		length = strnlen(bytes, length);
	return quote(bytes, length, text);
}
