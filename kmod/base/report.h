/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing a netlink dump's messages. The first error sticks, so check only os_report_end(). */
#ifndef OS_BASE_REPORT_H
#define OS_BASE_REPORT_H

#include <linux/onesided_netlink.h>

struct os_report {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	const struct genl_family *family;
	u32 context;		/* the id that each message starts with */
	void *header;
	struct nlattr *nest;
	int err;
};

void os_report_begin(struct os_report *report, enum onesided_genl_cmd cmd);
/* Returns -EMSGSIZE, and leaves nothing of the message, if it did not fit. */
int os_report_end(struct os_report *report);
/* Only one nested attribute may be open at a time. */
void os_report_begin_nest(struct os_report *report, enum onesided_genl_attr type);
void os_report_end_nest(struct os_report *report);
void os_report_put(struct os_report *report, enum onesided_genl_attr type, const void *data,
		   size_t length);
void os_report_u64(struct os_report *report, enum onesided_genl_attr type, u64 value);

static inline void os_report_u32(struct os_report *report, enum onesided_genl_attr type, u32 value)
{
	os_report_put(report, type, &value, sizeof(value));
}

static inline void os_report_flag(struct os_report *report, enum onesided_genl_attr type, bool set)
{
	if (set)
		os_report_put(report, type, "", 0);
}

/* Reports how much of @limit is left. */
static inline void os_report_left(struct os_report *report, enum onesided_genl_attr type,
				  u64 limit, u64 used)
{
	os_report_u64(report, type, limit > used ? limit - used : 0);
}

#endif
