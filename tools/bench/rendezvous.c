// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells whether two ends really have a CPU each. A busy host runs both of a
 * guest's CPUs on one core, and two pollers then exchange one message for each
 * time slice. That ruins the baseline, and would flatter a side that sleeps.
 */
#include "rendezvous.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../onesided/util/clock.h"
#include "fail.h"

/* Far more than an exchange through memory, and less than a time slice. */
#define PROMPT_SECONDS 0.0005
#define PROMPT_IN_A_ROW 8
#define PATIENCE_SECONDS 0.1

enum call {
	SILENCE,
	PING,
	DONE
};

struct rendezvous {
	_Atomic enum call call;
	unsigned int failures;
	/* In the creator. */
	int file;
};

static struct rendezvous *map(int file)
{
	struct rendezvous *rendezvous =
		mmap(NULL, sizeof(*rendezvous), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	require(rendezvous != MAP_FAILED, "mmap");
	return rendezvous;
}

struct rendezvous *rendezvous_create(void)
{
	int file = memfd_create("rendezvous", MFD_CLOEXEC);
	struct rendezvous *rendezvous;

	require(file >= 0 && !ftruncate(file, sizeof(*rendezvous)), "memfd_create");
	rendezvous = map(file);
	rendezvous->file = file;
	return rendezvous;
}

int rendezvous_file(const struct rendezvous *rendezvous)
{
	return rendezvous->file;
}

struct rendezvous *rendezvous_open(const char *path)
{
	int file = open(path, O_RDWR | O_CLOEXEC);
	struct rendezvous *rendezvous;

	require(file >= 0, path);
	rendezvous = map(file);
	close(file);
	return rendezvous;
}

void rendezvous_destroy(struct rendezvous *rendezvous)
{
	close(rendezvous->file);
	munmap(rendezvous, sizeof(*rendezvous));
}

static void answer(struct rendezvous *rendezvous)
{
	enum call call;

	do {
		call = rendezvous->call;
		if (call != SILENCE)
			rendezvous->call = SILENCE;
	} while (call != DONE);
}

static void ask(struct rendezvous *rendezvous)
{
	double now = clock_seconds();
	double until = now + PATIENCE_SECONDS;
	int prompt = 0;

	while (prompt < PROMPT_IN_A_ROW && now < until) {
		double asked = now;

		rendezvous->call = PING;
		while (rendezvous->call == PING)
			;
		now = clock_seconds();
		prompt = now - asked < PROMPT_SECONDS ? prompt + 1 : 0;
	}
	rendezvous->failures += prompt < PROMPT_IN_A_ROW;
	rendezvous->call = DONE;
}

void rendezvous_meet(struct rendezvous *rendezvous, enum role role)
{
	if (role == INITIATOR)
		ask(rendezvous);
	else
		answer(rendezvous);
}

unsigned int rendezvous_failures(const struct rendezvous *rendezvous)
{
	return rendezvous->failures;
}
