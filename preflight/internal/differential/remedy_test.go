package differential

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A cure is a roll of the same sample with one fix in place.
type cure struct {
	Fix report.Fix `json:"fix"`
	outcome
	// Result is empty for a fix that is no longer offered.
	Result string `json:"result"`
}

const (
	cured    = "worked"
	notCured = "failed"
	// harmful means that the roll completed, but left a workload short of pods or lost a volume.
	harmful = "harmful"
	// notReached means that the roll stopped at another stall, which the report also named.
	notReached = "not-reached"
)

func (c *cure) failed() bool { return c.Result == notCured || c.Result == harmful }

// is tells whether the cure tried this fix, in whatever words.
func (c *cure) is(fix report.Fix) bool {
	fix.Text = c.Fix.Text
	fix.Command = c.Fix.Command
	return reflect.DeepEqual(fix, c.Fix)
}

// offeredFixes are those of the finding that explains the real stall. They are not tried under an upgrader.
func (tried *trial) offeredFixes() []report.Fix {
	if tried.Stall == nil || upgraders[tried.Family] != nil {
		return nil
	}
	if finding := explanation(tried.prediction, &tried.outcome); finding != nil {
		return finding.Remedy.Fixes
	}
	return nil
}

func (tried *trial) untriedFixes() (untried []report.Fix) {
	offered := tried.offeredFixes()
	for _, fix := range offered[:min(len(offered), *fixLimit)] {
		// A result without a family is from a generator that made other clusters.
		if tried.Family != "" && !slices.ContainsFunc(tried.Cures, func(c *cure) bool { return c.is(fix) }) {
			untried = append(untried, fix)
		}
	}
	return untried
}

// tryFixes brings the sample up afresh for each fix, as a fix is proved for a roll that has not begun.
func (b bed) tryFixes(ctx context.Context, tried *trial) error {
	for _, fix := range tried.untriedFixes() {
		sample := random.Generate(tried.Family, tried.Seed)
		if err := b.establish(ctx, sample); err != nil {
			return err
		}
		happened, err := b.upgrade(ctx, sample, &fix)
		if err != nil {
			return fmt.Errorf("try %q: %w", fix.Text, err)
		}
		tried.Cures = append(tried.Cures, &cure{Fix: fix, outcome: *happened})
	}
	tried.judge()
	return nil
}

// apply carries out a fix. Some change the cluster, and some the roll to come.
func (b *bed) apply(ctx context.Context, fix *report.Fix, cluster *fixtures.Cluster, roll *outcome) error {
	switch fix.Action {
	case report.Reorder:
		// The fix lists the managers too, where there are any.
		rest := slices.DeleteFunc(slices.Clone(roll.Order), func(name string) bool { return slices.Contains(fix.Nodes, name) })
		roll.Order = slices.Concat(fix.Nodes, rest)
		return nil
	case report.FewerNodes:
		b.MaxUnavailable = fix.MaxUnavailable
		return nil
	case report.AddNode:
		return b.addNodeLike(ctx, cluster.Node(fix.Object.Name), "added")
	}
	if fix.Patch == "" {
		return fmt.Errorf("the test can't carry out the action %q", fix.Action)
	}
	kind := schema.FromAPIVersionAndKind(fix.Object.APIVersion, fix.Object.Kind)
	if err := b.patch(ctx, kind, fix.Object.Namespace, fix.Object.Name, fix.Patch); err != nil {
		return err
	}
	return b.awaitAutoscalers(ctx)
}
