package suites

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/kind"
)

const (
	httpPort = 8080
	// pauseImage is for an existing cluster, where pods only have to exist.
	pauseImage = "registry.k8s.io/pause:3.10"
)

// A workload describes a Deployment or StatefulSet, with its budget and Service, all under one name.
type workload struct {
	Name     string
	Replicas int
	Stateful bool
	// MinAvailable above zero adds a budget.
	MinAvailable int
	// Service adds one, for Port or the HTTP port.
	Service bool
	Port    int32

	// On are the only nodes that it may run on. Prefer is the node that it goes to while it can.
	On     []string
	Prefer string
	// OnePerNode keeps the pods apart. Spread shares them evenly among the nodes that are in service.
	OnePerNode, Spread bool
	// OnManagers tolerates the managers' taint.
	OnManagers bool

	// ReadyAfter delays a new pod's readiness. Linger keeps an evicted pod serving.
	ReadyAfter, Linger time.Duration
	// Edit has the last word on the pod.
	Edit func(*corev1.PodSpec)
}

func (s *stage) container(w workload) corev1.Container {
	container := corev1.Container{
		Name: "main", Image: cmp.Or(s.options.Image, pauseImage), ImagePullPolicy: corev1.PullIfNotPresent,
		// A quota may demand all four.
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("10m"),
				corev1.ResourceMemory: resource.MustParse("16Mi"),
			},
			Limits: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("500m"),
				corev1.ResourceMemory: resource.MustParse("128Mi"),
			},
		},
		SecurityContext: &corev1.SecurityContext{ // The restricted Pod Security level, which an existing cluster may enforce.
			RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), AllowPrivilegeEscalation: new(false),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if s.Kind != nil {
		container.Image, container.ImagePullPolicy, container.SecurityContext = kind.WorkloadImage, corev1.PullNever, nil
		container.Args = []string{"serve", "-ready-after", w.ReadyAfter.String(), "-linger", w.Linger.String()}
		// Quick to pass and slow to fail, so that a starved machine doesn't look like a broken budget.
		container.ReadinessProbe = &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromInt(httpPort)}},
			PeriodSeconds: 1, TimeoutSeconds: 5, FailureThreshold: 5,
		}
	}
	return container
}

func (w workload) podSpec(container corev1.Container, own *metav1.LabelSelector) corev1.PodSpec {
	pod := corev1.PodSpec{
		Containers: []corev1.Container{container}, AutomountServiceAccountToken: new(false),
		TerminationGracePeriodSeconds: new(int64(w.Linger.Seconds()) + 5),
		Affinity:                      &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}},
	}
	if len(w.On) > 0 {
		allowed := &corev1.NodeSelector{}
		for _, node := range w.On {
			allowed.NodeSelectorTerms = append(allowed.NodeSelectorTerms, nodeNamed(node))
		}
		pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = allowed
	}
	if w.Prefer != "" {
		pod.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{
			{Weight: 100, Preference: nodeNamed(w.Prefer)},
		}
	}
	if w.OnePerNode {
		pod.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{LabelSelector: own, TopologyKey: corev1.LabelHostname},
		}}
	}
	if w.Spread {
		pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: own, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		}}
	}
	if w.OnManagers {
		pod.Tolerations = []corev1.Toleration{{Key: managerLabel, Operator: corev1.TolerationOpExists}}
	}
	if w.Edit != nil {
		w.Edit(&pod)
	}
	return pod
}

// nodeNamed matches by name, since on some clouds the hostname label differs from it.
func nodeNamed(node string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
	}}
}
