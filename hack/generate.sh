#!/usr/bin/env bash
# Regenerates everything that follows from apis/ and the chart. With --check, fails if that changed anything.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

snapshot() {
	mkdir "$scratch/$1"
	cp -R apis package cluster/kustomize docs "$scratch/$1"
}

snapshot before

# Into a new folder, so that the CRD of a removed kind goes, and a failure leaves the old ones.
go tool controller-gen object crd paths=./apis/... "output:crd:dir=$scratch/crds"
go run ./hack/apidoc "$scratch/crds" >"$scratch/api.md"
rm -rf package/crds
mv "$scratch/crds" package/crds
mv "$scratch/api.md" docs/api.md

hack/generate-kustomize.sh

if [[ "${1:-}" == --check ]]; then
	snapshot after
	if ! (cd "$scratch" && diff -ru before after); then
		echo "The generated files were out of date. They are regenerated now: commit them." >&2
		exit 1
	fi
fi
