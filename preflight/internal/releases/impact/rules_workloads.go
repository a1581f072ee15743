package impact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
)

// workloadsOf returns the workloads that match. Where nodes are given, each must have a pod on one of them.
func (u *Upgrade) workloadsOf(want *releases.WorkloadMatch, nodes []Node) []MatchedWorkload {
	names := map[string]bool{}
	for _, node := range nodes {
		names[node.Name] = true
	}
	onNodes := func(pod *corev1.Pod) bool { return names[pod.Spec.NodeName] }
	var matched []MatchedWorkload
	for _, w := range u.Workloads() {
		if w.Idle || !want.Namespace.Matches(w.Object.Namespace) {
			continue
		}
		signs, met := templateSigns(w.Template, want)
		if met && (len(nodes) == 0 || slices.ContainsFunc(w.Pods, onNodes)) {
			matched = append(matched, MatchedWorkload{w, strings.Join(signs, ", ")})
		}
	}
	return matched
}

func templateSigns(template *corev1.PodTemplateSpec, want *releases.WorkloadMatch) ([]string, bool) {
	var signs []string
	spec := &template.Spec
	if !want.Image.IsZero() {
		i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool {
			_, tag := releases.SplitImage(c.Image)
			return want.Image.Matches(c.Image) && want.Versions.Has(tag)
		})
		if i < 0 {
			return nil, false
		}
		signs = append(signs, "the image "+spec.Containers[i].Image)
	}
	if !want.HostPath.IsZero() || want.Volume != "" {
		i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool {
			mounted := want.HostPath.IsZero() || v.HostPath != nil && want.HostPath.Matches(v.HostPath.Path)
			return mounted && (want.Volume == "" || typeOf(&v.VolumeSource) == want.Volume)
		})
		if i < 0 {
			return nil, false
		}
		signs = append(signs, fmt.Sprintf("the %s volume %s", typeOf(&spec.Volumes[i].VolumeSource), spec.Volumes[i].Name))
	}
	if !want.Annotation.IsZero() {
		key := firstKey(template.Annotations, want.Annotation)
		if key == "" {
			return nil, false
		}
		signs = append(signs, "the annotation "+key)
	}
	if want.WithoutField != "" {
		text, _ := json.Marshal(spec) // It was decoded from JSON or protobuf, so it marshals.
		return signs, !bytes.Contains(text, fmt.Appendf(nil, "%q:", want.WithoutField))
	}
	return signs, true
}
