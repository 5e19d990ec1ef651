// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether an RDMA cgroup has a limit. The controller keeps its limits private, and
 * shows them only in the file rdma.max, so that file is read.
 */
#include <linux/cgroup_rdma.h>
#include <linux/ctype.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/namei.h>

#include "link/rdma_max.h"

#define UNIFIED_MOUNT	"/sys/fs/cgroup"
#define LEGACY_MOUNT	"/sys/fs/cgroup/rdma"

struct inquiry {
	struct work_struct work;
	struct cgroup_subsys_state *css;
	bool limited;
};

static struct file *open_limits(struct cgroup *cgroup, char *name)
{
	size_t used = scnprintf(name, PATH_MAX, "%s",
				cgroup->root->hierarchy_id ? LEGACY_MOUNT : UNIFIED_MOUNT);
	struct file *file = ERR_PTR(-ENOENT);
	struct path directory;
	int err = 0;

	cgroup_path(cgroup, name + used, PATH_MAX - used);
	scoped_with_init_fs()
		err = kern_path(name, LOOKUP_DIRECTORY, &directory);
	if (err)
		return ERR_PTR(err);
	/* The name may have been cut short, or lead to some other cgroup by now. */
	if (d_inode(directory.dentry)->i_private == cgroup->kn)
		file = file_open_root(&directory, "rdma.max", O_RDONLY, 0);
	path_put(&directory);
	return file;
}

/* Each device has a line such as "mlx5_0 hca_handle=2 hca_object=max". */
static bool shows_no_limit(struct cgroup *cgroup, char *buffer)
{
	struct file *file = open_limits(cgroup, buffer);
	bool limited = false;
	char previous = 0;
	ssize_t length, i;
	loff_t at = 0;

	if (IS_ERR(file))
		return false;
	while ((length = kernel_read(file, buffer, PATH_MAX, &at)) > 0)
		for (i = 0; i < length; previous = buffer[i++])
			limited |= previous == '=' && isdigit(buffer[i]);
	fput(file);
	return !length && !limited;
}

/* The controller makes a pool for a device's first limit or use in a cgroup. */
static bool has_pools(struct cgroup_subsys_state *css)
{
	return !list_empty(&container_of(css, struct rdma_cgroup, css)->rpools);
}

/*
 * This runs in a worker, which has the host's mounts and the kernel's credentials.
 * A process in a container cannot see the cgroups above its own, and could fake them.
 */
static void inquire(struct work_struct *work)
{
	struct inquiry *inquiry = container_of(work, struct inquiry, work);
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL | __GFP_NOWARN);
	struct cgroup_subsys_state *css;

	inquiry->limited = !buffer;
	for (css = inquiry->css; css->parent && !inquiry->limited; css = css->parent)
		inquiry->limited = has_pools(css) && !shows_no_limit(css->cgroup, buffer);
	kfree(buffer);
}

bool os_rdma_max_applies(struct workqueue_struct *wq)
{
	struct inquiry inquiry = { .css = task_get_css(current, rdma_cgrp_id) };
	struct cgroup_subsys_state *css = inquiry.css;

	/* A reference to a css keeps all those above it. */
	while (css->parent && !has_pools(css))
		css = css->parent;
	if (css->parent) {
		INIT_WORK_ONSTACK(&inquiry.work, inquire);
		queue_work(wq, &inquiry.work);
		flush_work(&inquiry.work);
		destroy_work_on_stack(&inquiry.work);
	}
	css_put(inquiry.css);
	return inquiry.limited;
}
