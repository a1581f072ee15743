package releases

import (
	"errors"
	"slices"
	"strings"
)

// AddOn is a program that runs in a cluster and supports only some versions of Kubernetes.
type AddOn struct {
	Name string `yaml:"name"`
	// Images are the ends of its images' paths. Labels, where given, must select the workload too.
	Images []string `yaml:"images"`
	Labels Selector `yaml:"labels"`
	// VersionInLabel is set where the image's tag is not the add-on's version, and app.kubernetes.io/version is.
	VersionInLabel bool `yaml:"versionInLabel"`
	// VersionIn is where it tells its version, for when neither the tag nor that label does.
	VersionIn *VersionField `yaml:"versionIn"`
	// Channels translate tags that have numbers of their own.
	Channels []Channel `yaml:"channels"`

	// Versions is the project's own table. A row covers the versions up to the next row's; the last, its own minor.
	Versions []Listing `yaml:"versions"`
	// OpenEnded makes the last row cover every later version.
	OpenEnded bool `yaml:"openEnded"`
	// Follows is set where each minor of the add-on is for the Kubernetes minor of the same number.
	Follows bool `yaml:"follows"`
	// Advisory is set where the table gives the version to prefer, and is no claim that others don't work.
	Advisory bool `yaml:"advisory"`
	// OneMinorAtATime is set where the project says not to skip its own minors.
	OneMinorAtATime bool `yaml:"oneMinorAtATime"`
	// Note is what else to know before moving it, in whole sentences.
	Note string `yaml:"note"`
	// Retired is set where no later version will come.
	Retired bool `yaml:"retired"`

	Failures []Failure `yaml:"failures"`
	Origin   `yaml:",inline"`
}

// Listing is a row of an add-on's table.
type Listing struct {
	Version    Version `yaml:"version"`
	Kubernetes Span    `yaml:"kubernetes"`
}

// Channel says that tags with a prefix, from a number on, are a version of the add-on. Without From and Version, what
// follows the prefix is the version.
type Channel struct {
	Prefix  string  `yaml:"prefix"`
	From    Version `yaml:"from"`
	Version Version `yaml:"version"`
}

// Failure says that some versions of an add-on are known not to work from a Kubernetes minor on.
type Failure struct {
	Versions   Range     `yaml:"versions"`
	Minor      Minor     `yaml:"minor"`
	Platforms  Platforms `yaml:"platforms"`
	Conditions `yaml:",inline"`
	// Message says what goes wrong. Fixed is the first version without the fault; Remedy, any other way out.
	Message string  `yaml:"message"`
	Fixed   Version `yaml:"fixed"`
	Remedy  string  `yaml:"remedy"`
	Origin  `yaml:",inline"`
}

func (a AddOn) validate() error {
	if a.Name == "" || len(a.Images) == 0 && BuiltIn().AddOn(a.Name) == nil {
		return errors.New("it needs a name, and images unless it adds to a built-in add-on")
	}
	if a.VersionIn != nil {
		if err := a.VersionIn.validate(); err != nil {
			return err
		}
	}
	for _, listing := range a.Versions {
		if !listing.Version.Known() || listing.Kubernetes == (Span{}) {
			return errors.New("each of its versions needs a version and the minors of kubernetes")
		}
	}
	for _, channel := range a.Channels {
		if channel.From.Known() != channel.Version.Known() {
			return errors.New("each of its channels needs both from and version, or neither")
		}
	}
	for _, failure := range a.Failures {
		if failure.Minor == 0 || failure.Message == "" || !failure.Fixed.Known() && failure.Remedy == "" {
			return errors.New("each of its failures needs a minor, a message, and the fixed version or a remedy")
		}
		if err := failure.validate(); err != nil {
			return err
		}
	}
	return nil
}

// AddOn returns the add-on of this name, or nil.
func (d *Data) AddOn(name string) *AddOn {
	return first(d.AddOns, func(a *AddOn) bool { return a.Name == name })
}

// mergeAddOns adds further images, versions and failures to the add-on of the same name, and sorts each table.
func mergeAddOns(known, more []AddOn) []AddOn {
	merged := slices.Clone(known)
	for _, added := range more {
		addOn := first(merged, func(a *AddOn) bool { return a.Name == added.Name })
		if addOn == nil {
			merged = append(merged, added)
			addOn = &merged[len(merged)-1]
			added = AddOn{}
		} else if len(added.Versions) > 0 {
			addOn.Source += ", and rows in --config"
		}
		addOn.Images = slices.Concat(added.Images, addOn.Images)
		addOn.Failures = slices.Concat(added.Failures, addOn.Failures)
		addOn.Channels = slices.Concat(addOn.Channels, added.Channels)
		versions := slices.Concat(added.Versions, addOn.Versions)
		slices.SortStableFunc(versions, func(a, b Listing) int { return a.Version.Compare(b.Version) })
		addOn.Versions = slices.CompactFunc(versions, func(a, b Listing) bool { return a.Version.Compare(b.Version) == 0 })
	}
	return merged
}

// SplitImage returns an image's path and its tag, without the digest.
func SplitImage(image string) (path, tag string) {
	path, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(path, ":"); colon > strings.LastIndex(path, "/") {
		return path[:colon], path[colon+1:]
	}
	return path, ""
}

// Runs tells whether an image's path is one of the add-on's. A mirror may have another registry and further folders,
// and may join the folders with hyphens. A name without a folder must be the path's whole last part, so that
// "my-external-dns" is not taken for "external-dns".
func (a *AddOn) Runs(path string) bool {
	return slices.ContainsFunc(a.Images, func(end string) bool {
		if !strings.Contains(end, "/") {
			return path == end || strings.HasSuffix(path, "/"+end)
		}
		start := len(path) - len(end)
		if start < 0 || start > 0 && !isSeparator(path[start-1]) {
			return false
		}
		for i := range len(end) {
			if have := path[start+i]; have != end[i] && (end[i] != '/' || !isSeparator(have)) {
				return false
			}
		}
		return true
	})
}

func isSeparator(c byte) bool { return c == '/' || c == '-' || c == '_' }

// VersionOf reads the add-on's version from a tag or a label.
func (a *AddOn) VersionOf(text string) Version {
	if len(a.Channels) == 0 {
		return ParseVersion(text)
	}
	var found Version
	for _, channel := range a.Channels {
		rest, prefixed := strings.CutPrefix(text, channel.Prefix)
		number := ParseVersion(rest)
		switch {
		case !prefixed || !number.Known():
		case !channel.From.Known():
			found = number
		case number.Compare(channel.From) >= 0:
			found = channel.Version
		}
	}
	return found
}

// Listed returns the minors that the project lists for a version, and whether its table says. For a version that is
// older than the table, it gives the minors up to the last that the first row lists.
func (a *AddOn) Listed(version Version) (Span, bool) {
	if a.Follows && version.Major() == 1 {
		return Span{First: Minor(version.Minor()), Last: Minor(version.Minor())}, true
	}
	if len(a.Versions) == 0 {
		return Span{}, false
	}
	if oldest := a.Versions[0]; version.Compare(oldest.Version) < 0 {
		return Span{Last: oldest.Kubernetes.Last}, oldest.Kubernetes.Last != 0
	}
	newest := a.Versions[len(a.Versions)-1]
	if version.Compare(newest.Version) >= 0 {
		return newest.Kubernetes, a.OpenEnded || version.SameMinor(newest.Version)
	}
	next := slices.IndexFunc(a.Versions, func(l Listing) bool { return l.Version.Compare(version) > 0 })
	return a.Versions[next-1].Kubernetes, true
}

// OldestFor returns the oldest version after this one that is listed for a minor, or nil.
func (a *AddOn) OldestFor(minor Minor, after Version) *Listing {
	if a.Follows {
		return &Listing{Version: ParseVersion(minor.String()), Kubernetes: Span{First: minor, Last: minor}}
	}
	return first(a.Versions, func(l *Listing) bool { return l.Version.Compare(after) > 0 && l.Kubernetes.Has(minor) })
}

// Shipped describes copies of add-ons that a platform installs and upgrades itself. All that is given must match.
type Shipped struct {
	Platforms Platforms `yaml:"platforms"`
	AddOns    []string  `yaml:"addOns"`
	Namespace Pattern   `yaml:"namespace"`
	Image     Pattern   `yaml:"image"`
	Labels    Selector  `yaml:"labels"`
	// Except lists namespaces that match, and that hold what users install.
	Except []string `yaml:"except"`
	Origin `yaml:",inline"`
}

func (s Shipped) validate() error {
	if len(s.AddOns) == 0 && s.Namespace.IsZero() && s.Image.IsZero() && s.Labels.IsZero() {
		return errors.New("it needs addOns, a namespace, an image or labels")
	}
	return nil
}
