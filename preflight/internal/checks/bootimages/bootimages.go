// Package bootimages finds out how old the image is that a cluster's new nodes would boot.
package bootimages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{bootImageAge} }

var templateOwners = []*snapshot.View{
	views.MachineSets.View, views.MachineDeployments.View, views.KubeadmControlPlanes.View, views.EC2NodeClasses.View,
}

var bootImageAge = &check.Check{
	ID:      "boot-image-age",
	Summary: "New machines boot an image that is recent enough to join",
	Cause: "An upgrade updates running nodes, but not the image that new ones start from. That image must understand " +
		"the new release's config, or the machine boots and never joins; nobody notices until the cluster scales up. " +
		"An OpenShift 4.2 image can't join 4.4, and from 4.22 on the floor is OpenShift 4.13 or RHEL 9.2.",
	Evidence: "The image in each OpenShift MachineSet, Cluster API machine template and Karpenter EC2NodeClass. One " +
		"that the coreos-bootimages stream lists is current. Others are dated by the build id or date in their name, " +
		"by a node's first-boot log in a must-gather, or by the cluster's first version when the managers made at " +
		"install have the same image. An image under the target's floor is a blocker, or a warning if its name could " +
		"have been reused. One older than --max-boot-image-age is a warning. An age that can't be known is a note. A " +
		"MachineDeployment that is scaled to zero is a blocker if its version is outside the target's skew policy.",
	Remedy: "Point each template at the running release's image, and scale up by one machine to prove it. On " +
		"OpenShift, turn on managed boot images where the platform has them. A cluster installed before 4.6 also " +
		"needs an Ignition stub in spec 3.",
	Needs: templateOwners,
	Uses: append(templateViews(), views.Machines.View, views.ClusterVersions.View, views.BootStreams.View,
		views.InstallRecords.View,
		views.BootPolicies.View, views.Provisionings.View, views.CAPIMachines.View, views.Nodes.View),
	Skip: func(p *check.Pass) string {
		if p.Hop.InstalledFromISO {
			return p.Hop.Title + "'s nodes are installed from an ISO, not from a template"
		}
		present := func(view *snapshot.View) bool { return view.Present(p.Snapshot) }
		if p.Expects(views.MachineSets.View) || slices.ContainsFunc(templateOwners, present) ||
			present(views.BootPolicies.View) {
			return ""
		}
		return "no MachineSets, Cluster API templates or Karpenter node classes"
	},
	Run: func(p *check.Pass) {
		judgeMachineSets(p)
		judgeClusterAPI(p)
		judgeKarpenter(p)
	},
}

// verdict collects what is known about one template's image, for whichever finding follows.
type verdict struct {
	*check.Pass
	object   *report.Object
	image    string
	evidence []string
	remedy   report.Remedy
}

func (v verdict) report(severity report.Severity, reason, fault string, evidence ...string) {
	v.Report(check.Finding{
		Severity: severity, Reason: reason, Object: v.object, Message: v.object.String() + " " + fault,
		Evidence: slices.Concat([]string{"image: " + v.image}, v.evidence, evidence), Remedy: v.remedy,
	})
}

// judgeAge reports an image that is too old, or whose age is not known. Hedge is "" when the date is certain.
func (v verdict) judgeAge(b build, hedge string) {
	switch age := v.Hop.Now.Sub(b.date); {
	case b.date.IsZero():
		v.remedy = report.Remedy{
			Text: "Look up the image's date with its provider, or scale up by one machine and see that it joins.",
		}
		v.report(report.Info, "age-unknown", "boots an image whose age the API doesn't show")
	case age > v.Settings.MaxBootImageAge:
		v.report(report.Warning, "old", strings.Join(strings.Fields(fmt.Sprintf(
			"%s boots an image that is %s old, so new machines start unpatched and may not join a later release",
			hedge, words.Age(age))), " "),
			"--max-boot-image-age is "+words.Age(v.Settings.MaxBootImageAge))
	}
}

// judgeName judges an image by the date in its name.
func (v verdict) judgeName() {
	b := build{date: dateIn(v.image)}
	if b.known() {
		v.evidence = append(v.evidence, "its name dates it to "+b.String())
	}
	v.judgeAge(b, "")
}
