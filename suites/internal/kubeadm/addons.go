package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

var errAddOnsBehind = errors.New("kubeadm has not upgraded its add-ons")

// AddOnsAt is the condition that kubeadm has moved CoreDNS and kube-proxy to a version. It moves them together,
// and only kube-proxy's image names the version of Kubernetes.
func AddOnsAt(ctx context.Context, client kubernetes.Interface, version string) error {
	proxy, err := client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return err
	}
	return checkProxyImage(proxy.Spec.Template.Spec.Containers[0].Image, version)
}

func checkProxyImage(image, version string) error {
	if !strings.HasSuffix(image, ":"+version) {
		return fmt.Errorf("%w: kube-proxy has the image %s", errAddOnsBehind, image)
	}
	return nil
}

// upgradeAddOns does what kubeadm leaves to the last manager's turn, where that turn never came: the manager was lost,
// or was replaced by one of the new version. kubeadm skips it for as long as the lost one's pods are still listed.
func (u *Upgrade) upgradeAddOns(ctx context.Context) error {
	return Patiently(ctx, func(ctx context.Context) error {
		if err := AddOnsAt(ctx, u.Client, u.To); !errors.Is(err, errAddOnsBehind) {
			return err
		}
		if err := AsAdministrator(ctx, u.Cluster, "kubeadm", "upgrade", "node", "phase", "addon", "all"); err != nil {
			return err
		}
		return AddOnsAt(ctx, u.Client, u.To)
	})
}
