#!/bin/sh
# Runs a command beside a Dask scheduler at 10.77.0.1:8786 and two workers. Each of the three has a network
# namespace of its own, and an empty folder where the command has FOLDER. Needs Linux and iproute2.
# Usage: separate_hosts.sh PYTHON FOLDER COMMAND...
set -eu
if [ $$ != 1 ]; then
    # When the first process of these namespaces ends, so does everything in them.
    exec unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc sh "$0" "$@"
fi
python=$1
folder=$2
shift 2

mount -t tmpfs none /run
ip link set lo up
ip link add hosts up type bridge
ip address add 10.77.0.254/24 dev hosts

start() {
    host=host$1
    address=10.77.0.$1
    shift
    ip netns add "$host"
    ip link add "$host" master hosts up type veth peer name eth0 netns "$host"
    ip -n "$host" address add "$address/24" dev eth0
    ip -n "$host" link set eth0 up
    ip -n "$host" link set lo up
    HOME=$folder TMPDIR=$folder ip netns exec "$host" sh -c 'mount -t tmpfs none "$HOME" && cd "$HOME" && exec "$@"' \
        sh env -u CTXBENCH_MIRROR -u CTXBENCH_CACHE_DIR "$python" -m dask "$@" --host "$address" --no-dashboard \
        >"$folder/$host.log" 2>&1 &
}

start 1 scheduler --port 8786
start 2 worker tcp://10.77.0.1:8786 --nthreads 1 --memory-limit 0
start 3 worker tcp://10.77.0.1:8786 --nthreads 1 --memory-limit 0
"$python" -c 'import distributed; distributed.Client("10.77.0.1:8786", timeout=120).wait_for_workers(2, 120)'
"$@"
