// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* doctor: the module, its device node, and who may open that. */
#include <errno.h>
#include <grp.h>
#include <linux/major.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../util/output.h"
#include "doctor.h"

#define GROUP_ACCESS (S_IRGRP | S_IWGRP)

/* It does not try the node, since opening a stale one can load a module. */
int check_module(void)
{
	FILE *drivers = fopen("/proc/misc", "re");
	char line[256];
	int minor = -1;

	if (!drivers)
		die("cannot read /proc/misc: %m");
	while (fgets(line, sizeof(line), drivers)) {
		char *name;
		const long number = strtol(line, &name, 10);

		if (!strcmp(name, " onesided\n"))
			minor = (int)number;
	}
	fclose(drivers);

	if (minor >= 0)
		report(OK, "module: loaded");
	else
		explain_not_loaded();
	return minor;
}

static void explain_refusal(const struct stat *node)
{
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = getgrgid(node->st_gid);
	const char *name = user ? user->pw_name : "USER";

	/* Nobody should be told to join root's group. */
	if (!group || !node->st_gid || (node->st_mode & GROUP_ACCESS) != GROUP_ACCESS) {
		report(FAIL, "permission: %s is open to no group of users", ONESIDED_DEVICE);
		report(FIX, "sudo groupadd -f rdma && sudo chgrp rdma %s && sudo chmod 660 %s",
		       ONESIDED_DEVICE, ONESIDED_DEVICE);
	} else {
		report(FAIL, "permission: this login is not in the group %s, which owns %s",
		       group->gr_name, ONESIDED_DEVICE);
		report(FIX, "sudo usermod -aG %s %s # then log in again", group->gr_name, name);
	}
}

bool check_node(int minor)
{
	struct onesided *ctx;
	struct stat node;
	const bool missing = stat(ONESIDED_DEVICE, &node) != 0;
	int ret;

	if (missing || !S_ISCHR(node.st_mode) || node.st_rdev != makedev(MISC_MAJOR, minor)) {
		report(FAIL, "device node: %s is %s", ONESIDED_DEVICE,
		       missing ? "missing" : "not the module's");
		report(FIX, "%ssudo mknod -m 660 %s c %d %d",
		       missing ? "" : "sudo rm " ONESIDED_DEVICE " && ", ONESIDED_DEVICE,
		       MISC_MAJOR, minor);
		return false;
	}

	/* A bad ONESIDED_LINK would look like a fault of the device node, and doctor needs none. */
	unsetenv("ONESIDED_LINK");
	ret = onesided_open(&ctx);
	onesided_close(ctx);
	if (!ret) {
		report(OK, "device node: %s opens", ONESIDED_DEVICE);
	} else if (ret == -EACCES && eaccess(ONESIDED_DEVICE, R_OK | W_OK)) {
		explain_refusal(&node);
	} else {
		report(FAIL, "device node: its mode admits this user, yet opening it gives: %s",
		       strerror(-ret));
		report(TRY, "findmnt -T %s # nodev, a container or a security module may forbid it",
		       ONESIDED_DEVICE);
	}
	return !ret;
}
