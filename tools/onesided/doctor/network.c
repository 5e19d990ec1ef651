// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* doctor: RDMA ports, and the interfaces and addresses on them. */
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../util/output.h"
#include "doctor.h"

/* RoCE's smallest payload, and what the kernel sets aside for headers. */
#define LEAST_MTU (256 + 96)

static struct ifaddrs *list_addresses(void)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		die("cannot list this host's addresses: %m");
	return all;
}

/*
 * Whether another host could dial the address. Every interface gets a link-local one, so that does
 * not count.
 */
static bool is_dialable(const struct ifaddrs *each)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)each->ifa_addr;

	if (!v6 || (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
		return false;
	return each->ifa_addr->sa_family == AF_INET ||
	       (each->ifa_addr->sa_family == AF_INET6 && !v6->sin6_scope_id);
}

static struct ifreq ask_interface(const char *name, unsigned long question)
{
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { 0 };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (fd < 0 || ioctl(fd, question, &request))
		die("cannot examine the interface %s: %m", name);
	close(fd);
	return request;
}

static void explain_no_device(void)
{
	struct ifaddrs *all = list_addresses();
	const struct ifaddrs *each = all;

	while (each && !is_dialable(each))
		each = each->ifa_next;
	report(FAIL, "RDMA device: there is none");
	report(FIX, "sudo rdma link add rxe0 type rxe netdev %s",
	       each ? each->ifa_name : "INTERFACE");
	freeifaddrs(all);
}

static void explain_inactive(const struct port *port)
{
	if (port->awaits_manager) {
		report(FAIL, "port: %s waits for a subnet manager", port->name);
		report(FIX, "sudo systemctl start opensm # on one host of the fabric");
	} else if (*port->interface &&
		   !(ask_interface(port->interface, SIOCGIFFLAGS).ifr_flags & IFF_UP)) {
		report(FAIL, "port: %s is down, as its interface is", port->name);
		report(FIX, "sudo ip link set %s up", port->interface);
	} else {
		report(FAIL, "port: %s has no link", port->name);
		report(TRY, "rdma link show %s # after checking the cable and the switch",
		       port->name);
	}
}

static void explain_dead_manager(const struct port *port)
{
	report(FAIL, "port: %s can make no connection, since its interface refused a packet",
	       port->name);
	advise_new_device(port);
}

bool check_ports(bool module_loaded, struct port *active)
{
	/* Without ib_core there is no device, and asking would load it. */
	const bool has_core = module_loaded || !access("/sys/class/infiniband", F_OK);
	struct port *ports = NULL;
	const size_t count = has_core ? list_ports(&ports) : 0;
	bool found = false;

	if (!count)
		explain_no_device();
	for (size_t i = 0; i < count; i++) {
		if (ports[i].active && !ports[i].cannot_connect &&
		    (!found || !*active->interface)) {
			*active = ports[i];
			found = true;
		}
	}
	/* An adapter's spare port is no fault. */
	for (size_t i = 0; i < count; i++) {
		if (ports[i].active && ports[i].cannot_connect)
			explain_dead_manager(&ports[i]);
		else if (ports[i].active)
			report(OK, "port: %s is active", ports[i].name);
		else if (found)
			report(NOTE, "port: %s is not active", ports[i].name);
		else
			explain_inactive(&ports[i]);
	}
	free(ports);
	return found;
}

static bool check_mtu(const char *interface)
{
	const int mtu = ask_interface(interface, SIOCGIFMTU).ifr_mtu;

	if (mtu >= LEAST_MTU) {
		report(OK, "MTU: %s has %d", interface, mtu);
		return true;
	}
	report(FAIL, "MTU: %s has %d, and RoCE needs %d or more", interface, mtu, LEAST_MTU);
	report(FIX, "sudo ip link set %s mtu 1500", interface);
	return false;
}

/*
 * Returns whether the module can use an address, by listening there. Nothing else can tell for a
 * VLAN, a bond or IPoIB.
 */
static bool check_address(struct ends *ends, const struct ifaddrs *each)
{
	char host[NI_MAXHOST], text[sizeof(host) + sizeof("[]:0")];
	struct onesided_address bound;
	uint32_t listener;
	int ret;

	if (getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), host, sizeof(host), NULL, 0,
			NI_NUMERICHOST))
		return false;
	snprintf(text, sizeof(text), "[%s]:0", host);
	ret = onesided_listen(ends->target.ctx, text, ends->secret, &bound, &listener);
	if (ret == -ENODEV || ret == -EADDRNOTAVAIL)
		return false;
	must(ret);

	report(OK, "address: %s on %s", host, each->ifa_name);
	if (check_mtu(each->ifa_name) && ends->pinned)
		check_transfer(ends, onesided_address_text(&bound, text), each->ifa_name);
	must(onesided_unlisten(ends->target.ctx, listener));
	return true;
}

static void explain_no_address(const struct port *port)
{
	if (*port->interface) {
		report(FAIL, "address: %s has none that RDMA can use", port->interface);
		report(FIX, "sudo ip address add ADDRESS/PREFIX dev %s", port->interface);
	} else if (port->infiniband) {
		report(FAIL, "address: %s has no IPoIB interface that is up and has one",
		       port->name);
		report(FIX,
		       "sudo modprobe ib_ipoib && sudo ip address add ADDRESS/PREFIX dev INTERFACE && sudo ip link set INTERFACE up");
	} else {
		report(FAIL, "address: %s has no interface in this network namespace", port->name);
		report(FIX, "sudo nsenter --net=/proc/1/ns/net PROGRAM # the host's namespace");
	}
}

/* Each interface is judged by its first address that works. getifaddrs() puts IPv4 first. */
void check_interfaces(struct ends *ends, const struct port *active)
{
	struct if_nameindex *interfaces = if_nameindex();
	struct ifaddrs *all = list_addresses();
	bool found = false;

	if (!interfaces)
		die("cannot list this host's interfaces: %m");
	for (const struct if_nameindex *interface = interfaces; interface->if_name; interface++) {
		for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
			/* By number, because an address may have a label for a name. */
			if (is_dialable(each) &&
			    if_nametoindex(each->ifa_name) == interface->if_index &&
			    check_address(ends, each)) {
				found = true;
				break;
			}
		}
	}
	if (!found)
		explain_no_address(active);
	freeifaddrs(all);
	if_freenameindex(interfaces);
}
