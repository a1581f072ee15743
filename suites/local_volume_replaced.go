package suites

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

var localVolumeReplaced = Scenario{
	Name: "local-volume-replaced",
	Description: "A local volume's data survives a node's turn in place. Replacing the node strands its " +
		"pod, as data-loss said.",
	Labels: []string{"storage", "node"},
	shape:  shape{managers: 1, workers: 2},
	usesUp: true,
	steps: []string{
		"store a record on a local volume",
		"see preflight block a roll that replaces nodes, and pass one in place",
		"drain the node and bring it back, and read the record",
		"replace the node, see the pod stranded, and start it again on an empty volume",
	},
	run: func(ctx context.Context, s *stage) {
		s.Must(s.Resources.Create(ctx, s.localClaim()))
		db := s.Deploy(ctx, workload{Name: "db", Replicas: 1, Stateful: true, Service: true, Edit: mountClaim})
		node, record := db.Nodes(ctx)[0], suffix()
		s.Steady(ctx, "the record is stored", noticeDeadline, func(ctx context.Context) error {
			return db.store(ctx, record)
		})
		s.Steady(ctx, "the Service has a DNS name", noticeDeadline, db.resolvesItself)
		s.SteadyGo(ctx)
		s.ExpectFinding(ctx, "preflight blocks a roll that replaces the node", wanted{
			Check: "data-loss", Severity: report.Blocker, Mentions: []string{s.Namespace, node},
			Options: preflight.Options{Strategy: "replace"},
		})

		s.Must(kubeadm.Drain(ctx, s.Kind, node))
		s.Must(faults.SetCordon(ctx, s.Cluster, node, false))
		s.Expect(ctx, "in place, the data survives", startDeadline, allOf(db.Ready(1), db.holds(record)))

		s.Must(kubeadm.Drain(ctx, s.Kind, node))
		s.Inject(ctx, &faults.Destroy{Node: node})
		s.Expect(ctx, "without its node, the pod is stranded", noticeDeadline, db.strandedByItsVolume)
		s.Hold(ctx, "the pod stays stranded", 5*time.Second, db.strandedByItsVolume)

		s.Recover(ctx, "give the pod a new volume", s.replaceClaim)
		s.Expect(ctx, "the pod starts again, without its data", startDeadline, allOf(db.Ready(1), db.holds("")))
	},
}

func (s *stage) localClaim() *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")},
			},
		},
	}
}

func mountClaim(pod *corev1.PodSpec) {
	claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
	pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
}

// replaceClaim deletes the claim, which goes at once since its pod has no node, and makes it again.
func (s *stage) replaceClaim(ctx context.Context) error {
	if err := s.Resources.Delete(ctx, s.localClaim()); err != nil {
		return err
	}
	return kubeadm.Patiently(ctx, func(ctx context.Context) error { return s.Resources.Create(ctx, s.localClaim()) })
}

// ask sends a request to the app's Service, by way of the API server.
func (a *app) ask(ctx context.Context, method, path, body string) (string, error) {
	answer, err := a.stage.Cluster.Client.CoreV1().RESTClient().Verb(method).
		Namespace(a.stage.Namespace).Resource("services").Name(fmt.Sprintf("%s:%d", a.Name, httpPort)).
		SubResource("proxy").Suffix(path).Body([]byte(body)).DoRaw(ctx)
	return string(answer), err
}

func (a *app) store(ctx context.Context, record string) error {
	_, err := a.ask(ctx, http.MethodPut, "data", record)
	return err
}

func (a *app) holds(record string) chaos.Condition {
	return func(ctx context.Context) error {
		stored, err := a.ask(ctx, http.MethodGet, "data", "")
		if err == nil && stored != record {
			return fmt.Errorf("the volume holds %q, not %q", stored, record)
		}
		return err
	}
}

func (a *app) resolvesItself(ctx context.Context) error {
	_, err := a.ask(ctx, http.MethodGet, "lookup/"+a.Name+"."+a.stage.Namespace+".svc.cluster.local.", "")
	return err
}

func (a *app) strandedByItsVolume(ctx context.Context) error {
	pods, err := a.Pods(ctx)
	if err == nil && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		reason := unschedulable(&pod)
		return strings.Contains(reason, "PersistentVolume's node affinity") ||
			strings.Contains(reason, "volume node affinity")
	}) {
		return errors.New("no pod is Pending for its volume's node")
	}
	return err
}
