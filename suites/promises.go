package suites

import (
	_ "embed"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// promises.yaml names the cases of each built-in scenario. A test derives it from their recorded runs.
//
//go:embed promises.yaml
var promisesFile []byte

var builtInPromises = sync.OnceValue(func() map[string][]string {
	var promises map[string][]string
	if err := yaml.Unmarshal(promisesFile, &promises); err != nil {
		panic(err)
	}
	return promises
})

// promisesOf names a scenario's cases before it has run, so that the reports have the same ones wherever it ends.
func (o Options) promisesOf(s Scenario) []string {
	if s.outside || s.promises != nil {
		return s.promises
	}
	var promises []string
	for _, promise := range builtInPromises()[s.Name] {
		alert, clause, _ := strings.Cut(promise, " ")
		if own := o.Alerting.Names[alert]; own != "" {
			promise = own + " " + clause
		}
		promises = append(promises, promise)
	}
	return promises
}
