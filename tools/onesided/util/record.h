/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef RECORD_H
#define RECORD_H

#include <libmnl/libmnl.h>
#include <linux/onesided_netlink.h>
#include <onesided.h>

#include "quote.h"

/* The attributes of a netlink message, or those nested in one of them. */
struct record {
	unsigned int command;
	const void *attributes;
	size_t length;
};

/* The next attribute of a type, or NULL. With no previous one, the first. */
const struct nlattr *record_next(const struct record *record, int type,
				 const struct nlattr *previous);
const struct nlattr *record_find(const struct record *record, int type);
/* 0 if it is absent. */
uint64_t record_number(const struct record *record, int type);

/* Each takes NULL too, and gives 0 or an empty value. */
uint64_t attribute_number(const struct nlattr *attribute);
const char *attribute_address(const struct nlattr *attribute, char text[ONESIDED_ADDRESS_SIZE]);
const char *attribute_quoted(const struct nlattr *attribute, char text[QUOTED_SIZE]);

#endif /* RECORD_H */
