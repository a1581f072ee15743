// Package crds checks what an upgrade's new API definitions do to the objects and clients of the old ones.
package crds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/fieldset"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{pruning, removedAPIs} }

var machineConfigs = views.FieldsOf(snapshot.View{
	Group: views.MachineConfigGroup, Version: "v1", Kind: "MachineConfig", Resource: "machineconfigs",
})

var pruning = &check.Check{
	ID:      "crd-pruning",
	Summary: "No custom resource loses fields to a stricter CRD",
	Cause: "The API server silently drops every field that a CRD's schema doesn't list. When an upgrade installs a " +
		"stricter CRD, stored objects lose those fields on their next read, and nothing reports an error. OpenShift " +
		"4.4 dropped the RAID half of MachineConfigs this way, and new machines never joined.",
	Evidence: "The objects of each kind in --target-crds are pruned against the new schema with the API server's own " +
		"library; a lost field is a blocker, unless it is under status. These objects and OpenShift's MachineConfigs " +
		"are also compared with their last-applied annotation; a field that was applied and is not stored is a " +
		"warning, or a blocker if it lays out a machine's disks. An installed CRD that still has " +
		"preserveUnknownFields is a blocker where that makes the API server refuse the new one. Only the names of " +
		"fields are kept, never their values.",
	Remedy: "Save the objects, then move their data to fields that the new schema has, or upgrade to a release whose " +
		"CRD keeps them. Apply fields that are lost already again once the installed CRD accepts them.",
	Needs: []*snapshot.View{machineConfigs.View},
	Extra: func(settings check.Settings) (wanted []*snapshot.View) {
		all, _ := targets(settings) // Run reports the problems.
		for _, t := range all {
			wanted = append(wanted, t.view().View, views.CRDs.View)
		}
		return wanted
	},
	Skip: func(p *check.Pass) string {
		if len(p.Settings.TargetCRDs) == 0 && !p.Expects(machineConfigs.View) {
			return "no --target-crds, and no MachineConfigs"
		}
		return ""
	},
	Run: findPruning,
}

func findPruning(p *check.Pass) {
	all, problems := targets(p.Settings)
	for _, problem := range problems {
		p.Unknown("%v", problem)
	}
	if p.Expects(machineConfigs.View) {
		p.Require(machineConfigs.View)
		findUnstored(p, machineConfigs)
	}
	if len(p.Settings.TargetCRDs) == 0 {
		p.Note("looked only for fields that are lost already; pass --target-crds to see what the upgrade would drop")
	}
	for _, t := range all {
		findLegacyRefusal(p, t)
		view := t.view()
		if view.ID != machineConfigs.ID {
			findUnstored(p, view)
		}
		if t.prunes() {
			p.Require(view.View)
			findDropped(p, t, view)
		}
	}
}

func findDropped(p *check.Pass, t *target, view snapshot.Of[views.Fields]) {
	schemas := map[string][]*fieldset.Schema{}
	var statusPaths []string
	for _, object := range authored(view.List(p.Snapshot)) {
		if _, known := schemas[object.Version]; !known {
			var err error
			if schemas[object.Version], err = t.schemasFor(object.Version); err != nil {
				p.Unknown("the target CRD %s can't be applied: %v", t.name(), err)
			}
		}
		var lost []string
		for _, schema := range schemas[object.Version] {
			paths, err := schema.Drops(object.Set)
			if err != nil {
				p.Unknown("the fields of %s can't be read: %v", view.Ref(object), err)
			}
			for _, path := range paths {
				if inStatus(path) {
					statusPaths = append(statusPaths, path)
				} else {
					lost = append(lost, path)
				}
			}
		}
		lost = distinct(lost)
		if len(lost) > 0 {
			p.Report(check.Finding{
				Severity: report.Blocker, Reason: "would-drop", Object: view.Ref(object),
				Message:  fmt.Sprintf("%s would silently lose %s under the target's CRD", view.Ref(object), words.List(lost)),
				Evidence: describe("the target's schema has no ", lost),
				Remedy: report.Remedy{
					Text: "Keep a copy of the object. Then move this data to fields that the new schema has, " +
						"or choose a release whose CRD keeps them.",
					Commands: []string{onObject(view.View, object, "get", "-o", "yaml")},
				},
			})
		}
	}
	statusPaths = distinct(statusPaths)
	if len(statusPaths) > 0 {
		p.Report(check.Finding{
			Severity: report.Info, Reason: "would-drop-status", Subject: t.name(),
			Message:  fmt.Sprintf("the target's CRD %s drops status fields, which its controller should write anew", t.name()),
			Evidence: describe("the target's schema has no ", statusPaths),
		})
	}
}

// diskLayout is what Ignition applies only at first boot, so that no running node shows its loss.
var diskLayout = []string{"spec.config.storage.disks", "spec.config.storage.raid", "spec.config.storage.filesystems"}

func findUnstored(p *check.Pass, view snapshot.Of[views.Fields]) {
	blanks := view.ID == machineConfigs.ID && views.FromInsights(p.Snapshot)
	for _, object := range view.List(p.Snapshot) {
		lost := slices.DeleteFunc(slices.Clone(object.Unstored), func(path string) bool {
			blanked := strings.HasPrefix(path, "spec.config.storage.files") ||
				strings.HasPrefix(path, "spec.config.passwd.users")
			return inStatus(path) || blanks && blanked
		})
		if len(lost) == 0 {
			continue
		}
		severity, consequence := report.Warning, ""
		if view.ID == machineConfigs.ID &&
			slices.ContainsFunc(lost, func(path string) bool { return slices.Contains(diskLayout, path) }) {
			severity, consequence = report.Blocker, ", so new machines won't get the disks that their config expects"
		}
		p.Report(check.Finding{
			Severity: severity, Reason: "dropped-already", Object: view.Ref(object),
			Message: fmt.Sprintf("%s was applied with %s, which the cluster no longer holds%s",
				view.Ref(object), words.List(lost), consequence),
			Evidence: describe("in the last-applied annotation, but not stored: ", lost),
			Remedy: report.Remedy{
				Text: "Unless someone removed these fields on purpose, a CRD pruned them. The annotation still has their values: " +
					"apply them again once the installed CRD accepts them.",
				Commands: []string{onObject(view.View, object, "apply view-last-applied")},
			},
		})
	}
}

// authored leaves out rendered MachineConfigs, which only repeat their sources, unless there is nothing else.
func authored(objects []*views.Fields) []*views.Fields {
	sources := slices.DeleteFunc(slices.Clone(objects), func(object *views.Fields) bool {
		return views.IsRendered(object)
	})
	if len(sources) == 0 {
		return objects
	}
	return sources
}

func inStatus(path string) bool { return path == "status" || strings.HasPrefix(path, "status.") }

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

func describe(prefix string, texts []string) []string {
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = prefix + text
	}
	return lines
}

func onObject(view *snapshot.View, object *views.Fields, verb string, flags ...string) string {
	args := []string{"kubectl"}
	if object.Namespace != "" {
		args = append(args, "-n", object.Namespace)
	}
	return words.Command(slices.Concat(args, strings.Fields(verb),
		[]string{view.GroupResource().String() + "/" + object.Name}, flags)...)
}
