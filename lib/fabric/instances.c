// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "instances.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, osfi_fabric) fabrics = TAILQ_HEAD_INITIALIZER(fabrics);
static TAILQ_HEAD(, osfi_domain) domains = TAILQ_HEAD_INITIALIZER(domains);

void osfi_fabric_list(struct osfi_fabric *fabric)
{
	pthread_mutex_lock(&lock);
	TAILQ_INSERT_TAIL(&fabrics, fabric, link);
	pthread_mutex_unlock(&lock);
}

void osfi_fabric_unlist(struct osfi_fabric *fabric)
{
	pthread_mutex_lock(&lock);
	TAILQ_REMOVE(&fabrics, fabric, link);
	pthread_mutex_unlock(&lock);
}

void osfi_domain_list(struct osfi_domain *domain)
{
	pthread_mutex_lock(&lock);
	TAILQ_INSERT_TAIL(&domains, domain, link);
	pthread_mutex_unlock(&lock);
}

void osfi_domain_unlist(struct osfi_domain *domain)
{
	pthread_mutex_lock(&lock);
	TAILQ_REMOVE(&domains, domain, link);
	pthread_mutex_unlock(&lock);
}

/* A fabric that was opened for a later version could overrun the caller's error entries. */
static bool fabric_fits(const struct osfi_fabric *fabric, const struct osfi_instance_wish *wish)
{
	return (!wish->fabric || wish->fabric == fabric) &&
	       osfi_error_size(fabric->version) <= osfi_error_size(wish->version);
}

static bool domain_fits(const struct osfi_domain *domain, const struct osfi_instance_wish *wish)
{
	return (!wish->domain || wish->domain == domain) && fabric_fits(domain->fabric, wish) &&
	       (!wish->interface || !strcmp(wish->interface, domain->source.interface)) &&
	       osfi_domain_offers(domain, wish->caps);
}

struct fid_fabric *osfi_fabric_find(const struct osfi_instance_wish *wish)
{
	struct osfi_fabric *fabric;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(fabric, &fabrics, link)
		if (fabric_fits(fabric, wish))
			break;
	pthread_mutex_unlock(&lock);
	return fabric ? &fabric->fid : NULL;
}

struct fid_domain *osfi_domain_find(const struct osfi_instance_wish *wish)
{
	struct osfi_domain *domain;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(domain, &domains, link)
		if (domain_fits(domain, wish))
			break;
	pthread_mutex_unlock(&lock);
	return domain ? &domain->fid : NULL;
}
