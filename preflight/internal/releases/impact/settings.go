package impact

import (
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Setting is one thing that a place sets.
type Setting struct {
	// Kind is Gate for every feature gate.
	Kind releases.SettingKind
	// Flag is the flag that holds it, if any. Value is a gate's.
	Flag, Name, Value string
}

// Objection is what the target says to a setting.
type Objection struct {
	Setting
	Place Place
	Row   *releases.Setting
	// Harmless is set for a gate that is locked to the value that it is set to.
	Harmless bool
}

// Objections returns what the target refuses, or ignores, among a source's settings.
func (u *Upgrade) Objections(source *Source) []Objection {
	var objections []Objection
	for _, place := range source.Places {
		settings := u.settingsIn(place)
		gates := gatesAmong(settings)
		for _, setting := range settings {
			row := u.rowAgainst(place.Component, setting, gates)
			// A program that runs with the setting has accepted it, whatever the data says of its version.
			if row == nil || row.Minor <= source.Running {
				continue
			}
			harmless := row.Kind == releases.LockedGate && row.Value == setting.Value
			if harmless && !row.CertainAt(u.Target) {
				continue
			}
			objections = append(objections, Objection{Setting: setting, Place: place, Row: row, Harmless: harmless})
		}
	}
	return objections
}

// rowAgainst prefers a gate's removal to its lock, unless only the lock is certain to stop the component.
func (u *Upgrade) rowAgainst(component string, setting Setting, gates []string) *releases.Setting {
	removed := u.Data.Change(component, setting.Kind, setting.Name, u.Target, gates...)
	if setting.Kind != releases.Gate || removed != nil && removed.CertainAt(u.Target) {
		return removed
	}
	locked := u.Data.Change(component, releases.LockedGate, setting.Name, u.Target)
	if removed == nil || locked != nil && locked.Value != setting.Value && locked.CertainAt(u.Target) {
		return locked
	}
	return removed
}

func gatesAmong(settings []Setting) []string {
	var gates []string
	for _, setting := range settings {
		if setting.Kind == releases.Gate {
			gates = append(gates, setting.Name+"="+setting.Value)
		}
	}
	return gates
}

func (u *Upgrade) settingsIn(place Place) []Setting {
	var settings []Setting
	for _, plugin := range place.Plugins {
		settings = append(settings, Setting{Kind: releases.SchedulerPlugin, Name: plugin})
	}
	if place.APIVersion != "" {
		settings = append(settings, Setting{Kind: releases.ConfigVersion, Name: place.APIVersion})
	}
	for _, flag := range place.Flags {
		name := FlagName(flag)
		settings = append(settings, Setting{Kind: releases.Flag, Flag: name, Name: name})
		for _, item := range flagItems(flag) {
			switch {
			case name == "feature-gates":
				gate, value, _ := strings.Cut(item, "=")
				settings = append(settings, Setting{Kind: releases.Gate, Flag: name, Name: gate, Value: value})
			case strings.Contains(name, "admission"):
				settings = append(settings, Setting{Kind: releases.Plugin, Flag: name, Name: item})
			case item == views.InTreeProvider:
				settings = append(settings, Setting{Kind: releases.CloudProvider, Flag: name, Name: u.cloud()})
			}
		}
	}
	// Of a gate that is set twice, the later value counts.
	var effective []Setting
	for _, setting := range slices.Backward(settings) {
		same := func(later Setting) bool {
			return later.Kind == setting.Kind && later.Flag == setting.Flag && later.Name == setting.Name
		}
		if !slices.ContainsFunc(effective, same) {
			effective = append(effective, setting)
		}
	}
	slices.Reverse(effective)
	return effective
}

// OnlyItem tells whether the setting is all that its flag holds in this place.
func (o *Objection) OnlyItem() bool {
	items := 0
	for _, flag := range o.Place.Flags {
		if FlagName(flag) == o.Flag {
			items += len(flagItems(flag))
		}
	}
	return items == 1
}

// cloud names the provider by the nodes' ids, since the flag's own value is not kept.
func (u *Upgrade) cloud() string {
	for _, node := range views.Nodes.List(u.Snapshot) {
		if name, _, found := strings.Cut(node.Spec.ProviderID, "://"); found {
			return name
		}
	}
	return "unknown"
}

// Dropped returns the rows of one kind that a component meets on the way from a minor to the target.
func (u *Upgrade) Dropped(component string, kind releases.SettingKind, from releases.Minor) []*releases.Setting {
	var rows []*releases.Setting
	for i := range u.Data.Settings {
		row := &u.Data.Settings[i]
		if row.Kind == kind && row.For(component) && crosses(from, row.Minor, u.Target) &&
			u.Data.Change(component, kind, row.Name, u.Target) == row {
			rows = append(rows, row)
		}
	}
	return rows
}

// OldestKubelet returns the oldest minor among the nodes that are upgraded, or the target if there is none.
func (u *Upgrade) OldestKubelet() releases.Minor {
	oldest := u.Target
	for _, node := range u.Hop.Nodes {
		if minor := kubeletMinor(node); minor != 0 && u.upgrades(node) {
			oldest = min(oldest, minor)
		}
	}
	return oldest
}
