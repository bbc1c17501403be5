// Calls a leaf from functions that keep frames. None checks its stack, since the scheduler would
// use that check to take over from a program that is being stepped. Such a function has a frame
// only if it keeps a value across a call.
package main

var sink int

//go:noinline
//go:nosplit
func leaf() { sink += 3 }

//go:noinline
//go:nosplit
func hot() {
	before := sink
	leaf()
	sink += before
}

//go:noinline
//go:nosplit
func inner() {
	before := sink
	hot()
	sink += before
}

//go:noinline
//go:nosplit
func outer() {
	before := sink
	inner()
	sink += before
}

func main() { outer() }
