package plan

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A roll is how a hop's nodes are to be taken.
type roll struct {
	// hop is as the upgraders are set now, and planned as the plan has it.
	hop, planned *upgrade.Hop
	times        *times
	choices      map[string]*choice
	lines        [high + 1]*timeline
	// current and safe are the likely rolls at the upgraders' own pace, and at the safe one.
	current, safe *timeline
}

// planRoll searches only with enough evidence. Without, it times the roll as the upgraders are set.
func (p *planner) planRoll(
	ctx context.Context, s *snapshot.Snapshot, hop *upgrade.Hop, enoughEvidence bool, say func(string),
) (*roll, error) {
	t := p.times
	configure := func(r *report.Report) { p.engine.Configure(r, hop) }
	search := newSearch(s, hop, t, &waivers{configure: configure, known: map[harm]bool{}})
	asItIs := hop.MaxUnavailableGiven || !enoughEvidence // The findings are about that roll.
	for _, group := range search.slow.Groups {
		if !enoughEvidence && settable(group) {
			search.choices[group.Name] = &choice{atOnce: 1, limit: "evidence is missing, so no more is known to be safe"}
			continue
		}
		say("trying more nodes at once in " + group.Name)
		c, err := search.choosePace(ctx, group)
		if err != nil {
			return nil, err
		}
		search.choices[group.Name] = c
		if asItIs {
			continue
		}
		say("trying other orders in " + group.Name)
		if err := search.chooseOrder(ctx, group, c); err != nil {
			return nil, err
		}
	}
	say("rehearsing the planned roll")
	planned, rehearser, err := search.confirm(ctx)
	if err != nil {
		return nil, err
	}
	played, err := rehearser.Roll(ctx, rehearsal.Variation{})
	if err != nil {
		return nil, err
	}
	current := played
	if asItIs || !sameGroups(hop, planned) {
		if current, err = rehearsal.New(s, hop).Roll(ctx, rehearsal.Variation{}); err != nil {
			return nil, err
		}
	}
	safe := t.layOut(planned, played, ownPace(planned), likely)
	if asItIs {
		planned = hop
		played = current
	}
	r := &roll{hop: hop, planned: planned, times: t, choices: search.choices, safe: safe}
	r.current = t.layOut(hop, current, ownPace(hop), likely)
	for luck := low; luck <= high; luck++ {
		r.lines[luck] = t.layOut(planned, played, ownPace(planned), luck)
	}
	return r, nil
}

func (r *roll) estimate() Estimate {
	return span{r.lines[low].end, r.lines[likely].end, r.lines[high].end}.estimate()
}

func (r *roll) estimateOf(group string) Estimate {
	return span{r.lines[low].lasts(group), r.lines[likely].lasts(group), r.lines[high].lasts(group)}.estimate()
}

// lasts returns the time from the start of a group's first turn to the end of its last.
func (l *timeline) lasts(group string) time.Duration {
	first := l.end
	var last time.Duration
	for i := range l.turns {
		turn := &l.turns[i]
		if turn.group.Name == group {
			first = min(first, turn.start)
			last = max(last, turn.end)
		}
	}
	return max(last-first, 0)
}

// groups describes the roll for a hop whose first node's turn comes after an offset.
func (r *roll) groups(hop *upgrade.Hop, offset Seconds, rehearsed *report.Rehearsal, arrived map[string]bool) []*Group {
	groups := []*Group{}
	byName := map[string]*Group{}
	for i, own := range hop.Groups {
		c := r.choices[own.Name]
		atOnce := r.planned.Groups[i].MaxUnavailable
		group := &Group{
			Name: own.Name, Upgrader: own.Upgrader.Name(), UpgraderAssumed: own.Assumed, Strategy: string(own.Strategy),
			Managers: own.Managers, Parallel: own.Parallel, Nodes: len(own.Nodes),
			SafeMaxUnavailable: c.atOnce, Limit: c.limit, MaxUnavailable: atOnce,
			Estimate: r.estimateOf(own.Name),
			Current:  own.MaxUnavailable, CurrentSeconds: seconds(r.current.lasts(own.Name)),
			Order: words.Names(c.order), OrderReason: c.orderReason, Turns: []Turn{},
		}
		if atOnce > c.atOnce {
			group.SafeSeconds = seconds(r.safe.lasts(own.Name))
		}
		if !own.Managers {
			group.Setting = own.Setting(group.Advised())
		}
		for _, node := range own.Nodes {
			if arrived[node.Name] {
				group.AtTarget = append(group.AtTarget, node.Name)
			}
		}
		groups = append(groups, group)
		byName[own.Name] = group
	}
	outcomes := map[string]report.Outcome{}
	if rehearsed != nil {
		for _, step := range rehearsed.Steps {
			outcomes[step.Node] = step.Outcome
		}
	}
	for _, turn := range r.lines[likely].turns {
		group := byName[turn.group.Name]
		group.Turns = append(group.Turns, Turn{
			Node: turn.Node.Name, Evicted: len(turn.Moves), Outcome: cmp.Or(outcomes[turn.Node.Name], report.OutcomeUnknown),
			Start: offset + seconds(turn.start), DrainStart: offset + seconds(turn.drainStart),
			DrainEnd: offset + seconds(turn.drainEnd), End: offset + seconds(turn.end),
		})
	}
	return groups
}

// slowDrainCheck is the check that has the other findings about a drain's timeout.
const slowDrainCheck = "pod-eviction"

// slowDrains warns, once for each workload, of the drains that it may keep going past their timeout.
func (r *roll) slowDrains() []report.Finding {
	var findings []report.Finding
	warned := map[report.Object]bool{}
	for _, luck := range []luck{likely, high} {
		for i := range r.lines[luck].turns {
			turn := &r.lines[luck].turns[i]
			if !turn.outlastsTimeout() || warned[*turn.slowest.Pod.Workload] {
				continue
			}
			// The check itself tells of a grace period that alone is too long.
			if luck == likely || turn.waited > 0 {
				warned[*turn.slowest.Pod.Workload] = true
				findings = append(findings, r.slowDrain(turn, luck).For(slowDrainCheck))
			}
		}
	}
	return findings
}

func (r *roll) slowDrain(turn *timedTurn, luck luck) check.Finding {
	drain := turn.group.DrainOf(turn.Node)
	workload := turn.slowest.Pod.Workload
	pod := r.times.of(turn.slowest.Pod.Source)
	certainty := "is likely to"
	if luck == high {
		certainty = "may"
	}
	then := "gives up"
	if drain.DeletesAfterTimeout {
		then = "deletes the pods anyway"
	}
	f := check.Finding{
		Severity: report.Warning, Reason: "slow-drain", Object: workload,
		Message: fmt.Sprintf("Because of %s, draining %s %s take %s, and %s %s after %s",
			workload, r.hop.NodeTitle(turn.Node),
			certainty, words.Duration(turn.needs), turn.group.Upgrader.Title(), then, words.Duration(drain.Timeout)),
		Evidence: []string{fmt.Sprintf("each of its pods takes %s to stop, and a replacement %s to be Ready",
			words.Duration(pod.stop[luck]), words.Duration(pod.start[luck]))},
		Remedy: report.Remedy{
			Text: "Spread its pods over more nodes, let its budget allow more at once, or raise the drain's timeout.",
		},
		// A drain that gives up stops the upgrade as a stall does.
		PossibleStall: !drain.DeletesAfterTimeout && luck == likely,
	}
	if pod.budget != nil && turn.waited > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("budget %s lets %d go at a time, so the last one waits %s",
			words.Name(pod.budget), max(pod.budget.Status.DisruptionsAllowed, 1), words.Duration(turn.waited)))
	}
	return f
}
