// Usage: goroutines SCENE SECONDS [sparse]
// Goroutines take turns on the threads, each on a small stack in the middle of the heap.
//
//	system   worker > descend > askRuntime > callers > systemstack > callers.func1
//	garbage  worker > descend > makeGarbage, and the collector
//	clock    worker > descend > readClock > time.Now, and the vDSO
//
// With "sparse", each goroutine has a large frame below these that it never writes to.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const (
	workers = 16
	rounds  = 2000
)

type node struct {
	next    *node
	payload [8]*node
}

//go:noinline
func askRuntime() {
	var callers [64]uintptr
	for i := 0; i < rounds; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func makeGarbage() {
	var list *node
	for i := 0; i < 10*rounds; i++ {
		list = &node{next: list}
	}
	runtime.KeepAlive(list)
}

//go:noinline
func readClock() {
	for i := 0; i < 10*rounds; i++ {
		time.Now()
	}
}

//go:noinline
func descend(depth int, scene func()) {
	if depth == 0 {
		scene()
	} else {
		descend(depth-1, scene)
	}
}

//go:noinline
func worker(depth int, scene func(), end time.Time, group *sync.WaitGroup) {
	for time.Now().Before(end) {
		descend(depth, scene)
		runtime.Gosched()
	}
	group.Done()
}

//go:noinline
func belowLargeFrame(writes bool, work func()) {
	if writes {
		var unused [50000]byte
		unused[len(os.Args)] = 1
		println(unused[len(os.Args[0])])
	}
	work()
}

func main() {
	scenes := map[string]func(){"system": askRuntime, "garbage": makeGarbage, "clock": readClock}
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	end := time.Now().Add(time.Duration(seconds * float64(time.Second)))
	var group sync.WaitGroup
	group.Add(workers)
	for depth := 0; depth < workers; depth++ {
		depth, scene := depth, scenes[os.Args[1]]
		if len(os.Args) > 3 {
			go belowLargeFrame(false, func() { worker(depth, scene, end, &group) })
		} else {
			go worker(depth, scene, end, &group)
		}
	}
	group.Wait()
}
