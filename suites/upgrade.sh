# Usage: upgrade.sh ENGINE VERSION MANAGER [NODE...]
# Upgrades a kind cluster as kubeadm's manual says, one node at a time. The new kubeadm and kubelet are installed already.
set -eu
engine=$1 version=$2 first=$3
shift 2

on() { "$engine" exec --privileged "$@"; }

# A new kubelet restarts its static pods, the API server among them, so a request may fail for a while.
patiently() {
	deadline=$(($(date +%s) + 120))
	until "$@"; do
		[ "$(date +%s)" -lt $deadline ] || return 1
		sleep 2
	done
}
kubectl() { patiently on "$first" kubectl --kubeconfig=/etc/kubernetes/admin.conf "$@"; }

# kubeadm's own checks would judge the host's kernel, as a node has none.
skip=--skip-phases=preflight

for node; do
	echo "== $node"
	if [ "$node" = "$first" ]; then
		on "$node" kubeadm upgrade apply "$version" --yes $skip
	else
		patiently on "$node" kubeadm upgrade node $skip
	fi
	kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data --force --timeout=3m
	on "$node" systemctl restart kubelet
	kubectl wait "node/$node" --for=jsonpath="{.status.nodeInfo.kubeletVersion}=$version" --timeout=3m
	kubectl wait "node/$node" --for=condition=Ready --timeout=3m
	kubectl uncordon "$node"
	if [ "$node" = "$first" ]; then
		# An evicted pod leaves its Service only while the controllers and every kube-proxy follow the new API server.
		kubectl -n kube-system rollout restart daemonset/kube-proxy
		kubectl -n kube-system rollout status daemonset/kube-proxy --timeout=3m
	fi
done
