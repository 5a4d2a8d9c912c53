#!/usr/bin/env bash
# Builds Crossplane and function-patch-and-transform, at the versions in this folder's go.mod, into
# .tools/bin, and copies Crossplane's CRDs to .tools/crossplane/crds.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

mkdir -p ../../.tools/bin
prefix="$(cd ../../.tools && pwd -P)"
stamp="$(cat go.mod go.sum build.sh | cksum)"
if [[ -f "$prefix/crossplane.stamp" && "$(cat "$prefix/crossplane.stamp")" == "$stamp" ]]; then
	exit 0
fi

# They need a newer Go than the provider does, which the go command downloads.
GOTOOLCHAIN="go$(awk '$1 == "go" { print $2 }' go.mod)"
export GOTOOLCHAIN CGO_ENABLED=0

core=github.com/crossplane/crossplane/v2
version="$(go list -m -f '{{.Version}}' "$core")"
echo "Building Crossplane $version and function-patch-and-transform into $prefix. The first build takes some minutes."

# One command, so that what they share is compiled once. Leaving out inlining and debug information
# shortens the build. Crossplane checks its own version against what a package asks for.
go build -buildvcs=false -gcflags='all=-l -dwarf=false' \
	-ldflags="-s -w -X github.com/crossplane/crossplane-runtime/v2/pkg/version.version=$version" \
	-o "$prefix/bin/" tool

source="$(go list -m -f '{{.Dir}}' "$core")"
rm -rf "$prefix/crossplane"
mkdir -p "$prefix/crossplane/crds"
install -m 0644 "$source"/cluster/crds/*.yaml "$prefix/crossplane/crds"

echo "$stamp" >"$prefix/crossplane.stamp"
