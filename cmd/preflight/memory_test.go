package main

import (
	"testing"
	"time"
)

func TestTheMemoryLimitRisesOnlyWithALargeHeap(t *testing.T) {
	for live, want := range map[int64]int64{0: 850, 600: 850, 750: 1000, 1000: 1300} {
		if got := memoryLimit(live<<20) >> 20; got != want {
			t.Errorf("with %d MiB live the limit is %d MiB, want %d", live, got, want)
		}
	}
}

func TestOnlyASmallAndEarlyHeapGrowsFast(t *testing.T) {
	for live, want := range map[int64]int{0: 800, 38: 400, 95: 100, 500: 50} {
		if got := growth(live<<20, time.Second); got != want {
			t.Errorf("with %d MiB live it may grow by %d%%, want %d%%", live, got, want)
		}
		if got := growth(live<<20, time.Minute); got != usualGrowth {
			t.Errorf("after a minute, with %d MiB live, it may grow by %d%%", live, got)
		}
	}
}
