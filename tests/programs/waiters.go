// Writes Go's heap, goroutine, block and mutex profiles as text.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [][]byte

func grow() {
	for i := 0; i < 100; i++ {
		kept = append(kept, make([]byte, 1<<19))
	}
}

func contend() {
	var lock sync.Mutex
	var all sync.WaitGroup
	for i := 0; i < 16; i++ {
		all.Add(1)
		go func() {
			lock.Lock()
			time.Sleep(time.Millisecond)
			lock.Unlock()
			all.Done()
		}()
	}
	all.Wait()
}

func main() {
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(2)
	pprof.Do(context.Background(), pprof.Labels("job", "nap"), func(context.Context) {
		go time.Sleep(time.Hour)
	})
	grow()
	contend()
	runtime.GC()
	runtime.GC()
	for _, name := range []string{"heap", "goroutine", "block", "mutex"} {
		file, _ := os.Create(name)
		pprof.Lookup(name).WriteTo(file, 1)
		file.Close()
	}
}
