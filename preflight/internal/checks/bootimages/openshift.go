package bootimages

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// installing is how long after a cluster's start a Machine still counts as made by the installer.
const installing = 24 * time.Hour

// floor is the oldest image that some OpenShift releases accept.
type floor struct {
	holds     func(release upgrade.Version) bool
	openShift string
	rhel      string
	effect    string
}

var floors = []floor{
	// Later releases set up an old image's container runtime apart, on its first boot.
	{
		func(v upgrade.Version) bool { return v.Major == 4 && v.Minor == 4 }, "4.3", "",
		"its CRI-O rejects the config, so new machines will never join",
	},
	{
		func(v upgrade.Version) bool { return v.AtLeast("4.22") }, "4.13", "9.2",
		"new machines are not supported and may not join",
	},
}

func (f floor) rejects(b build) bool {
	if b.openShift.Known() {
		return !b.openShift.AtLeast(f.openShift)
	}
	return b.rhel.Known() && !b.rhel.AtLeast(f.rhel)
}

// dating is an image's build, with the reason to believe it.
type dating struct {
	build
	how string
	// inferred is set where the evidence is about another machine that booted an image of the same name.
	inferred bool
}

// history is what an OpenShift cluster shows of its images.
type history struct {
	*check.Pass
	stream []string
	birth  build
	// byImage dates the images of existing Machines.
	byImage map[string]dating
	// joined holds the images with which a Machine has become a Node.
	joined map[string]bool
}

func judgeMachineSets(p *check.Pass) {
	if p.Hop.Ships(views.MachineSets.View) {
		p.Require(views.MachineSets.View)
	}
	h := history{Pass: p, birth: birthOf(p.Snapshot), byImage: map[string]dating{}, joined: map[string]bool{}}
	for _, stream := range views.BootStreams.List(p.Snapshot) {
		h.stream = stream.Images
	}
	for _, m := range views.Machines.List(p.Snapshot) {
		h.learnFrom(m)
	}
	var rejected bool
	for _, set := range views.MachineSets.List(p.Snapshot) {
		if set.Spec.Template.Metadata.Labels["machine.openshift.io/os-id"] != "Windows" {
			rejected = h.judge(set) || rejected
		}
	}
	if !rejected {
		judgeRecord(p)
	}
}

// birthOf returns the version and the day of the install. Where the history was cut short, the version may be too new.
func birthOf(s *snapshot.Snapshot) build {
	cv := views.ClusterVersions.Get(s, "", "version")
	if cv == nil || len(cv.Status.History) == 0 {
		return build{}
	}
	first := cv.Status.History[len(cv.Status.History)-1]
	version := upgrade.ParseVersion(first.Version)
	for _, record := range views.InstallRecords.List(s) {
		if installer := upgrade.ParseVersion(record.Data["version"]); installer.Major == 4 &&
			first.StartedTime.Sub(cv.CreationTimestamp.Time) > installing {
			version = installer
		}
	}
	return build{
		openShift: upgrade.Minor(version.Major, version.Minor),
		date:      cmp.Or(cv.CreationTimestamp.Time, first.StartedTime.Time.Time),
	}
}

// learnFrom prefers a first-boot log to the install, and of several logs the newest image, since a name may be reused.
func (h history) learnFrom(m *views.Machine) {
	name, node := imageOf(&m.Spec.ProviderSpec.Value).name, m.Status.NodeRef.Name
	h.joined[name] = h.joined[name] || node != ""
	known, seen := h.byImage[name]
	aleph, _ := views.Aleph.Get(h.Snapshot.Facts, node)
	if b := parseRHCOS(aleph); b.id != "" && (known.id == "" || b.date.After(known.date)) {
		h.byImage[name] = dating{
			b, fmt.Sprintf("the log of %s, whose Machine has this image, shows that it first booted %s (%s)",
				node, b.id, b), true,
		}
	} else if !seen && m.IsManager() && h.birth.known() && m.CreationTimestamp.Sub(h.birth.date) < installing {
		h.byImage[name] = dating{
			h.birth, fmt.Sprintf("%s has had the same image since the cluster was installed (%s)", m.Name, h.birth), true,
		}
	}
}

// judge tells whether the set's image is under a floor.
func (h history) judge(set *views.MachineSet) bool {
	config := &set.Spec.Template.Spec.ProviderSpec.Value
	image := imageOf(config)
	if config.CustomDeploy.Method == "install_coreos" {
		for _, provisioning := range views.Provisionings.List(h.Snapshot) {
			image.name = provisioning.Spec.OSDownloadURL
		}
		if image.name == "" {
			return false // Such hosts boot the running release's own image.
		}
	}
	v := verdict{
		Pass: h.Pass, object: views.MachineSets.Ref(set), image: cmp.Or(image.name, "not named"), remedy: h.remedy(),
	}
	if image.listedIn(h.stream) {
		h.judgeStub(v, set)
		return false
	}
	d := dating{build: parseRHCOS(image.name)}
	d.how = "its name says " + d.String()
	if d.date.IsZero() && image.name != "" {
		d = cmp.Or(h.byImage[image.name], d)
	}
	if d.known() {
		v.evidence = append(v.evidence, d.how)
	}
	if len(h.stream) > 0 && image.fixed {
		v.evidence = append(v.evidence, "the running release's coreos-bootimages stream doesn't list it")
	}
	hedge := ""
	if d.inferred && !image.fixed {
		hedge = "probably "
		v.evidence = append(v.evidence,
			"the image may have been replaced under the same name since, which the API doesn't show")
	}
	if isManaged(h.Snapshot, set) {
		if hedge != "" {
			return false // OpenShift replaces such an image under its name.
		}
		v.evidence = append(v.evidence, "managed boot images are on for it, but they pass over custom images")
	}
	if v.judgeFloors(d.build, hedge, "boots") {
		return true
	}
	v.judgeAge(d.build, hedge)
	if d.openShift.AtLeast("4.6") || d.rhel.AtLeast("9.0") {
		h.judgeStub(v, set)
	}
	return false
}

func (v verdict) judgeFloors(b build, hedge, verb string) bool {
	for _, f := range floors {
		release, severity := v.Hop.Target, v.ForTarget()
		if f.holds(v.Hop.Version) {
			severity = report.Blocker
			if v.Hop.TargetAssumed || !f.holds(release) {
				release = v.Hop.Version
			}
		}
		if !f.holds(release) || !f.rejects(b) {
			continue
		}
		if hedge != "" {
			severity = report.Warning
		}
		age := "a RHEL " + b.rhel.Text
		if b.openShift.Known() {
			age = "an OpenShift " + b.openShift.Text
		}
		v.report(severity, "below-floor",
			fmt.Sprintf("%s%s %s image, too old for %d.%d: %s", hedge, verb, age, release.Major, release.Minor, f.effect),
			strings.TrimSuffix(fmt.Sprintf("the floor is OpenShift %s or RHEL %s", f.openShift, f.rhel), " or RHEL "))
		return true
	}
	return false
}

// judgeStub is for an image that reads only Ignition spec 3. The stub is a Secret, so its spec is inferred.
func (h history) judgeStub(v verdict, set *views.MachineSet) {
	config := &set.Spec.Template.Spec.ProviderSpec.Value
	stub := cmp.Or(config.UserDataSecret.Name, config.UserData.Name)
	if !h.bornOnSpec2() || stub != "worker-user-data" || h.joined[v.image] || isManaged(h.Snapshot, set) {
		return
	}
	v.remedy = report.Remedy{
		Text: "Make sure that ignition.version in that Secret's userData is 3.x, or name worker-user-data-managed instead.",
	}
	v.report(report.Warning, "old-stub",
		"boots a newer image with the installer's Ignition stub, and can't scale up unless that was converted",
		fmt.Sprintf("the cluster was installed as %s, which wrote %s in spec 2; images from 4.6 on read only spec 3",
			h.birth.openShift, stub))
}

func (h history) bornOnSpec2() bool {
	return h.birth.openShift.Known() && !h.birth.openShift.AtLeast("4.6")
}

func (h history) remedy() report.Remedy {
	remedy := report.Remedy{
		Text: "Set the image in the MachineSet's providerSpec to the running release's, " +
			"then scale up by one machine to prove it.",
	}
	if len(h.stream) > 0 {
		remedy.Commands = []string{
			"oc -n openshift-machine-config-operator get configmap/coreos-bootimages -o 'jsonpath={.data.stream}'",
		}
	}
	if h.bornOnSpec2() && h.Hop.Version.AtLeast("4.6") {
		remedy.Text += " Convert its user-data Secret to Ignition spec 3 at the same time: " +
			"newer images can't read the one from the install."
	}
	return remedy
}

func isManaged(s *snapshot.Snapshot, set *views.MachineSet) bool {
	for _, policy := range views.BootPolicies.List(s) {
		for _, manager := range policy.Status.Managed.MachineManagers {
			selector, err := metav1.LabelSelectorAsSelector(manager.Selection.Partial.Selector)
			mode := manager.Selection.Mode
			if manager.Resource == "machinesets" &&
				(mode == "All" || mode == "Partial" && err == nil && selector.Matches(labels.Set(set.Labels))) {
				return len(set.OwnerReferences) == 0
			}
		}
	}
	return false
}

// judgeRecord judges the image that OpenShift's own skew enforcement takes the cluster to use.
func judgeRecord(p *check.Pass) {
	for _, policy := range views.BootPolicies.List(p.Snapshot) {
		skew := policy.Status.Skew
		if skew.Mode != "Manual" && skew.Mode != "Automatic" {
			continue
		}
		record := cmp.Or(skew.Manual, skew.Automatic)
		b := build{openShift: upgrade.ParseVersion(record.OCPVersion)}
		if record.OCPVersion == "" {
			b = parseRHCOS(record.RHCOSVersion)
		}
		v := verdict{
			Pass: p, object: views.BootPolicies.Ref(policy), image: cmp.Or(record.OCPVersion, record.RHCOSVersion),
			evidence: []string{"skew enforcement is " + skew.Mode + ", and refuses a minor update by this record"},
			remedy: report.Remedy{
				Text: "Update every boot image, those outside MachineSets too. " +
					"Then record the oldest in spec.bootImageSkewEnforcement.",
			},
		}
		v.judgeFloors(b, "", "records")
	}
}
