// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Libfabric's counters. They are kept here and not by the module, because some operations are
 * complete only when progress.c has seen two entries, or has copied a result out.
 */
#include <stdlib.h>

#include "progress.h"

struct goal {
	const struct osfi_cntr *cntr;
	uint64_t value, errors;
};

/*
 * Takes the domain's lock and makes progress. With @changed, it also says whether the counter has
 * changed since the last such call, and lowers its wait descriptor.
 */
static struct osfi_cntr *look_at(void *fid, bool *changed)
{
	struct osfi_cntr *cntr = fid;

	pthread_mutex_lock(&cntr->domain->lock);
	osfi_poll(cntr->domain);
	if (changed) {
		*changed = cntr->wait_fd.readable;
		osfi_wait_fd_set(&cntr->wait_fd, false);
	}
	return cntr;
}

static uint64_t read_word(struct fid_cntr *fid, const uint64_t *word)
{
	bool changed;
	struct osfi_cntr *cntr = look_at(fid, &changed);
	const uint64_t value = *word;

	if (word == &cntr->errors)
		cntr->errors_told = value;
	pthread_mutex_unlock(&cntr->domain->lock);
	return value;
}

static int write_word(struct fid_cntr *fid, uint64_t *word, uint64_t value, bool add)
{
	struct osfi_cntr *cntr = look_at(fid, NULL);

	*word = add ? *word + value : value;
	if (word == &cntr->errors)
		cntr->errors_told = *word;
	osfi_wait_fd_set(&cntr->wait_fd, true);
	osfi_wake(cntr->domain);
	pthread_mutex_unlock(&cntr->domain->lock);
	return 0;
}

static uint64_t cntr_read(struct fid_cntr *fid)
{
	return read_word(fid, &OSFI_OF(cntr, fid)->value);
}

static uint64_t cntr_readerr(struct fid_cntr *fid)
{
	return read_word(fid, &OSFI_OF(cntr, fid)->errors);
}

static int cntr_add(struct fid_cntr *fid, uint64_t value)
{
	return write_word(fid, &OSFI_OF(cntr, fid)->value, value, true);
}

static int cntr_set(struct fid_cntr *fid, uint64_t value)
{
	return write_word(fid, &OSFI_OF(cntr, fid)->value, value, false);
}

static int cntr_adderr(struct fid_cntr *fid, uint64_t value)
{
	return write_word(fid, &OSFI_OF(cntr, fid)->errors, value, true);
}

static int cntr_seterr(struct fid_cntr *fid, uint64_t value)
{
	return write_word(fid, &OSFI_OF(cntr, fid)->errors, value, false);
}

static bool is_decided(const void *arg)
{
	const struct goal *goal = arg;

	return goal->cntr->value >= goal->value || goal->cntr->errors != goal->errors;
}

/* An error that the program has not yet seen ends the wait, even if it came before the call. */
static int cntr_wait(struct fid_cntr *fid, uint64_t value, int timeout_ms)
{
	struct osfi_cntr *cntr = OSFI_OF(cntr, fid);
	int ret;

	if (cntr->wait_fd.kind == FI_WAIT_NONE)
		return -FI_EINVAL;
	pthread_mutex_lock(&cntr->domain->lock);
	ret = osfi_wait(cntr->domain, is_decided, &(struct goal){ cntr, value, cntr->errors_told },
			timeout_ms);
	if (!ret && cntr->value < value) {
		cntr->errors_told = cntr->errors;
		ret = -FI_EAVAIL;
	}
	pthread_mutex_unlock(&cntr->domain->lock);
	return ret;
}

int osfi_cntr_trywait(struct fid *fid)
{
	bool changed;

	pthread_mutex_unlock(&look_at(fid, &changed)->domain->lock);
	return changed ? -FI_EAGAIN : 0;
}

static int cntr_control(struct fid *fid, int command, void *arg)
{
	struct osfi_cntr *cntr = look_at(fid, NULL);
	const int ret = osfi_wait_fd_control(&cntr->wait_fd, onesided_ring_fd(cntr->domain->ring),
					     command, arg);

	pthread_mutex_unlock(&cntr->domain->lock);
	return ret;
}

static int cntr_close(struct fid *fid)
{
	struct osfi_cntr *cntr = OSFI_OF(cntr, fid);

	if (osfi_domain_release(cntr->domain, &cntr->users))
		return -FI_EBUSY;
	osfi_wait_fd_close(&cntr->wait_fd);
	free(cntr);
	return 0;
}

static struct fi_ops cntr_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = cntr_close,
	.bind = osfi_no_bind,
	.control = cntr_control,
	.ops_open = osfi_no_ops_open,
};

static struct fi_ops_cntr cntr_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};

int osfi_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **opened,
		   void *context)
{
	struct osfi_wait_fd wait_fd;
	struct osfi_cntr *cntr;

	if (!attr || attr->events != FI_CNTR_EVENTS_COMP || attr->flags)
		return -FI_EINVAL;
	if (osfi_wait_fd_init(&wait_fd, attr->wait_obj))
		return -FI_ENOSYS;
	cntr = malloc(sizeof(*cntr));
	if (!cntr)
		return -FI_ENOMEM;
	*cntr = (struct osfi_cntr){
		.fid = { { FI_CLASS_CNTR, context, &cntr_fid_ops }, &cntr_ops },
		.domain = OSFI_OF(domain, domain),
		.wait_fd = wait_fd,
	};
	osfi_domain_hold(cntr->domain);
	*opened = &cntr->fid;
	return 0;
}
