# shellcheck shell=bash
# Tells a slow boot from a stuck one.
#
# The clock cannot: on a busy host a sound boot takes many times as long. But it needs no more processor time there,
# and it is always running or waiting to run. A stuck guest either spins or sleeps, and each has a limit of its own.

# is_runnable PID: whether any of its threads is running, waiting for a processor, or waiting for the disk.
is_runnable() { grep -qs '^State:[[:space:]]*[RD]' /proc/"$1"/task/*/status; }

# wait_while_progressing PID FILE CPU_SECONDS IDLE_SECONDS: succeeds once FILE is not empty. Fails if the process ends
# first, has used that much processor time, or has slept for that long in all.
wait_while_progressing() {
  local pid=$1 file=$2 cpu_limit=$3 idle_limit=$4 polls_a_second=4 idle_polls=0 cpu_seconds
  until [ -s "$file" ]; do
    cpu_seconds=$(ps -o cputimes= -p "$pid") || return 1
    is_runnable "$pid" || idle_polls=$((idle_polls + 1))
    ((cpu_seconds < cpu_limit && idle_polls < idle_limit * polls_a_second)) || return 1
    sleep 0.25
  done
}
