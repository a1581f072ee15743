// Package config reads the --config file: waivers, severity overrides, thresholds, custom checks and release data.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	formatVersion = 1
	maxFileSize   = 1 << 20
)

// Config is a validated file. The zero Config changes nothing.
type Config struct {
	// Checks are the user's own.
	Checks     []*check.Check
	Thresholds Thresholds
	// Releases is the built-in release data with the file's rows, or nil if it has none.
	Releases *releases.Data

	waivers    []waiver
	severities map[string]severity
}

// Thresholds replace the checks' defaults, where they are not zero.
type Thresholds struct {
	MaxBootImageAge    Duration `yaml:"maxBootImageAge"`
	CertificateWarning Duration `yaml:"certificateWarning"`
}

type file struct {
	Version    int                 `yaml:"version"`
	Waivers    []waiver            `yaml:"waivers"`
	Severities map[string]severity `yaml:"severities"`
	Thresholds Thresholds          `yaml:"thresholds"`
	Checks     []customCheck       `yaml:"checks"`
	Releases   *releases.Data      `yaml:"releases"`
}

// positions is the same file again, for the lines that errors name.
type positions struct {
	Version    yaml.Node              `yaml:"version"`
	Waivers    []yaml.Node            `yaml:"waivers"`
	Severities map[string]yaml.Node   `yaml:"severities"`
	Checks     []yaml.Node            `yaml:"checks"`
	Releases   map[string][]yaml.Node `yaml:"releases"`
}

// Load reads a file, whose waivers and overrides may name the built-in checks or its own.
// The path "" gives the zero Config.
func Load(path string, builtIn []*check.Check) (*Config, error) {
	if path == "" {
		return &Config{}, nil
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	data, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	config, err := parse(data, builtIn)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func parse(data []byte, builtIn []*check.Check) (*Config, error) {
	f, at, err := decode(data)
	if err != nil {
		return nil, err
	}
	config := &Config{Thresholds: f.Thresholds, waivers: f.Waivers, severities: f.Severities}
	if f.Releases != nil {
		if err := validateRows(f.Releases, at.Releases); err != nil {
			return nil, err
		}
		config.Releases = releases.BuiltIn().With(f.Releases)
	}
	known := slices.Clone(builtIn)
	for i, custom := range f.Checks {
		c, err := custom.compile(builtIn)
		if err == nil {
			known = append(known, c)
			err = check.Validate(known)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", at.Checks[i].Line, err)
		}
		config.Checks = append(config.Checks, c)
	}
	exists := func(id string) bool {
		return slices.ContainsFunc(known, func(c *check.Check) bool { return c.ID == id })
	}
	for i := range config.waivers {
		w := &config.waivers[i]
		w.line = at.Waivers[i].Line
		if err := w.validate(exists); err != nil {
			return nil, fmt.Errorf("line %d: %w", w.line, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.Severities)) {
		if id, _, _ := strings.Cut(key, "/"); !exists(id) {
			return nil, fmt.Errorf("line %d: unknown check %q", at.Severities[key].Line, id)
		}
		if f.Severities[key] == "" {
			return nil, fmt.Errorf("line %d: %s has no severity", at.Severities[key].Line, key)
		}
	}
	return config, nil
}

// validateRows names the line of the first row that is incomplete.
func validateRows(rows *releases.Data, at map[string][]yaml.Node) error {
	err := rows.Validate()
	var bad *releases.RowError
	if errors.As(err, &bad) && bad.Index < len(at[bad.Table]) {
		return fmt.Errorf("line %d: releases.%s: %w", at[bad.Table][bad.Index].Line, bad.Table, bad.Err)
	}
	return err
}

func decode(data []byte) (f file, at positions, err error) {
	if len(data) > maxFileSize {
		return f, at, errors.New("it is larger than the limit of 1 MiB")
	}
	_ = yaml.Unmarshal(data, &at) // The strict pass below gives the error.
	if v := at.Version; v.Value != "" && v.Value != fmt.Sprint(formatVersion) {
		return f, at, fmt.Errorf("line %d: this build reads version %d, not %.20q", v.Line, formatVersion, v.Value)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&f); err != nil && !errors.Is(err, io.EOF) {
		return f, at, reword(err)
	}
	var next yaml.Node
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].Tag != "!!null") {
		return f, at, errors.New("it holds more than one YAML document")
	}
	// The strict pass drops empty list entries.
	empty := func(node yaml.Node) bool { return node.Tag == "!!null" }
	at.Waivers, at.Checks = slices.DeleteFunc(at.Waivers, empty), slices.DeleteFunc(at.Checks, empty)
	return f, at, nil
}

var (
	unknownField = regexp.MustCompile(`field (.*) not found in type .*`)
	wrongType    = regexp.MustCompile(`cannot unmarshal !!(\w+).* into .*`)
)

// reword gives the first problem, without the names of our Go types.
func reword(err error) error {
	var problems *yaml.TypeError
	if !errors.As(err, &problems) {
		return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	text := unknownField.ReplaceAllString(problems.Errors[0], `unknown key "$1"`)
	return errors.New(wrongType.ReplaceAllString(text, "a YAML $1 doesn't belong here"))
}

// Duration is written as 12h or 90d.
type Duration time.Duration

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := words.ParseDuration(node.Value)
	if err != nil || parsed <= 0 {
		return fmt.Errorf("line %d: %q is not a positive duration such as 12h or 90d", node.Line, node.Value)
	}
	*d = Duration(parsed)
	return nil
}

type severity report.Severity

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *severity) UnmarshalYAML(node *yaml.Node) error {
	if !slices.Contains([]report.Severity{report.Blocker, report.Warning, report.Info}, report.Severity(node.Value)) {
		return fmt.Errorf("line %d: %q is not blocker, warning or info", node.Line, node.Value)
	}
	*s = severity(node.Value)
	return nil
}
