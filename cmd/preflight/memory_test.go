package main

import "testing"

func TestTheMemoryLimitRisesOnlyWithALargeHeap(t *testing.T) {
	for live, want := range map[int64]int64{0: 850, 600: 850, 750: 1000, 1000: 1300} {
		if got := memoryLimit(live<<20) >> 20; got != want {
			t.Errorf("with %d MiB live the limit is %d MiB, want %d", live, got, want)
		}
	}
}
