package bootimages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func templateViews() (wanted []*snapshot.View) {
	for _, templates := range views.MachineTemplates {
		wanted = append(wanted, templates.View)
	}
	return wanted
}

func judgeClusterAPI(p *check.Pass) {
	for _, deployment := range views.MachineDeployments.List(p.Snapshot) {
		judgeTemplate(p, views.MachineDeployments.View, deployment, deployment.Spec.Template.Spec.InfrastructureRef)
		judgeEmptyPool(p, deployment)
	}
	for _, plane := range views.KubeadmControlPlanes.List(p.Snapshot) {
		template := plane.Spec.MachineTemplate
		judgeTemplate(p, views.KubeadmControlPlanes.View, plane,
			cmp.Or(template.Spec.InfrastructureRef, template.InfrastructureRef))
	}
}

func judgeTemplate(p *check.Pass, view *snapshot.View, owner metav1.Object, ref views.KindRef) {
	v := verdict{
		Pass: p, object: view.Ref(owner), image: "that of " + ref.Kind + " " + ref.Name,
		remedy: report.Remedy{
			Text: "Templates can't be changed: copy this one with a recent image, and point infrastructureRef at the " +
				"copy. That rolls its Machines.",
		},
	}
	provider := slices.IndexFunc(views.MachineTemplates, func(templates snapshot.Of[views.MachineTemplate]) bool {
		return templates.Kind == ref.Kind
	})
	if provider < 0 {
		v.judgeAge(build{}, "")
		return
	}
	templates := views.MachineTemplates[provider]
	template := templates.Get(p.Snapshot, owner.GetNamespace(), ref.Name)
	if template == nil {
		p.Missing(templates.View, owner.GetNamespace(), "the template %s of %s is missing", ref.Name, v.object)
		return
	}
	if image := imageOf(&template.Spec.Template.Spec); !image.floating {
		v.image, v.evidence = image.name, []string{"named by " + templates.Ref(template).String()}
		v.judgeName()
	}
}

func judgeKarpenter(p *check.Pass) {
	for _, class := range views.EC2NodeClasses.List(p.Snapshot) {
		names, follows := imagesOf(class)
		v := verdict{
			Pass: p, object: views.EC2NodeClasses.Ref(class), image: oldest(names),
			remedy: report.Remedy{
				Text: "Select a recent AMI in spec.amiSelectorTerms. Karpenter then replaces the nodes that have drifted from it.",
			},
		}
		minor, target := kubeletIn(v.image), p.Hop.TargetKubernetes
		switch deprecated := deprecatedAMI(class); {
		case !follows && minor > 0 && target.Minor-minor > upgrade.KubeletSkew(minor):
			v.report(p.ForTarget(), "below-floor",
				fmt.Sprintf("is pinned to an image with a 1.%d kubelet, which Kubernetes %s doesn't support", minor, target),
				fmt.Sprintf("that kubelet may be %d minor versions behind the API server", upgrade.KubeletSkew(minor)))
		case deprecated != "":
			v.image = deprecated
			v.report(report.Warning, "deprecated",
				"launches an AMI that its owner has deprecated, and a pinned AMI never drifts")
		case !dateIn(v.image).IsZero() || !strings.HasSuffix(strings.Join(names, ""), "@latest"):
			v.judgeName()
		}
	}
}

// imagesOf lists the AMIs that a class resolved to, then what it asks for. An alias follows the cluster's version.
func imagesOf(class *views.EC2NodeClass) (names []string, follows bool) {
	for _, ami := range class.Status.AMIs {
		names = append(names, cmp.Or(ami.Name, ami.ID))
	}
	for _, term := range class.Spec.AMISelectorTerms {
		if name := cmp.Or(term.Alias, term.Name, term.ID); name != "" {
			names = append(names, name)
		}
		follows = follows || term.Alias != ""
	}
	return names, follows
}

// oldest returns the name with the earliest date, or the first if none has one.
func oldest(names []string) string {
	dated := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return dateIn(name).IsZero() })
	if len(dated) == 0 {
		return cmp.Or(cmp.Or(names...), "not resolved yet")
	}
	return slices.MinFunc(dated, func(a, b string) int { return dateIn(a).Compare(dateIn(b)) })
}

func deprecatedAMI(class *views.EC2NodeClass) string {
	for _, ami := range class.Status.AMIs {
		if ami.Deprecated {
			return cmp.Or(ami.Name, ami.ID)
		}
	}
	return ""
}
