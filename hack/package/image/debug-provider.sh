#!/bin/bash
# The command of a debug pod: runs the provider under a headless Delve, on loopback.
#
#   debug-provider PORT [provider flags]
#
# Delve cannot be the container's command itself. On SIGTERM it kills the provider, which would lose
# the state of running applies, and it keeps running after the provider has exited.
set -u
port=$1
shift

stopping=false
trap 'stopping=true' TERM INT

# Delve starts the provider because most kernels let a process trace only its descendants. A
# port-forward connects as root, and Delve would refuse that as another user.
XDG_CONFIG_HOME=/tmp/.delve dlv exec /usr/local/bin/provider --headless --listen "127.0.0.1:$port" \
	--accept-multiclient --continue --only-same-user=false -- "$@" &
delve=$!

# Prints the provider's process id, or nothing if it is not running.
provider_pid() { grep -hs "^[0-9]* (provider) [^Z] $delve " /proc/[0-9]*/stat | cut -d ' ' -f 1; }

provider=
while [[ -z "$provider" ]]; do
	kill -0 "$delve" 2>/dev/null || exit 1
	sleep 0.1
	provider="$(provider_pid)"
	# A provider that refuses its flags can be gone before it is seen.
	((SECONDS < 120)) || exit 1
done

while [[ -n "$(provider_pid)" ]]; do
	if $stopping; then
		kill -TERM "$provider" 2>/dev/null
	fi
	sleep 1
done

kill -TERM "$delve" 2>/dev/null
wait "$delve"
# A provider that exits without being asked has failed.
$stopping
