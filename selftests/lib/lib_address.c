// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1-rxe,latest-none
/* Addresses to and from text. */
#include <netinet/in.h>

#include "support/harness.h"

TEST(forms)
{
	static const char *const pairs[][2] = {
		{ "192.0.2.1", "192.0.2.1:7417" },
		{ "192.0.2.1:65535", "192.0.2.1:65535" },
		{ "192.0.2.1:080", "192.0.2.1:80" },
		{ "2001:DB8:0::1", "[2001:db8::1]:7417" },
		{ "2001:db8::1:80", "[2001:db8::1:80]:7417" },
		{ "[2001:db8::1]", "[2001:db8::1]:7417" },
		{ "[2001:db8::1]:0", "[2001:db8::1]:0" },
		{ "fe80::1%lo", "[fe80::1%lo]:7417" },
		{ "[fe80::1%1]:9", "[fe80::1%lo]:9" },
		{ "[fe80::1%4000000000]:9", "[fe80::1%4000000000]:9" },
		{ "::ffff:192.0.2.1", "192.0.2.1:7417" },
		{ "0.0.0.0:9", "0.0.0.0:9" },
		{ ":9", "[::]:9" },
		{ "", "[::]:7417" },
		{ NULL, "[::]:7417" },
	};
	char text[ONESIDED_ADDRESS_SIZE];
	struct onesided_address address;

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		MUST(onesided_address_parse(pairs[i][0], &address));
		EXPECT_STREQ(pairs[i][1], onesided_address_text(&address, text));
	}
}

TEST(layout)
{
	const struct onesided_address wanted = { .family = AF_INET,
						 .port = 258,
						 .ip = { 192, 0, 2, 1 } };
	struct onesided_address address;

	memset(&address, 0xff, sizeof(address));
	MUST(onesided_address_parse("192.0.2.1:258", &address));
	EXPECT_EQ(0, memcmp(&wanted, &address, sizeof(address)));
}

TEST(malformed)
{
	static const char *const texts[] = {
		"192.0.2.1:",
		"192.0.2.1:65536",
		"192.0.2.1:-1",
		"192.0.2.1:+1",
		"192.0.2.1: 1",
		"192.0.2.1:1x",
		"192.0.2.1:18446744073709551617",
		"192.0.2.1:1:2",
		"192.0.2.256",
		"192.0.2",
		"010.0.0.1",
		"7417",
		"0x7f000001",
		"[::1",
		"[::1]9",
		"[::1]:",
		"[]",
		"[]:9",
		"[name]:9",
		"::g",
		"fe80::1%absent",
	};
	struct onesided_address address;
	char too_long[2000] = "";

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		EXPECT_EQ(-EINVAL, onesided_address_parse(texts[i], &address))
		TH_LOG("%s", texts[i]);
		EXPECT_TRUE(strstr(onesided_last_error(), texts[i]));
	}
	memset(too_long, 'a', sizeof(too_long) - 1);
	EXPECT_EQ(-EINVAL, onesided_address_parse(too_long, &address));
	EXPECT_TRUE(strstr(onesided_last_error(), "too long"));
}

/* The resolver refuses this name without asking a server. */
TEST(unknown_host)
{
	struct onesided_address address;

	EXPECT_EQ(-ENXIO, onesided_address_parse("no host!:9", &address));
	EXPECT_TRUE(strstr(onesided_last_error(), "cannot find the host 'no host!'"));
}

TEST_HARNESS_MAIN
