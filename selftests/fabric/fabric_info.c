// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest slow=latest-rxe
/* What the provider claims and refuses, its settings, and the rules for its objects. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include "support/fabric_ends.h"

TEST(it_claims_what_mpi_needs_and_no_primary_capability_unasked)
{
	struct fi_info *hints = fabric_hints(FI_TAGGED | FI_DIRECTED_RECV), *info;

	hints->domain_attr->mr_mode = 0;
	hints->domain_attr->cq_data_size = 4;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	FI(fi_getinfo(FI_VERSION(1, 5), NULL, NULL, 0, hints, &info));
	EXPECT_EQ(FI_TAGGED | FI_DIRECTED_RECV | FI_SEND | FI_RECV | FI_FENCE | FI_LOCAL_COMM |
			  FI_REMOTE_COMM,
		  info->caps);
	EXPECT_EQ(FI_CONTEXT, info->mode);
	EXPECT_EQ(0, info->domain_attr->mr_mode);
	EXPECT_EQ(-FI_ENODATA, fi_getinfo(FI_VERSION(1, 4), NULL, NULL, 0, hints, &info));
	FI(fi_getinfo(FABRIC_API, NULL, NULL, 0, NULL, &info));
	EXPECT_STREQ("onesided", info->fabric_attr->prov_name);
	EXPECT_STREQ(rig_variable("GUEST_NETDEV"), info->domain_attr->name);
	EXPECT_EQ(FABRIC_CAPS, info->caps & FABRIC_CAPS);
	EXPECT_EQ(FI_EP_RDM, info->ep_attr->type);
	EXPECT_EQ(FI_THREAD_SAFE, info->domain_attr->threading);
	EXPECT_EQ(FI_PROGRESS_AUTO, info->domain_attr->data_progress);
	EXPECT_EQ(FI_RM_ENABLED, info->domain_attr->resource_mgmt);
}

#define REFUSES(member, value)                                         \
	do {                                                           \
		struct fi_info *hints = fabric_hints(FABRIC_CAPS);     \
                                                                       \
		hints->member = value;                                 \
		EXPECT_EQ(-FI_ENODATA, fabric_ask(FABRIC_API, hints)); \
	} while (0)

TEST(it_refuses_what_it_cannot_do)
{
	EXPECT_EQ(0, fabric_ask(FABRIC_API, fabric_hints(FABRIC_CAPS)));
	REFUSES(caps, FI_MSG | FI_SOURCE);
	REFUSES(caps, FI_MSG | FI_MULTI_RECV);
	REFUSES(caps, FI_RMA | FI_RMA_EVENT);
	REFUSES(caps, FI_MSG | FI_TRIGGER);
	REFUSES(caps, FI_MSG | FI_HMEM);
	REFUSES(addr_format, FI_SOCKADDR_IN);
	REFUSES(ep_attr->type, FI_EP_MSG);
	REFUSES(ep_attr->type, FI_EP_DGRAM);
	REFUSES(ep_attr->tx_ctx_cnt, FI_SHARED_CONTEXT);
	REFUSES(ep_attr->max_msg_size, SIZE_MAX);
	REFUSES(tx_attr->iov_limit, 2);
	REFUSES(tx_attr->inject_size, 2049);
	REFUSES(tx_attr->msg_order, FI_ORDER_RAW);
	REFUSES(rx_attr->comp_order, FI_ORDER_SAS);
	REFUSES(domain_attr->cq_data_size, 8);
	REFUSES(domain_attr->mr_mode, FI_MR_ALLOCATED);
	REFUSES(domain_attr->name, strdup("absent0"));
}

TEST(without_the_device_it_says_no_data_quickly_and_silently)
{
	const int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO), said = memfd_create("", 0);
	int64_t took;
	int ret;

	CHECK(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(!mount("none", "/dev", "tmpfs", 0, NULL));
	fflush(NULL);
	CHECK(dup2(said, STDOUT_FILENO) >= 0 && dup2(said, STDERR_FILENO) >= 0);
	took = -now_ms();
	ret = fabric_ask(FABRIC_API, fabric_hints(FABRIC_CAPS));
	took += now_ms();
	fflush(NULL);
	CHECK(dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0);
	EXPECT_EQ(-FI_ENODATA, ret);
	EXPECT_EQ(0, lseek(said, 0, SEEK_END));
	EXPECT_LT(took, DEFAULT_DEADLINE_MS / 2);
}

TEST(the_interface_is_taken_as_people_type_it)
{
	const char *name = rig_variable("GUEST_NETDEV");
	char padded[64];

	snprintf(padded, sizeof(padded), " \t%s \r\n", name);
	for (const char **text = (const char *[]){ name, padded, "", " \r\n", NULL }; *text;
	     text++) {
		struct fi_info *info;

		setenv("FI_ONESIDED_IFACE", *text, 1);
		FI(fi_getinfo(FABRIC_API, NULL, NULL, 0, NULL, &info));
		EXPECT_STREQ(name, info->domain_attr->name);
	}
	setenv("FI_ONESIDED_IFACE", "absent0", 1);
	EXPECT_EQ(-FI_ENODATA, fabric_ask(FABRIC_API, NULL));
	setenv("FI_ONESIDED_IFACE", "a-name-that-is-longer-than-any-interface's", 1);
	EXPECT_EQ(-FI_ENODATA, fabric_ask(FABRIC_API, NULL));
}

static void check_deadlines(const char *const *texts, int expected)
{
	for (; *texts; texts++) {
		struct fid_domain *domain;
		int ret;

		setenv("FI_ONESIDED_DEADLINE", *texts, 1);
		ret = fi_domain(a.fabric, a.info, &domain, NULL);
		if (ret != expected)
			FAIL("a deadline of '%s' gave %d", *texts, ret);
		if (!ret)
			FI(fi_close(&domain->fid));
	}
}

TEST_F(ends, the_deadline_is_taken_as_people_type_it)
{
	check_deadlines((const char *[]){ "200ms", "3600s", "500MS", "30S", " 30 s ", "500ms\r\n",
					  "", " \r\n", NULL },
			0);
	check_deadlines((const char *[]){ "5", "s", "199ms", "3601s", "0s", "-5s", "1.5s", "5m",
					  "5s 5s", "18446744073709557s", "soon", NULL },
			-FI_EINVAL);
}

TEST_F(ends, what_is_in_use_cannot_be_closed)
{
	struct fid_cntr *cntr;

	end_open(&c, .disabled = true);
	cntr = end_count(&c, FI_SEND);
	end_join(&c, &b);
	EXPECT_EQ(-FI_EOPBADSTATE, tsend_with(&c, NULL, 0, 0, NULL, 0));
	FI(fi_enable(c.ep));
	EXPECT_EQ(-FI_EOPBADSTATE, fi_ep_bind(c.ep, &cntr->fid, FI_RECV));
	EXPECT_EQ(-FI_EBUSY, fi_close(&cntr->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&c.tx->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&c.av->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&c.domain->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&c.fabric->fid));
	EXPECT_TRUE(end_reaches(&c, &b, 8));
	end_close_endpoint(&c);
	EXPECT_EQ(0, fi_close(&cntr->fid));
}

TEST_F(ends, an_endpoint_needs_a_vector_and_queues)
{
	struct fid_ep *ep;

	FI(fi_endpoint(a.domain, a.info, &ep, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_ep_bind(ep, &b.av->fid, 0));
	EXPECT_EQ(-FI_ENOAV, fi_enable(ep));
	FI(fi_ep_bind(ep, &a.av->fid, 0));
	EXPECT_EQ(-FI_ENOCQ, fi_enable(ep));
	FI(fi_close(&ep->fid));
}

TEST_F(ends, both_vectors_remove_and_insert_again)
{
	end_open(&c, .beside = &b);
	for (enum fi_av_type type = FI_AV_MAP; type <= FI_AV_TABLE; type++) {
		char name[FI_NAME_MAX] = "no name";
		size_t length = sizeof(name);
		fi_addr_t bad;

		reopen_a(.av_type = type);
		EXPECT_EQ(0, fi_av_insert(a.av, name, 1, &bad, 0, NULL));
		EXPECT_EQ(FI_ADDR_NOTAVAIL, bad);
		FI(fi_av_lookup(a.av, a.peer, name, &length));
		EXPECT_EQ(0, memcmp(name, b.card.name, length));
		EXPECT_TRUE(end_reaches(&a, &b, 8));
		FI(fi_av_remove(a.av, &a.peer, 1, 0));
		EXPECT_EQ(-FI_EINVAL, tsend_with(&a, NULL, 0, 0, NULL, 0));
		EXPECT_EQ(-FI_EINVAL, fi_av_remove(a.av, &a.peer, 1, 0));
		/* A table gives the lowest free index, which now means another endpoint. */
		EXPECT_EQ(0, end_aim(&a, &c.card));
		EXPECT_TRUE(end_reaches(&a, &c, 8));
		EXPECT_EQ(1, end_aim(&a, &b.card));
		EXPECT_TRUE(end_reaches(&a, &b, 8));
	}
}

FABRIC_MAIN
