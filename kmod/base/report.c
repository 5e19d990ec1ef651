// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <net/genetlink.h>

#include "base/report.h"

void os_report_begin(struct os_report *report, enum onesided_genl_cmd cmd)
{
	report->header = genlmsg_put(report->skb, NETLINK_CB(report->cb->skb).portid,
				     report->cb->nlh->nlmsg_seq, report->family, NLM_F_MULTI, cmd);
	report->err = report->header ? 0 : -EMSGSIZE;
	os_report_u32(report, ONESIDED_A_CONTEXT, report->context);
}

int os_report_end(struct os_report *report)
{
	if (report->err)
		genlmsg_cancel(report->skb, report->header);
	else
		genlmsg_end(report->skb, report->header);
	return report->err;
}

void os_report_begin_nest(struct os_report *report, enum onesided_genl_attr type)
{
	report->nest = report->err ? NULL : nla_nest_start(report->skb, type);
	if (!report->nest)
		report->err = -EMSGSIZE;
}

void os_report_end_nest(struct os_report *report)
{
	if (report->nest)
		nla_nest_end(report->skb, report->nest);
}

void os_report_put(struct os_report *report, enum onesided_genl_attr type, const void *data,
		   size_t length)
{
	report->err = report->err ?: nla_put(report->skb, type, length, data);
}

void os_report_u64(struct os_report *report, enum onesided_genl_attr type, u64 value)
{
	report->err = report->err ?: nla_put_u64_64bit(report->skb, type, value, ONESIDED_A_PAD);
}
