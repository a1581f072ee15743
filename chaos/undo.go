package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

type undo struct {
	plan Plan
	run  func(context.Context) error
}

// undoAll goes newest first, and retries what fails until ctx ends. One failure doesn't hold up the rest:
// an older fault may be what keeps the API server down. It does hold up older faults on the same nodes,
// since undoing those first would let the newer one put the broken state back.
func undoAll(ctx context.Context, undos []undo) error {
	slices.Reverse(undos)
	var final []error
	for {
		var left []undo
		var errs []error
		for _, u := range undos {
			if slices.ContainsFunc(left, u.overlaps) {
				left = append(left, u)
				continue
			}
			err := attempt(ctx, u.attemptTimeout(), u.run)
			if err == nil {
				continue
			}
			err = fmt.Errorf("%w: %s: %w", ErrUnhealed, u.plan.Summary, err)
			if errors.Is(err, errOtherCluster) {
				final = append(final, err)
			} else {
				left, errs = append(left, u), append(errs, err)
			}
		}
		undos = left
		if len(left) == 0 || !sleep(ctx, time.Second) {
			return errors.Join(append(final, errs...)...)
		}
	}
}

func (u undo) overlaps(other undo) bool {
	return u.plan.ThroughAPI == other.plan.ThroughAPI &&
		slices.ContainsFunc(u.plan.Nodes, func(node string) bool { return slices.Contains(other.plan.Nodes, node) })
}

// attemptTimeout is short for a request, which hangs while etcd has no quorum, and long for work on a machine.
func (u undo) attemptTimeout() time.Duration {
	if u.plan.ThroughAPI {
		return attemptTimeout
	}
	return healTimeout
}
