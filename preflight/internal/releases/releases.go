// Package releases holds what is known of Kubernetes releases, platforms' releases and add-ons. All of it is data: the
// files under data, and the rows that a user adds in the same form. CONTRIBUTING.md shows how to add to it.
package releases

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Data is a set of tables. Where two rows speak of one thing, the earlier counts.
type Data struct {
	Kubernetes []Release `yaml:"kubernetes"`
	Support    []Support `yaml:"support"`
	Platforms  []Traits  `yaml:"platforms"`

	Settings   []Setting   `yaml:"settings"`
	APIs       []API       `yaml:"apis"`
	Volumes    []Volume    `yaml:"volumes"`
	NodeLabels []NodeLabel `yaml:"nodeLabels"`

	// Each list of rules belongs to one check: component-config, node-requirements, removed-features and known-issues.
	Configs  []Rule `yaml:"configs"`
	Nodes    []Rule `yaml:"nodes"`
	Features []Rule `yaml:"features"`
	Issues   []Rule `yaml:"issues"`

	AddOns  []AddOn   `yaml:"addOns"`
	Shipped []Shipped `yaml:"shipped"`
}

// Origin says where a row's fact can be read, and when it was last checked there.
type Origin struct {
	Source   string `yaml:"source"`
	Reviewed Date   `yaml:"reviewed"`
}

// Citation is the origin as a line of evidence.
func (o Origin) Citation() string {
	switch {
	case o.Source == "":
		return "source: a row in --config"
	case o.Reviewed.IsZero():
		return "source: " + o.Source
	}
	return fmt.Sprintf("source: %s (reviewed %s)", o.Source, o.Reviewed)
}

func (o Origin) origin() Origin { return o }

//go:embed data/*.yaml
var files embed.FS

// BuiltIn returns the embedded data. The caller must not change it.
var BuiltIn = sync.OnceValue(func() *Data {
	data, err := load(files)
	if err != nil {
		panic(err) // A test holds the embedded files.
	}
	data.APIs = append(data.APIs, lifecycleAPIs()...)
	return data
})

func load(folder fs.FS) (*Data, error) {
	names, err := fs.Glob(folder, "data/*.yaml")
	if err != nil {
		return nil, err
	}
	all := &Data{}
	for _, name := range names {
		text, err := fs.ReadFile(folder, name)
		if err != nil {
			return nil, err
		}
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		var data Data
		if err := decoder.Decode(&data); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = all.With(&data)
	}
	return all, nil
}

// With returns the data with further rows, which count before its own.
func (d *Data) With(more *Data) *Data {
	return &Data{
		Kubernetes: slices.Concat(more.Kubernetes, d.Kubernetes),
		Support:    slices.Concat(more.Support, d.Support),
		Platforms:  slices.Concat(more.Platforms, d.Platforms),
		Settings:   slices.Concat(more.Settings, d.Settings),
		APIs:       slices.Concat(more.APIs, d.APIs),
		Volumes:    slices.Concat(more.Volumes, d.Volumes),
		NodeLabels: slices.Concat(more.NodeLabels, d.NodeLabels),
		Configs:    slices.Concat(more.Configs, d.Configs),
		Nodes:      slices.Concat(more.Nodes, d.Nodes),
		Features:   slices.Concat(more.Features, d.Features),
		Issues:     slices.Concat(more.Issues, d.Issues),
		AddOns:     mergeAddOns(d.AddOns, more.AddOns),
		Shipped:    slices.Concat(more.Shipped, d.Shipped),
	}
}

// row is an entry of any table.
type row interface {
	origin() Origin
	validate() error
}

// table is one list of rows, with its key in a file.
type table struct {
	key  string
	rows []row
}

func tableOf[R row](key string, rows []R) table {
	t := table{key: key}
	for _, r := range rows {
		t.rows = append(t.rows, r)
	}
	return t
}

func (d *Data) tables() []table {
	return []table{
		tableOf("kubernetes", d.Kubernetes), tableOf("support", d.Support), tableOf("platforms", d.Platforms),
		tableOf("settings", d.Settings), tableOf("apis", d.APIs), tableOf("volumes", d.Volumes),
		tableOf("nodeLabels", d.NodeLabels), tableOf("configs", d.Configs), tableOf("nodes", d.Nodes),
		tableOf("features", d.Features), tableOf("issues", d.Issues), tableOf("addOns", d.AddOns),
		tableOf("shipped", d.Shipped),
	}
}

// RowError is what is wrong with one row.
type RowError struct {
	// Table is the list's key, and Index the row's place in it, from 0.
	Table string
	Index int
	Err   error
}

func (e *RowError) Error() string { return fmt.Sprintf("%s, row %d: %v", e.Table, e.Index+1, e.Err) }

func (e *RowError) Unwrap() error { return e.Err }

// Validate returns a *RowError for the first row that is incomplete.
func (d *Data) Validate() error {
	for _, t := range d.tables() {
		for i, r := range t.rows {
			if err := r.validate(); err != nil {
				return &RowError{Table: t.key, Index: i, Err: err}
			}
		}
	}
	return nil
}

// Reviewed returns the days on which the least and the most recently checked rows were reviewed.
func (d *Data) Reviewed() (oldest, newest Date) {
	for _, t := range d.tables() {
		for _, r := range t.rows {
			day := r.origin().Reviewed
			if !day.IsZero() && (oldest.IsZero() || day.Before(oldest.Time)) {
				oldest = day
			}
			if day.After(newest.Time) {
				newest = day
			}
		}
	}
	return oldest, newest
}
