package controlplane

import (
	"context"
	"fmt"
	"time"
)

// crashed tells of a program that ended by itself, with the end of its log.
func (c *Cluster) crashed() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, process := range c.processes {
		if err := process.Crashed(); err != nil {
			return err
		}
	}
	return nil
}

// patience bounds each wait. It is generous because tests share the machine with compilers.
const patience = 5 * time.Minute

// await repeats try until it succeeds. If it never does, the error holds the last reason.
func (c *Cluster) await(ctx context.Context, what string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var reason error
	for delay := 20 * time.Millisecond; ; delay = min(delay*3/2, 250*time.Millisecond) {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		if err := c.crashed(); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		if err := pause(ctx, delay); err != nil {
			return fmt.Errorf("wait for %s: %w: %w", what, err, reason)
		}
	}
}

func pause(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
