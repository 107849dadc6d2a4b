# scripts/package gives `version`, and `tree`, the files to put under /usr.
Name: xdna-trace
Version: %{version}
Release: 1
Summary: Find out why an AMD Ryzen AI NPU hangs
License: See /usr/share/doc/xdna-trace
AutoReqProv: no
Recommends: sudo

%global __os_install_post %{nil}
%global _build_id_links none

%description
Records a run with eBPF, names the cause of a hang and shows the evidence.

%install
mkdir -p %{buildroot}/usr
cp -a %{tree}/. %{buildroot}/usr

# In rpm's own Lua, so that the package depends on no other.
%post -p <lua>
os.execute([[
  ! command -v systemd-sysusers >/dev/null || systemd-sysusers xdna-trace.conf
  [ ! -d /run/systemd/system ] || { systemctl daemon-reload; systemctl try-restart xdna-trace.service; }
]])

%preun -p <lua>
if tonumber(arg[2]) == 0 then
  os.execute("[ ! -d /run/systemd/system ] || systemctl disable --now xdna-trace.service")
end

%files
/usr/bin/xdna-trace
/usr/libexec/xdna-trace
/usr/lib/systemd/system/xdna-trace.service
/usr/lib/sysusers.d/xdna-trace.conf
/usr/share/bash-completion/completions/xdna-trace
/usr/share/doc/xdna-trace
/usr/share/fish/vendor_completions.d/xdna-trace.fish
/usr/share/man/man1/xdna-trace.1
/usr/share/zsh/vendor-completions/_xdna-trace
