#!/usr/bin/env bats
# scripts/deps on other systems: its PATH holds only basic tools, and stand-ins for the rest.
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" && mkdir bin
	for tool in awk bash comm dirname env readlink sed sort tr uname xargs echo; do
		ln -s "$(type -P $tool)" bin/
	done
}

deps() {
	run --separate-stderr env PATH="$PWD/bin" "$BATS_TEST_DIRNAME/../../../scripts/deps" "$@"
}

stand_in() {
	printf '#!/usr/bin/env bash\n%s\n' "$2" >"bin/$1" && chmod +x "bin/$1"
}

@test "without apt or dnf, the script names what to install and lets the build try" {
	deps build
	succeeded
	said 'no apt or dnf here'
	said libjansson-dev
}

@test "when the package manager fails, the script names what is missing" {
	stand_in dpkg-query 'echo installed gcc'
	stand_in apt-get 'exit 100'
	stand_in sudo '"$@"'
	deps build
	exited 1
	said 'or what your system calls them: libc6-dev'
	never_said gcc
}
