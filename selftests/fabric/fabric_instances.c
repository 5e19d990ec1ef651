// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest slow=latest-rxe
/* Open fabrics and domains, in the hints of fi_getinfo() and in its answers. */
#include "support/fabric_ends.h"

static struct fi_info *naming(uint64_t caps, struct fid_fabric *fabric, struct fid_domain *domain)
{
	struct fi_info *hints = fabric_hints(caps);

	hints->fabric_attr->fabric = fabric;
	hints->domain_attr->domain = domain;
	return hints;
}

/* Frees the hints. */
static struct fi_info *answer(struct fi_info *hints)
{
	struct fi_info *info;

	FI(fi_getinfo(FABRIC_API, NULL, NULL, 0, hints, &info));
	fi_freeinfo(hints);
	return info;
}

/* Whether every answer names these two. Frees the hints. */
static bool gives(struct fi_info *hints, struct fid_fabric *fabric, struct fid_domain *domain)
{
	struct fi_info *first = answer(hints);
	bool same = true;

	for (const struct fi_info *info = first; info; info = info->next)
		same &= info->fabric_attr->fabric == fabric && info->domain_attr->domain == domain;
	fi_freeinfo(first);
	return same;
}

static bool refuses(struct fi_info *hints)
{
	return fabric_ask(FABRIC_API, hints) == -FI_ENODATA;
}

TEST_F(ends, the_first_open_instance_is_reported)
{
	EXPECT_TRUE(gives(fabric_hints(FABRIC_CAPS), a.fabric, a.domain));
	end_close(&a);
	EXPECT_TRUE(gives(fabric_hints(FABRIC_CAPS), b.fabric, b.domain));
	end_close(&b);
	EXPECT_TRUE(gives(fabric_hints(FABRIC_CAPS), NULL, NULL));
}

TEST_F(ends, a_named_instance_restricts_the_answer)
{
	EXPECT_TRUE(gives(naming(FABRIC_CAPS, b.fabric, b.domain), b.fabric, b.domain));
	EXPECT_TRUE(gives(naming(FABRIC_CAPS, NULL, b.domain), b.fabric, b.domain));
	EXPECT_TRUE(gives(naming(FABRIC_CAPS, b.fabric, NULL), b.fabric, b.domain));
	EXPECT_TRUE(refuses(naming(FABRIC_CAPS, a.fabric, b.domain)));
}

TEST_F(ends, a_domain_belongs_to_its_interface)
{
	struct fi_info *hints = fabric_hints(FABRIC_CAPS), *info;
	struct fid_domain *loopback;

	/* The loopback interface has no RDMA device. */
	unsetenv("ONESIDED_LINK");
	hints->domain_attr->name = strdup("lo");
	info = answer(fi_dupinfo(hints));
	EXPECT_EQ(NULL, info->domain_attr->domain);
	FI(fi_domain(a.fabric, info, &loopback, NULL));
	EXPECT_TRUE(gives(fi_dupinfo(hints), a.fabric, loopback));
	EXPECT_STREQ("lo", answer(naming(FABRIC_CAPS, NULL, loopback))->domain_attr->name);
	hints->domain_attr->domain = a.domain;
	EXPECT_TRUE(refuses(hints));
	FI(fi_close(&loopback->fid));
}

/* To the provider, another's object is any that it did not open. */
TEST_F(ends, another_providers_instance_is_refused)
{
	struct fid_fabric fabric = { .fid.fclass = FI_CLASS_FABRIC };
	struct fid_domain domain = { .fid.fclass = FI_CLASS_DOMAIN };

	EXPECT_TRUE(refuses(naming(FI_MSG, &fabric, NULL)));
	EXPECT_TRUE(refuses(naming(FI_MSG, NULL, &domain)));
	EXPECT_TRUE(refuses(naming(FI_MSG, a.fabric, &domain)));
}

/* These are the steps of Open MPI 5.0.10 and later: first for messages, then for windows. */
TEST(a_domain_without_provider_keys_is_not_offered_for_rma)
{
	struct fi_info *hints = fabric_hints(FI_TAGGED), *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;

	hints->domain_attr->mr_mode = 0;
	info = answer(hints);
	FI(fi_fabric(info->fabric_attr, &fabric, NULL));
	FI(fi_domain(fabric, info, &domain, NULL));
	EXPECT_TRUE(gives(fabric_hints(FI_TAGGED), fabric, domain));
	EXPECT_TRUE(refuses(naming(FI_RMA, fabric, domain)));
	EXPECT_TRUE(refuses(naming(FI_ATOMIC, fabric, domain)));
	EXPECT_TRUE(gives(fabric_hints(FI_RMA), fabric, NULL));

	info = answer(naming(0, fabric, domain));
	EXPECT_EQ(FI_MSG | FI_TAGGED, info->caps & (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC));
	EXPECT_EQ(0, info->domain_attr->mr_mode);

	end_open(&c);
	EXPECT_EQ(c.domain, answer(fabric_hints(FI_RMA))->domain_attr->domain);
	end_close(&c);
	FI(fi_close(&domain->fid));
	FI(fi_close(&fabric->fid));
}

FABRIC_MAIN
