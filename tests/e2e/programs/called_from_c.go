// Usage: called_from_c own|foreign
// C code calls Go, which reads the clock and uses the system stack, and then C spins by itself.
// It does so on a thread of Go's own, or on one that C made:
//
//	thread_main > outer > in_c > inGo
//	                           > spin
package main

// void outer(void);
// void in_new_thread(void);
import "C"

import (
	"os"
	"runtime"
	"time"
)

//export inGo
func inGo() {
	var callers [8]uintptr
	for i := 0; i < 2000; i++ {
		runtime.Callers(0, callers[:])
		time.Now()
	}
}

func main() {
	if os.Args[1] == "own" {
		C.outer()
	} else {
		C.in_new_thread()
	}
}
