package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
	"github.com/shakedown-k8s/shakedown/suites/matchers"
)

type expectStep struct {
	stepBase `yaml:",inline"`
	Expect   expectation `yaml:"expect" need:"yes" doc:"A promise, which is a JUnit case. An alert's contract is several."`
}

type expectation struct {
	Name   string `yaml:"name" doc:"Names the case. The default describes it."`
	checks `yaml:",inline"`

	Preflight *preflightExpectation `yaml:"preflight" doc:"What preflight says now."`
	Within    duration              `yaml:"within" doc:"It is tried until it holds, or this has passed. Default: 2m."`

	Alert         string `yaml:"alert" doc:"The name of an alert that is owed for a fault that stands."`
	alertContract `yaml:",inline"`
}

func (s *expectStep) compile(c *compiler) error {
	e := &s.Expect
	given := e.given()
	given["preflight"] = e.Preflight != nil
	given["alert"] = e.Alert != ""
	if err := exactlyOne("expect", given); err != nil {
		return err
	}
	if e.Alert != "" {
		return s.compileContract(c)
	}
	contract := e.alertContract
	if !contract.isZero() {
		return errors.New("labels, firesWithin, resolvesWithin, steadyFor, allow and for go only with alert")
	}
	compile := e.compile
	if e.Preflight != nil {
		compile = e.Preflight.compile
	}
	if err := compile(c); err != nil {
		return err
	}
	c.file.waiting += s.within()
	if e.Name != "" {
		return c.promise(e.Name, s.line)
	}
	c.sharedPromise(s.name())
	return nil
}

func (s *expectStep) within() time.Duration { return s.Expect.Within.or(2 * time.Minute) }

func (s *expectStep) name() string {
	switch e := s.Expect; {
	case e.Name != "":
		return e.Name
	case e.Alert != "":
		return e.Alert
	case e.Preflight != nil:
		return e.Preflight.describe()
	case e.Run != nil:
		return filepath.Base(e.Run[0]) + " succeeds"
	case e.Ready != nil:
		return e.Ready.describe()
	case e.HTTP != nil:
		return e.HTTP.target() + " answers"
	}
	return s.Expect.PromQL.describe()
}

func (s *expectStep) outline() string {
	if s.Expect.Alert != "" {
		return "hold the alert " + s.Expect.Alert + " to its contract"
	}
	return "expect: " + s.name()
}

func (s *expectStep) run(ctx context.Context, p *play) {
	e := s.Expect
	if e.Alert != "" {
		s.runContract(ctx, p)
		return
	}
	var condition chaos.Condition
	var err error
	if e.Preflight != nil {
		condition, err = e.Preflight.condition(p)
	} else {
		e.Run, err = p.expand(e.Run...)
		p.Must(err)
		condition, err = e.condition(ctx, p.lookout)
	}
	p.Must(err)
	// Expect would cut each attempt short, and a smoke test or a large cluster's preflight may need all the time.
	p.Must(p.Experiment.Check(ctx, s.name(), s.within(), func(ctx context.Context) error { return retry(ctx, condition) }))
}

// retry returns nil once the condition holds, and otherwise the last thing that it saw before ctx ended.
func retry(ctx context.Context, condition chaos.Condition) error {
	var last error
	for {
		err := condition(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(time.Second):
		}
	}
}

type preflightExpectation struct {
	Blocker  string   `yaml:"blocker" doc:"A check that has a blocker."`
	Warning  string   `yaml:"warning" doc:"A check that has a warning."`
	Finding  string   `yaml:"finding" doc:"A check that has a finding of any severity."`
	Verdict  string   `yaml:"verdict" doc:"go, blocked or unknown."`
	Mentions []string `yaml:"mentions" doc:"Words that the finding must have, such as shop/cart or $ID.node."`
	To       string   `yaml:"to" doc:"The target version, as preflight check --to."`
}

func (e *preflightExpectation) check() string { return cmp.Or(e.Blocker, e.Warning, e.Finding) }

func (e *preflightExpectation) severity() report.Severity {
	switch {
	case e.Blocker != "":
		return report.Blocker
	case e.Warning != "":
		return report.Warning
	}
	return ""
}

func (e *preflightExpectation) compile(c *compiler) error {
	given := map[string]bool{
		"blocker": e.Blocker != "", "warning": e.Warning != "", "finding": e.Finding != "", "verdict": e.Verdict != "",
	}
	if err := exactlyOne("preflight", given); err != nil {
		return err
	}
	verdicts := []report.Verdict{report.Go, report.Blocked, report.Unknown}
	builtIn := slices.ContainsFunc(preflight.Checks(), func(known preflight.Check) bool { return known.ID == e.check() })
	switch {
	case e.Verdict != "" && !slices.Contains(verdicts, report.Verdict(e.Verdict)):
		return fmt.Errorf("the verdict is %q: want go, blocked or unknown", e.Verdict)
	case e.Verdict != "" && len(e.Mentions) > 0:
		return errors.New("mentions is for a finding, not for the verdict")
	case e.Verdict == "" && !builtIn && c.file.Preflight.Config == "": // A config file may add checks.
		return fmt.Errorf("preflight has no check %q; `preflight explain` lists them", e.check())
	}
	return c.references(e.Mentions...)
}

func (e *preflightExpectation) describe() string {
	if e.Verdict != "" {
		return "preflight says " + e.Verdict
	}
	return fmt.Sprintf("preflight reports a %s of %s", cmp.Or(string(e.severity()), "finding"), e.check())
}

func (e *preflightExpectation) condition(p *play) (chaos.Condition, error) {
	words, err := p.expand(e.Mentions...)
	var matcher types.GomegaMatcher
	if e.Verdict != "" {
		matcher = matchers.HaveVerdict(report.Verdict(e.Verdict))
	} else {
		matcher = matchers.HaveFinding(e.check(), e.severity(), matchers.Mentioning(words...))
	}
	return Assert(func(ctx context.Context, g gomega.Gomega) {
		g.Expect(p.Preflight(ctx, preflight.Options{To: e.To})).To(matcher)
	}), err
}
