/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PROGRESS_H
#define PROGRESS_H

#include <stdint.h>

/*
 * The bar is drawn only if stderr is a terminal and the data, on data_fd, does
 * not use one. A total of zero means that it is unknown.
 */
void progress_start(uint64_t total, int data_fd);
void progress_add(uint64_t bytes);
void progress_finish(void);
void progress_erase(void);

#endif /* PROGRESS_H */
