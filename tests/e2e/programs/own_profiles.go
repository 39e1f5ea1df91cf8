// Writes cpu.pb.gz and heap.pb.gz through Go's own runtime.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

//go:noinline
func allocate() {
	kept = append(kept, make([]byte, 1<<20))
}

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
	}
	pprof.StopCPUProfile()

	for i := 0; i < 32; i++ {
		allocate()
	}
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
