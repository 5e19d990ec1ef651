/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Addresses, secrets, listeners and connections. */
#ifndef ONESIDED_PEER_H
#define ONESIDED_PEER_H

#include <onesided/context.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ONESIDED_DEFAULT_PORT 7417
/* Room for any address as text, and for a secret made by the library. */
#define ONESIDED_ADDRESS_SIZE 80
#define ONESIDED_SECRET_SIZE 65

/**
 * onesided_secret_generate() - make a random secret
 * @secret: receives 256 random bits, as 64 hexadecimal digits and a NUL
 *
 * For a listener whose peers learn the secret another way, such as from a job
 * launcher.
 *
 * Return: 0, or a negative errno.
 */
int onesided_secret_generate(char secret[ONESIDED_SECRET_SIZE]);

/**
 * onesided_address_parse() - turn text into an address
 * @text: HOST, HOST:PORT, IPV6, [IPV6] or [IPV6]:PORT. HOST is a name or an
 *	IPv4 address, and a link-local IPV6 ends in a percent sign and an
 *	interface. NULL, "" and :PORT give the wildcard address.
 * @address: receives the address
 *
 * The default port is %ONESIDED_DEFAULT_PORT. A name gives the resolver's first
 * answer, and may block on it.
 *
 * Return: 0, or a negative errno: -EINVAL for malformed text, -ENXIO for a name
 * that cannot be resolved.
 */
int onesided_address_parse(const char *text, struct onesided_address *address);

/**
 * onesided_address_resolve() - turn text into all the addresses that it names
 * @text: as for onesided_address_parse()
 * @addresses: receives them, in the order in which a dial tries them
 * @max: the room there. A dial tries up to %ONESIDED_ADDRESSES_MAX.
 *
 * Return: their number, or a negative errno as for onesided_address_parse().
 */
int onesided_address_resolve(const char *text, struct onesided_address *addresses,
			     unsigned int max);

/**
 * onesided_address_text() - turn an address into text
 * @address: the address
 * @text: receives IPV4:PORT or [IPV6]:PORT, which onesided_address_parse()
 *	reads back
 *
 * Return: @text.
 */
const char *onesided_address_text(const struct onesided_address *address,
				  char text[ONESIDED_ADDRESS_SIZE]);

/**
 * onesided_listen() - admit peers that know a secret
 * @ctx: the context
 * @address: as for onesided_address_parse(). The wildcard takes IPv4 and IPv6,
 *	and port 0 picks a free port.
 * @secret: %ONESIDED_SECRET_MIN to %ONESIDED_SECRET_MAX bytes of text, or NULL
 *	for the user's own. That is the environment variable ONESIDED_SECRET,
 *	or else the file onesided/secret under $XDG_CONFIG_HOME or ~/.config,
 *	which is made at random on first use.
 * @bound: receives the address with its port, unless NULL
 * @listener: receives a handle for onesided_unlisten(), unless NULL
 *
 * The module admits peers by itself, even while the process is stopped. Each
 * gives an %ONESIDED_EVENT_PEER_UP if the context has an event ring.
 *
 * Return: 0, or a negative errno: -EADDRINUSE if the port is taken,
 * -EADDRNOTAVAIL if the address is not this host's, -ENODEV if the context
 * insists on verbs and no RDMA device has it, -EACCES for a privileged port or a
 * secret file that others can use, -EINVAL for a malformed address or secret,
 * -ENXIO for an unknown host.
 */
int onesided_listen(struct onesided *ctx, const char *address, const char *secret,
		    struct onesided_address *bound, uint32_t *listener);

/**
 * onesided_listen_home() - make a listener that keeps its peers apart
 * @ctx: the context
 * @address: as for onesided_listen(), but not the wildcard
 * @secret: as for onesided_listen()
 * @bound: receives the address with its port, unless NULL
 * @home: receives its handle
 *
 * A home's peers are those that it admits, and those of onesided_connect_from().
 * A receive names any of them as ONESIDED_PEER_AT(home), and %ONESIDED_PEER_ANY
 * leaves them out. Their events have @home as queue_data. So one context, with
 * one set of regions and keys, can be many parties to a job.
 *
 * Return: as for onesided_listen().
 */
int onesided_listen_home(struct onesided *ctx, const char *address, const char *secret,
			 struct onesided_address *bound, uint32_t *home);

/**
 * onesided_unlisten() - stop admitting peers
 * @ctx: the context
 * @listener: the handle from onesided_listen()
 *
 * Peers that were admitted stay. Those of a home are disconnected, and receives
 * from any of them end with -ECANCELED; their stored messages stay.
 *
 * Return: 0, or a negative errno: -ENOENT for an unknown handle.
 */
int onesided_unlisten(struct onesided *ctx, uint32_t listener);

/**
 * onesided_hold_notifications() - make a home's peers wait with their notifications
 * @ctx: the context
 * @home: the handle from onesided_listen_home()
 * @hold: nonzero to hold them back, zero to let them come again
 *
 * For a program that must go on taking entries, but has no room to keep more
 * notifications. At most 128 more come from each peer. Everything else passes.
 *
 * Return: 0, or a negative errno: -ENOENT for an unknown home.
 */
int onesided_hold_notifications(struct onesided *ctx, uint32_t home, int hold);

/**
 * onesided_connect() - start a connection to a listener
 * @ctx: the context
 * @address: as for onesided_address_parse(), but not the wildcard
 * @secret: the listener's secret, or NULL for the user's own, as for
 *	onesided_listen()
 * @peer: receives the peer's handle
 *
 * It does not wait, and operations may be submitted to the peer at once. If the
 * connection fails, its cause is their status, and that of an
 * %ONESIDED_EVENT_PEER_DOWN. A dead peer's handle stays dead; connect again for
 * a new one. A name's addresses are tried in turn, within the one deadline.
 *
 * Return: 0, or a negative errno: -EINVAL for a malformed address or secret,
 * -ENXIO for an unknown host, -EACCES for a secret file that others can use,
 * -EDQUOT for too many peers.
 */
int onesided_connect(struct onesided *ctx, const char *address, const char *secret, uint32_t *peer);

/**
 * onesided_connect_from() - find or start a home's connection to a listener
 * @ctx: the context
 * @home: the handle from onesided_listen_home()
 * @address: as for onesided_connect(), in the home's address family
 * @secret: as for onesided_connect()
 * @peer: receives the peer's handle
 *
 * Two homes have one connection, whichever dials and however often. After that
 * has gone down, this dials again. A receive that names the new handle first
 * finds the messages that earlier connections have left, even if the dial fails.
 *
 * Return: as for onesided_connect(), or -ENOENT for an unknown home.
 */
int onesided_connect_from(struct onesided *ctx, uint32_t home, const char *address,
			  const char *secret, uint32_t *peer);

/**
 * onesided_disconnect() - end a connection
 * @ctx: the context
 * @peer: the peer's handle
 *
 * It does not wait. Injects are still delivered, and what has been sent in full
 * may still succeed. Other operations to the peer end with -ECONNABORTED, and
 * an %ONESIDED_EVENT_PEER_DOWN follows.
 *
 * Return: 0, or a negative errno: -ENOENT for an unknown handle.
 */
int onesided_disconnect(struct onesided *ctx, uint32_t peer);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_PEER_H */
