// Spends its time in a chain of inlined calls.
package main

var sink uint64

func mix(n uint64) uint64 { return n * n % 1000003 }

func step(n uint64) uint64 { return mix(n) + 1 }

//go:noinline
func loop() {
	for i := uint64(0); i < 100000000; i++ {
		sink = step(sink + i)
	}
}

func main() { loop() }
