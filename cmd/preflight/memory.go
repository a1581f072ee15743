package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Bounds of the soft memory limit, near which the collector runs more often instead of letting the heap grow.
const (
	// usualLimit keeps the largest cluster that Kubernetes supports within 1 GB, the program's own code included.
	usualLimit = 850 << 20
	// highestLimit is for input that comes near the limits on input.
	highestLimit = 1300 << 20
)

// tuneCollector leaves alone what the user has set.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // The snapshot stays to the end, and the default would double its memory.
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		followLiveHeap()
	}
}

// followLiveHeap sets the limit now, and again after each collection.
func followLiveHeap() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(memoryLimit(int64(live[0].Value.Uint64())))
	garbage := new(*byte) // An object without a pointer could share a block with live ones.
	runtime.AddCleanup(garbage, func(struct{}) { followLiveHeap() }, struct{}{})
}

// memoryLimit rises with a heap that outgrows the usual limit, which would otherwise be collected without pause.
func memoryLimit(live int64) int64 {
	return min(max(live+live/3, usualLimit), highestLimit)
}
