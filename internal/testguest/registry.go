package testguest

import (
	"fmt"
	"net"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// Registry starts a docker-registry and returns its address. If there is a password, its user is "me".
func Registry(t testing.TB, password string) string {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("starting a registry: %v", err)
		}
	}
	command := exec.Command(Program(t, "docker-registry"), "serve", "config.yml")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	address := listener.Addr().String()
	listener.Close()
	config := fmt.Sprintf("version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: %q}\n", address)
	if password != "" {
		config += "auth: {htpasswd: {realm: test, path: users}}\n"
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(err)
	command.Dir = t.TempDir()
	WriteFiles(t, command.Dir, map[string]string{"config.yml": config, "users": "me:" + string(hash)})
	check(command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			return address
		} else if time.Since(start) > time.Minute {
			check(err)
		}
	}
}
