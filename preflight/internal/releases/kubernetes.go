package releases

import (
	"errors"
	"slices"
)

// Release is a Kubernetes minor whose changes the tables hold.
type Release struct {
	Minor Minor `yaml:"minor"`
	// Partial says why some of its changes may be missing, where they may.
	Partial string `yaml:"partial"`
	Origin  `yaml:",inline"`
}

func (r Release) validate() error {
	if r.Minor == 0 {
		return errors.New("it needs a minor")
	}
	return nil
}

// Release returns what is known of a minor, or nil.
func (d *Data) Release(minor Minor) *Release {
	return first(d.Kubernetes, func(r *Release) bool { return r.Minor == minor })
}

// Reach returns the minors that the tables hold in full.
func (d *Data) Reach() Span {
	var whole []Minor
	for _, r := range d.Kubernetes {
		if r.Partial == "" {
			whole = append(whole, r.Minor)
		}
	}
	return Span{First: slices.Min(whole), Last: slices.Max(whole)}
}

// Support says until when a minor gets fixes.
type Support struct {
	// Platform is empty for Kubernetes itself. Version is in the platform's own numbers.
	Platform string  `yaml:"platform"`
	Version  Version `yaml:"version"`
	Ends     Date    `yaml:"ends"`
	// Extended is the end of the support that can be bought after that.
	Extended Date `yaml:"extended"`
	Origin   `yaml:",inline"`
}

func (s Support) validate() error {
	if !s.Version.Known() || s.Ends.IsZero() {
		return errors.New("it needs a version, and the day that its support ends")
	}
	return nil
}

// SupportOf returns the support of a version's minor, or nil. The platform "" is Kubernetes itself.
func (d *Data) SupportOf(platform string, version Version) *Support {
	return first(d.Support, func(s *Support) bool {
		return s.Platform == platform && version.Known() && s.Version.SameMinor(version)
	})
}

// Traits says what a platform's upgrade does about the things that the other tables speak of.
type Traits struct {
	Platform string `yaml:"platform"`
	// Brings lists the parts of a node that the upgrade replaces with ones that suit the target.
	Brings []Part `yaml:"brings"`
	// Flags says who writes the command lines that the components' pods show.
	Flags FlagWriter `yaml:"flags"`
	// Kubeadm is set where the upgrade reads kubeadm's ConfigMaps, if the cluster has them.
	Kubeadm bool `yaml:"kubeadm"`
	// OwnFlags are those that the platform sets, and takes out again when a release drops them.
	OwnFlags []string `yaml:"ownFlags"`
	// FragileFlags are those whose loss does harm, when the upgrade writes a manifest anew that was edited by hand.
	FragileFlags []string `yaml:"fragileFlags"`
	// SettingsIn completes "Take it out of …", for a setting that shows only in a pod.
	SettingsIn string `yaml:"settingsIn"`
	// Rollback says when the platform goes back by one minor, if it ever does.
	Rollback string `yaml:"rollback"`
	// CatchesUp is set where a cluster that is out of support may go straight to the oldest supported minor.
	CatchesUp bool `yaml:"catchesUp"`
	Origin    `yaml:",inline"`
}

// Part is a part of a node.
type Part string

// The parts of a node.
const (
	Runtime         Part = "runtime"
	OperatingSystem Part = "os"
)

// FlagWriter says who writes the components' command lines.
type FlagWriter string

// The writers of flags.
const (
	ByUser     FlagWriter = ""          // They are carried over as they are.
	ByBoth     FlagWriter = "both"      // The platform writes them anew, with the user's own among them.
	ByNodeArgs FlagWriter = "node-args" // The platform writes them, and shows the user's own on each Node.
	ByPlatform FlagWriter = "platform"  // The user has no say.
)

func (t Traits) validate() error {
	if t.Platform == "" {
		return errors.New("it needs a platform")
	}
	for _, part := range t.Brings {
		if err := oneOf("brings", part, Runtime, OperatingSystem); err != nil {
			return err
		}
	}
	return oneOf("flags", t.Flags, ByUser, ByBoth, ByNodeArgs, ByPlatform)
}

// TraitsOf returns a platform's traits. One without a row brings nothing, and leaves the flags to the user.
func (d *Data) TraitsOf(platform string) Traits {
	if traits := first(d.Platforms, func(t *Traits) bool { return t.Platform == platform }); traits != nil {
		return *traits
	}
	return Traits{Platform: platform, Kubeadm: true}
}

func first[R any](rows []R, matches func(*R) bool) *R {
	for i := range rows {
		if matches(&rows[i]) {
			return &rows[i]
		}
	}
	return nil
}
