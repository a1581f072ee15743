package impact

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

const versionLabel = "app.kubernetes.io/version"

// AddOn is one version of an add-on that runs in the cluster, and that the user upgrades.
type AddOn struct {
	*releases.AddOn
	// Version is not Known where neither the tag nor a label gives it.
	Version releases.Version
	// Workload stands for all that run this version, and Image is its image.
	Workload *Workload
	Image    string
	// All are the workloads that run this version.
	All []*Workload
}

// AddOns returns the add-ons that run, by name. It leaves out those that the platform ships.
func (u *Upgrade) AddOns() []AddOn {
	var found []AddOn
	byImage := map[string][]*releases.AddOn{}
	for _, w := range u.Workloads() {
		if w.Idle || w.Object.Kind == "Job" || w.Object.Kind == "CronJob" {
			continue
		}
		for i := range w.Template.Spec.Containers {
			image := w.Template.Spec.Containers[i].Image
			if _, seen := byImage[image]; !seen {
				byImage[image] = u.addOnsWith(image)
			}
			for _, known := range byImage[image] {
				selected := known.Labels.Matches(w.Labels) || known.Labels.Matches(w.Template.Labels)
				if selected && !u.shipped(known, w, image) {
					version := u.versionOf(known, w, image)
					found = append(found, AddOn{AddOn: known, Version: version, Workload: w, Image: image})
				}
			}
		}
	}
	// An operator's image often runs in the pods that it manages too, and the operator itself is the one to name.
	slices.SortStableFunc(found, func(a, b AddOn) int {
		return cmp.Or(compareAddOns(a, b), cmp.Compare(a.rank(), b.rank()))
	})
	var distinct []AddOn
	for _, a := range found {
		if len(distinct) == 0 || compareAddOns(distinct[len(distinct)-1], a) != 0 {
			distinct = append(distinct, a)
		}
		last := &distinct[len(distinct)-1]
		last.All = append(last.All, a.Workload)
	}
	return distinct
}

// UnseenFailure is the failure of an add-on that shows only by its objects.
type UnseenFailure struct {
	AddOn   *releases.AddOn
	Failure *releases.Failure
	Objects []Object
}

// UnseenFailures returns the failures that hold for every version, of add-ons that are not among those seen. Their
// image may have another name, or they may run outside the cluster.
func (u *Upgrade) UnseenFailures(seen []AddOn) []UnseenFailure {
	var found []UnseenFailure
	for i := range u.Data.AddOns {
		known := &u.Data.AddOns[i]
		if slices.ContainsFunc(seen, func(a AddOn) bool { return a.AddOn == known }) {
			continue
		}
		for j := range known.Failures {
			failure := &known.Failures[j]
			if !failure.Versions.IsZero() || len(failure.Objects) == 0 || failure.Objects[0].Absent {
				continue
			}
			if objects, met := u.fails(AddOn{AddOn: known}, failure, u.Running, u.Target); met {
				found = append(found, UnseenFailure{AddOn: known, Failure: failure, Objects: objects})
			}
		}
	}
	return found
}

// fails tells whether an add-on meets a failure between two minors, and by which objects.
func (u *Upgrade) fails(a AddOn, failure *releases.Failure, running, target releases.Minor) ([]Object, bool) {
	if !crosses(running, failure.Minor, target) || !failure.Platforms.Has(u.Hop.Name) ||
		!failure.Versions.Has(a.Version.String()) {
		return nil, false
	}
	objects, met := u.meets(failure.Conditions, a.All)
	if len(objects) == 0 {
		return nil, met
	}
	objects = slices.DeleteFunc(objects, u.isUnusedClass)
	return objects, len(objects) > 0
}

func compareAddOns(a, b AddOn) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version.String(), b.Version.String()))
}

// rank is lowest for the workload that is most likely the add-on's main part.
func (a AddOn) rank() int {
	repository, _ := releases.SplitImage(a.Image)
	switch name := a.Workload.Object.Name; {
	case a.Workload.Managed:
		return 2
	case strings.HasSuffix(name, path.Base(repository)) || strings.HasSuffix(name, "operator"):
		return 0
	}
	return 1
}

func (u *Upgrade) addOnsWith(image string) []*releases.AddOn {
	repository, _ := releases.SplitImage(image)
	var matching []*releases.AddOn
	for i := range u.Data.AddOns {
		if known := &u.Data.AddOns[i]; known.Runs(repository) {
			matching = append(matching, known)
		}
	}
	return matching
}

func (u *Upgrade) shipped(addOn *releases.AddOn, w *Workload, image string) bool {
	return slices.ContainsFunc(u.Data.Shipped, func(s releases.Shipped) bool {
		inNamespace := s.Namespace.Matches(w.Object.Namespace) && !slices.Contains(s.Except, w.Object.Namespace)
		return s.Platforms.Has(u.Hop.Name) && (len(s.AddOns) == 0 || slices.Contains(s.AddOns, addOn.Name)) &&
			inNamespace && s.Image.Matches(image) && s.Labels.Matches(w.Labels)
	})
}

func (u *Upgrade) versionOf(addOn *releases.AddOn, w *Workload, image string) releases.Version {
	texts := []string{w.Labels[versionLabel], w.Template.Labels[versionLabel]}
	if !addOn.VersionInLabel {
		_, tag := releases.SplitImage(image)
		texts = append([]string{tag}, texts...)
	}
	for _, text := range texts {
		if version := addOn.VersionOf(text); version.Known() {
			return version
		}
	}
	if addOn.VersionIn != nil {
		if told := addOn.VersionIn.View().List(u.Snapshot); len(told) == 1 {
			return releases.ParseVersion(told[0].Version)
		}
	}
	return releases.Version{}
}

// Support is how a version of an add-on stands with a Kubernetes minor.
type Support int

// The kinds of support.
const (
	Listed    Support = iota // Its project lists the minor.
	Fails                    // It is known not to work.
	TooOld                   // Its project lists only earlier minors.
	TooNew                   // Its project lists only later minors.
	NoTable                  // Its project lists no versions.
	NotInData                // Its version is not known, or the table doesn't have it.
)

// Standing says whether an add-on must move for a hop, and where to.
type Standing struct {
	Support Support
	// Kubernetes is what its project lists for the installed version, where the table says.
	Kubernetes releases.Span
	// Failure is set where Support is Fails, and Objects are those by which the cluster meets its conditions.
	Failure *releases.Failure
	Objects []Object
	// MoveTo is the oldest later version that is listed for the target, with the minors that it is listed for. It is
	// nil where the add-on may stay, and where the data has no such version.
	MoveTo *releases.Listing
	// Afterwards is set where MoveTo is not listed for the running minor, so that the control plane goes first.
	Afterwards bool
}

// StandingOf judges an add-on for a hop between two minors, which need not be this upgrade's own. To look ahead,
// pass a copy of the add-on with the version that it will have by then.
func (u *Upgrade) StandingOf(a AddOn, running, target releases.Minor) Standing {
	standing := Standing{Support: NotInData}
	if a.Version.Known() {
		span, inTable := a.Listed(a.Version)
		standing.Kubernetes = span
		switch {
		case !inTable:
		case span.Has(target):
			standing.Support = Listed
		case target < span.First:
			standing.Support = TooNew
		default:
			standing.Support = TooOld
		}
	}
	if len(a.Versions) == 0 && !a.Follows {
		standing.Support = NoTable
	}
	if standing.Support == TooOld {
		standing.MoveTo = a.OldestFor(target, a.Version)
	}
	for i := range a.Failures {
		failure := &a.Failures[i]
		if objects, met := u.fails(a, failure, running, target); met {
			standing.Support = Fails
			standing.Failure = failure
			standing.Objects = objects
			break
		}
	}
	if standing.MoveTo == nil && standing.Failure != nil && standing.Failure.Fixed.Known() {
		span, _ := a.Listed(standing.Failure.Fixed)
		standing.MoveTo = &releases.Listing{Version: standing.Failure.Fixed, Kubernetes: span}
	}
	standing.Afterwards = standing.MoveTo != nil && running != 0 && running < standing.MoveTo.Kubernetes.First
	return standing
}

// Shipped tells whether the workload is an add-on that the platform installs and upgrades itself.
func (u *Upgrade) Shipped(w *Workload) bool {
	for i := range w.Template.Spec.Containers {
		image := w.Template.Spec.Containers[i].Image
		for _, known := range append(u.addOnsWith(image), &releases.AddOn{}) {
			if u.shipped(known, w, image) {
				return true
			}
		}
	}
	return false
}

// AddOnViews returns what AddOns and StandingOf read, beside the workloads.
func AddOnViews(data *releases.Data) []*snapshot.View {
	wanted := []*snapshot.View{poolClasses.View}
	for i := range data.AddOns {
		if field := data.AddOns[i].VersionIn; field != nil {
			wanted = append(wanted, field.View().View)
		}
		for _, failure := range data.AddOns[i].Failures {
			wanted = append(wanted, failure.Views()...)
		}
	}
	return wanted
}
