package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Bounds of the soft memory limit, near which the collector runs more often instead of letting the heap grow.
const (
	// usualLimit keeps the largest cluster that Kubernetes supports within 1 GB, the program's own code included.
	usualLimit = 850 << 20
	// highestLimit is for input that comes near the limits on input.
	highestLimit = 1300 << 20
)

// While a cluster is being read the heap only grows, and collecting it often would take a third of the time. So at
// first it may reach earlyHeap. After that, a command that runs on keeps only what it needs.
const (
	earlyHeap = 190 << 20
	earlyTime = 10 * time.Second
	// usualGrowth is a percentage. The snapshot stays to the end, and the default of 100 would double its memory.
	usualGrowth = 50
	// fastestGrowth is a percentage too.
	fastestGrowth = 800
)

// tuneCollector leaves alone what the user has set.
func tuneCollector() {
	started := time.Now()
	followLiveHeap(func(live int64) {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(growth(live, time.Since(started)))
		}
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(memoryLimit(live))
		}
	})
}

// followLiveHeap tells its size now, and again after each collection.
func followLiveHeap(tell func(live int64)) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	tell(int64(live[0].Value.Uint64()))
	garbage := new(*byte) // An object without a pointer could share a block with live ones.
	runtime.AddCleanup(garbage, followLiveHeap, tell)
}

// growth is the percentage by which the heap may grow before the next collection.
func growth(live int64, running time.Duration) int {
	if running > earlyTime {
		return usualGrowth
	}
	toEarlyHeap := 100 * (earlyHeap - live) / max(live, 1)
	return int(min(max(toEarlyHeap, usualGrowth), fastestGrowth))
}

// memoryLimit rises with a heap that outgrows the usual limit, which would otherwise be collected without pause.
func memoryLimit(live int64) int64 {
	return min(max(live+live/3, usualLimit), highestLimit)
}
