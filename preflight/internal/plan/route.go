package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// mostHops is far more than lie between the oldest release that runs anywhere and the newest.
const mostHops = 30

// A leg is one hop of the route. Its WorkersWait says how they may, whether by the platform's procedure or by the
// skew policy alone.
type leg struct {
	upgrade.Step
	// from is the target of the leg before, or "" for the first.
	from string
	// workersWait is set where they do.
	workersWait bool
	// skipped describes the hops that were left out before this one.
	skipped []string
}

// route returns the legal hops. Where the platform knows none, the one hop's upgrade-path check says why.
func route(whole *upgrade.Hop, fewestRolls bool) ([]leg, error) {
	if whole.Target.Text == "" {
		return nil, fmt.Errorf("name the target with --to: the cluster's version is %s, so the next one is not known",
			cmp.Or(whole.Version.Text, "not in the input"))
	}
	steps := whole.Path()
	switch {
	case len(steps) == 0 || !whole.Version.Known():
		return []leg{{Step: upgrade.Step{To: whole.Target}}}, nil
	case len(steps) > mostHops:
		return nil, fmt.Errorf("--to: %s is %d hops from %s; is that the target that you mean?",
			whole.Target, len(steps), whole.Version)
	}
	var legs []leg
	var skipped []string
	from := ""
	for _, step := range steps {
		if fewestRolls && step.Skippable != "" {
			skipped = append(skipped, step.To.Text+": "+step.Skippable)
			continue
		}
		legs = append(legs, leg{Step: step, from: from, skipped: skipped})
		from = step.To.Text
		skipped = nil
	}
	findWaits(whole, legs)
	for i := range legs {
		legs[i].workersWait = fewestRolls && legs[i].WorkersWait != ""
	}
	return legs, nil
}

// findWaits leaves WorkersWait set on the hops that the workers may sit out, even if they sit out all of those.
// Their kubelets must bear the hop after too, since its control plane moves before they do.
func findWaits(whole *upgrade.Hop, legs []leg) {
	var kubelets []upgrade.Version
	for _, node := range whole.Nodes {
		if version := upgrade.KubeletVersion(node); !whole.GroupOf(node).Managers && version.Known() {
			kubelets = append(kubelets, version)
		}
	}
	oldest := 0
	if len(kubelets) > 0 {
		oldest = slices.MinFunc(kubelets, upgrade.Version.Compare).Minor
	}
	for i := range legs {
		leg := &legs[i]
		server := whole.Platform.KubernetesOf(leg.To)
		procedure := leg.WorkersWait
		leg.WorkersWait = ""
		if i+1 < len(legs) && oldest > 0 && (procedure != "" || !whole.UpgradesAsOne) {
			next := whole.Platform.KubernetesOf(legs[i+1].To)
			leg.WorkersWait = wayToWait(whole.Platform, oldest, server, next, procedure)
		}
		if leg.WorkersWait == "" && server.Known() && oldest > 0 {
			oldest = server.Minor
		}
	}
}

func wayToWait(platform upgrade.Platform, kubelet int, server, next upgrade.Version, procedure string) string {
	now, _ := platform.KubeletSkew(kubelet, server.Minor)
	then, ruler := platform.KubeletSkew(kubelet, next.Minor)
	switch {
	case !server.Known() || !next.Known() || server.Minor-kubelet > now || next.Minor-kubelet > then:
		return ""
	case procedure != "":
		return procedure
	}
	return fmt.Sprintf("%s allows a 1.%d kubelet under a %s control plane", ruler, kubelet, next.MinorOnly())
}

// request narrows the user's request to this leg. The only leg is what the user asked for, perhaps by default.
func (l leg) request(only bool) func(*upgrade.Request) {
	return func(r *upgrade.Request) {
		r.From = l.from
		if l.workersWait {
			r.ControlPlaneOnly = true
			r.Nodes = "" // The hop is the control plane's, whichever workers the later ones roll.
		}
		if !only {
			r.To = l.To.Text
		}
	}
}
