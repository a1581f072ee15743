// Package retry repeats a request that may be sent while an API server restarts, or while a manager is being lost.
package retry

import (
	"context"
	"errors"
	"time"
)

// For repeats a request every second until it succeeds, or patience has run out. Each try gets a quarter of that time,
// so that one which hangs on a dead server doesn't use it all.
func For(ctx context.Context, patience time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		try, cancel := context.WithTimeout(ctx, patience/4)
		err := request(try)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(time.Second):
		}
	}
}
