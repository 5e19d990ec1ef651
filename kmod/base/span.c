// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/span.h"

void os_span_read_bytes(const struct os_span *whole, void *to)
{
	struct os_span span = *whole;

	while (span.length) {
		size_t step = os_span_step(&span);

		memcpy_from_page(to, os_span_page(&span), offset_in_page(span.offset), step);
		to += step;
		os_span_advance(&span, step);
	}
}

void os_span_write_bytes(const struct os_span *whole, const void *from)
{
	struct os_span span = *whole;

	while (span.length) {
		size_t step = os_span_step(&span);

		memcpy_to_page(os_span_page(&span), offset_in_page(span.offset), from, step);
		from += step;
		os_span_advance(&span, step);
	}
}
