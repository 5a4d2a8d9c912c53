#!/usr/bin/env bash
# Runs a command in namespaces and cgroups of its own, fit for a kubelet, and removes them when it
# ends. The machine's settings stay as they are. It needs root.
#
#   go test -exec "$PWD/test/node/enter.sh" ...
set -euo pipefail

here="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)"
tools="$here/../../.tools/node"
cgroups=/sys/fs/cgroup
PATH="$PATH:/usr/sbin:/sbin"

is_cgroup2() { [[ -f $cgroups/cgroup.controllers ]]; }

make_cgroups() {
	local controllers path parent name=${scratch##*/}
	while IFS=: read -r _ controllers path; do
		if is_cgroup2; then
			# Beside ours, since one that holds processes can hand down no controller.
			parent=$cgroups${path%/*}
		elif [[ -n $controllers && -d $cgroups/${controllers#name=} ]]; then
			parent=$cgroups/${controllers#name=}$path
		else
			continue
		fi
		mkdir "$parent/$name"
		made+=("$parent/$name")
		case ",$controllers," in
		*,cpuset,*) for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$parent/$name/$file"; done ;;
		# On a busy machine a whole cluster would otherwise get the share of one process.
		*,cpu,*) echo 8192 >"$parent/$name/cpu.shares" ;;
		esac
	done </proc/self/cgroup
}

clean_up() {
	for group in "${made[@]}"; do
		# The kernel may still be ending the namespace's processes.
		for _ in {1..100}; do
			find "$group" -depth -type d -exec rmdir {} + 2>/dev/null && break
			sleep 0.1
		done
	done
	rm -rf --one-file-system "$scratch"
}

outside() {
	scratch="$(mktemp -d /tmp/iac-node-XXXXXX)" made=()
	trap clean_up EXIT
	make_cgroups
	# Only the child joins them, and then takes them for the root.
	# shellcheck disable=SC2016
	unshare --ipc --mount --net --pid --uts --fork --mount-proc --kill-child \
		bash -ec 'for group in $0; do echo $$ >"$group/cgroup.procs"; done; exec unshare --cgroup "$@"' \
		"${made[*]}" "$0" --inside "$scratch" "$@"
}

# mount_cgroups makes ours the root, so that the containers' are made under it.
mount_cgroups() {
	if is_cgroup2; then
		umount --lazy $cgroups
		mount -t cgroup2 cgroup2 $cgroups
		mkdir $cgroups/init
		echo $$ >$cgroups/init/cgroup.procs
		sed 's/[a-z_]\+/+&/g' $cgroups/cgroup.controllers >$cgroups/cgroup.subtree_control
		return
	fi
	local controllers each
	umount --lazy $cgroups
	mount -t tmpfs tmpfs $cgroups
	while IFS=: read -r _ controllers _; do
		[[ -n $controllers ]] || continue
		mkdir "$cgroups/${controllers#name=}"
		mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$cgroups/${controllers#name=}"
		if [[ $controllers == *,* ]]; then
			for each in ${controllers//,/ }; do ln -s "$controllers" "$cgroups/$each"; done
		fi
	done </proc/self/cgroup
}

# guard_settings shows the kubelet the values that it would set. Those of the network are ours.
guard_settings() {
	mount --bind /proc/sys /proc/sys
	mount --bind /proc/sys/net /proc/sys/net
	mount -o remount,bind,ro /proc/sys
	for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
		echo "${setting#*=}" >"/run/${setting//\//-}"
		mount --bind "/run/${setting//\//-}" "/proc/sys/${setting%=*}"
	done
}

# make_network gives the node no way out. Every Service's address is its own.
make_network() {
	ip link set lo up
	ip link add cni0 address 02:00:00:00:00:01 type bridge
	ip address add 10.244.0.1/16 dev cni0
	ip link set cni0 up
	ip route add local 10.96.0.0/24 dev lo
	echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
	mkdir -p /run/cni/bin /run/cni/config
	ln -s "$tools"/lib/cni/{bridge,host-local,loopback} "$here/config/bridge-to-node" /run/cni/bin
	cp "$here/config/pods.conflist" /run/cni/config
}

inside() {
	mount --bind "$1" /var/lib
	mkdir /var/lib/containerd
	for dir in /run /var/log /var/lib/containerd; do mount -t tmpfs tmpfs "$dir"; done
	mount_cgroups
	guard_settings
	make_network
	mount --make-rshared /
	shift
	# Not exec: as the first process, this shell reaps the containers' shims.
	IAC_TEST_NODE=1 "$@"
}

if [[ $$ == 1 && ${1:-} == --inside ]]; then
	shift
	inside "$@"
else
	outside "$@"
fi
