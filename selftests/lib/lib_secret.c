// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1-rxe,latest-none
/* Where the secret comes from, and the format of its file, which never changes. */
#include <netinet/in.h>
#include <sys/stat.h>

#include "support/harness.h"
#include "support/last_error.h"

#define CLEAN "0123456789 abcde"
#define FOLDER "home/.config/onesided"
#define PATH FOLDER "/secret"

FIXTURE(secret)
{
	char scratch[32], home[64];
	struct node node;
};

FIXTURE_SETUP(secret)
{
	strcpy(self->scratch, "/dev/shm/secret.XXXXXX");
	ASSERT_TRUE(mkdtemp(self->scratch) && !chdir(self->scratch));
	snprintf(self->home, sizeof(self->home), "%s/home", self->scratch);
	setenv("HOME", self->home, 1);
	unsetenv("XDG_CONFIG_HOME");
	unsetenv("ONESIDED_SECRET");
	node_open(&self->node, .size = PAGE, .no_events = true);
}

FIXTURE_TEARDOWN(secret)
{
	node_close(&self->node);
	shell("rm -r %s", self->scratch);
}

static int use_own_secret(struct onesided *ctx)
{
	return onesided_listen(ctx, ":0", NULL, NULL, NULL);
}

/* Listens with the user's own secret. */
static uint32_t listen_with_own(struct node *node)
{
	struct onesided_address bound;
	uint32_t listener;

	snprintf(node->address, sizeof(node->address), "%s:0", guest_host(0, AF_INET));
	MUST(onesided_listen(node->ctx, node->address, NULL, &bound, &listener));
	onesided_address_text(&bound, node->address);
	return listener;
}

static bool admits(const char *address, const char *bytes)
{
	struct onesided *ctx;
	uint32_t peer;
	uint64_t key;
	int ret;

	MUST(onesided_open(&ctx));
	MUST(onesided_connect(ctx, address, bytes, &peer));
	ret = onesided_lookup(ctx, peer, NODE_NAME, &key, NULL);
	onesided_close(ctx);
	return ret != -EKEYREJECTED && !MUST(ret);
}

static bool own_secret_is(struct node *node, const char *bytes)
{
	const uint32_t listener = listen_with_own(node);
	const bool admitted = admits(node->address, bytes);

	MUST(onesided_unlisten(node->ctx, listener));
	return admitted;
}

static void write_file(const char *bytes, size_t length)
{
	FILE *file;

	mkdir("home", 0700);
	mkdir("home/.config", 0700);
	mkdir(FOLDER, 0700);
	file = fopen(PATH, "w");
	CHECK(file && fwrite(bytes, 1, length, file) == length && !fclose(file));
	CHECK(!chmod(PATH, 0600));
}

static const char *made_secret(const char *path)
{
	static char text[100];
	FILE *file = fopen(path, "r");

	CHECK(file);
	CHECK_EQ(65, fread(text, 1, sizeof(text), file));
	CHECK(strspn(text, "0123456789abcdef") == 64 && text[64] == '\n');
	fclose(file);
	text[64] = '\0';
	return text;
}

static mode_t mode_of(const char *path)
{
	struct stat status;

	CHECK(!stat(path, &status));
	return status.st_mode & ALLPERMS;
}

TEST_F(secret, made_on_first_use)
{
	umask(0);
	listen_with_own(&self->node);
	EXPECT_TRUE(admits(self->node.address, made_secret(PATH)));
	EXPECT_EQ(0600, mode_of(PATH));
	EXPECT_EQ(0700, mode_of(FOLDER));
}

TEST_F(secret, configuration_folder)
{
	setenv("XDG_CONFIG_HOME", self->scratch, 1);
	MUST(use_own_secret(self->node.ctx));
	made_secret("onesided/secret");
	EXPECT_EQ(-1, access("home", F_OK));

	/* The XDG specification has a relative path ignored. */
	setenv("XDG_CONFIG_HOME", ".", 1);
	MUST(use_own_secret(self->node.ctx));
	made_secret(PATH);
	shell("! cmp -s onesided/secret " PATH);
}

static bool has_rival;

/* Replaces libc's, which the library calls when its own secret is ready to be named. */
int fsync(int fd)
{
	if (has_rival)
		write_file(CLEAN, strlen(CLEAN));
	return fdatasync(fd);
}

TEST_F(secret, first_users_agree)
{
	has_rival = true;
	EXPECT_TRUE(own_secret_is(&self->node, CLEAN));
	shell("test \"$(ls -A " FOLDER ")\" = secret");
}

TEST_F(secret, format)
{
	static const char *const pairs[][2] = {
		{ CLEAN, CLEAN },
		{ CLEAN "\n", CLEAN },
		{ "\xef\xbb\xbf" CLEAN "\r\n", CLEAN },
		{ "\n\t " CLEAN " \n\n", CLEAN },
		{ CLEAN "\r\n\xc3\xa9\r#\n", CLEAN "\n\xc3\xa9\n#" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		write_file(pairs[i][0], strlen(pairs[i][0]));
		EXPECT_TRUE(own_secret_is(&self->node, pairs[i][1]))
		TH_LOG("pair %zu", i);
	}
	EXPECT_FALSE(own_secret_is(&self->node, CLEAN));
}

TEST_F(secret, variable_comes_first)
{
	setenv("ONESIDED_SECRET", "\xef\xbb\xbf" CLEAN "\r\n", 1);
	EXPECT_TRUE(own_secret_is(&self->node, CLEAN));
	EXPECT_EQ(-1, access("home", F_OK));
}

TEST_F(secret, long_text_wraps_round)
{
	char text[ONESIDED_SECRET_MAX + 3] = "";

	memset(text, '1', sizeof(text) - 1);
	write_file(text, strlen(text));
	text[0] = text[1] = '1' + '1';
	text[ONESIDED_SECRET_MAX] = '\0';
	EXPECT_TRUE(own_secret_is(&self->node, text));
}

TEST_F(secret, too_short)
{
	struct onesided *ctx = self->node.ctx;

	write_file("fifteen letters\n", 16);
	REFUSED(EINVAL, use_own_secret(ctx),
		"*/" PATH " is too short: it has 15 bytes and needs 16*");
	write_file("", 0);
	REFUSED(EINVAL, use_own_secret(ctx), "* it has 0 bytes *");
	setenv("ONESIDED_SECRET", "", 1);
	REFUSED(EINVAL, use_own_secret(ctx), "*ONESIDED_SECRET is too short*");
	REFUSED(EINVAL, onesided_listen(ctx, ":0", "short", NULL, NULL),
		"* has 5 bytes and needs 16 to 1024");
}

TEST_F(secret, unfit_files)
{
	struct onesided *ctx = self->node.ctx;

	write_file(CLEAN "\0", sizeof(CLEAN));
	REFUSED(EINVAL, use_own_secret(ctx), "*NUL*UTF-8");
	write_file(CLEAN, strlen(CLEAN));
	ASSERT_EQ(0, chmod(PATH, 0640));
	REFUSED(EACCES, use_own_secret(ctx), "*chmod 600 '/dev/shm/*/" PATH "'");
	ASSERT_EQ(0, chmod(PATH, 0602));
	REFUSED(EACCES, use_own_secret(ctx), "*chmod 600 *");
	ASSERT_TRUE(!unlink(PATH) && !mkfifo(PATH, 0600));
	REFUSED(EINVAL, use_own_secret(ctx), "*not a regular file*");
	setenv("HOME", "/proc", 1);
	REFUSED(ENOENT, use_own_secret(ctx),
		"cannot create the secret file /proc/*ONESIDED_SECRET");
}

TEST_HARNESS_MAIN
