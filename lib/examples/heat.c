// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Heat spreads over a plate whose rim is kept cold. Four processes hold a tile
 * each, and before every step give a row to one neighbour and a column to the
 * other. Channels move those straight from tile to tile, with no packing.
 *
 *	0 | 1
 *	--+--
 *	2 | 3
 */
#include <err.h>
#include <onesided.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS 48
#define COLUMNS 64
#define RANKS 4

/* Both have a border of one cell. A step reads one copy and writes the other. */
static double tile[2][ROWS + 2][COLUMNS + 2];
static double plate[2][2 * ROWS + 2][2 * COLUMNS + 2];

static struct onesided_channel_set *set;
static struct onesided *ctx;
static uint32_t peers[RANKS];
static uint32_t region;

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", onesided_last_error());
}

static bool in_disc(int y, int x, int centre_y, int centre_x, int radius)
{
	return (y - centre_y) * (y - centre_y) + (x - centre_x) * (x - centre_x) < radius * radius;
}

/* A hot ring and a hot spot that lie across the tiles' edges, on a warm slope. */
static void heat_up(void)
{
	for (int y = 1; y <= 2 * ROWS; y++)
		for (int x = 1; x <= 2 * COLUMNS; x++) {
			const bool ring = in_disc(y, x, 44, 52, 34) && !in_disc(y, x, 44, 52, 20);

			plate[0][y][x] = ring || in_disc(y, x, 56, 108, 12) ? 1 : (x + y) / 1000.0;
		}
}

static void relax(int rows, int columns, double from[][columns + 2], double to[][columns + 2])
{
	for (int y = 1; y <= rows; y++)
		for (int x = 1; x <= columns; x++)
			to[y][x] = 0.2 * (from[y][x] + from[y - 1][x] + from[y + 1][x] +
					  from[y][x - 1] + from[y][x + 1]);
}

/* The row or column that starts at a cell. The tile's two copies are the channel's slots. */
static struct onesided_channel_buffer line(bool column, const double *start)
{
	const struct onesided_shape down = {
		.block = sizeof(double),
		.count = { ROWS },
		.stride = { sizeof(tile[0][0]) },
	};

	return (struct onesided_channel_buffer){
		.region = region,
		.depth = 2,
		.offset = (const char *)start - (const char *)tile,
		.length = (column ? ROWS : COLUMNS) * sizeof(double),
		.slot_stride = sizeof(tile[0]),
		.shape = column ? down : (struct onesided_shape){ 0 },
	};
}

/* The neighbour gets our edge, and its own edge comes to our border. */
static void join(uint32_t peer, struct onesided_channel_buffer edge,
		 struct onesided_channel_buffer border, struct onesided_channel **out,
		 struct onesided_channel **in)
{
	struct onesided_channel_handle handle;

	must(onesided_channel_create(set, peer, &border, 0, &handle, in));
	must(onesided_send(ctx, peer, 0, &handle, sizeof(handle), -1));
	must(onesided_recv(ctx, peer, 0, 0, &handle, sizeof(handle), NULL, -1));
	must(onesided_channel_attach(set, peer, &edge, &handle, out));
}

static void iterate(unsigned int rank, unsigned int steps)
{
	const bool right = rank & 1, lower = rank & 2;
	struct onesided_channel *out[2], *in[2];

	join(peers[rank ^ 1], line(true, &tile[0][1][right ? 1 : COLUMNS]),
	     line(true, &tile[0][1][right ? 0 : COLUMNS + 1]), &out[0], &in[0]);
	join(peers[rank ^ 2], line(false, &tile[0][lower ? 1 : ROWS][1]),
	     line(false, &tile[0][lower ? 0 : ROWS + 1][1]), &out[1], &in[1]);

	for (unsigned int step = 0; step < steps; step++) {
		const struct onesided_channel_step exchange[] = {
			{ out[0], ONESIDED_CHANNEL_START, 0 },
			{ out[1], ONESIDED_CHANNEL_START, 0 },
			{ in[0], ONESIDED_CHANNEL_WAIT, step + 1 },
			{ in[1], ONESIDED_CHANNEL_WAIT, step + 1 },
			/* This step overwrites the edges that the last one sent. */
			{ out[0], ONESIDED_CHANNEL_WAIT, step },
			{ out[1], ONESIDED_CHANNEL_WAIT, step },
			/* The last step has read its borders, so they may be filled again. */
			{ in[0], ONESIDED_CHANNEL_MARK, 0 },
			{ in[1], ONESIDED_CHANNEL_MARK, 0 },
		};

		/* The first has no step before it. */
		must(onesided_channel_run(exchange, step ? 8 : 4, -1));
		relax(ROWS, COLUMNS, tile[step % 2], tile[!(step % 2)]);
	}
}

/* Where row y of a rank's tile lies in a copy of the plate. */
static double *place(unsigned int copy, unsigned int rank, unsigned int y)
{
	return &plate[copy][rank / 2 * ROWS + y][rank % 2 * COLUMNS + 1];
}

/* Leaves the result in rank 0's plate. */
static void run_parallel(const char *address, unsigned int rank, unsigned int steps)
{
	const unsigned int last = steps % 2;
	struct onesided_group *group;

	must(onesided_group_join(address, rank, RANKS, NULL, &group));
	ctx = onesided_group_context(group);
	for (unsigned int i = 0; i < RANKS; i++)
		must(onesided_group_peer(group, i, &peers[i]));
	for (unsigned int y = 1; y <= ROWS; y++)
		memcpy(&tile[0][y][1], place(0, rank, y), COLUMNS * sizeof(double));
	must(onesided_register(ctx, tile, sizeof(tile), 0, &region));
	must(onesided_channel_set_create(ctx, &set));
	iterate(rank, steps);
	/* A neighbour may still be waiting for our last edge. */
	must(onesided_group_barrier(group));
	onesided_channel_set_destroy(set);

	if (rank)
		must(onesided_send(ctx, peers[0], 0, tile[last], sizeof(tile[0]), -1));
	for (unsigned int from = 0; !rank && from < RANKS; from++) {
		if (from)
			must(onesided_recv(ctx, peers[from], 0, 0, tile[last], sizeof(tile[0]),
					   NULL, -1));
		for (unsigned int y = 1; y <= ROWS; y++)
			memcpy(place(last, from, y), &tile[last][y][1], COLUMNS * sizeof(double));
	}
	onesided_group_destroy(group);
}

/* Heat from 0 to 1 glows from black through red and yellow to white. */
static int glow(double heat, int colour)
{
	const double level = 3 * heat - colour;

	return level < 0 ? 0 : level > 1 ? 255 : (int)(255 * level);
}

static void save(const char *path, double field[][2 * COLUMNS + 2])
{
	const char *suffix = strrchr(path, '.');
	const bool picture = suffix && !strcmp(suffix, ".ppm");
	FILE *file = fopen(path, "w");

	if (!file)
		err(1, "%s", path);
	if (picture)
		fprintf(file, "P6\n%d %d\n255\n", 2 * COLUMNS, 2 * ROWS);
	for (int y = 1; y <= 2 * ROWS; y++)
		if (picture)
			for (int i = 0; i < 3 * 2 * COLUMNS; i++)
				putc(glow(field[y][1 + i / 3], i % 3), file);
		else
			fwrite(&field[y][1], sizeof(double), (size_t)2 * COLUMNS, file);
	if (ferror(file) || fclose(file))
		err(1, "%s", path);
}

static unsigned int number(const char *name, const char *text, unsigned long max)
{
	char *end;
	const unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end || value > max)
		errx(1, "%s must be a number from 0 to %lu", name, max);
	return value;
}

int main(int argc, char **argv)
{
	unsigned int steps, rank = 0;

	if (argc != 3 && argc != 5)
		errx(1, "usage: heat STEPS FILE [ADDRESS RANK]");
	steps = number("STEPS", argv[1], 1000000000);
	heat_up();
	if (argc == 5) {
		rank = number("RANK", argv[4], RANKS - 1);
		run_parallel(argv[3], rank, steps);
	} else {
		for (unsigned int step = 0; step < steps; step++)
			relax(2 * ROWS, 2 * COLUMNS, plate[step % 2], plate[!(step % 2)]);
	}
	if (!rank)
		save(argv[2], plate[steps % 2]);
}
