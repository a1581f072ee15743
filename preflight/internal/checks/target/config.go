package target

import (
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var componentConfig = &check.Check{
	ID:      "component-config",
	Summary: "The target accepts every component's flags, feature gates and admission plugins",
	Cause: "A Kubernetes program exits when it is given a flag, a feature gate or an admission plugin that its " +
		"release has removed, or the other value of a gate that is now locked. The first manager then doesn't come " +
		"back, or a node never rejoins.",
	Evidence: "The settings in the place that the upgrade takes them from: the cluster's KubeadmControlPlane and " +
		"bootstrap templates, else kubeadm-config, else the components' pods; the kubelet's and kube-proxy's " +
		"ConfigMaps; RKE2's and k3s's node arguments; and, with --kubelet-stats, each kubelet's gates. A setting " +
		"that the target refuses is a blocker. It is a warning where it shows only in a pod that the platform " +
		"writes, or where the release that dropped it is not known exactly. Only names, gates and lists of plugins " +
		"are kept, never another flag's value.",
	Remedy: "Take the setting out where the finding names it. An edit of a manifest on the node doesn't last " +
		"through kubeadm's upgrade.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  impact.SettingViews,
	Extra: func(settings check.Settings) []*snapshot.View {
		return impact.RuleViews(settings.ReleaseData().Configs)
	},
	Skip: func(p *check.Pass) string {
		if p.Settings.ReleaseData().TraitsOf(p.Hop.Name).Flags == releases.ByPlatform {
			return p.Hop.Title + " writes the components' settings itself"
		}
		return ""
	},
	Run: func(p *check.Pass) {
		u := upgradeOf(p)
		sources := u.Sources()
		for _, refused := range gatherObjections(u, sources) {
			p.Report(refused.finding(p, u))
		}
		if u.Traits.Kubeadm {
			reportRules(p, u, u.Data.Configs)
		}
		findHandEdits(p, u)
		noteUnseenSettings(p, u, sources)
	},
}

// refusedSetting is one setting that the target objects to, in all the places of one object, or in all pods or nodes.
type refusedSetting struct {
	source     *impact.Source
	objections []impact.Objection
	holders    []string
}

func gatherObjections(u *impact.Upgrade, sources []impact.Source) []*refusedSetting {
	type key struct {
		kind     impact.SourceKind
		object   report.Object
		setting  releases.SettingKind
		name     string
		harmless bool
	}
	var all []*refusedSetting
	byKey := map[key]*refusedSetting{}
	for i := range sources {
		source := &sources[i]
		for _, objection := range u.Objections(source) {
			k := key{kind: source.Kind, setting: objection.Row.Kind, name: objection.Name, harmless: objection.Harmless}
			if source.Object != nil {
				k.object = *source.Object
			}
			if byKey[k] == nil {
				byKey[k] = &refusedSetting{source: source}
				all = append(all, byKey[k])
			}
			byKey[k].add(source, objection)
		}
	}
	return all
}

func (r *refusedSetting) add(source *impact.Source, objection impact.Objection) {
	samePlace := func(o impact.Objection) bool {
		return o.Place.Component == objection.Place.Component && o.Flag == objection.Flag
	}
	if !slices.ContainsFunc(r.objections, samePlace) {
		r.objections = append(r.objections, objection)
	}
	// The objections of one source come together.
	if source.Holder != "" && (len(r.holders) == 0 || r.holders[len(r.holders)-1] != source.Holder) {
		r.holders = append(r.holders, source.Holder)
	}
}

func (r *refusedSetting) components() []string {
	var names []string
	for _, objection := range r.objections {
		names = append(names, objection.Place.Component)
	}
	return slices.Compact(names)
}

func (r *refusedSetting) finding(p *check.Pass, u *impact.Upgrade) check.Finding {
	first := r.objections[0]
	row := first.Row
	components := r.components()
	f := check.Finding{
		Severity: p.ForTarget(), Reason: string(row.Kind), Object: r.source.Object,
		Subject: fmt.Sprint(r.source.Kind, " ", first.Name), Evidence: r.evidence(),
		Remedy: r.remedy(u),
	}
	subject := words.List(components)
	will := "will"
	switch {
	case first.Harmless:
		f.Severity = report.Info
		f.Reason = "needless-gate"
		f.Message = fmt.Sprintf("the feature gate %s is locked to %s by Kubernetes %s, so setting it does nothing, "+
			"and a later release will refuse it", first.Name, first.Value, u.Target)
		f.Evidence = append(f.Evidence, row.Citation())
		return f
	case row.Minor > u.Target:
		will = "may"
		f.Evidence = append(f.Evidence,
			fmt.Sprintf("the change came after %s and by %s; in which release is not known", row.After, row.Minor))
	case row.Likely:
		will = "may"
		f.Evidence = append(f.Evidence, "the source implies this, and no run of the program has confirmed it")
	case r.source.Mixed:
		will = "may"
		f.Evidence = append(f.Evidence,
			p.Hop.Title+" writes these settings anew, and the configuration that it takes them from was not seen")
	}
	if will == "may" {
		f.Severity = report.Warning
	}
	f.Message = fmt.Sprintf("%s %s %s exit on %s", subject, u.Target, will, describeSetting(first))
	if slices.Equal(components, []string{"kubeadm"}) {
		f.Message = fmt.Sprintf("kubeadm %s %s refuse %s", u.Target, will, describeSetting(first))
		// A real `kubeadm upgrade apply` names an unknown gate in the ConfigMap, and goes on.
		if r.source.Kind == impact.InConfigMap && row.Kind != releases.ConfigVersion {
			f.Severity = report.Warning
			f.Message = fmt.Sprintf("kubeadm %s will ignore %s, and refuse any configuration file that has it",
				u.Target, describeSetting(first))
		}
	}
	f.Evidence = append(f.Evidence, row.Citation())
	return f
}

func describeSetting(o impact.Objection) string {
	since := "in " + o.Row.Minor.String()
	if o.Row.After != 0 {
		since = "by " + o.Row.Minor.String()
	}
	switch o.Row.Kind {
	case releases.Gate:
		return fmt.Sprintf("the feature gate %s, which is removed %s", o.Name, since)
	case releases.LockedGate:
		return fmt.Sprintf("the feature gate %s=%s, which is locked to %s %s", o.Name, o.Value, o.Row.Value, since)
	case releases.Plugin:
		return fmt.Sprintf("the admission plugin %s, which is removed %s", o.Name, since)
	case releases.SchedulerPlugin:
		return fmt.Sprintf("the plugin %s, which is removed %s", o.Name, since)
	case releases.ConfigVersion:
		return fmt.Sprintf("a configuration of the version %s, which is removed %s", o.Name, since)
	case releases.CloudProvider:
		return fmt.Sprintf("a --cloud-provider that is built in, which ends %s", since)
	}
	return fmt.Sprintf("the flag --%s, which is removed %s", o.Name, since)
}

func (r *refusedSetting) evidence() []string {
	var lines []string
	for _, o := range r.objections {
		setting := o.Name
		switch {
		case o.Value != "":
			setting += "=" + o.Value
		case o.Kind == releases.CloudProvider:
			setting = "a cloud-provider other than external"
		}
		if o.Kind == releases.Plugin {
			setting += " in " + o.Flag
		}
		where := "the command line of " + o.Place.Component
		switch {
		case r.source.Object != nil:
			where = o.Place.Field + " of " + r.source.Object.String()
		case r.source.Kind == impact.InKubelet:
			where = "the kubelet's running configuration"
		case o.Place.Field != "":
			where = o.Place.Field
		}
		lines = append(lines, where+" has "+setting)
	}
	if len(r.holders) > 0 {
		lines = append(lines, "seen on "+words.List(r.holders))
	}
	return lines
}
