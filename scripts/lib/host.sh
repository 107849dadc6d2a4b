# shellcheck shell=bash
# The host's side of the lab: getting a namespace to work in, making the root, and entering it.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# as_root COMMAND...: for changes to the host itself.
as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else
    command -v sudo >/dev/null || die "this needs root, and there is no sudo. As root, run: $*"
    sudo "$@"
  fi
}

install_host_tools() {
  local wanted=()
  command -v mmdebstrap >/dev/null || wanted+=(mmdebstrap)
  [ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || wanted+=(debian-archive-keyring)
  [ "$(id -u)" = 0 ] || command -v newuidmap >/dev/null || wanted+=(uidmap)
  if [ ${#wanted[@]} -gt 0 ]; then
    command -v apt-get >/dev/null || die "the lab is made with mmdebstrap. Install ${wanted[*]}, and run this again"
    say "Installing ${wanted[*]}, which make the lab (needs root)"
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${wanted[@]}" >&2
  elif command -v apt-get >/dev/null && [ "$(id -u)" = 0 ] && [ -z "$(apt-get indextargets)" ]; then
    apt-get update -qq || true # the mirror is read from apt's lists
  fi
}

# Sets `namespace` to a command prefix that gives root in a new mount namespace.
choose_namespace() {
  [ -z "${namespace+set}" ] || return 0
  namespace=(unshare --mount)
  if [ "$(id -u)" = 0 ]; then
    unshare --mount true || die "cannot make a mount namespace; in a container, the lab needs CAP_SYS_ADMIN"
  elif unshare --map-root-user --map-auto --mount mount --rbind /dev /mnt 2>/dev/null; then
    namespace+=(--map-root-user --map-auto)
  else
    say "User namespaces are not allowed here, so the lab runs under sudo"
    namespace=(as_root "${namespace[@]}" env "XDNA_LAB_CACHE=$cache" "XDNA_LAB_OWNER=$(id -u):$(id -g)"
      "CI=${CI:-}" "XDNA_TRACE_CORPUS=$corpus")
  fi
}

# in_lab COMMAND...: runs in the Debian root, in the current folder.
in_lab() {
  choose_namespace
  "${namespace[@]}" "$checkout/scripts/lib/enter" "$@"
}

# Makes the root and builds the project in it, as far as either is not done. The arguments are build targets.
prepare_lab() {
  [ "$(uname -m)" = x86_64 ] || die "the lab needs an x86-64 host"
  mkdir -p "$build"
  chmod 700 "$cache" # the root holds set-uid programs
  exec 9>"$cache/lock"
  flock -n 9 || { say "Waiting for another run to finish setting up the lab" && flock 9; }
  [ -e "$cache/stamps/bootstrap" ] || install_host_tools
  choose_namespace
  "${namespace[@]}" "$checkout/scripts/lib/make-root"
  exec 9>"$build/lock" # other checkouts may build meanwhile
  flock -n 9 || { say "Waiting for another run to finish building" && flock 9; }
  in_lab "$checkout/scripts/lib/build" "$@"
  exec 9>&-
}
