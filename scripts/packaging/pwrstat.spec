# For "make rpm", which has built the program and installed it under the top folder.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: pwrstat
Version: %{pwrstat_version}
Release: 1
Summary: %(sed -n '1s/./\u&/p' '%{packaging}/description')
License: MIT

%description
%(sed 1d '%{packaging}/description')

%install
mkdir -p '%{buildroot}'
cp -a '%{_topdir}/root/.' '%{buildroot}'

%preun
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now pwrstat.service || :
fi

%postun
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	[ "$1" -eq 0 ] || systemctl try-restart pwrstat.service || :
fi

%files
%license /usr/share/licenses/pwrstat
/usr/bin/pwrstat
/usr/lib/systemd/system/pwrstat.service
/usr/share/bash-completion/completions/pwrstat
/usr/share/man/man*/pwrstat*
/usr/share/pwrstat
/usr/share/zsh/site-functions/_pwrstat
