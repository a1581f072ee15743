package plan

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Options are what a plan takes beside the engine's own.
type Options struct {
	// NodeTime is how long a node takes beside its drain, and ControlPlaneTime how long a hop takes before its first
	// node. Nil takes a default that depends on the platform.
	NodeTime, ControlPlaneTime *time.Duration
	// FewestRolls leaves out the hops that may be skipped, and has the workers sit out those that they may.
	FewestRolls bool
	// Args are flags for the commands that go with each hop.
	Args []string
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
	p := &planner{Options: o, engine: e, times: newTimes(s, o), addOns: newAddOns(e, s, whole)}
	plan := &Plan{SchemaVersion: SchemaVersion, Inventory: s.Inventory()}
	from := ""
	for i, leg := range legs {
		hop, err := e.WithRequest(leg.request(from, len(legs) == 1)).Hop(s)
		if err != nil {
			return nil, err
		}
		if leg.workersWait {
			hop = hop.WithoutWorkers()
		}
		planned, err := p.hop(ctx, s, hop, leg, fmt.Sprintf("Hop %d of %d, to %s", i+1, len(legs), hop.Target))
		if err != nil {
			return nil, err
		}
		plan.Hops = append(plan.Hops, planned)
		plan.Estimate = plan.plus(planned.Estimate)
		if i < len(legs)-1 {
			s = advance(s, hop)
			from = hop.Target.Text
		}
	}
	placeFindings(plan.Hops)
	plan.conclude()
	plan.Assumptions = p.assumptions(plan, whole)
	return plan, nil
}

func (p *planner) say(title, doing string) {
	if p.Progress != nil {
		p.Progress(title + ": " + doing)
	}
}

func (p *planner) hop(ctx context.Context, s *snapshot.Snapshot, hop *upgrade.Hop, leg leg, title string) (*Hop, error) {
	p.say(title, "running the checks")
	r, err := p.engine.Check(ctx, s, hop)
	if err != nil {
		return nil, err
	}
	// The pods are where they were, so unless the target changes what becomes of them, so is the best way to roll.
	if p.last == nil || !sameGroups(p.last.hop, hop) || r.Rehearsal == nil || !reflect.DeepEqual(r.Rehearsal, p.lastRehearsal) {
		p.last, err = planRoll(ctx, s, hop, p.times, func(doing string) { p.say(title, doing) })
		if err != nil {
			return nil, err
		}
		p.lastRehearsal = r.Rehearsal
	}
	planned := &Hop{
		From: describeFrom(hop), To: hop.Target.Text, Report: r,
		Skippable: leg.Skippable, Skipped: leg.skipped, WorkersMayWait: leg.WorkersWait, WorkersWait: leg.workersWait,
		AddOns:       p.addOns.moves(hop),
		ControlPlane: p.times.controlPlane(hop).estimate(),
		Commands:     p.commands(hop, leg),
	}
	planned.Estimate = planned.ControlPlane.plus(p.last.estimate())
	planned.Groups = p.last.groups(hop, planned.ControlPlane.Likely, r.Rehearsal)
	if p.engine.Selects(slowDrainCheck) {
		r.Findings = append(r.Findings, p.last.slowDrains()...)
	}
	p.engine.Configure(r, hop)
	return planned, nil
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

func (p *planner) commands(hop *upgrade.Hop, leg leg) Commands {
	ours := func(args ...string) string {
		return words.Command(slices.Concat([]string{"preflight"}, args, p.Args)...)
	}
	to := hop.Target.Text
	saved := "before-" + to + ".json.gz"
	commands := Commands{
		Snapshot: words.Command(slices.Concat([]string{"preflight", "snapshot", "-o", saved}, readingArgs(p.Args))...),
		Check:    ours("check", "--to", to),
		Watch:    ours("watch", "--to", to),
		Verify:   ours("verify", "--before", saved, "--to", to, "--wait", "5m"),
	}
	if leg.workersWait { // Both would wait for the workers.
		commands.Watch = ""
		commands.Verify = ours("verify", "--before", saved, "--skip", "verify-versions", "--wait", "5m")
	}
	return commands
}

// readingArgs keeps the flags that `preflight snapshot` takes.
func readingArgs(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return !slices.Contains([]string{"--context", "--config", "--target-crds", "--helm-releases"}, name)
	})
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
	all = append(all, "Every stall has been mended. The time for that, for moving add-ons and for pauses is not included.")
	if len(plan.Hops) > 1 {
		all = append(all, "Later hops are judged with the versions that the hops before leave, and with each pod where it is today. "+
			"A finding is listed once, and holds for later hops until it is mended. Plan again before each hop.")
	}
	return all
}
