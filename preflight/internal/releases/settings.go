package releases

import (
	"errors"
	"slices"
	"strings"
)

// SettingKind says what a release refuses about a setting.
type SettingKind string

// The kinds of setting.
const (
	Flag          SettingKind = "flag"           // The flag is gone.
	Gate          SettingKind = "gate"           // The feature gate is gone, whatever its value.
	LockedGate    SettingKind = "locked-gate"    // The feature gate takes only Value.
	Plugin        SettingKind = "plugin"         // The admission plugin is gone, whether it is enabled or disabled.
	ConfigVersion SettingKind = "config-version" // The apiVersion of a configuration file is gone.
	CloudProvider SettingKind = "cloud-provider" // The in-tree provider is gone. Name starts its nodes' providerID.

	SchedulerPlugin SettingKind = "scheduler-plugin" // The scheduler's configuration file can't enable the plugin.
)

// Setting is something that a component refuses to start with, from a release on.
type Setting struct {
	Minor Minor `yaml:"minor"`
	// After is set where the change is only known to have come later than After, and no later than Minor.
	After Minor `yaml:"after"`
	// Likely is set where the source only implies the change, as when it says that a gate has turned GA.
	Likely bool        `yaml:"likely"`
	Kind   SettingKind `yaml:"kind"`
	// Name may end in *, which matches the rest.
	Name  string `yaml:"name"`
	Value string `yaml:"value"`
	// Components is empty for all five of Kubernetes' own. It may also name kubeadm or etcd.
	Components []string `yaml:"components"`
	// KeptBy is the component's feature gate, as "Name=value", that puts the change off.
	KeptBy string `yaml:"keptBy"`
	// Instead says what takes its place, in whole sentences.
	Instead string `yaml:"instead"`
	Origin  `yaml:",inline"`
}

var ownComponents = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"}

func (s Setting) validate() error {
	if s.Minor == 0 || s.Name == "" || s.After >= s.Minor {
		return errors.New("it needs a name, and a minor that is later than after")
	}
	for _, component := range s.Components {
		if err := oneOf("a component", component, append([]string{"kubeadm", "etcd"}, ownComponents...)...); err != nil {
			return err
		}
	}
	if s.Kind == LockedGate {
		return oneOf("value", s.Value, "true", "false")
	}
	return oneOf("kind", s.Kind, Flag, Gate, LockedGate, Plugin, ConfigVersion, CloudProvider, SchedulerPlugin)
}

// For tells whether the row speaks of this component.
func (s *Setting) For(component string) bool {
	if len(s.Components) == 0 {
		return slices.Contains(ownComponents, component)
	}
	return slices.Contains(s.Components, component)
}

func (s *Setting) names(name string) bool {
	prefix, open := strings.CutSuffix(s.Name, "*")
	return s.Name == name || open && strings.HasPrefix(name, prefix)
}

// CertainAt tells whether the change is known to have come by this minor.
func (s *Setting) CertainAt(minor Minor) bool { return !s.Likely && s.Minor <= minor }

// Change returns the row by which a component of the target may treat a setting in this way, or nil. Gates are those
// that the component is given, as "Name=value".
func (d *Data) Change(component string, kind SettingKind, name string, target Minor, gates ...string) *Setting {
	var best *Setting
	for i := range d.Settings {
		s := &d.Settings[i]
		if s.Kind != kind || !s.names(name) || !s.For(component) || slices.Contains(gates, s.KeptBy) {
			continue
		}
		if best == nil || best.After != 0 && s.After == 0 {
			best = s
		}
	}
	if best == nil || target < best.Minor && (best.After == 0 || target <= best.After) {
		return nil
	}
	return best
}
