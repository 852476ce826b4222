package testguest

import (
	"fmt"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

// Registry starts a docker-registry and returns its address. If there is a password, its user is "me".
func Registry(t testing.TB, password string) string {
	t.Helper()
	address := FreeAddress(t)
	config := fmt.Sprintf("version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: %q}\n", address)
	if password != "" {
		config += "auth: {htpasswd: {realm: test, path: users}}\n"
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	Daemon(t, address, map[string]string{"config.yml": config, "users": "me:" + string(hash)}, "docker-registry", "serve", "config.yml")
	return address
}
