package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// A luck is one of the three cases of an estimate.
type luck int

const (
	low luck = iota
	likely
	high
)

// A span is a length of time in each case.
type span [high + 1]time.Duration

func (s span) estimate() Estimate {
	return Estimate{Likely: seconds(s[likely]), Low: seconds(s[low]), High: seconds(s[high])}
}

// guessed is the span around a default, and given that around what the user has measured.
func guessed(d time.Duration) span { return span{d / 2, d, 2 * d} }
func given(d time.Duration) span   { return span{d * 3 / 4, d, d * 5 / 4} }

// The defaults. They are round guesses, which is why the plan names them and the user can replace them.
var (
	nodeTimes = map[upgrade.Strategy]time.Duration{
		upgrade.InPlace: 3 * time.Minute,
		upgrade.Surge:   4 * time.Minute,
		upgrade.Replace: 4 * time.Minute,
		upgrade.Restart: time.Minute,
		upgrade.Retire:  30 * time.Second,
	}
	unobservedStart = span{5 * time.Second, 20 * time.Second, time.Minute}
	// retry is the wait for a drain's next attempt at an eviction. kubectl makes one every five seconds.
	retry = span{0, 2500 * time.Millisecond, 5 * time.Second}
)

const (
	hostedControlPlaneTime = 10 * time.Minute
	timePerManager         = 2 * time.Minute
	// usualStop is half of the default grace period: of a node's many pods, some exit at once and some are killed.
	usualStop = 15 * time.Second
	// longestStart tells a start from a pod that was unready for a while, long after it.
	longestStart = 30 * time.Minute
)

// times knows how long the parts of a turn take.
type times struct {
	options  Options
	snapshot *snapshot.Snapshot
	// nodeTime is the platform's own default, if it has one.
	nodeTime time.Duration
	// starts has the start-up times that were observed, by the pods' controller.
	starts     map[controller][]time.Duration
	unobserved int
	pods       map[controller]*podTimes
	// patient is the pod with the longest grace period, of those that move.
	patient *corev1.Pod
}

// controller is the pods' direct owner, or a pod that has none.
type controller struct {
	namespace, name string
	uid             types.UID
}

func controllerOf(pod *corev1.Pod) controller {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return controller{pod.Namespace, owner.Name, owner.UID}
	}
	return controller{pod.Namespace, pod.Name, pod.UID}
}

// podTimes is what the pods of one controller have in common.
type podTimes struct {
	start, stop span
	grace       time.Duration
	// stopsFirst is set where the replacement is made only when the old pod has gone.
	stopsFirst bool
	budget     *policyv1.PodDisruptionBudget
}

func newTimes(s *snapshot.Snapshot, hop *upgrade.Hop, o Options) *times {
	t := &times{
		options: o, snapshot: s, nodeTime: hop.NodeTime,
		starts: map[controller][]time.Duration{}, pods: map[controller]*podTimes{},
	}
	for _, pod := range views.Pods.List(s) {
		if start, ok := observedStart(pod); ok {
			t.starts[controllerOf(pod)] = append(t.starts[controllerOf(pod)], start)
		}
	}
	return t
}

// observedStart is the time from a pod's arrival on its node until it was Ready.
func observedStart(pod *corev1.Pod) (time.Duration, bool) {
	restarted := func(status corev1.ContainerStatus) bool { return status.RestartCount > 0 }
	if !views.PodReady(pod) || slices.ContainsFunc(pod.Status.ContainerStatuses, restarted) {
		return 0, false
	}
	began := ptr.Deref(pod.Status.StartTime, pod.CreationTimestamp)
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && !began.IsZero() {
			took := condition.LastTransitionTime.Sub(began.Time)
			return took, took >= 0 && took <= longestStart
		}
	}
	return 0, false
}

// of takes the pod of the snapshot that a moved pod is or replaces, which may be nil.
func (t *times) of(pod *corev1.Pod) *podTimes {
	if pod == nil {
		return &podTimes{start: unobservedStart, stop: span{time.Second, usualStop, 2 * usualStop}}
	}
	key := controllerOf(pod)
	if known, ok := t.pods[key]; ok {
		return known
	}
	own := &podTimes{start: unobservedStart, grace: graceOf(pod), budget: t.budgetOf(pod)}
	observed := slices.Sorted(slices.Values(t.starts[key]))
	if len(observed) > 0 {
		// Timestamps are whole seconds, and another node may have to pull the image first.
		median := observed[len(observed)/2]
		own.start = span{observed[0], median + time.Second, slices.Max(observed)*3/2 + 10*time.Second}
	} else {
		t.unobserved++
	}
	sleep := time.Duration(min(preStopSleep(pod), longestGrace)) * time.Second
	own.stop = span{min(sleep+time.Second, own.grace), min(sleep+likelyStop(own.grace-sleep), own.grace), own.grace}
	owner := metav1.GetControllerOfNoCopy(pod)
	own.stopsFirst = owner != nil && owner.Kind != "ReplicaSet" && owner.Kind != "ReplicationController"
	t.pods[key] = own
	if t.patient == nil || own.grace > graceOf(t.patient) {
		t.patient = pod
	}
	return own
}

// longestGrace is a year in seconds. Beyond it, sums would overflow.
const longestGrace = 365 * 24 * 60 * 60

func graceOf(pod *corev1.Pod) time.Duration {
	grace := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(max(grace, 0), longestGrace)) * time.Second
}

// likelyStop grows with the root of the time allowed. Whoever raised a grace period expects a slower stop, but sets
// it for the worst day.
func likelyStop(allowed time.Duration) time.Duration {
	ratio := max(allowed.Seconds()/corev1.DefaultTerminationGracePeriodSeconds, 1)
	return time.Duration(float64(usualStop) * math.Sqrt(ratio))
}

func preStopSleep(pod *corev1.Pod) int64 {
	var longest int64
	for i := range pod.Spec.Containers {
		hooks := pod.Spec.Containers[i].Lifecycle
		if hooks != nil && hooks.PreStop != nil && hooks.PreStop.Sleep != nil {
			longest = max(longest, hooks.PreStop.Sleep.Seconds)
		}
	}
	return longest
}

func (t *times) budgetOf(pod *corev1.Pod) *policyv1.PodDisruptionBudget {
	for _, budget := range views.Budgets.In(t.snapshot, pod.Namespace) {
		if budget.Spec.Selector == nil || !hasLabels(pod, budget.Spec.Selector.MatchLabels) {
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && selector.Matches(labels.Set(pod.Labels)) {
			return budget
		}
	}
	return nil
}

// hasLabels spares the parsing of most selectors.
func hasLabels(pod *corev1.Pod, wanted map[string]string) bool {
	for key, value := range wanted {
		if pod.Labels[key] != value {
			return false
		}
	}
	return true
}

func (t *times) node(group *upgrade.NodeGroup) span {
	if t.options.NodeTime != nil {
		return given(*t.options.NodeTime)
	}
	return guessed(cmp.Or(t.nodeTime, nodeTimes[group.Strategy]))
}

func (t *times) controlPlane(hop *upgrade.Hop) span {
	managers := 0
	for _, group := range hop.Groups {
		if group.Managers {
			managers += len(group.Nodes)
		}
	}
	switch {
	case t.options.ControlPlaneTime != nil:
		return given(*t.options.ControlPlaneTime)
	case hop.Kubernetes.Reaches(hop.TargetKubernetes) && hop.Version.Reaches(hop.Target):
		return span{}
	case hop.ControlPlaneTime > 0:
		return guessed(hop.ControlPlaneTime)
	case !upgrade.ManagersInSight(t.snapshot):
		return guessed(hostedControlPlaneTime)
	}
	return guessed(time.Duration(managers) * timePerManager)
}

func (t *times) assumptions(hop *upgrade.Hop) []string {
	var nodes []string
	for _, group := range hop.Groups {
		text := words.Duration(t.node(group)[likely])
		if t.options.NodeTime == nil {
			text += " (" + string(group.Strategy) + ")"
		}
		if !slices.Contains(nodes, text) {
			nodes = append(nodes, text)
		}
	}
	source := func(own *time.Duration, flag string) string {
		if own != nil {
			return "as " + flag + " says, give or take a quarter."
		}
		return "or from half to twice that. This is a guess: time your own, and set " + flag + "."
	}
	return []string{
		fmt.Sprintf("Beside its drain, a node takes %s, %s", words.List(nodes), source(t.options.NodeTime, "--node-time")),
		fmt.Sprintf("Before the first node of a hop, the control plane takes %s, %s",
			words.Duration(t.controlPlane(hop)[likely]), source(t.options.ControlPlaneTime, "--control-plane-time")),
		t.describeStops(),
		fmt.Sprintf("A replacement starts as quickly as its fellows did, which shows for %d of the %d workloads that move. "+
			"Any other takes %s to %s. A budget lets the next pod go only then.",
			len(t.pods)-t.unobserved, len(t.pods), words.Duration(unobservedStart[low]), words.Duration(unobservedStart[high])),
	}
}

func (t *times) describeStops() string {
	text := fmt.Sprintf("After its preStop sleep a pod takes %s to stop, and more if its grace period is long. "+
		"At worst every pod uses all of that", words.Duration(usualStop))
	if t.patient == nil || graceOf(t.patient) <= 2*usualStop {
		return text + "."
	}
	return fmt.Sprintf("%s; the longest is %s, for %s.", text, words.Duration(graceOf(t.patient)), words.Name(t.patient))
}
