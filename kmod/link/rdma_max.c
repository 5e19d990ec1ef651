// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether an RDMA cgroup has a limit. The controller keeps its limits private, and
 * shows them only in the file rdma.max, so that file is read.
 */
#include <linux/cgroup.h>
#include <linux/ctype.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/namei.h>

#include "base/alloc.h"
#include "link/rdma_max.h"

/* The caller and the worker each hold a reference, since the caller may be killed. */
struct query {
	struct kref ref;
	struct work_struct work;
	struct completion done;
	struct cgroup_subsys_state *css;
	int limited;		/* as os_rdma_max_applies() returns it */
	char buffer[PATH_MAX];	/* a cgroup's path, and then each part of its file */
};

static struct file *open_limits(const char *mount, struct cgroup *cgroup, char *name)
{
	size_t used = scnprintf(name, PATH_MAX, "%s", mount);
	struct file *file = ERR_PTR(-ENOENT);
	struct path directory;
	int err = 0;

	cgroup_path(cgroup, name + used, PATH_MAX - used);
	scoped_with_init_fs()
		err = kern_path(name, LOOKUP_DIRECTORY, &directory);
	if (err)
		return ERR_PTR(err);
	/* The name may have been cut short, or lead to some other cgroup by now. */
	if (d_inode(directory.dentry)->i_ino == cgroup_ino(cgroup))
		file = file_open_root(&directory, "rdma.max", O_RDONLY, 0);
	path_put(&directory);
	return file;
}

/*
 * Each device has a line such as "mlx5_0 hca_handle=2 hca_object=max". Any number
 * after "=" is a limit, except the "index=5" that tells devices of one name apart.
 */
static int is_limited(struct cgroup *cgroup, char *buffer)
{
	struct file *file = open_limits("/sys/fs/cgroup", cgroup, buffer);
	bool limited = false;
	char last[2] = "";
	ssize_t length, i;
	loff_t at = 0;

	/* The controller is in only one hierarchy, which may be of cgroup v1. */
	if (file == ERR_PTR(-ENOENT))
		file = open_limits("/sys/fs/cgroup/rdma", cgroup, buffer);
	if (IS_ERR(file))
		return PTR_ERR(file) == -ENOMEM ? -ENOMEM : 1;
	while ((length = kernel_read(file, buffer, PATH_MAX, &at)) > 0) {
		for (i = 0; i < length; i++) {
			limited |= last[0] != 'x' && last[1] == '=' && isdigit(buffer[i]);
			last[0] = last[1];
			last[1] = buffer[i];
		}
	}
	fput(file);
	return length == -ENOMEM ? -ENOMEM : length || limited;
}

static void query_free(struct kref *ref)
{
	struct query *query = container_of(ref, struct query, ref);

	css_put(query->css);
	kfree(query);
}

/*
 * This runs in a worker, which has the host's mounts and the kernel's credentials.
 * A process in a container cannot see the cgroups above its own, and could fake them.
 */
static void query_work(struct work_struct *work)
{
	struct query *query = container_of(work, struct query, work);
	struct cgroup_subsys_state *css;

	/* A reference to a css keeps all those above it. */
	for (css = query->css; css->parent && !query->limited; css = css->parent)
		query->limited = is_limited(css->cgroup, query->buffer);
	complete(&query->done);
	kref_put(&query->ref, query_free);
}

/* Takes over the reference to @css. */
static int ask_worker(struct workqueue_struct *wq, struct cgroup_subsys_state *css)
{
	struct query *query = kzalloc(sizeof(*query), OS_GFP);
	int ret;

	if (!query) {
		css_put(css);
		return -ENOMEM;
	}
	query->css = css;
	kref_init(&query->ref);
	kref_get(&query->ref);
	init_completion(&query->done);
	INIT_WORK(&query->work, query_work);
	queue_work(wq, &query->work);
	/* Killable, since another user can block the worker for ever on a directory's lock. */
	ret = wait_for_completion_killable(&query->done) ? -EINTR : query->limited;
	kref_put(&query->ref, query_free);
	return ret;
}

int os_rdma_max_applies(struct workqueue_struct *wq)
{
	struct cgroup_subsys_state *css = task_get_css(current, rdma_cgrp_id);

	if (css->parent)
		return ask_worker(wq, css);
	/* The root can have no limit. */
	css_put(css);
	return 0;
}
