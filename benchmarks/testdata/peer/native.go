//go:build !wasip1

package main

import (
	"io"
	"os"
)

func main() {
	message, err := io.ReadAll(os.Stdin)
	must(err)
	_, err = os.Stdout.Write(echo(message))
	must(err)
}
