/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef FIELDS_H
#define FIELDS_H

#include <stdio.h>

#include "record.h"

/* A record of a dump: as indented lines, or as a JSON object's members with no braces. */
void fields_write(FILE *out, const struct record *record, bool json);

#endif /* FIELDS_H */
