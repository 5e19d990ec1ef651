// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sorts a guest's instructions by whose they are, for `make instructions`. It
 * needs one CPU whose rdtsc counts instructions, and an rxe that works in
 * softirqs. It cannot be unloaded, as completion queues keep its addresses.
 *
 * The initiator starts it by writing to /sys/module/meter/parameters/start. Then
 * /sys/kernel/debug/meter has the running totals of the driver, the target and
 * the meter itself. What they leave of an interval is the initiator's.
 */
#include <linux/debugfs.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

#define MAX_DEPTH 16
#define MAX_HANDLERS 64
#define TRIALS 9
/* A bracket has two hooks of two sides each, so totals are kept in quarters. */
#define SIDES 4

/* EITHER_END is the module's softirq, which serves both ends of a connection. */
enum share {
	INITIATOR,
	TARGET,
	DRIVER,
	METER,
	EITHER_END
};
enum bracket {
	CALL,
	SOFTIRQ,
	BRACKETS
};

static s64 totals[EITHER_END];
/* What a bracket adds outside the stretches that the meter times itself. */
static s64 toll[BRACKETS];
/* What the kernel spends on getting into softirqs and out again. */
static s64 pass_cost;

static struct {
	enum share stack[MAX_DEPTH];
	unsigned int depth;
	enum share end;
	enum bracket last;
	u64 stopped, resumed;
	unsigned long irq_flags;
	/* Softirqs seen pending and not yet run. */
	unsigned int due;
	/* Set between two softirqs of one pass. */
	struct task_struct *dispatcher;
	bool after_driver;
} now;

static struct {
	struct task_struct *task;
	const struct ib_cq *send_cq, *recv_cq;
} initiator;

/* Softirqs run while only one of the two is hooked, and must not unbalance the stack. */
static bool hooked;

static struct ib_device *rxe;
static struct ib_device_ops real;

static struct handler {
	const struct ib_cq *cq;
	ib_comp_handler run;
} handlers[MAX_HANDLERS];

/* Returns the quarters since the last hook. Until resume(), all is the meter's. */
static __always_inline s64 stop(enum bracket bracket)
{
	s64 stretch;

	local_irq_save(now.irq_flags);
	now.stopped = rdtsc();
	barrier();
	stretch = SIDES * (now.stopped - now.resumed) - toll[now.last] - toll[bracket];
	totals[METER] += 2 * toll[bracket];
	now.last = bracket;
	now.due |= local_softirq_pending();
	return stretch;
}

static __always_inline void resume(void)
{
	barrier();
	now.resumed = rdtsc();
	totals[METER] += SIDES * (now.resumed - now.stopped);
	local_irq_restore(now.irq_flags);
}

static void charge(s64 stretch)
{
	enum share share = now.stack[now.depth];

	totals[share == EITHER_END ? now.end : share] += stretch;
	now.dispatcher = NULL;
}

static void push(enum share share)
{
	if (!WARN_ON_ONCE(now.depth == MAX_DEPTH - 1))
		now.stack[++now.depth] = share;
}

static enum share end_of(const struct ib_cq *cq)
{
	return cq == initiator.send_cq || cq == initiator.recv_cq ? INITIATOR : TARGET;
}

/* Returns a free slot for a queue that has none. */
static struct handler *handler_of(const struct ib_cq *cq)
{
	struct handler *handler = handlers;

	while (handler->cq && handler->cq != cq && handler < &handlers[MAX_HANDLERS - 1])
		handler++;
	return handler;
}

static noinline void leave_call(void)
{
	charge(stop(CALL));
	now.depth--;
	resume();
}

static noinline ib_comp_handler enter_handler(const struct ib_cq *cq)
{
	ib_comp_handler run;

	charge(stop(CALL));
	push(end_of(cq));
	run = handler_of(cq)->run;
	resume();
	return run;
}

/* The driver calls a completion handler, but its instructions are not the driver's. */
static void metered_handler(struct ib_cq *cq, void *context)
{
	enter_handler(cq)(cq, context);
	leave_call();
}

static void wrap_handler(struct ib_cq *cq)
{
	struct handler *handler = handler_of(cq);

	if (!cq->comp_handler || cq->comp_handler == metered_handler ||
	    WARN_ON_ONCE(handler->cq && handler->cq != cq))
		return;
	*handler = (struct handler){ cq, cq->comp_handler };
	cq->comp_handler = metered_handler;
}

/* @sender is the queue pair of a post_send, or NULL. */
static noinline void enter_driver(struct ib_cq *cq, const struct ib_qp *sender)
{
	s64 stretch = stop(CALL);

	if (sender && !now.depth && current == initiator.task) {
		initiator.send_cq = sender->send_cq;
		initiator.recv_cq = sender->recv_cq;
	}
	now.end = end_of(cq);
	charge(stretch);
	wrap_handler(cq);
	push(DRIVER);
	resume();
}

static int metered_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			     const struct ib_send_wr **bad)
{
	int result;

	enter_driver(qp->send_cq, qp);
	result = real.post_send(qp, wr, bad);
	leave_call();
	return result;
}

static int metered_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad)
{
	int result;

	enter_driver(qp->recv_cq, NULL);
	result = real.post_recv(qp, wr, bad);
	leave_call();
	return result;
}

static int metered_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	int result;

	enter_driver(cq, NULL);
	result = real.poll_cq(cq, count, wc);
	leave_call();
	return result;
}

static int metered_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	int result;

	enter_driver(cq, NULL);
	result = real.req_notify_cq(cq, flags);
	leave_call();
	return result;
}

/* Getting to a driver's softirq and back is the driver's cost too. */
static void enter_softirq(void *unused, unsigned int vector)
{
	s64 stretch = stop(SOFTIRQ);
	bool driver = vector != IRQ_POLL_SOFTIRQ;
	bool same_pass = now.dispatcher == current;

	if (same_pass && (driver || now.after_driver)) {
		totals[DRIVER] += stretch;
		stretch = 0;
	} else if (!same_pass && driver) {
		totals[DRIVER] += pass_cost;
		stretch -= pass_cost;
	}
	charge(stretch);
	now.due &= ~BIT(vector);
	if (hooked)
		push(driver ? DRIVER : EITHER_END);
	resume();
}

static void leave_softirq(void *unused, unsigned int vector)
{
	charge(stop(SOFTIRQ));
	now.after_driver = now.stack[now.depth] == DRIVER;
	now.depth -= hooked;
	now.dispatcher = now.due ? current : NULL;
	resume();
}

static int poll_nothing(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	return 0;
}

static void do_nothing(struct tasklet_struct *tasklet)
{
}

static DECLARE_TASKLET(idle_tasklet, do_nothing);
static int (*trial_poll)(struct ib_cq *cq, int count, struct ib_wc *wc);

/* A clock that stands still for the meter's own total. */
static noinline s64 others_clock(void)
{
	return SIDES * rdtsc() - READ_ONCE(totals[METER]);
}

static s64 try_call(void)
{
	static struct ib_cq cq;
	s64 start = others_clock();

	READ_ONCE(trial_poll)(&cq, 0, NULL);
	return others_clock() - start;
}

static noinline s64 try_enabling(bool pending)
{
	s64 start;

	local_bh_disable();
	if (pending)
		tasklet_schedule(&idle_tasklet);
	start = others_clock() - totals[DRIVER];
	local_bh_enable();
	return others_clock() - totals[DRIVER] - start;
}

static s64 try_no_softirq(void)
{
	return try_enabling(false);
}

static s64 try_around_softirq(void)
{
	return try_enabling(true);
}

static s64 try_softirq(void)
{
	s64 before = totals[DRIVER];
	s64 around = try_enabling(true);

	return around + totals[DRIVER] - before;
}

/* The least leaves out interrupts. */
static s64 least(s64 (*trial)(void))
{
	s64 best = S64_MAX;

	for (int i = 0; i < TRIALS; i++) {
		/* Softirqs do not run in place while ksoftirqd is waiting to. */
		schedule_timeout_uninterruptible(1);
		best = min(best, trial());
	}
	return best;
}

static void calibrate_calls(void)
{
	s64 bare;

	real.poll_cq = poll_nothing;
	trial_poll = poll_nothing;
	bare = least(try_call);
	trial_poll = metered_poll_cq;
	toll[CALL] = (least(try_call) - bare) / SIDES;
}

static struct tracepoint *softirq_entry, *softirq_exit;

static void note_tracepoint(struct tracepoint *point, void *unused)
{
	if (!strcmp(point->name, "softirq_entry"))
		softirq_entry = point;
	else if (!strcmp(point->name, "softirq_exit"))
		softirq_exit = point;
}

static int hook_softirqs(void)
{
	s64 bare = least(try_softirq);
	int err;

	for_each_kernel_tracepoint(note_tracepoint, NULL);
	if (!softirq_entry || !softirq_exit)
		return -ENOENT;
	err = tracepoint_probe_register(softirq_entry, enter_softirq, NULL);
	if (err)
		return err;
	err = tracepoint_probe_register(softirq_exit, leave_softirq, NULL);
	if (err) {
		tracepoint_probe_unregister(softirq_entry, enter_softirq, NULL);
		tracepoint_synchronize_unregister();
		return err;
	}
	WRITE_ONCE(hooked, true);
	toll[SOFTIRQ] = (least(try_softirq) - bare) / SIDES;
	pass_cost = least(try_around_softirq) - least(try_no_softirq);
	return 0;
}

static int wrap_device(struct ib_device *device)
{
	if (rxe || device->ops.driver_id != RDMA_DRIVER_RXE)
		return -EOPNOTSUPP;
	rxe = device;
	real = device->ops;
	device->ops.post_send = metered_post_send;
	device->ops.post_recv = metered_post_recv;
	device->ops.poll_cq = metered_poll_cq;
	device->ops.req_notify_cq = metered_req_notify_cq;
	return 0;
}

static struct ib_client client = { .name = "meter", .add = wrap_device };

static int totals_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "%lld %lld %lld\n", totals[DRIVER] / SIDES, totals[TARGET] / SIDES,
		   totals[METER] / SIDES);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(totals);

static int start(const char *unused, const struct kernel_param *param)
{
	int err;

	if (hooked)
		return -EBUSY;
	initiator.task = current;
	calibrate_calls();
	err = hook_softirqs();
	if (err)
		return err;
	return ib_register_client(&client);
}

static const struct kernel_param_ops start_ops = { .set = start };
module_param_cb(start, &start_ops, NULL, 0200);

static int __init meter_init(void)
{
	if (num_possible_cpus() != 1)
		return -EOPNOTSUPP;
	debugfs_create_file("meter", 0400, NULL, NULL, &totals_fops);
	return 0;
}
module_init(meter_init);

MODULE_DESCRIPTION("Instruction counts for the onesided benchmark");
MODULE_LICENSE("Dual MIT/GPL");
