package suites

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/suites/internal/strictyaml"
)

const (
	fileVersion = 1
	maxFileSize = 1 << 20
)

// A scenarioFile is a scenario as its author wrote it. The tags also make the JSON Schema.
type scenarioFile struct {
	Version     int      `yaml:"version" need:"yes" doc:"The format's version: 1."`
	Name        string   `yaml:"name" doc:"Names it in the reports. Default: the file's name."`
	Description string   `yaml:"description" doc:"One sentence for the reports."`
	Labels      []string `yaml:"labels" doc:"For chaos run -l."`
	Dir         string   `yaml:"dir" doc:"The folder that its paths start in. Default: the file's own."`
	Cluster     struct {
		Kind struct {
			Version  string `yaml:"version" doc:"The Kubernetes version, such as 1.34.3."`
			Managers *int   `yaml:"managers" doc:"Default: 3."`
			Workers  *int   `yaml:"workers" doc:"Default: 2."`
		} `yaml:"kind" doc:"The kind cluster to make."`
	} `yaml:"cluster" doc:"Where it runs when no --context is given."`
	Scope *struct {
		Namespaces     []string `yaml:"namespaces" doc:"Whose pods and objects may be touched. * stands for all."`
		Nodes          string   `yaml:"nodes" doc:"A label selector. Default: every worker."`
		MaxUnavailable *int     `yaml:"maxUnavailable" doc:"Nodes out of service at once, whoever took them out. Default: 1."`
	} `yaml:"scope" doc:"Nothing outside it is evicted, patched or cordoned. An existing cluster needs one."`
	Preflight struct {
		Config string `yaml:"config" doc:"preflight's --config file, with its waivers."`
	} `yaml:"preflight" doc:"How preflight is asked, before the first change and in expect."`
	Monitoring monitoringSpec `yaml:"monitoring" doc:"For promql, alerts and expect: alert."`
	Timeout    duration       `yaml:"timeout" doc:"Bounds the whole scenario. Default: 6h."`
	Setup      setups         `yaml:"setup" doc:"Installed first, and removed at the end."`
	Watch      []*watchSpec   `yaml:"watch" doc:"Each is one JUnit case, and must be good before the first step."`
	Steps      steps          `yaml:"steps" doc:"Run in order. What they break is healed at the end."`

	// source is the path that it was read from, and dir the absolute folder that its own paths start in.
	source, dir string
	text        []byte
	needs
}

// needs are what the compiler found that the file's parts ask for.
type needs struct {
	// onlyOnKind says why it can't run on an existing cluster, if it can't.
	onlyOnKind string
	// machines says why it can't run on a twin either, if it can't.
	machines string
	// prometheus is for a query, and pipeline for a contract, which also needs Alertmanager.
	prometheus, pipeline bool
	chaosMesh, helm      bool
	// mayPage names the alerts that its contracts expect or allow.
	mayPage []string
	// waiting is how long its steps may wait in all, which a fault that ends by itself must outlast.
	waiting time.Duration
	// nodeChoices are those of all its steps.
	nodeChoices []nodeChoice
	// inputs look for the files and programs that it names. They run before a cluster is made or touched.
	inputs []func() error
}

// Load reads scenario files. A folder stands for its .yaml and .yml files, without those in its subfolders.
// Each counts as asked for by name.
func Load(paths ...string) ([]Scenario, error) {
	var scenarios []Scenario
	for _, path := range paths {
		files, err := scenarioPaths(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			scenario, err := loadFile(file)
			if err != nil {
				return nil, err
			}
			if len(scenario.file.Steps) == 0 {
				return nil, fmt.Errorf("%s has no steps; for its watches alone, use `chaos observe`", file)
			}
			if i := slices.IndexFunc(scenarios, func(s Scenario) bool { return s.Name == scenario.Name }); i >= 0 {
				return nil, fmt.Errorf("%s and %s are both named %s", scenarios[i].file.source, file, scenario.Name)
			}
			scenarios = append(scenarios, scenario)
		}
	}
	return scenarios, nil
}

func scenarioPaths(path string) ([]string, error) {
	files, err := filesAt(path, ".yaml", ".yml")
	if err == nil && len(files) == 0 {
		return nil, fmt.Errorf("the folder %s has no .yaml or .yml file", path)
	}
	return files, err
}

// filesAt returns the path of a file, or those of a folder's files that have one of the extensions.
func filesAt(path string, extensions ...string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains(extensions, filepath.Ext(entry.Name())) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func loadFile(path string) (Scenario, error) {
	in, err := os.Open(path)
	if err != nil {
		return Scenario{}, err
	}
	defer func() { _ = in.Close() }()
	data, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	if err != nil {
		return Scenario{}, err
	}
	scenario, err := parseFile(path, data)
	if err != nil {
		return Scenario{}, fmt.Errorf("%s: %w", path, err)
	}
	scenario.outside = true
	scenario.named = true
	return scenario, nil
}

// parseFile compiles the text of a scenario file. Its paths start in the folder of source.
func parseFile(source string, data []byte) (Scenario, error) {
	if len(data) > maxFileSize {
		return Scenario{}, errors.New("it is over 1 MiB, which no scenario file is")
	}
	f := &scenarioFile{source: source, text: data}
	if err := strictyaml.Unmarshal(data, f); err != nil {
		// A newer file may not fit our types at all, and then its version is the thing to say.
		var header struct{ Version int }
		if yaml.Unmarshal(data, &header) != nil || header.Version <= fileVersion {
			return Scenario{}, err
		}
		f.Version = header.Version
	}
	if f.Version != fileVersion {
		return Scenario{}, fmt.Errorf("it has version %d, and this build reads version %d", f.Version, fileVersion)
	}
	var err error
	if f.dir, err = filepath.Abs(filepath.Dir(source)); err != nil {
		return Scenario{}, err
	}
	if f.Dir != "" {
		f.dir = f.path(f.Dir)
	}
	if f.Name == "" {
		f.Name = strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	}
	return compile(f)
}

// path resolves one that the file gives.
func (f *scenarioFile) path(given string) string {
	if given == "" || filepath.IsAbs(given) {
		return given
	}
	return filepath.Join(f.dir, given)
}

func (f *scenarioFile) checkInputs() error {
	var errs []error
	for _, check := range f.inputs {
		errs = append(errs, check())
	}
	return errors.Join(errs...)
}
