// Package kubeadm is the platform of clusters that kubeadm made, by hand or under another tool.
package kubeadm

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/kubectl"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Platform is kubeadm.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{
		Name: "kubeadm", Title: "kubeadm",
		Certificates: upgrade.Certificates{Renewal: "On each manager in turn, run `kubeadm certs check-expiration`; " +
			"if need be `kubeadm certs renew all`, and restart the static pods."},
		UpgradeComponents: "Run `kubeadm upgrade node` on each manager that is behind, after `kubeadm upgrade apply` " +
			"if none has had it. Once all managers are upgraded, that command also upgrades kube-proxy.",
	}
}

// Detect also looks at the static pods, if a check reads them, since recent kubeadm leaves no mark on a Node.
func (Platform) Detect(s *snapshot.Snapshot) bool {
	return upgrade.AnyNodeHas(s, "kubeadm.alpha.kubernetes.io/cri-socket") ||
		slices.ContainsFunc(views.Pods.In(s, "kube-system"), func(pod *corev1.Pod) bool {
			return pod.Annotations["kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"] != ""
		})
}

// KubeletSkew implements upgrade.Platform.
func (p Platform) KubeletSkew(kubelet, server int) (int, string) {
	if server < 29 {
		return 1, "kubeadm before 1.29"
	}
	return p.Upstream.KubeletSkew(kubelet, server)
}

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(kubectl.Drain) }
