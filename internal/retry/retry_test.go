package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestATryThatHangsIsNotTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		err := For(t.Context(), time.Minute, func(ctx context.Context) error {
			tries++
			if tries == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		if err != nil || tries != 2 {
			t.Errorf("got %v after %d tries, want success at the second", err, tries)
		}
	})
}

func TestTheLastErrorIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refused := errors.New("refused")
		err := For(t.Context(), time.Minute, func(context.Context) error { return refused })
		if !errors.Is(err, refused) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
