#!/usr/bin/env bash
# Installs pinned programs from conda-forge into .tools/NAME.
# Usage: e2e/install-tools.sh [NAME...]   installs these environments, or all that CI needs
#        e2e/install-tools.sh --missing   says which are not installed
set -euo pipefail

# One environment a line: its name, then its packages as name=version.
# A function named setup_NAME, if there is one, runs after each call for that environment,
# with its folder as the argument, so it must be quick when it has nothing to do.
readonly environments='
lint        golangci-lint=2.12.2
postgresql  postgresql=18.6
redis       redis-server=8.8.0
prometheus  prometheus=2.34.0
tf          opentofu=1.11.5 terraform=1.15.5 tflint=0.62.1 terraform-provider-aws=6.46.0 terraform-provider-google=7.33.0 terraform-provider-azurerm=4.74.0 terraform-provider-time=0.14.0
moto        moto=5.1.22
kql         nodejs=24.16.0
pgbouncer   libevent=2.1.12 c-ares=1.34.6
rabbitmq    rabbitmq-server=4.2.5
pgjobs      nodejs=24.16.0
sidekiq     ruby=3.2.2
bullmq      nodejs=24.16.0
celery      celery=5.6.3 redis-py=6.4.0 python=3.13.5
helm        kubernetes-helm=4.2.0
'

# These are large or slow to install, and only one make target needs each.
readonly on_request='
kubernetes  kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
'

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

# installed FOLDER PACKAGE... succeeds if conda has a record of every package at its pinned version.
installed() {
	local folder=$1 package record
	shift
	for package; do
		record=("$folder/conda-meta/${package/=/-}"-*.json)
		[[ -e ${record[0]} ]] || return 1
	done
}

# from_npm FOLDER PACKAGE@VERSION... installs into FOLDER/node_modules, with the folder's own Node.js.
from_npm() {
	local folder=$1
	shift
	[[ -f $folder/npm-packages && $(<"$folder/npm-packages") == "$*" ]] && return
	PATH=$folder/bin:$PATH npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --save-exact "$@"
	echo "$*" >"$folder/npm-packages"
}

# from_debian FOLDER PACKAGE... unpacks Debian's packages into FOLDER/debian. Installing them would start services.
from_debian() {
	local folder=$1 archive
	shift
	(
		cd "$folder" &&
			{ apt-get download "$@" || { apt-get update && apt-get download "$@"; }; } &&
			for archive in *.deb; do dpkg -x "$archive" debian && rm "$archive" || exit; done
	) || fail "Cannot fetch $*: on Debian run apt-get update and try again; elsewhere copy the programs into $folder/bin."
}

# OpenTofu looks for the providers under its own registry's name, and follows no symbolic link.
setup_tf() {
	cp -aln "$1/plugins/registry.terraform.io/." "$1/plugins/registry.opentofu.org"
}

# Microsoft's KQL parser.
setup_kql() {
	from_npm "$1" @kusto/language-service-next@12.4.1
}

setup_pgjobs() {
	from_npm "$1" pg-boss@12.40.0 graphile-worker@0.18.0
}

setup_bullmq() {
	from_npm "$1" bullmq@6.9.0 bullmq5@npm:bullmq@5.81.6 ioredis@5.11.1
}

# Debian's Sidekiq is pure Ruby: run it with GEM_PATH at this folder's debian/usr/share/rubygems-integration/all.
setup_sidekiq() {
	[[ -e $1/debian/usr/bin/sidekiq ]] && return
	from_debian "$1" ruby-sidekiq=6.4.1+dfsg-1 ruby-redis ruby-connection-pool ruby-rack
}

# conda-forge's Prometheus has no promtool.
setup_prometheus() {
	[[ -x $1/bin/promtool ]] && return
	from_debian "$1" prometheus
	mv "$1/debian/usr/bin/promtool" "$1/bin/" && rm -r "$1/debian"
}

# conda-forge has no PgBouncer, only the libraries that Debian's needs: run it with LD_LIBRARY_PATH at this folder's lib.
setup_pgbouncer() {
	[[ -x $1/bin/pgbouncer ]] && return
	from_debian "$1" pgbouncer
	mv "$1/debian/usr/sbin/pgbouncer" "$1/bin/" && rm -r "$1/debian"
}

# conda-forge has no KEDA. The first build of its operator and its metrics server takes a quarter of an hour on two cores.
setup_kubernetes() {
	local module=$root/e2e/keda
	cmp -s "$module/go.mod" "$1/keda.mod" && return
	echo "Building KEDA into .tools/kubernetes"
	CGO_ENABLED=0 go build -C "$module" -o "$1/bin/" tool
	cp "$module/go.mod" "$1/keda.mod"
}

install_environment() {
	local name=$1 folder=$tools/$1 verb=create
	local -a packages
	read -ra packages <<<"$(awk -v name="$name" '$1 == name { $1 = ""; print }' <<<"$environments$on_request")"
	((${#packages[@]})) || fail "There is no environment named '$name'. These exist:$environments$on_request"

	if ! installed "$folder" "${packages[@]}"; then
		command -v micromamba >/dev/null || fail \
			"Cannot install ${packages[*]}: micromamba is not on PATH." \
			"Install micromamba (https://mamba.readthedocs.io) and run this again, or use conda:" \
			"  conda create -p '$folder' --override-channels -c conda-forge ${packages[*]}"
		echo "Installing ${packages[*]} into .tools/$name"
		[[ -d $folder/conda-meta ]] && verb=install
		micromamba "$verb" --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${packages[@]/=/==}"
		installed "$folder" "${packages[@]}" || fail "micromamba did not install ${packages[*]}: delete $folder and run this again."
	fi
	if declare -F "setup_$name" >/dev/null; then
		"setup_$name" "$folder"
	fi
}

all=$(awk '{ print $1 }' <<<"$environments")
if [[ ${1-} == --missing ]]; then
	missing=$(for name in $all; do [[ -d $tools/$name/conda-meta ]] || printf ' %s' "$name"; done)
	[[ -z $missing ]] || printf '\nTests are skipped if they need one of:%s.\nTo install those into .tools, run e2e/install-tools.sh\n' "$missing"
	exit
fi
for name in ${*:-$all}; do
	install_environment "$name"
done
