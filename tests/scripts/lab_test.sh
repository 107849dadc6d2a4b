# shellcheck shell=bash disable=SC2154

# shellcheck source=scripts/lib/progress.sh
source "$checkout/scripts/lib/progress.sh"

test_a_boot_that_works_is_awaited_past_the_idle_limit() {
  # shellcheck disable=SC2016
  bash -c 'while [ $SECONDS -lt 4 ]; do :; done; echo up >status; exec sleep 2' &
  expect "$(status_of wait_while_progressing $! status 60 1)" 0
}

test_a_boot_that_sleeps_is_given_up() {
  sleep 600 &
  expect "$(status_of wait_while_progressing $! status 60 1)" 1
  kill $!
}

test_a_boot_that_spins_is_given_up() {
  bash -c 'while :; do :; done' &
  expect "$(status_of wait_while_progressing $! status 1 60)" 1
  kill $!
}

# Root changes one file and makes another while the lab runs for user 1234, as it does under sudo.
test_under_sudo_only_what_the_lab_wrote_is_the_users() {
  local owners
  choose_namespace
  # shellcheck disable=SC2016
  owners=$("${namespace[@]}" bash -euc '
    touch changed-by-root
    mkfifo started finish
    XDNA_LAB_OWNER=1234:1235 "$0" sh -c "mkdir folder; touch folder/file; echo >started; read line <finish" &
    read -r -t 60 <>started
    touch changed-by-root made-by-root
    echo >finish
    wait $!
    stat -c %u:%g changed-by-root made-by-root folder folder/file
    rm -r folder' "$checkout/scripts/lib/enter")
  expect "${owners//$'\n'/ }" "0:0 0:0 1234:1235 1234:1235"
}
