// Package checktest runs checks on fixtures, for their unit tests.
package checktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Case is a cluster and what the checks must say of it. Any other blocker or warning fails the case.
type Case struct {
	Name     string
	Cluster  *fixtures.Cluster
	Request  upgrade.Request
	Settings check.Settings
	// Forbidden views are served but can't be read.
	Forbidden []*snapshot.View
	// LeftOut views are missing from the input, as from a plain file.
	LeftOut []*snapshot.View
	Want    []Want
	// Status, where set, is the status of the first check. Otherwise that check must not be skipped or unknown.
	Status report.Status
}

// Want describes one finding.
type Want struct {
	Severity report.Severity
	// Mentions must all appear in the finding's check id, object, message, evidence or remedy.
	Mentions []string
}

// Blocker wants a blocker that mentions these texts.
func Blocker(mentions ...string) Want { return Want{report.Blocker, mentions} }

// Warning wants a warning that mentions these texts.
func Warning(mentions ...string) Want { return Want{report.Warning, mentions} }

// Info wants a note that mentions these texts.
func Info(mentions ...string) Want { return Want{report.Info, mentions} }

// Run runs each case as a subtest.
func Run(t *testing.T, cases []Case, checks ...*check.Check) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) { c.verify(t, c.Judge(t, checks...)) })
	}
}

// Snapshot reads the case's cluster through the given views, as a live run would.
func (c Case) Snapshot(t testing.TB, views ...*snapshot.View) *snapshot.Snapshot {
	t.Helper()
	views = snapshot.Distinct(slices.Concat(platforms.Views(), views))
	b := snapshot.NewBuilder(views)
	b.Meta.CapturedAt = c.Cluster.Now
	for _, object := range c.Cluster.Objects {
		data, err := json.Marshal(object)
		var head metav1.PartialObjectMetadata
		if err := cmp.Or(err, json.Unmarshal(data, &head)); err != nil {
			t.Fatal(err)
		}
		raw := snapshot.Raw{GroupVersionKind: head.GroupVersionKind(), Namespace: head.Namespace, Name: head.Name, Data: data}
		if slices.ContainsFunc(slices.Concat(c.Forbidden, c.LeftOut), func(v *snapshot.View) bool { return v.GroupKind() == raw.GroupKind() }) {
			continue
		}
		if err := b.Add(raw); err != nil {
			t.Fatal(err)
		}
	}
	for _, view := range views {
		b.Cover(view, snapshot.Coverage{})
	}
	for _, view := range c.Forbidden {
		b.Cover(view, snapshot.Coverage{Served: true, Gaps: []report.Gap{view.Gap("", snapshot.Forbidden, "forbidden")}})
	}
	for _, view := range c.LeftOut {
		b.Cover(view, snapshot.Coverage{AssumedEmpty: true})
	}
	return b.Build()
}

// Judge runs the checks on the case's cluster. They see only the views that they declare.
func (c Case) Judge(t testing.TB, checks ...*check.Check) *report.Report {
	t.Helper()
	if err := check.Validate(checks); err != nil {
		t.Fatal(err)
	}
	c.Settings.MaxBootImageAge = cmp.Or(c.Settings.MaxBootImageAge, 365*24*time.Hour)
	var views []*snapshot.View
	for _, each := range checks {
		views = append(views, each.Views(c.Settings)...)
	}
	s := c.Snapshot(t, views...)
	hop, err := platforms.NewHop(s, c.Request)
	if err != nil {
		t.Fatal(err)
	}
	r, err := check.Run(t.Context(), checks, s, hop, c.Settings)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (c Case) verify(t *testing.T, r *report.Report) {
	t.Helper()
	got := r.Checks[0]
	if didNotJudge := got.Status == report.StatusSkipped || got.Status == report.StatusUnknown; got.Status != c.Status && (c.Status != "" || didNotJudge) {
		t.Errorf("status is %s (%s), want %s", got.Status, got.Reason, cmp.Or(c.Status, "a judgement"))
	}
	left := slices.Clone(r.Findings)
	for _, want := range c.Want {
		i := slices.IndexFunc(left, want.matches)
		if i < 0 {
			t.Errorf("no %s that mentions %q", want.Severity, want.Mentions)
			continue
		}
		left = slices.Delete(left, i, i+1)
	}
	for _, f := range left {
		if f.Severity != report.Info || t.Failed() {
			t.Errorf("unexpected %s: %s", f.Severity, text(f))
		}
	}
	for _, f := range r.Findings {
		if f.Reason == "" || f.Severity != report.Info && (f.Remedy.Text == "" || len(f.Evidence) == 0) {
			t.Errorf("a finding lacks its reason, evidence or remedy: %s", text(f))
		}
	}
}

func (w Want) matches(f report.Finding) bool {
	return f.Severity == w.Severity &&
		!slices.ContainsFunc(w.Mentions, func(m string) bool { return !strings.Contains(text(f), m) })
}

func text(f report.Finding) string {
	return fmt.Sprintf("%s %v: %s\n%s\n%s\n%s", f.Check, f.Object, f.Message,
		strings.Join(f.Evidence, "\n"), f.Remedy.Text, strings.Join(f.Remedy.Commands, "\n"))
}
