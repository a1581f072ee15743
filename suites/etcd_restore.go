package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/preflight/report"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

// etcdSnapshotFile is where preflight's remedy has etcd save its snapshot.
const etcdSnapshotFile = "/var/lib/etcd/snapshot.db"

// restoreScript is the runbook's, for the manager that is left. Its arguments are the node's name and address.
// Raising the revision makes every client list again, rather than trust a cache that is now ahead of etcd.
const restoreScript = `
cat >/var/lib/snapshot.db
mv /etc/kubernetes/manifests /etc/kubernetes/stopped; mkdir /etc/kubernetes/manifests
systemctl stop kubelet
pkill -KILL -x 'etcd|kube-apiserver|kube-controller|kube-scheduler' || true
mv /var/lib/etcd /var/lib/etcd.lost
etcdutl snapshot restore /var/lib/snapshot.db --data-dir /var/lib/etcd --name "$0" \
	--initial-cluster "$0=https://$1:2380" --initial-advertise-peer-urls "https://$1:2380" \
	--bump-revision 1000000000 --mark-compacted
mv /etc/kubernetes/stopped/* /etc/kubernetes/manifests
systemctl start kubelet`

var etcdRestore = Scenario{
	Name: "etcd-restore",
	Description: "One of two managers never comes back from its upgrade. The snapshot that preflight's remedy took " +
		"restores the cluster.",
	Labels:   []string{"upgrade", "control-plane", "etcd"},
	shape:    shape{version: kind.PreviousVersion, managers: 2, workers: 1},
	versions: []string{kind.DefaultVersion},
	usesUp:   true,
	steps: []string{
		"run the commands of preflight's remedy, and keep the snapshot that they take",
		"upgrade all the same, and lose the first manager for good in its turn",
		"restore the snapshot on the other, and find the data and the workload again",
	},
	run: func(ctx context.Context, s *stage) {
		managers := inTurnOrder(s.Managers(ctx, 2))
		first, survivor := managers[0], managers[1]
		web := s.Deploy(ctx, workload{Name: "web", Replicas: 1})
		orders := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "orders"}, Data: map[string]string{"last": suffix()},
		}
		s.Must(s.Resources.Create(ctx, orders))
		finding, _ := s.ExpectFinding(ctx, "preflight predicts the loss of quorum",
			wanted{Check: "etcd-quorum", Severity: report.Blocker})
		s.Must(s.Remedy(finding)(ctx))
		snapshot, err := s.Kind.Exec(ctx, first, "cat", etcdSnapshotFile)
		s.Must(err)

		_, err = runUntil(ctx, s.newUpgrade(newVersion), kubeadm.Point{Turn: 1, Phase: kubeadm.Drained})
		s.Must(err)
		s.Inject(ctx, &act{
			Summary: "destroy " + first + " in its turn",
			do:      func(ctx context.Context) error { return s.Kind.Destroy(ctx, first) },
			took:    s.NoWrites,
		})
		s.Hold(ctx, "the cluster doesn't come back by itself", 10*time.Second, s.NoWrites)

		s.Recover(ctx, "restore the snapshot on the manager that is left", func(ctx context.Context) error {
			machine, err := s.Kind.Node(ctx, survivor)
			if err != nil {
				return err
			}
			_, err = s.Kind.ExecInput(ctx, survivor, strings.NewReader(snapshot), "sh", "-ec", restoreScript,
				survivor, machine.Address)
			return err
		})
		// The kubelet has been restarting the API server in vain, and by now waits minutes between two tries.
		s.Expect(ctx, "writes resume", 2*startDeadline, allOf(s.write, s.Voters(survivor)))
		s.Expect(ctx, "the data is back", noticeDeadline, func(ctx context.Context) error {
			var restored corev1.ConfigMap
			if err := s.Resources.Get(ctx, orders.Name, s.Namespace, &restored); err != nil {
				return err
			}
			if restored.Data["last"] != orders.Data["last"] {
				return fmt.Errorf("it holds %q", restored.Data)
			}
			return nil
		})
		s.Must(s.Cluster.Client.CoreV1().Nodes().Delete(ctx, first, metav1.DeleteOptions{}))
		s.Must(web.Scale(ctx, 2))
		s.Expect(ctx, "controllers and the scheduler work again", startDeadline, web.Ready(2))
	},
}

// NoWrites is the condition that the API server acknowledges no write.
func (s *stage) NoWrites(ctx context.Context) error {
	if s.write(ctx) == nil {
		return errors.New("a write was acknowledged")
	}
	return nil
}
