# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154 # the settings come from run
#
# Part of run: starts and stops the QEMU processes, in the run's own directory.
#
#   events       FIFO of "GUEST WORD [VALUE]" lines, from all guests
#   controlN.in  FIFO of orders for guest N
#   out, err     COMMAND's output, appended to by all guests
#   countsN      guest N's gcov counts, as a tar archive
#   consoleN     guest N's kernel log, and qemuN what QEMU itself said

qemu_pids=() relay_pids=()

# Whatever ends the rig, SIGKILL too, ends these processes.
tied=(setpriv --pdeathsig KILL --)

# With five-level paging on offer, the debug kernel now and then trips KASAN in
# its own early boot. With ERMS and its kin, the kernel and libc copy by "rep movsb",
# which QEMU runs a byte at a time.
cpu_options() {
	local emulated=max,la57=off,erms=off,fsrm=off,fsrs=off

	if ((icount)); then
		echo -accel tcg -cpu $emulated -smp 1 -icount shift=0,sleep=off
	elif [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		# Some virtual machines offer a /dev/kvm that only hangs.
		echo -accel kvm -cpu host -smp 2
	else
		echo -accel tcg,thread=multi -cpu $emulated -smp 2
	fi
}

kernel_options() {
	echo -n "GUEST=$1 console=ttyS0 earlycon=uart8250,io,0x3f8 loglevel=5 printk.devkmsg=on"
	echo -n " panic=-1 panic_on_warn=1 oops=panic sysctl.kernel.hung_task_panic=1"
	# Checks of the clocks fail on a busy host, and leave a slower clock.
	echo -n " no_timer_check tsc=reliable"
	# A busy host can also put the guest's measure of its TSC out by ten times. The
	# rate is the host's own, which in MHz is half its BogoMIPS.
	((icount)) || awk '/^bogomips/ { printf " tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo
	# A booting kernel patches much of its own text. One of QEMU's CPUs can go on
	# running code that another has rewritten, and die of "Oops: int3". So the
	# agent starts the second CPU afterwards.
	echo -n " maxcpus=1 noreplace-smp"
	echo -n " cryptomgr.notests dummy.numdummies=0"
}

socket_name() {
	echo "${tmp##*/}.$1"
}

# QEMU connects once and does not try again.
await_listener() {
	local limit=$((SECONDS + 60))

	until grep -q " 00010000 .* $(socket_name "$1")\$" /proc/net/unix; do
		((SECONDS < limit)) || die "QEMU did not open its network socket: $(cat qemu*)"
		sleep 0.02
	done
}

stream_netdev() {
	echo "stream,id=$1,server=$2,addr.type=unix,addr.path=$(socket_name "$3")"
}

# Three guests or more meet at a hub of its own, which outlives any of them.
start_hub() {
	local n options=()

	for ((n = 0; n < guests; n++)); do
		options+=(-netdev "$(stream_netdev "s$n" on "$n")"
			-netdev "hubport,id=h$n,hubid=0,netdev=s$n")
	done
	"${tied[@]}" "$qemu" -machine none -nodefaults -display none \
		"${options[@]}" &>qemu-hub &
	qemu_pids[guests]=$!
	disown
}

add_network() {
	local n=$1 netdev

	if ((guests > 2)); then
		await_listener "$n"
		netdev=$(stream_netdev net off "$n")
	elif ((n == 1)); then
		await_listener 0
		netdev=$(stream_netdev net off 0)
	else
		netdev=$(stream_netdev net on 0)
	fi
	options+=(-netdev "$netdev"
		-device "virtio-net-pci,netdev=net,romfile=,speed=10000,mac=52:54:00:00:00:0$((n + 1))")
}

# With ioeventfd off, a guest's write is in the host's file when it returns.
add_ports() {
	local n=$1 port number=1

	mkfifo "control$n.in"
	ln -s events "control$n.out"
	options+=(-device "virtio-serial-pci,max_ports=6,ioeventfd=off"
		-chardev "pipe,id=control,path=control$n")
	for port in out err events; do
		options+=(-chardev "file,id=$port,path=$port,append=on")
	done
	options+=(-chardev "file,id=counts,path=counts$n")
	for port in control out err events counts; do
		options+=(-device "virtserialport,chardev=$port,nr=$((number++))")
	done
	if ((interactive && n == 0)); then
		options+=(-chardev "stdio,id=shell,signal=off" -device "virtconsole,chardev=shell")
	fi
}

start_guest() {
	local n=$1 options input=/dev/null

	read -ra options < <(cpu_options)
	# The older chipset routes interrupts by an ACPI loop, which takes the debug
	# kernel many seconds for each device.
	options+=(-machine q35 -nodefaults -no-user-config -display none -no-reboot -m "$memory"
		-kernel "$kernel_dir/image" -initrd initramfs -append "$(kernel_options "$n")"
		-serial "file:console$n"
		-virtfs "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap")
	add_ports "$n"
	((guests == 1)) || add_network "$n"
	((!interactive || n)) || input=/dev/stdin

	: >"console$n"
	# The shell between is there to tell how QEMU ended, which a crash does not.
	"${tied[@]}" sh -c '"$@"; echo "QEMU ended with status $?" >&2' sh \
		"${tied[@]}" "$qemu" "${options[@]}" <"$input" \
		2> >(exec &>"qemu$n"; cat; echo "$n gone" >&"$events") &
	qemu_pids[n]=$!
	# Or bash would announce each one that is killed.
	disown
}

# Copies file $1 to stdout as it grows, and all of it once the marker has ended.
relay() {
	tail -c +1 -f -s 0.05 --pid="$marker_pid" "$1" || echo "0 unread" >&"$events"
}

start_machines() {
	local n

	mkfifo events
	exec {events}<>events
	: >out
	: >err
	"${tied[@]}" sleep infinity &>/dev/null &
	marker_pid=$!
	disown
	relay out &
	relay_pids+=($!)
	relay err >&2 &
	relay_pids+=($!)

	((guests < 3)) || start_hub
	for ((n = 0; n < guests; n++)); do
		start_guest "$n"
	done
}

kill_guest() {
	kill -KILL "${qemu_pids[$1]}" 2>/dev/null || true
}

stop_machines() {
	local n

	for n in "${!qemu_pids[@]}"; do
		kill_guest "$n"
	done
	[[ ! ${marker_pid-} ]] || kill "$marker_pid" 2>/dev/null || true
	((!${#relay_pids[@]})) || wait "${relay_pids[@]}" || true
	qemu_pids=() relay_pids=() marker_pid=''
}
