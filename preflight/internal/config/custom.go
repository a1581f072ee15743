package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/apikinds"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/expression"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type customCheck struct {
	ID            string   `yaml:"id"`
	APIVersion    string   `yaml:"apiVersion"`
	Kind          string   `yaml:"kind"`
	Resource      string   `yaml:"resource"`
	ClusterScoped bool     `yaml:"clusterScoped"`
	Require       string   `yaml:"require"`
	Severity      severity `yaml:"severity"`
	Message       string   `yaml:"message"`
	Remedy        string   `yaml:"remedy"`
}

func (c customCheck) compile(builtIn []*check.Check) (*check.Check, error) {
	if c.ID == "" || c.APIVersion == "" || c.Kind == "" || c.Require == "" || c.Message == "" || c.Remedy == "" {
		return nil, errors.New("a check needs an id, apiVersion, kind, require, message and remedy")
	}
	if c.ID == WaiversID {
		return nil, fmt.Errorf("the id %s is taken", c.ID)
	}
	view, err := c.view(builtIn)
	if err != nil {
		return nil, err
	}
	program, err := expression.Compile(c.Require)
	if err != nil {
		return nil, fmt.Errorf("%s: require: %w", c.ID, err)
	}
	outcomes := snapshot.DefineFunc(view, func(raw snapshot.Raw, _ *snapshot.Pool) (*expression.Outcome, error) {
		return program.Evaluate(raw.Data)
	})
	// It is no error, since only the cluster can show that there is no such object.
	mistake := apikinds.Mistake(view.GroupKind().WithVersion(view.Version))
	return &check.Check{
		ID: c.ID, Summary: "Every " + c.Kind + " meets this custom check",
		Cause: c.Message, Evidence: c.Require, Remedy: c.Remedy,
		Needs: []*snapshot.View{outcomes.View},
		Skip: func(p *check.Pass) string {
			if mistake == "" && !outcomes.Present(p.Snapshot) && outcomes.Complete(p.Snapshot) {
				return "there is no " + outcomes.GroupKind().String()
			}
			return ""
		},
		Run: func(p *check.Pass) {
			if mistake != "" && len(outcomes.List(p.Snapshot)) == 0 {
				p.Unknown("%s", mistake)
			}
			c.judge(p, outcomes)
		},
	}, nil
}

func (c customCheck) view(builtIn []*check.Check) (snapshot.View, error) {
	view, err := expression.Kind(c.APIVersion, c.Kind, c.Resource)
	if err != nil {
		return view, fmt.Errorf("%s: %w", c.ID, err)
	}
	// A snapshot that was taken for another expression must not answer for this one.
	view.ID = fmt.Sprintf("custom/%s/%.8x", c.ID, sha256.Sum256([]byte(c.APIVersion+" "+c.Kind+" "+c.Require)))
	view.Namespaced = !c.ClusterScoped
	for _, other := range builtIn {
		for _, known := range other.Views(check.Settings{}) {
			if known.GroupKind() == view.GroupKind() {
				view.Resource, view.Namespaced = known.Resource, known.Namespaced
			}
		}
	}
	return view, nil
}

func (c customCheck) judge(p *check.Pass, outcomes snapshot.Of[expression.Outcome]) {
	var failed []*expression.Outcome
	for _, o := range outcomes.List(p.Snapshot) {
		if o.Error != "" {
			failed = append(failed, o)
		} else if !o.Holds {
			p.Report(check.Finding{
				Severity: cmp.Or(report.Severity(c.Severity), report.Warning), Reason: "custom", Object: outcomes.Ref(o),
				Message: words.Name(o) + ": " + c.Message, Evidence: []string{"not true: " + words.Clip(c.Require)},
				Remedy: report.Remedy{Text: c.Remedy},
			})
		}
	}
	if len(failed) > 0 {
		p.Unknown("the expression fails on %s: %s", words.List(words.Names(failed)), failed[0].Error)
	}
}

// idleChecks describes the custom checks that were skipped, since a mistyped custom resource looks just like that.
func (c *Config) idleChecks(r *report.Report) []string {
	var notes []string
	for _, result := range r.Checks {
		custom := slices.ContainsFunc(c.Checks, func(own *check.Check) bool { return own.ID == result.ID })
		if custom && result.Status == report.StatusSkipped {
			notes = append(notes, "the custom check "+result.ID+" judged nothing: "+result.Reason)
		}
	}
	return notes
}
