/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A run of bytes in pinned pages. */
#ifndef OS_BASE_SPAN_H
#define OS_BASE_SPAN_H

#include <linux/highmem.h>
#include <linux/mm.h>

struct os_span {
	struct page **pages;
	u64 offset;	/* from the start of pages[0]; may pass its end */
	u64 length;
};

static inline struct page *os_span_page(const struct os_span *span)
{
	return span->pages[span->offset >> PAGE_SHIFT];
}

/* How much of the span lies in its first page. */
static inline size_t os_span_step(const struct os_span *span)
{
	return min_t(u64, span->length, PAGE_SIZE - offset_in_page(span->offset));
}

static inline void os_span_advance(struct os_span *span, u64 bytes)
{
	span->offset += bytes;
	span->length -= bytes;
}

void os_span_read_bytes(const struct os_span *span, void *to);
void os_span_write_bytes(const struct os_span *span, const void *from);

/* The usual small operation. On a 64-bit machine it is a single access. */
static __always_inline bool os_span_is_word(const struct os_span *span)
{
	return span->length == sizeof(u64) && IS_ALIGNED(span->offset, sizeof(u64));
}

static __always_inline void os_span_read(struct os_span span, void *to)
{
	u64 *word, value;

	if (!os_span_is_word(&span))
		return os_span_read_bytes(&span, to);
	word = kmap_local_page(os_span_page(&span)) + offset_in_page(span.offset);
	value = READ_ONCE(*word);
	kunmap_local(word);
	memcpy(to, &value, sizeof(value));
}

static __always_inline void os_span_write(struct os_span span, const void *from)
{
	u64 *word, value;

	if (!os_span_is_word(&span))
		return os_span_write_bytes(&span, from);
	memcpy(&value, from, sizeof(value));
	word = kmap_local_page(os_span_page(&span)) + offset_in_page(span.offset);
	WRITE_ONCE(*word, value);
	flush_dcache_page(os_span_page(&span));
	kunmap_local(word);
}

/* The two spans must have the same length. */
static inline void os_span_copy(struct os_span to, struct os_span from)
{
	while (to.length) {
		size_t step = os_span_step(&from);
		void *source = kmap_local_page(os_span_page(&from));

		os_span_write((struct os_span){ to.pages, to.offset, step },
			      source + offset_in_page(from.offset));
		kunmap_local(source);
		os_span_advance(&to, step);
		os_span_advance(&from, step);
	}
}

static inline bool os_page_is_huge(struct page *page)
{
	return folio_size(page_folio(page)) >= PMD_SIZE;
}

/* Whether [offset, offset + length) lies within size, without overflow. */
static inline bool os_range_fits(u64 offset, u64 length, u64 size)
{
	return offset <= size && length <= size - offset;
}

#endif
