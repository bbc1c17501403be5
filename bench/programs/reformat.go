// Parses and prints Go's own sources for some seconds: deep recursion, and many distinct stacks.
package main

import (
	"go/format"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	paths, _ := filepath.Glob(os.Args[2] + "/src/*/*.go")
	time.AfterFunc(time.Duration(seconds*float64(time.Second)), func() { os.Exit(0) })
	queue := make(chan string)
	for worker := 0; worker < 2; worker++ {
		go func() {
			for path := range queue {
				source, _ := os.ReadFile(path)
				format.Source(source)
			}
		}()
	}
	for i := 0; ; i++ {
		queue <- paths[i%len(paths)]
	}
}
