#!/bin/sh
# Installs xdna-trace from this folder, or removes it again. Captures in /var/lib/xdna-trace stay.
# usage: install.sh [--remove] [PREFIX]    (default /usr/local)
set -eu
action=install
if [ "${1:-}" = --remove ]; then
  action=remove
  shift
fi
prefix=${1:-/usr/local}
case $prefix in
  *[!A-Za-z0-9/._-]* | [!/]*)
    echo "usage: $0 [--remove] [PREFIX], where PREFIX is an absolute path of letters, digits and . _ -" >&2
    exit 2
    ;;
esac
cd "$(dirname "$0")"
if ! { mkdir -p "$prefix" && [ -w "$prefix" ]; }; then
  echo "$0: cannot write to $prefix; run this with sudo" >&2
  exit 1
fi
# systemd looks for units only under these two.
manages_systemd() { [ -d /run/systemd/system ] && { [ "$prefix" = /usr/local ] || [ "$prefix" = /usr ]; }; }

if [ $action = remove ]; then
  ! manages_systemd || systemctl disable --now xdna-trace.service || true
  find bin lib libexec share -type f | while read -r file; do rm -f "$prefix/$file"; done
  rm -rf "$prefix/libexec/xdna-trace" "$prefix/share/doc/xdna-trace"
else
  find bin lib libexec share -type f | while read -r file; do
    install -D -m "$(stat -c %a "$file")" "$file" "$prefix/$file"
  done
  sed -i "s|^ExecStart=/usr/|ExecStart=$prefix/|" "$prefix/lib/systemd/system/xdna-trace.service"
fi
if manages_systemd; then
  [ $action = remove ] || systemd-sysusers "$prefix/lib/sysusers.d/xdna-trace.conf"
  systemctl daemon-reload
  [ $action = remove ] || systemctl try-restart xdna-trace.service
fi
[ $action = remove ] || echo "Installed $prefix/bin/xdna-trace. Next: xdna-trace doctor"
