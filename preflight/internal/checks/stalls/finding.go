package stalls

import (
	"fmt"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// phrasing is a stall being put into words.
type phrasing struct {
	*rehearsal.Stall
	cluster *snapshot.Snapshot
	hop     *upgrade.Hop
	reason  string
	// fault is the first half of the message.
	fault    string
	evidence []string
	remedy   report.Remedy
	// failsAtOnce is set where the drain gives up without a retry.
	failsAtOnce bool
}

// Finding phrases a stall.
func Finding(cluster *snapshot.Snapshot, hop *upgrade.Hop, s *rehearsal.Stall) check.Finding {
	p := phrase(cluster, hop, s)
	for _, now := range s.UnderWay {
		p.say(0, "%s is cordoned now, and a drain of it waits for the same:", hop.NodeTitle(now.Node))
		p.sayAll(1, phrase(cluster, hop, now).evidence)
	}
	if !s.Certain {
		p.say(0, "not certain: it depends on %s", describeDoubts(hop, s.Doubts))
	}
	if s.Unlikely {
		p.say(0, "unlikely, and so not counted as a possible stall: %s", whyUnlikely(s))
	}
	p.addFixes()
	finding := check.Finding{
		Severity: report.Warning,
		Reason:   p.reason,
		Subject:  s.Key.Subject,
		Message:  p.fault + ", so " + p.outcome(),
		Evidence: p.evidence,
		Remedy:   p.remedy,
	}
	if object := s.Key.Object; object != (report.Object{}) {
		finding.Object = &object
	}
	if end := s.GivesWay(); end != "" {
		finding.Message = fmt.Sprintf("%s, so it %s %s when %s is upgraded", p.fault, p.will(), end, hop.NodeTitle(s.Node))
	}
	if s.Unlikely {
		finding.Message += ", though that is unlikely"
	}
	if endsByItself(hop, s) || s.Unlikely {
		return finding
	}
	if s.Certain {
		finding.Severity = report.Blocker
	} else {
		finding.PossibleStall = true
	}
	return finding
}

// drainOf returns the flags of the drain that stalls. No time limit ends the wait for a drain that never begins.
func drainOf(hop *upgrade.Hop, s *rehearsal.Stall) upgrade.Drain {
	switch s.Cause.(type) {
	case sim.UpgraderHalts, sim.NoNodeForPod, sim.ValidationFails:
		return upgrade.Drain{}
	}
	return hop.DrainOf(s.Node)
}

func phrase(cluster *snapshot.Snapshot, hop *upgrade.Hop, s *rehearsal.Stall) *phrasing {
	p := &phrasing{Stall: s, cluster: cluster, hop: hop, reason: string(s.Key.Kind)}
	switch c := s.Cause.(type) {
	case sim.ClosedBudget:
		p.closedBudget(c)
	case sim.ClosedAtMinimum:
		p.closedAtMinimum(c)
	case sim.Overlap:
		p.overlap(c)
	case sim.OperatorHold:
		p.operatorHold(c)
	case sim.EvictionDenied:
		p.evictionDenied(c)
	case sim.Unmanaged:
		p.unmanaged()
	case sim.EmptyDir:
		p.emptyDir()
	case sim.NodeUnreachable:
		p.nodeUnreachable(c)
	case sim.StuckTerminating:
		p.stuckTerminating(c)
	case sim.Finalizer:
		p.finalizer(c)
	case sim.ToleratesCordon:
		p.toleratesCordon()
	case sim.UpgraderHalts:
		p.upgraderHalts(c)
	case sim.ValidationFails:
		p.validationFails(c)
	case sim.WaitedFor:
		p.waitedFor(c)
	case sim.BudgetAtZero:
		p.budgetAtZero(c)
	case sim.NoNodeForPod:
		p.noNodeForPod(c)
	default:
		p.fault = fmt.Sprintf("%s is held (%s)", title(s.Pod), s.Key.Kind)
	}
	if s.Earlier != nil {
		p.say(0, "with other placements it stalls earlier, at %s", hop.NodeTitle(s.Earlier))
	}
	if p.nodeIsAnExample() {
		p.say(0, "%s picks the order of the nodes, and in another order it stops at %s",
			hop.RolledBy(s.Node), hop.NodeTitle(s.Elsewhere))
	}
	switch {
	case s.AmongOthers && s.Seen > 0:
		p.say(0, "all %d replays stall: %d on this, the rest on something else", s.Replays, s.Seen)
	case s.AmongOthers:
		p.say(0, "all %d replays stall, on this or on one of at least %s", s.Replays, words.Count(s.Rivals, "other"))
	case s.Replays > 0:
		p.say(0, "%d of %d replays show it", s.Seen, s.Replays)
	}
	return p
}

// say adds a line of evidence, at some depth in the chain of causes.
func (p *phrasing) say(depth int, format string, args ...any) {
	p.evidence = append(p.evidence, strings.Repeat("  ", depth)+fmt.Sprintf(format, args...))
}

func (p *phrasing) sayAll(depth int, lines []string) {
	for _, line := range lines {
		p.say(depth, "%s", line)
	}
}

func (p *phrasing) consequence() string {
	will := p.will()
	drain := drainOf(p.hop, p.Stall)
	switch {
	case drain.DeletesAfterTimeout:
		return fmt.Sprintf("%s take %s, after which %s deletes the pods anyway",
			will, words.Age(drain.Timeout), p.hop.RolledBy(p.Node))
	case p.failsAtOnce && !drain.RetriesErrors:
		return will + " fail"
	case drain.Timeout > 0:
		return fmt.Sprintf("%s fail after %s", will, words.Age(drain.Timeout))
	}
	return will + " never finish"
}

func (p *phrasing) will() string {
	if p.Certain {
		return "will"
	}
	return "may"
}

// endsByItself tells whether the platform ends a stall by force, so that the upgrade goes on.
func endsByItself(hop *upgrade.Hop, s *rehearsal.Stall) bool {
	return s.GivesWay() != "" || drainOf(hop, s).DeletesAfterTimeout
}

// title names a pod in a sentence.
func title(pod sim.PodRef) string {
	name := pod.Workload.Namespace + "/" + pod.Name
	switch {
	case pod.Name == "":
		return "a new pod of " + pod.Workload.String()
	case pod.Replacement:
		return "the replacement for " + name
	}
	return name
}
