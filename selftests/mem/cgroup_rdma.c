// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe,siw slow=latest-rxe,debug-rxe,debug-siw
/* Connections and windows count against the opener's RDMA cgroup, whoever causes them. */
#include <rdma/rdma_cma.h>

#include "support/cgroup.h"
#include "support/harness.h"
#include "support/target.h"

/* All but the first listen from within the cgroup, and so are bound to it. */
static struct node outsider, first, second;
static struct target target;
static int per_link;

static int64_t handles(void)
{
	return cgroup_get("rdma.current", "hca_handle=");
}

static int64_t objects(void)
{
	return cgroup_get("rdma.current", "hca_object=");
}

static void allow(int most_handles, int most_objects)
{
	cgroup_set("rdma.max", "%s0 hca_handle=%d hca_object=%d", rig_variable("GUEST_RDMA"),
		   most_handles, most_objects);
}

FIXTURE(limited){};

FIXTURE_SETUP(limited)
{
	per_link = strcmp(rig_variable("GUEST_RDMA"), "siw") ? 4 : 12;
	setenv("ONESIDED_LINK", "verbs", true);
	cgroup_create("rdma");
	allow(0, 0);
	cgroup_enter();
	target_start(&target);
	node_open(&first);
	node_open(&second);
	node_listen(&first);
	node_listen(&second);
	cgroup_leave();
	node_open(&outsider);
	node_listen(&outsider);
}

/* Closing and dying both give everything back. */
FIXTURE_TEARDOWN(limited)
{
	node_close(&first);
	node_close(&second);
	target_kill(&target);
	EVENTUALLY(!handles() && !objects());
	/* Linux frees a cgroup that has a limit too early, and the device's removal then oopses. */
	cgroup_set("rdma.max", "%s0 hca_handle=max hca_object=max", rig_variable("GUEST_RDMA"));
	cgroup_remove();
	node_close(&outsider);
}

static void dial_in_vain(struct node *node, const char *address)
{
	struct node dialler = *node;

	node_dial(&dialler, address);
	CHECK_EQ(dialler.peer, expect(node->events, ONESIDED_EVENT_PEER_DOWN, -EDQUOT).peer);
}

TEST_F(limited, contexts_and_children_share_the_objects)
{
	allow(100, 3 * per_link - 1);
	node_connect(&first, outsider.address);
	target_call(&target, node_connect, outsider.address);
	dial_in_vain(&second, outsider.address);
	target_call(&target, dial_in_vain, outsider.address);
	EXPECT_EQ(2, handles());
	EXPECT_EQ(2 * per_link, objects());
	EXPECT_TRUE(round_trip(&first));

	MUST(onesided_disconnect(first.ctx, first.peer));
	EVENTUALLY(objects() == per_link);
	node_connect(&second, outsider.address);
}

TEST_F(limited, a_context_opened_outside_is_bound_by_a_dial)
{
	struct node early;

	node_open(&early);
	cgroup_enter();
	dial_in_vain(&early, outsider.address);
	cgroup_leave();
	dial_in_vain(&early, outsider.address);
	node_close(&early);
}

TEST_F(limited, a_context_takes_one_handle)
{
	allow(1, 100);
	node_connect(&first, outsider.address);
	node_connect(&first, outsider.address);
	dial_in_vain(&second, outsider.address);
	EXPECT_EQ(1, handles());
	EXPECT_EQ(2 * per_link, objects());
}

TEST_F(limited, a_stopped_process_accepts_and_maps_no_more_than_it_may)
{
	struct node refused = outsider;

	allow(1, per_link);
	target_stop(&target);
	node_connect(&outsider, target.node->address);
	node_dial(&refused, target.node->address);
	expect(outsider.events, ONESIDED_EVENT_PEER_DOWN, -ENOMEM);
	EXPECT_EQ(0, run(&outsider, put_op(&outsider, 0, 0, LARGE), -ENOMEM).flags);
	run(&outsider, put_op(&outsider, 0, 0, SMALL), 0);
	EXPECT_EQ(per_link, objects());

	allow(1, per_link + 1);
	EXPECT_TRUE(round_trip(&outsider));
	EXPECT_EQ(per_link + 1, objects());
}

TEST_F(limited, a_revoke_gives_its_window_back)
{
	uint64_t other = node_key(&first, 0, LARGE, READ_WRITE);

	allow(1, per_link + 1);
	node_join(&outsider, &first);
	ASSERT_TRUE(round_trip(&outsider));
	outsider.peer_key = other;
	run(&outsider, get_op(&outsider, 0, 0, LARGE), -ENOMEM);
	MUST(onesided_revoke(first.ctx, first.key));
	EXPECT_EQ(per_link, objects());
	EXPECT_TRUE(round_trip(&outsider));
}

TEST_F(limited, the_same_host_link_takes_nothing)
{
	MUST(onesided_set_option(first.ctx, ONESIDED_OPT_LINK, ONESIDED_LINK_ANY));
	MUST(onesided_set_option(second.ctx, ONESIDED_OPT_LINK, ONESIDED_LINK_ANY));
	second.listener = 0;
	node_join(&first, &second);
	EXPECT_TRUE(round_trip(&first));
}

/* Makes the cgroup hold a queue pair that is not the module's, as any verbs program does. */
static void use_verbs(void)
{
	struct ibv_qp_init_attr attributes = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };
	const struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
	struct rdma_addrinfo *address;
	struct rdma_cm_id *id;

	CHECK(!rdma_getaddrinfo(guest_host(0, AF_INET), "1", &hints, &address));
	CHECK(!rdma_create_ep(&id, address, NULL, &attributes));
	rdma_freeaddrinfo(address);
}

static void hold_verbs_and_listen(struct node *node, const char *unused)
{
	use_verbs();
	node->listener = 0;
	node_listen(node);
}

TEST(a_cgroup_with_no_limit_freezes_and_still_serves)
{
	setenv("ONESIDED_LINK", "verbs", true);
	cgroup_create("rdma");
	cgroup_enter();
	target_start(&target);
	cgroup_leave();
	target_call(&target, hold_verbs_and_listen, "");
	ASSERT_LT(0, objects());

	cgroup_set("cgroup.freeze", "1");
	EVENTUALLY(cgroup_get("cgroup.events", "frozen "));
	node_open(&outsider);
	node_connect(&outsider, target.node->address);
	EXPECT_TRUE(round_trip(&outsider));

	node_close(&outsider);
	target_kill(&target);
	cgroup_remove();
}

TEST_HARNESS_MAIN
