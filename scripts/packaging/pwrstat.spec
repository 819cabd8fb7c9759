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

%package -n libpwrstat
Summary: Library that measures energy from inside a program
%description -n libpwrstat
Programs use libpwrstat to get the energy, power and sleep states of a region of their own code.

%package -n libpwrstat-devel
Summary: Header and static library of libpwrstat
Requires: libpwrstat = %{version}-%{release}
%description -n libpwrstat-devel
These files are needed to build a program with libpwrstat.

%package -n python3-pwrstat
Summary: Python module that measures energy from inside a program
Requires: libpwrstat = %{version}-%{release}, python3
%description -n python3-pwrstat
This module gives the energy, power and sleep states of a block of Python, through libpwrstat.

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
/usr/share/man/man[578]/pwrstat*
/usr/share/pwrstat
/usr/share/zsh/site-functions/_pwrstat

%files -n libpwrstat
%license /usr/share/licenses/pwrstat
/usr/lib64/libpwrstat.so.*

%files -n libpwrstat-devel
/usr/include/pwrstat.h
/usr/lib64/libpwrstat.a
/usr/lib64/libpwrstat.so
/usr/lib64/pkgconfig/pwrstat.pc
/usr/share/man/man3/pwrstat*

%files -n python3-pwrstat
/usr/lib/python3*/*-packages/pwrstat
