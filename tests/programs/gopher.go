// Spins in inlined calls. Given a file name, it also has Go's runtime profile it.
package main

import (
	"os"
	"runtime/pprof"
)

type hasher struct{ state uint64 }

func mix(value uint64) uint64 {
	return (value ^ value>>29) * 0x9e3779b97f4a7c15
}

func (h *hasher) add(value uint64) {
	h.state = mix(h.state + value)
}

//go:noinline
func spin(rounds uint64) uint64 {
	var h hasher
	for i := uint64(0); i < rounds; i++ {
		h.add(i)
	}
	return h.state
}

func main() {
	if len(os.Args) > 1 {
		file, err := os.Create(os.Args[1])
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			panic(err)
		}
		defer pprof.StopCPUProfile()
	}
	spin(80_000_000)
}
