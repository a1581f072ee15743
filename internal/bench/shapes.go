//go:build unix

package main

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// shape is a kind of cluster that is hard on the rehearsal.
type shape struct {
	name, about string
	// fill is the share of the workers' CPU that is requested.
	fill float64
	// rules constrains every so many of the workloads, by ruledEvery. It may be nil.
	rules      fixtures.Change
	ruledEvery int
	// guardedEvery gives every so many of the workloads a budget.
	guardedEvery int
	// oneOffs makes nine workloads in ten a single pod with a spec of its own: "Job" or "Pod".
	oneOffs string
	// queued adds a Pending Job for each node, which fits only on an empty one.
	queued bool
	// flags are given to the check, which must come to the verdict.
	flags   []string
	verdict report.Verdict
}

var shapes = []shape{
	{name: "plain", about: "no constraints", fill: 0.6, guardedEvery: 3, verdict: report.Go},
	{
		name: "strict", about: "a budget, anti-affinity and a zone spread on everything",
		fill: 0.6, rules: strictRules, ruledEvery: 1, guardedEvery: 1, verdict: report.Go,
	},
	{
		name: "soft", about: "the same as preferences",
		fill: 0.6, rules: softRules, ruledEvery: 1, guardedEvery: 1, verdict: report.Go,
	},
	{
		name: "spread", about: "everything spread over hosts and zones",
		fill: 0.6, rules: spreadRules, ruledEvery: 1, guardedEvery: 1, verdict: report.Go,
	},
	{
		name: "full", about: "93% requested, a quarter of the nodes at once",
		fill: 0.93, rules: strictRules, ruledEvery: 3, guardedEvery: 1,
		flags: []string{"--max-unavailable=25%"}, verdict: report.Blocked,
	},
	{name: "queue", about: "a Pending Job for each node", fill: 0.6, guardedEvery: 3, queued: true, verdict: report.Go},
	{
		name:         "jobs",
		about:        "most pods are Jobs, each unlike the rest",
		fill:         0.6,
		guardedEvery: 3,
		oneOffs:      "Job",
		verdict:      report.Go,
	},
	{name: "bare", about: "the same without controllers", fill: 0.6, guardedEvery: 3, oneOffs: "Pod", verdict: report.Go},
}

func shapeNamed(name string) (shape, error) {
	i := slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })
	if i < 0 {
		return shape{}, fmt.Errorf("there is no shape %q", name)
	}
	return shapes[i], nil
}

func spreadOver(t *corev1.PodTemplateSpec, key string, unsatisfied corev1.UnsatisfiableConstraintAction) {
	t.Spec.TopologySpreadConstraints = append(t.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		MaxSkew:           1,
		TopologyKey:       key,
		WhenUnsatisfiable: unsatisfied,
		LabelSelector:     &metav1.LabelSelector{MatchLabels: t.Labels},
		NodeTaintsPolicy:  ptr.To(corev1.NodeInclusionPolicyHonor),
	})
}

func strictRules(t *corev1.PodTemplateSpec) {
	fixtures.OnePerNode(t)
	spreadOver(t, corev1.LabelTopologyZone, corev1.DoNotSchedule)
}

func softRules(t *corev1.PodTemplateSpec) {
	term := corev1.PodAffinityTerm{
		LabelSelector: &metav1.LabelSelector{MatchLabels: t.Labels},
		TopologyKey:   corev1.LabelHostname,
	}
	t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
	}}
	spreadOver(t, corev1.LabelTopologyZone, corev1.ScheduleAnyway)
	spreadOver(t, corev1.LabelHostname, corev1.ScheduleAnyway)
}

func spreadRules(t *corev1.PodTemplateSpec) {
	spreadOver(t, corev1.LabelTopologyZone, corev1.DoNotSchedule)
	spreadOver(t, corev1.LabelHostname, corev1.DoNotSchedule)
}
