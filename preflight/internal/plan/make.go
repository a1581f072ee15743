package plan

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Options are what a plan takes beside the engine's own.
type Options struct {
	// NodeTime is how long a node takes beside its drain, and ControlPlaneTime how long a hop takes before its first
	// node. Nil takes a default that depends on the platform.
	NodeTime, ControlPlaneTime *time.Duration
	// FewestRolls leaves out the hops that may be skipped, and has the workers sit out those that they may.
	FewestRolls bool
	Flags       Flags
	// Progress is told what is being worked on. It may be nil.
	Progress func(string)
}

// planner holds what the hops of one plan share.
type planner struct {
	Options
	engine *engine.Engine
	times  *times
	addOns *addOns
	// last is the roll of the hop before, and lastRehearsal what the checks' rehearsal made of that hop.
	last          *roll
	lastRehearsal *report.Rehearsal
	// rolled holds the names of the groups that an earlier hop has rolled.
	rolled map[string]bool
}

// Views returns what a plan reads. It rehearses the roll whichever checks are selected.
func Views(e *engine.Engine) []*snapshot.View {
	return snapshot.Distinct(slices.Concat(e.Views(), rehearsal.Views(), progress.Views))
}

// Make plans the way to the engine's target.
func Make(ctx context.Context, e *engine.Engine, s *snapshot.Snapshot, o Options) (*Plan, error) {
	whole, err := e.Hop(s)
	if err != nil {
		return nil, err
	}
	legs, err := route(whole, o.FewestRolls)
	if err != nil {
		return nil, err
	}
	p := &planner{
		Options: o, engine: e, times: newTimes(s, whole, o), addOns: newAddOns(e, s, whole), rolled: map[string]bool{},
	}
	plan := &Plan{SchemaVersion: SchemaVersion, Inventory: s.Inventory()}
	ctx, cancel := context.WithCancel(ctx)
	var ahead sync.WaitGroup
	defer ahead.Wait()
	defer cancel()
	stages, err := stagesOf(ctx, e, s, legs)
	if err != nil {
		return nil, err
	}
	ahead.Go(func() { // The later hops are checked while the first one's roll is searched.
		for _, stage := range stages[1:] {
			_, _ = stage.check() // It gives the same answer again in its turn.
		}
	})
	for i, stage := range stages {
		planned, err := p.hop(ctx, stage, fmt.Sprintf("Hop %d of %d, to %s", i+1, len(legs), stage.hop.Target))
		if err != nil {
			return nil, err
		}
		if i > 0 && legs[i-1].workersWait {
			excuseWaitingWorkers(planned.Report)
		}
		plan.Hops = append(plan.Hops, planned)
		plan.Estimate = plan.plus(planned.Estimate)
	}
	placeFindings(plan.Hops)
	plan.conclude()
	plan.Assumptions = p.assumptions(plan, whole)
	return plan, nil
}

// A stage is one leg, with the cluster as the legs before leave it.
type stage struct {
	leg      leg
	snapshot *snapshot.Snapshot
	hop      *upgrade.Hop
	// check runs the checks, once.
	check func() (*report.Report, error)
}

func stagesOf(ctx context.Context, e *engine.Engine, s *snapshot.Snapshot, legs []leg) ([]stage, error) {
	var stages []stage
	for i, leg := range legs {
		cluster := s
		if i > 0 {
			cluster = advance(stages[i-1].snapshot, stages[i-1].hop)
		}
		hop, err := e.WithRequest(leg.request(len(legs) == 1)).Hop(cluster)
		if err != nil {
			return nil, err
		}
		check := sync.OnceValues(func() (*report.Report, error) { return e.Check(ctx, cluster, hop) })
		stages = append(stages, stage{leg: leg, snapshot: cluster, hop: hop, check: check})
	}
	return stages, nil
}

func (p *planner) say(title, doing string) {
	if p.Progress != nil {
		p.Progress(title + ": " + doing)
	}
}

func (p *planner) hop(ctx context.Context, stage stage, title string) (*Hop, error) {
	s := stage.snapshot
	hop := stage.hop
	leg := stage.leg
	p.say(title, "running the checks")
	r, err := stage.check()
	if err != nil {
		return nil, err
	}
	if !p.rollsAsBefore(hop, r) {
		p.last, err = p.planRoll(ctx, s, hop, seesEnough(s, r), func(doing string) { p.say(title, doing) })
		if err != nil {
			return nil, err
		}
		p.lastRehearsal = r.Rehearsal
	}
	planned := &Hop{
		From: cmp.Or(leg.from, describeFrom(hop)), To: hop.Target.Text, Report: r,
		Skippable: leg.Skippable, Skipped: leg.skipped, WorkersMayWait: leg.WorkersWait, WorkersWait: leg.workersWait,
		AddOns:       p.addOns.moves(hop),
		ControlPlane: p.times.controlPlane(hop).estimate(),
	}
	planned.Estimate = planned.ControlPlane.plus(p.last.estimate())
	planned.Groups = p.last.groups(hop, planned.ControlPlane.Likely, r.Rehearsal, arrivedNodes(s, hop))
	planned.Commands = p.Flags.commands(hop, planned)
	for _, group := range planned.Groups {
		if p.rolled[group.Name] {
			group.Order = nil
			group.OrderReason = ""
		}
		p.rolled[group.Name] = true
	}
	if p.engine.Selects(slowDrainCheck) {
		r.Findings = append(r.Findings, p.last.slowDrains()...)
	}
	p.engine.Configure(r, hop)
	return planned, nil
}

// rollsAsBefore tells whether the last hop's roll will do. The pods are where they were, so unless the target changes
// what becomes of them, the best way to roll is the same.
func (p *planner) rollsAsBefore(hop *upgrade.Hop, r *report.Report) bool {
	return p.last != nil && sameGroups(p.last.hop, hop) && r.Rehearsal != nil &&
		reflect.DeepEqual(r.Rehearsal, p.lastRehearsal)
}

// seesEnough tells whether a rehearsal that finds no harm shows that there is none.
func seesEnough(s *snapshot.Snapshot, r *report.Report) bool {
	lacking := func(view *snapshot.View) bool { return len(s.Gaps(view, "")) > 0 }
	undecided := func(c report.CheckResult) bool { return c.ID == stalls.CatchAll && c.Status == report.StatusUnknown }
	return !slices.ContainsFunc(rehearsal.Needs(), lacking) && !slices.ContainsFunc(r.Checks, undecided)
}

func sameGroups(a, b *upgrade.Hop) bool {
	return slices.EqualFunc(a.Groups, b.Groups, func(x, y *upgrade.NodeGroup) bool {
		return x.Name == y.Name && len(x.Nodes) == len(y.Nodes) && x.Strategy == y.Strategy &&
			x.MaxUnavailable == y.MaxUnavailable && x.Upgrader.Name() == y.Upgrader.Name()
	})
}

func describeFrom(hop *upgrade.Hop) string {
	if hop.Version.Known() && hop.Version.MinorOnly() != hop.Target.MinorOnly() {
		return hop.Version.MinorOnly().Text
	}
	return hop.Version.Text
}

// conclude derives what the plan says of all its hops.
func (p *Plan) conclude() {
	first := p.Hops[0].Report
	p.Cluster = first.Cluster
	p.Cluster.Target = p.Hops[len(p.Hops)-1].To
	p.Coverage = report.Coverage{Missing: []report.Gap{}, AssumedEmpty: []string{}}
	p.Verdict = report.Go
	for _, hop := range p.Hops {
		hop.Verdict = hop.Report.Verdict
		hop.Findings = hop.Report.Findings
		hop.Checks = hop.Report.Checks
		if hop.Verdict == report.Blocked || p.Verdict == report.Go {
			p.Verdict = hop.Verdict
		}
		coverage := hop.Report.Coverage
		p.Coverage.Missing = union(p.Coverage.Missing, coverage.Missing)
		p.Coverage.AssumedEmpty = union(p.Coverage.AssumedEmpty, coverage.AssumedEmpty)
		p.Coverage.Notes = union(p.Coverage.Notes, coverage.Notes)
		p.Coverage.NotSeen = union(p.Coverage.NotSeen, coverage.NotSeen)
	}
}

func union[T any](all, more []T) []T {
	known := len(all)
	for _, item := range more {
		if !slices.ContainsFunc(all[:known], func(other T) bool { return reflect.DeepEqual(item, other) }) {
			all = append(all, item)
		}
	}
	return all
}

func (p *planner) assumptions(plan *Plan, whole *upgrade.Hop) []string {
	all := p.times.assumptions(whole)
	all = append(all, "The time to mend findings, to move add-ons and to pause is not included.")
	if plan.Verdict == report.Blocked {
		all = append(all, "The roll is played as if each blocker had been mended. "+
			"Plan again once they are, since a fix can change how many nodes may go at once.")
	}
	if len(plan.Hops) > 1 {
		all = append(all, "Later hops are judged with the versions that the hops before leave, and with each pod where "+
			"it is today. A finding is listed once, and holds for later hops until it is mended. "+
			"Plan again before each hop, for its pace and order.")
	}
	return all
}
