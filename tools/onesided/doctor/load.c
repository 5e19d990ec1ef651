// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * doctor: why the kernel would refuse the installed module. Only root may try to
 * load it or read the kernel's log, so this examines the modules' files instead.
 */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../util/output.h"
#include "../util/quote.h"
#include "doctor.h"

/* Room for a list of symbols. That of ib_core, the longest, has about 10 KiB. */
#define LIST_SIZE (128U << 10)
#define FIELD_SIZE 256
#define VERSION_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyz.+~-"

#define REBUILD "sudo dkms unbuild onesided/%s && sudo dkms install onesided/%s"
#define ENROL "sudo mokutil --import /var/lib/dkms/mok.pub"

/* Reads as much as fits, and closes the file. One that could not be opened is empty. */
static char *read_text(FILE *file, char *text, size_t size)
{
	*text = '\0';
	if (file) {
		text[fread(text, 1, size - 1, file)] = '\0';
		fclose(file);
	}
	return text;
}

/* Gives what one of kmod's programs prints, which is nothing if it is missing or fails. */
static char *ask(const char *const command[], char *text, size_t size)
{
	posix_spawn_file_actions_t actions;
	int ends[2], failed;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) || posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
	    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0))
		die("cannot run %s: %m", command[0]);
	failed = posix_spawn(&child, command[0], &actions, NULL, (char *const *)command, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	read_text(fdopen(ends[0], "r"), text, size);
	if (!failed)
		waitpid(child, NULL, 0);
	return text;
}

/* The module is the one that modprobe would load by that name. */
static char *module_field(const char *module, const char *field, char *text, size_t size)
{
	ask((const char *[]){ "/sbin/modinfo", "-F", field, module, NULL }, text, size);
	text[strcspn(text, "\n")] = '\0';
	return text;
}

static bool has_field(const char *module, const char *field)
{
	char text[FIELD_SIZE];

	return *module_field(module, field, text, sizeof(text));
}

/* Gives lines of "VERSION\tSYMBOL". The caller frees them. */
static char *list_symbols(const char *module, const char *option)
{
	char path[PATH_MAX], *list = malloc(LIST_SIZE);

	if (!list)
		die("out of memory");
	module_field(module, "filename", path, sizeof(path));
	return ask((const char *[]){ "/sbin/modprobe", option, path, NULL }, list, LIST_SIZE);
}

/* Whether the provider exports a symbol that onesided wants in another version. */
static bool versions_differ(const char *provider)
{
	char *wanted = list_symbols("onesided", "--show-modversions");
	char *exported = list_symbols(provider, "--show-exports");
	bool differ = false;

	for (char *rest = exported, *line; !differ && (line = strsep(&rest, "\n"));) {
		const char *symbol = strchr(line, '\t');
		char whole[FIELD_SIZE];

		if (!symbol)
			continue;
		snprintf(whole, sizeof(whole), "%s\n", line);
		differ = strstr(wanted, whole + strcspn(whole, "\t")) && !strstr(wanted, whole);
	}
	free(wanted);
	free(exported);
	return differ;
}

static bool check_rdma_stack(const char *version)
{
	char text[PATH_MAX];
	/* A driver that is built into the kernel has no path, and no other field either. */
	const bool vendors = *module_field("ib_core", "filename", text, sizeof(text)) == '/' &&
			     !has_field("ib_core", "intree");
	const char *stack = vendors ? "a vendor's" : "the kernel's own";

	/* A kernel without symbol versions has only the mark that kmod/abi/vendor.c leaves. */
	if (vendors != has_field("onesided", "rdma_tree")) {
		report(FAIL, "module: built for %s RDMA modules, but this host has %s",
		       vendors ? "the kernel's own" : "a vendor's (MLNX_OFED or DOCA)",
		       vendors ? "a vendor's (MLNX_OFED or DOCA)" : stack);
	} else if (versions_differ("ib_core") || versions_differ("rdma_cm")) {
		report(FAIL, "module: built for another version of %s RDMA modules", stack);
	} else {
		/* The kernel marks each loaded module that is not its own with an O. */
		read_text(fopen("/sys/module/ib_core/taint", "re"), text, sizeof(text));
		if (!*text || vendors == !!strchr(text, 'O'))
			return true;
		report(FAIL, "module: built for %s RDMA modules, but others are still loaded",
		       stack);
		report(FIX, "sudo update-initramfs -u && sudo reboot");
		return false;
	}
	report(FIX, REBUILD, version, version);
	return false;
}

/* Secure Boot switches on one of these, depending on the distribution. */
static bool signatures_enforced(void)
{
	char enforce[FIELD_SIZE], lockdown[FIELD_SIZE];

	read_text(fopen("/sys/module/module/parameters/sig_enforce", "re"), enforce, FIELD_SIZE);
	read_text(fopen("/sys/kernel/security/lockdown", "re"), lockdown, FIELD_SIZE);
	return *enforce == 'Y' || (*lockdown && !strstr(lockdown, "[none]"));
}

/* Only root can list the keys that the kernel trusts, so a signature stays in doubt. */
static bool check_signature(const char *version)
{
	char signer[ONESIDED_NAME_MAX + 1], quoted[QUOTED_SIZE];

	if (!signatures_enforced())
		return true;
	if (has_field("onesided", "sig_id")) {
		module_field("onesided", "signer", signer, sizeof(signer));
		report(FAIL,
		       "module: not loaded; the kernel demands a trusted signature (Secure Boot), and the key %s may not be enrolled",
		       quote(signer, strlen(signer), quoted));
		report(FIX, "sudo modprobe onesided || " ENROL " # after enrolling, reboot");
	} else {
		report(FAIL, "module: unsigned, and the kernel demands a signature (Secure Boot)");
		report(FIX, REBUILD " && " ENROL " # then reboot", version, version);
	}
	return false;
}

void explain_not_loaded(void)
{
	char version[FIELD_SIZE];

	/* It goes into a command that the user will paste. */
	module_field("onesided", "version", version, sizeof(version));
	version[strspn(version, VERSION_CHARACTERS)] = '\0';
	if (*version) {
		const bool fits = check_rdma_stack(version);

		if (!check_signature(version) || !fits)
			return;
	}
	report(FAIL, "module: not loaded");
	report(FIX, "sudo modprobe onesided");
}
