package settings

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// taintPlugin evicts the pods that don't tolerate a taint of their node, and a cordon is such a taint.
const taintPlugin = "RemovePodsViolatingNodeTaints"

// A live read asks only for the names that the descheduler's chart and its manifests give to the policy.
var (
	chartPolicies    = policyView("descheduler", true)
	manifestPolicies = policyView("descheduler-policy-configmap", false)

	deschedulerViews = []*snapshot.View{
		chartPolicies.View, manifestPolicies.View, views.Deployments.View, views.CronJobs.View,
	}
)

func policyView(name string, anyName bool) snapshot.Of[policySummary] {
	return snapshot.DefineFunc(snapshot.View{
		ID: "settings/" + name, Version: "v1", Kind: "ConfigMap", Resource: "configmaps",
		Namespaced: true, Name: name, AnyNameInDumps: anyName, Optional: true,
	}, decodePolicy)
}

// policySummary is all that is kept of a ConfigMap with a descheduler's policy.
type policySummary struct {
	metav1.ObjectMeta `json:"metadata"`
	EnforcesCordon    bool `json:"enforcesCordon,omitempty"`
}

// policy has the fields of v1alpha1, which has strategies, and of v1alpha2, which has profiles.
type policy struct {
	Kind       string `json:"kind"`
	Strategies map[string]struct {
		Enabled bool        `json:"enabled"`
		Params  taintFilter `json:"params"`
	} `json:"strategies"`
	Profiles []struct {
		PluginConfig []struct {
			Name string      `json:"name"`
			Args taintFilter `json:"args"`
		} `json:"pluginConfig"`
		Plugins struct {
			Deschedule struct {
				Enabled []string `json:"enabled"`
			} `json:"deschedule"`
		} `json:"plugins"`
	} `json:"profiles"`
}

type taintFilter struct {
	Excluded []string `json:"excludedTaints"`
	Included []string `json:"includedTaints"`
}

func (f taintFilter) coversCordon() bool {
	const cordon = corev1.TaintNodeUnschedulable
	return !slices.Contains(f.Excluded, cordon) && (f.Included == nil || slices.Contains(f.Included, cordon))
}

func (p *policy) enforcesCordon() bool {
	for _, profile := range p.Profiles {
		var filter taintFilter
		for _, config := range profile.PluginConfig {
			if config.Name == taintPlugin {
				filter = config.Args
			}
		}
		if slices.Contains(profile.Plugins.Deschedule.Enabled, taintPlugin) && filter.coversCordon() {
			return true
		}
	}
	strategy := p.Strategies[taintPlugin]
	return strategy.Enabled && strategy.Params.coversCordon()
}

func decodePolicy(raw snapshot.Raw, _ *snapshot.Pool) (*policySummary, error) {
	const kind = "DeschedulerPolicy"
	if !bytes.Contains(raw.Data, []byte(kind)) {
		return nil, nil
	}
	var configMap corev1.ConfigMap
	if err := snapshot.Unmarshal(raw.Data, &configMap); err != nil {
		return nil, err
	}
	var summary *policySummary
	for _, text := range configMap.Data {
		var parsed policy
		if yaml.Unmarshal([]byte(text), &parsed) != nil || parsed.Kind != kind {
			continue
		}
		summary = cmp.Or(summary, &policySummary{ObjectMeta: configMap.ObjectMeta})
		summary.EnforcesCordon = summary.EnforcesCordon || parsed.enforcesCordon()
	}
	return summary, nil
}

// descheduler is a workload that runs the descheduler, with the command that stops it.
type descheduler struct {
	*report.Object
	stop string
}

func runsDescheduler(template *corev1.PodTemplateSpec) bool {
	return slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool {
		image := path.Base(c.Image)
		return image == "descheduler" || strings.HasPrefix(image, "descheduler:") || strings.HasPrefix(image, "descheduler@")
	})
}

// deschedulers leaves out those that are suspended or scaled to nothing.
func deschedulers(s *snapshot.Snapshot) []descheduler {
	var found []descheduler
	for _, d := range views.Deployments.List(s) {
		if runsDescheduler(&d.Spec.Template) && ptr.Deref(d.Spec.Replicas, 1) > 0 {
			stop := words.Command("kubectl", "-n", d.Namespace, "scale", "deployment/"+d.Name, "--replicas=0")
			found = append(found, descheduler{views.Deployments.Ref(d), stop})
		}
	}
	for _, c := range views.CronJobs.List(s) {
		if runsDescheduler(&c.Spec.JobTemplate.Spec.Template) && !ptr.Deref(c.Spec.Suspend, false) {
			stop := words.Command("kubectl", "-n", c.Namespace, "patch", "cronjob/"+c.Name, "-p", `{"spec":{"suspend":true}}`)
			found = append(found, descheduler{views.CronJobs.Ref(c), stop})
		}
	}
	return found
}

// findDescheduler warns of a descheduler that empties cordoned nodes. One whose policy was not read is worth a
// warning only where nodes are cordoned that are not being drained.
func findDescheduler(p *check.Pass) {
	var cordons []string
	for _, group := range p.Hop.Groups {
		switch {
		case group.CordonsAll && len(group.Nodes) > group.MaxUnavailable:
			cordons = append(cordons, group.Upgrader.Title()+" cordons all of "+group.Name+" before the first drain")
		case group.CordonsOnly:
			cordons = append(cordons,
				group.Upgrader.Title()+" cordons the nodes of "+group.Name+", and means their pods to stay")
		}
	}
	for _, d := range deschedulers(p.Snapshot) {
		policies := slices.Concat(chartPolicies.In(p.Snapshot, d.Namespace), manifestPolicies.In(p.Snapshot, d.Namespace))
		i := slices.IndexFunc(policies, func(each *policySummary) bool { return each.EnforcesCordon })
		finding := check.Finding{
			Severity: report.Warning, Reason: "descheduler", Object: d.Object,
			Remedy: report.Remedy{
				Text: "Add " + corev1.TaintNodeUnschedulable + " to the excludedTaints of " + taintPlugin +
					", or stop the descheduler for the length of the upgrade.",
				Commands: []string{d.stop},
			},
		}
		switch {
		case i >= 0:
			finding.Message = "the descheduler evicts the pods of every cordoned node, without waiting for its turn"
			finding.Evidence = []string{
				"its policy, " + words.Name(policies[i]) + ", has " + taintPlugin + " enforce the cordon's taint",
			}
		case len(policies) == 0:
			finding.Message = "the descheduler may evict the pods of every cordoned node, without waiting for its turn"
			finding.Evidence = []string{
				"its policy was not read; that of its Helm chart has " + taintPlugin + " enforce the cordon's taint",
			}
		default:
			continue
		}
		if i < 0 && len(cordons) == 0 {
			p.Note("the policy of the descheduler %s/%s was not read", d.Namespace, d.Name)
			continue
		}
		finding.Evidence = append(finding.Evidence, words.ClipLines(cordons)...)
		finding.Evidence = append(finding.Evidence,
			"it respects budgets, so a workload without one can lose all its pods at once")
		p.Report(finding)
	}
}
