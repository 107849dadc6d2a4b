# shellcheck shell=bash
# Paths and messages shared by every script.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=${XDNA_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/xdna-trace}
build=$cache/build-$(printf %s "$checkout" | cksum | cut -d' ' -f1)
corpus=$(realpath -m "${XDNA_TRACE_CORPUS:-$cache/corpus}")
export checkout cache build corpus

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$(basename "$0")" "$*" >&2
  exit 1
}
