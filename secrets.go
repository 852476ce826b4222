package wasmhost

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/secretfile"
)

// The one secret that is bound without the user's word. Its guest is ours.
const imagegenID, imagegenKey = "builtin:imagegen", "OPENAI_API_KEY"

func (h *Host) getenv(name string) string { return h.config.getenv(name) }

func (c *Config) getenv(name string) string {
	if c.Getenv == nil {
		return ""
	}
	return c.Getenv(name)
}

// secretsOf gathers an extension's secrets, the more deliberate over the less.
func (h *Host) secretsOf(id string, extension Extension) (map[string]func(context.Context) (string, error), error) {
	values := map[string]string{}
	if id == imagegenID && h.getenv(imagegenKey) != "" {
		values[imagegenKey] = h.getenv(imagegenKey)
	}
	if h.config.Home != "" {
		stored, err := secretfile.Read(h.config.Home)
		if err != nil {
			return nil, err
		}
		maps.Copy(values, stored[id])
	}
	for name, variable := range extension.SecretEnv {
		// The variable's name is left out: it may be the secret, given by mistake.
		if values[name] = h.getenv(variable); values[name] == "" {
			return nil, fmt.Errorf("the environment variable named for the secret %s is not set: give the name of a variable, not its value", name)
		}
	}
	secrets := map[string]func(context.Context) (string, error){}
	for name, value := range values {
		secrets[name] = func(context.Context) (string, error) { return value, nil }
	}
	maps.Copy(secrets, extension.Secrets)
	return secrets, nil
}

// SetSecret stores a secret in a home folder for one extension, which is named
// as for [Host.Load]. An empty value removes it. It takes effect only with a
// secret grant: for a plugin at the next step, and otherwise at the next load.
func SetSecret(home string, extension Extension, name, value string) error {
	id, err := extension.identify()
	if extension.Installed {
		id, err = pluginID(home, extension.Name)
	}
	if err != nil {
		return err
	}
	return setSecret(home, id, extension.Name, name, value)
}

func setSecret(home, id, owner, name, value string) error {
	switch {
	case home == "":
		return errors.New("there is no home folder to keep secrets in: set WASMHOST_HOME")
	case !grant.ValidSecretName(name):
		return errors.New("the name of a secret is letters, digits and _, such as GITHUB_TOKEN")
	}
	had, err := secretfile.Set(home, id, name, value)
	if err == nil && !had && value == "" {
		return fmt.Errorf("%s has no stored secret %s", owner, name)
	}
	return err
}
