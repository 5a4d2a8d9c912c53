#!/usr/bin/env bash
# Runs a command with one more argument: a temporary folder that holds the files of the last release,
# or of the commit that FROM names. It uses `git archive`, so the working tree is left alone.
#
#   [FROM=commit] with-release.sh command [argument...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Change this after each release.
last_release=aefd0db71435fc1ceb51f6ab852ec37bbc109ed8

commit="${FROM:-$last_release}"
if ! git cat-file -e "$commit^{commit}"; then
	if [[ -n "${FROM:-}" ]]; then
		echo "with-release: this clone has no commit $FROM" >&2
		exit 1
	fi
	echo "Skipped: this clone does not have the last release, commit $last_release. Fetch the whole history to run: $*"
	exit 0
fi

dir="$(mktemp -d)"
trap 'rm -rf "$dir"' EXIT
git archive "$commit" | tar -xf - -C "$dir"
echo "The earlier version is commit $commit."
"$@" "$dir"
