package main

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/suites"
)

// A selection is the flags that choose scenarios, beside their names.
type selection struct {
	files  []string
	filter string
}

func (s *selection) bind(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&s.files, "file", "f", nil, "scenario file, or a folder of them, at this `path` (repeatable)")
	flags.StringVarP(&s.filter, "label-filter", "l", "", "Ginkgo's label `filter`, such as 'drain && !alerts'")
}

// scenarios returns the named built-in ones and then the files. With neither, it returns all the built-in ones.
func (s *selection) scenarios(names []string) ([]suites.Scenario, error) {
	var chosen []suites.Scenario
	var err error
	if len(names) > 0 || len(s.files) == 0 {
		if chosen, err = suites.Select(names); err != nil {
			return nil, err
		}
	}
	files, err := suites.Load(s.files...)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if slices.Contains(names, file.Name) {
			return nil, fmt.Errorf("a file and a built-in scenario are both named %s", file.Name)
		}
	}
	chosen = append(chosen, files...)
	if s.filter == "" {
		return chosen, nil
	}
	return suites.Filter(chosen, s.filter)
}
