package testguest

import (
	"net"
	"os/exec"
	"testing"
	"time"
)

// FreeAddress returns one on loopback, for a program that cannot pick its own.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Daemon runs a [Program] in a folder with those files, and waits until it
// listens at address. It is killed by stop, or when the test ends.
func Daemon(t testing.TB, address string, files map[string]string, name string, args ...string) (stop func()) {
	t.Helper()
	command := exec.Command(Program(t, name), args...)
	command.Dir = t.TempDir()
	WriteFiles(t, command.Dir, files)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() { _, _ = command.Process.Kill(), command.Wait() }
	t.Cleanup(stop)
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			return stop
		} else if time.Since(start) > time.Minute {
			t.Fatalf("%s does not listen: %v", name, err)
		}
	}
}

// Valkey starts a valkey-server at address, and returns its URL, which has the password "sesame".
func Valkey(t testing.TB, address string) (url string, stop func()) {
	t.Helper()
	host, port, _ := net.SplitHostPort(address)
	return "redis://:sesame@" + address, Daemon(t, address, nil, "valkey-server", "--bind", host, "--port", port, "--requirepass", "sesame", "--save", "")
}
