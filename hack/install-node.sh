#!/usr/bin/env bash
# Installs what a kubelet needs into .tools/node, for `make e2e-pods`.
#
# conda-forge has no containerd, so that is the system's, or else is unpacked from the package of
# Debian or Ubuntu. Installing that package would start a service.
set -euo pipefail

here="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)"
"$here/install-tools.sh" node

bin="$here/../.tools/node/bin"
programs=(containerd containerd-shim-runc-v2 ctr)

# The last to be put there.
[[ -x "$bin/ctr" ]] && exit 0

if command -v containerd >/dev/null; then
	for program in "${programs[@]}"; do
		ln -sf "$(command -v "$program")" "$bin/$program"
	done
	exit 0
fi

if ! command -v apt-get >/dev/null; then
	echo "install-node: containerd is not on PATH, and there is no apt-get: install containerd, then run make again" >&2
	exit 1
fi

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
echo "Unpacking containerd into .tools/node"
# A new machine has no lists of packages yet.
apt-get download -qq containerd 2>/dev/null || { apt-get update -qq && apt-get download -qq containerd; }
dpkg-deb --extract containerd_*.deb .
for program in "${programs[@]}"; do
	install "usr/bin/$program" "$bin/$program"
done
