package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// The checks that report the rehearsal's own stalls.
const (
	HeadroomCheck  = "pdb-headroom"
	OverlapCheck   = "pdb-overlap"
	RehearsalCheck = "drain-rehearsal"
	EvictionCheck  = "pod-eviction"
)

// Stall is one thing that a drain waits for without end.
type Stall struct {
	// Check is the id of the most specific check that explains it.
	Check  string
	Reason string
	Object *report.Object
	// Node is the furthest that the roll gets, of the nodes at which it was seen.
	Node *corev1.Node
	// Certain is set when no replay got past it.
	Certain bool

	key stallKey
	hop *upgrade.Hop
	// cause is the first half of the message.
	cause    string
	evidence []string
	remedy   report.Remedy
	// doubts each complete "it depends on …".
	doubts []string
	unseen []unseen

	// witness is the scenario in which it was diagnosed, and pod the one that could not go.
	witness scenario
	pod     *pod
	node    *placement.Node
	budget  *budget
	// unready is set when the pod that could not go was itself not Ready.
	unready bool
	// inevitable is set when no placement and no order has any bearing on it.
	inevitable bool
	// focus holds the pods of its chain of causes; roomy is set when more room might end it.
	focus []*pod
	roomy bool
}

// stallKey tells stalls apart between plays.
type stallKey struct {
	kind    obstacleKind
	object  report.Object
	subject string
}

// sighting is a stall in one play.
type sighting struct {
	key stallKey
	// firm is false when the stall may end by itself, whatever the play did.
	firm bool
	node *placement.Node
	// stall is set only where the play was asked for a diagnosis.
	stall *Stall
}

func (p *play) sight(t *turn, o obstacle) {
	key, doubt := p.keyOf(t, o), p.doubtOf(t, o)
	if i := slices.IndexFunc(p.sightings, func(s sighting) bool { return s.key == key }); i >= 0 {
		p.sightings[i].firm = p.sightings[i].firm || doubt == ""
		return
	}
	seen := sighting{key: key, node: t.node, firm: doubt == ""}
	if p.describe != nil && p.describe(key, t.node) {
		object := key.object
		s := &Stall{
			Object: &object, Node: t.node.Object, key: key, hop: p.hop, witness: p.scenario,
			pod: o.pod, node: t.node, unready: !o.pod.ready, focus: []*pod{o.pod},
		}
		if object == (report.Object{}) {
			s.Object = nil
		}
		s.addDoubt(doubt)
		p.diagnose(s, o)
		seen.stall = s
	}
	p.sightings = append(p.sightings, seen)
}

func (p *play) keyOf(t *turn, o obstacle) stallKey {
	key := stallKey{kind: o.kind, object: o.pod.owner.workload.ref}
	switch o.kind {
	case closedBudget:
		key.object = *views.Budgets.Ref(o.pod.budgets[0].object)
	case twoBudgets:
		key.object, key.subject = *views.Budgets.Ref(o.pod.budgets[0].object), strings.Join(budgetNames(o.pod), ",")
	case deadNode:
		key.object = *views.Nodes.Ref(t.node.Object)
	case neverEnds:
		key.object = *views.Pods.Ref(o.pod.source)
	case operatorHold:
		key.object, key.subject = *cmp.Or(o.hold.Object, &report.Object{}), o.hold.Check+"/"+o.hold.Reason
	}
	return key
}

// doubtOf returns what could end the stall although the play saw no way.
func (p *play) doubtOf(t *turn, o obstacle) string {
	q := o.pod
	switch o.kind {
	case closedBudget:
		b := q.budgets[0]
		if b.short {
			return "pods of this budget that were not read"
		}
		if _, _, computable := b.numbers(); computable && q.owner.kind == foreign && q.claimedBy < 0 {
			return "what the controller of " + q.owner.workload.ref.String() + " does about a cordon"
		}
	case operatorHold:
		if refusal := o.hold.Refusal; refusal != nil {
			return cmp.Or(o.hold.Doubt, refusal.Doubt)
		}
		return o.hold.Doubt
	case deadNode:
		since := p.since(views.NodeCondition(t.node.Object, corev1.NodeReady).LastTransitionTime.Time)
		if since < patience || p.replacesNodes() {
			return "whether the node comes back or is removed"
		}
	case neverEnds:
		if len(foreignFinalizers(q.source)) == 0 || p.since(q.source.DeletionTimestamp.Time) < patience {
			return "whether the pod still goes by itself"
		}
	case finalizer:
		return "whether the controller behind the finalizer is working"
	case comesBack:
		return "where the scheduler puts the pod, and how often the drain looks again"
	}
	return ""
}

func (s *Stall) addDoubt(doubt string) {
	if doubt != "" && !slices.Contains(s.doubts, doubt) {
		s.doubts = append(s.doubts, doubt)
	}
}

// Blocks tells whether the stall is certain to stop the upgrade.
func (s *Stall) Blocks() bool { return s.Certain && !s.hop.Drain.DeletesAfterTimeout }

// Finding phrases the stall.
func (s *Stall) Finding() check.Finding {
	f := check.Finding{
		Severity: report.Warning, Reason: s.Reason, Object: s.Object, Subject: s.key.subject,
		Message:  fmt.Sprintf("%s, so draining %s %s", s.cause, s.hop.NodeTitle(s.Node), s.consequence()),
		Evidence: slices.Clone(s.evidence), Remedy: s.remedy,
	}
	if s.Blocks() {
		f.Severity = report.Blocker
	}
	if !s.Certain {
		f.Evidence = append(f.Evidence, "not certain: it depends on "+strings.Join(s.doubts, "; and on "))
	}
	return f
}

func (s *Stall) consequence() string {
	will, drain := "may", s.hop.Drain
	if s.Certain {
		will = "will"
	}
	switch kind := s.key.kind; {
	case drain.DeletesAfterTimeout:
		return fmt.Sprintf("%s take %s, after which %s deletes the pods anyway", will, words.Age(drain.Timeout), s.hop.Title)
	case kind == twoBudgets || kind == unmanaged || kind == localStorage:
		return will + " fail"
	case drain.Timeout > 0:
		return fmt.Sprintf("%s fail after %s", will, words.Age(drain.Timeout))
	}
	return will + " never finish"
}
