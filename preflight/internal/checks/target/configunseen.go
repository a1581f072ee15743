package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// findHandEdits finds flags that matter, and that are in an API server's manifest but not in what it is written from.
func findHandEdits(p *check.Pass, u *impact.Upgrade) {
	authority := u.Authority()
	if authority == nil || authority.Unreadable {
		return
	}
	pods := u.ComponentPods()
	for _, flag := range u.Traits.FragileFlags {
		var edited []string
		for _, pod := range pods {
			if setsFlag(pod.Places, "kube-apiserver", flag) {
				edited = append(edited, pod.Holder)
			}
		}
		if len(edited) == 0 || setsFlag(authority.Places, "kube-apiserver", flag) {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "hand-edit", Object: authority.Object, Subject: flag,
			Message: fmt.Sprintf("the API server's flag --%s is not in %s, so the upgrade will write its manifest without it",
				flag, authority.Object.Name),
			Evidence: []string{
				words.List(edited) + " " + words.Pick(len(edited), "has", "have") +
					" it, and " + authority.Object.String() + " doesn't",
				u.Traits.Citation(),
			},
			Remedy: report.Remedy{Text: "Add it to apiServer.extraArgs, and its files to apiServer.extraVolumes, " +
				"unless a patch that you pass to kubeadm with --patches sets it."},
		})
	}
}

func setsFlag(places []impact.Place, component, name string) bool {
	return slices.ContainsFunc(places, func(place impact.Place) bool {
		return place.Component == component &&
			slices.ContainsFunc(place.Flags, func(flag string) bool { return impact.FlagName(flag) == name })
	})
}

// noteUnseenSettings says what the API doesn't show, where this hop removes something from it.
func noteUnseenSettings(p *check.Pass, u *impact.Upgrade, sources []impact.Source) {
	var places []impact.Place
	kubeletFlagsSeen := u.Traits.Flags == releases.ByNodeArgs
	for _, source := range sources {
		places = append(places, source.Places...)
		kubeletFlagsSeen = kubeletFlagsSeen || source.Kind == impact.InClusterAPI
		if source.Unreadable {
			p.Note("ran without %s, which can't be read", source.Object)
		}
	}
	if u.Traits.Flags != releases.ByNodeArgs && !p.Hop.Hosted && u.Authority() == nil && len(u.ComponentPods()) == 0 {
		p.Note("ran without the control plane's flags, which neither kubeadm-config nor a pod in kube-system shows")
	}
	if !kubeletFlagsSeen {
		listKubeletFlags(p, u)
	}
	fileSeen := slices.ContainsFunc(places, func(place impact.Place) bool {
		return place.Component == "kube-scheduler" && place.APIVersion != ""
	})
	if setsFlag(places, "kube-scheduler", "config") && !fileSeen {
		pointToSchedulerFile(p, u)
	}
}

func listKubeletFlags(p *check.Pass, u *impact.Upgrade) {
	var flags []string
	for _, row := range u.Dropped("kubelet", releases.Flag, u.OldestKubelet()) {
		if !slices.Contains(u.Traits.OwnFlags, row.Name) {
			flags = append(flags, "--"+row.Name)
		}
	}
	if len(flags) == 0 {
		return
	}
	p.Report(check.Finding{
		Severity: report.Info, Reason: "kubelet-flags-unseen",
		Message: fmt.Sprintf("the kubelet of %s exits on %s, and the API doesn't show its command line",
			u.Target, words.List(flags)),
		Evidence: []string{strings.Join(flags, " ")},
		Remedy:   report.Remedy{Text: "Look for them on each node, in the output of `ps -o args= -C kubelet`."},
	})
}

// pointToSchedulerFile warns of a version that is dropped, since most files have had it. Few name a dropped plugin.
func pointToSchedulerFile(p *check.Pass, u *impact.Upgrade) {
	point := func(severity report.Severity, fault string, row *releases.Setting) {
		p.Report(check.Finding{
			Severity: severity, Reason: "config-file-unseen", Subject: row.Name,
			Message: fmt.Sprintf("kube-scheduler %s will exit if its configuration file, which the API doesn't show, %s",
				u.Target, fault),
			Evidence: []string{"kube-scheduler has the flag --config", row.Citation()},
			Remedy:   report.Remedy{Text: sentences("Look at that file on each manager.", row.Instead)},
		})
	}
	for _, row := range u.Dropped("kube-scheduler", releases.ConfigVersion, u.Running) {
		point(report.Warning, "is of the version "+row.Name, row)
	}
	rows := u.Dropped("kube-scheduler", releases.SchedulerPlugin, u.Running)
	var plugins []string
	for _, row := range rows {
		plugins = append(plugins, row.Name)
	}
	if len(rows) > 0 {
		point(report.Info, "enables "+strings.Join(plugins, " or "), rows[0])
	}
}
