package target

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var removedFeatures = &check.Check{
	ID:      "removed-features",
	Summary: "No workload uses a volume type, label or field that the target drops",
	Cause: "A removed type of volume stays in the API, so nothing complains until a pod lands on an upgraded node " +
		"and never mounts it. Other in-tree types go on working only through their CSI driver. A label that a " +
		"release takes off the nodes leaves the pods that select it with nowhere to run.",
	Evidence: "The volumes of pods and templates, the PersistentVolumes behind their claims, StorageClasses, and the " +
		"drivers that nodes have registered; node selectors, affinities and tolerations; and the further objects " +
		"that the release data names. A running workload that can't start again is a blocker, and the rehearsal " +
		"treats its pods so. One that doesn't run now is a warning.",
	Remedy: "Install the CSI driver, move the data, or change the workload while the running version " +
		"still supports both ways.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  slices.Concat(impact.WorkloadViews, impact.VolumeViews, []*snapshot.View{views.StorageClasses.View}),
	Extra: func(settings check.Settings) []*snapshot.View {
		return impact.RuleViews(settings.ReleaseData().Features)
	},
	Run: func(p *check.Pass) {
		u := upgradeOf(p)
		findLostVolumes(p, u)
		for _, change := range u.Relabellings() {
			findExcluded(p, u, change)
		}
		reportRules(p, u, u.Data.Features)
	},
}

func findLostVolumes(p *check.Pass, u *impact.Upgrade) {
	lost := u.LostVolumes()
	if lost.None() {
		return
	}
	mounted := map[*corev1.PersistentVolume]bool{}
	for _, w := range u.Workloads() {
		for _, pod := range w.Pods {
			for i := range pod.Spec.Volumes {
				mounted[lost.Behind(pod.Namespace, &pod.Spec.Volumes[i])] = true
			}
		}
		reportWorkloadsVolume(p, lost, w)
	}
	reportIdleVolumes(p, lost, mounted)
	for _, class := range views.StorageClasses.List(p.Snapshot) {
		if row := lost.OfProvisioner(class.Provisioner); row != nil {
			p.Report(check.Finding{
				Severity: report.Warning, Reason: "storage-class", Object: views.StorageClasses.Ref(class),
				Message: fmt.Sprintf("new claims of the StorageClass %s will stay Pending, since %s",
					class.Name, impact.VolumeFault(row)),
				Evidence: []string{"its provisioner is " + class.Provisioner, row.Citation()},
				Remedy:   report.Remedy{Text: classRemedy(row)},
			})
		}
	}
}

func classRemedy(row *releases.Volume) string {
	if row.Driver != "" {
		return impact.VolumeRemedy(row)
	}
	return "Put a class of a CSI driver in its place, or delete it if nothing asks for it."
}

func reportWorkloadsVolume(p *check.Pass, lost *impact.LostVolumes, w *impact.Workload) {
	volume := lost.In(w.Object.Namespace, &w.Template.Spec, nil)
	var failing []*corev1.Pod
	for _, pod := range w.Pods {
		node := views.Nodes.Get(p.Snapshot, "", pod.Spec.NodeName)
		if node == nil {
			continue
		}
		// A pod whose template has dropped the volume comes back without it, unless it is a claim's.
		if own := lost.In(pod.Namespace, &pod.Spec, node); own != nil && (volume != nil || own.Persistent != nil) {
			volume = own
			failing = append(failing, pod)
		}
	}
	if volume == nil {
		return
	}
	row := volume.Row
	f := check.Finding{
		Severity: report.Warning, Reason: impact.ReasonVolume, Object: w.Object, Subject: row.Type,
		Message:  fmt.Sprintf("%s: %s, so its pods won't start on an upgraded node", w.Name(), impact.VolumeFault(row)),
		Evidence: []string{fmt.Sprintf("its volume %s is of the type %s", volume.Name, row.Type)},
		Remedy:   report.Remedy{Text: impact.VolumeRemedy(row)},
	}
	if volume.Persistent != nil {
		f.Evidence[0] += ", by the PersistentVolume " + volume.Persistent.Name
	}
	switch {
	case len(failing) == 0:
		f.Evidence = append(f.Evidence, "it has no pod on a node that is upgraded")
	case !lost.Certain(row):
		f.Evidence = append(f.Evidence, "the nodes' CSI drivers were not read")
	default:
		f.Severity = p.ForTarget()
		f.Evidence = append(f.Evidence, "on nodes that are upgraded: "+words.List(words.Names(failing)))
	}
	f.Evidence = append(f.Evidence, row.Citation())
	p.Report(f)
}

// reportIdleVolumes makes one finding for each type of the PersistentVolumes that no pod mounts now.
func reportIdleVolumes(p *check.Pass, lost *impact.LostVolumes, mounted map[*corev1.PersistentVolume]bool) {
	var rows []*releases.Volume
	idle := map[*releases.Volume][]string{}
	for _, volume := range views.Volumes.List(p.Snapshot) {
		row := lost.OfVolume(volume)
		if row == nil || mounted[volume] {
			continue
		}
		if idle[row] == nil {
			rows = append(rows, row)
		}
		name := volume.Name
		if claim := volume.Spec.ClaimRef; claim != nil {
			name += fmt.Sprintf(" (claim %s/%s)", claim.Namespace, claim.Name)
		}
		idle[row] = append(idle[row], name)
	}
	for _, row := range rows {
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "idle-volume", Subject: row.Type,
			Message: fmt.Sprintf("the data of %s that no pod mounts now will be out of reach, since %s",
				words.Count(len(idle[row]), "PersistentVolume"), impact.VolumeFault(row)),
			Evidence: []string{words.List(idle[row]), row.Citation()},
			Remedy:   report.Remedy{Text: impact.VolumeRemedy(row)},
		})
	}
}

func findExcluded(p *check.Pass, u *impact.Upgrade, change *impact.Relabelling) {
	row := change.Row
	reason := impact.ReasonLabel
	fault := fmt.Sprintf("it selects the node label %s, which %s %s takes away", row.Removes, p.Hop.Title, row.Minor)
	if row.Removes == "" {
		reason = "node-taint"
		fault = fmt.Sprintf("it doesn't tolerate the taint %s, which %s %s adds", row.AddsTaint, p.Hop.Title, row.Minor)
	}
	for _, w := range u.Workloads() {
		spec := &w.Template.Spec
		if w.Object.Kind == "Pod" || !change.Excludes(spec) {
			continue
		}
		stranded := change.Strands(spec)
		isDaemon := w.Object.Kind == "DaemonSet"
		if !stranded && !isDaemon || u.Shipped(w) {
			continue // It can run elsewhere, or the platform mends it in the same upgrade.
		}
		f := check.Finding{
			Severity: report.Warning, Reason: reason, Object: w.Object,
			Message:  fmt.Sprintf("%s: %s, so no node will take its new pods", w.Name(), fault),
			Evidence: []string{"the change is made to " + words.List(words.Names(change.Before))},
			Remedy:   report.Remedy{Text: row.Instead},
		}
		if !stranded {
			f.Message = fmt.Sprintf("%s: %s, so those nodes will go without its pods", w.Name(), fault)
		}
		if !change.Certain(p.Hop) {
			f.Evidence = append(f.Evidence, "a node that is kept stays as it is, so this comes as nodes are replaced")
		}
		// A DaemonSet's pods are not evicted, and a new taint leaves them where they are.
		comesToAnEnd := row.Removes != "" || !isDaemon
		if stranded && comesToAnEnd && change.Certain(p.Hop) && len(w.Pods) > 0 {
			f.Severity = p.ForTarget()
		}
		f.Evidence = append(f.Evidence, row.Citation())
		p.Report(f)
	}
}
