// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest slow=latest-rxe
/* What depends on the API version that a program asks for. fabric2 runs this on libfabric 2. */
#include <sys/param.h>

#include "support/fabric_ends.h"

#define NEWEST_API FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION)
/* Before 1.20, this member was the last. */
#define SHORT_ENTRY (offsetof(struct fi_cq_err_entry, err_data_size) + sizeof(size_t))
#define CANARY 0x5a

static void read_an_error(const struct end *end, struct fi_cq_err_entry *entry)
{
	struct fi_cq_tagged_entry success;
	struct fi_context context;

	FI(trecv_with(end, NULL, 0, ANY, 1, &context, 0));
	FI(fi_cancel(&end->ep->fid, &context));
	CHECK_EQ(-FI_EAVAIL, fi_cq_sread(end->rx, &success, 1, NULL, patience_ms()));
	/* Not fi_cq_readerr(), which from 1.20 sets src_addr before it calls the provider. */
	CHECK_EQ(1, end->rx->ops->readerr(end->rx, entry, 0));
	CHECK(entry->op_context == &context);
	CHECK_EQ(FI_ECANCELED, entry->err);
}

TEST_F(ends, an_older_callers_error_entry_is_not_overrun)
{
	union {
		struct fi_cq_err_entry entry;
		uint8_t bytes[2 * sizeof(struct fi_cq_err_entry)];
	} room;

	memset(&room, CANARY, sizeof(room));
	memset(&room, 0, SHORT_ENTRY);
	end_open(&c, .api = MIN(NEWEST_API, FI_VERSION(1, 19)));
	read_an_error(&c, &room.entry);
	for (size_t i = SHORT_ENTRY; i < sizeof(room); i++)
		ASSERT_EQ(CANARY, room.bytes[i]);
}

#if NEWEST_API >= FI_VERSION(1, 20)
TEST_F(ends, a_newer_callers_error_entry_names_no_source)
{
	struct fi_cq_err_entry entry = { 0 };

	end_open(&c, .api = FI_VERSION(1, 20));
	read_an_error(&c, &entry);
	EXPECT_EQ(FI_ADDR_NOTAVAIL, entry.src_addr);
}

TEST(an_older_caller_is_not_given_objects_that_write_longer_entries)
{
	struct fi_info *hints = fabric_hints(FABRIC_CAPS), *info;

	end_open(&c, .api = NEWEST_API);
	FI(fi_getinfo(FI_VERSION(1, 19), NULL, NULL, 0, hints, &info));
	EXPECT_EQ(NULL, info->fabric_attr->fabric);
	EXPECT_EQ(NULL, info->domain_attr->domain);
	hints->domain_attr->domain = c.domain;
	EXPECT_EQ(0, fabric_ask(FI_VERSION(1, 20), fi_dupinfo(hints)));
	EXPECT_EQ(-FI_ENODATA, fabric_ask(FI_VERSION(1, 19), hints));
	end_close(&c);
}

TEST(several_authorization_keys_are_refused_from_1_20)
{
	struct fi_info *hints = fabric_hints(FABRIC_CAPS);

	hints->domain_attr->max_ep_auth_key = 2;
	EXPECT_EQ(0, fabric_ask(FI_VERSION(1, 19), fi_dupinfo(hints)));
	EXPECT_EQ(-FI_ENODATA, fabric_ask(FI_VERSION(1, 20), hints));
}
#endif

#if NEWEST_API >= FI_VERSION(2, 0)
TEST(peer_groups_are_refused_from_2_0)
{
	struct fi_info *hints = fabric_hints(FABRIC_CAPS);

	EXPECT_EQ(0, fabric_ask(NEWEST_API, fi_dupinfo(hints)));
	hints->domain_attr->max_group_id = 1;
	EXPECT_EQ(0, fabric_ask(FI_VERSION(1, 22), fi_dupinfo(hints)));
	EXPECT_EQ(-FI_ENODATA, fabric_ask(FI_VERSION(2, 0), hints));
}
#endif

FABRIC_MAIN
