package extism

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/grant"
)

const secretMark = "{secret:"

var secretReference = regexp.MustCompile(`^(\w+)(?::header:([\w.-]{1,128})|:query:([\w.-]{1,128}))?\}`)

// FillSecrets returns settings with a placeholder for each secret that they
// name. A plugin has no manifest to say where in a request a secret goes, so the
// user does: places has that for each secret, as a manifest's need would.
func FillSecrets(settings map[string]string) (filled map[string]string, places map[string]abi.Need, err error) {
	filled, places = make(map[string]string, len(settings)), map[string]abi.Need{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		pieces := strings.Split(settings[key], secretMark)
		for i := 1; i < len(pieces); i++ {
			match := secretReference.FindStringSubmatch(pieces[i])
			if match == nil || !grant.ValidSecretName(match[1]) {
				return nil, nil, fmt.Errorf("the setting %.80q: write a secret as {secret:NAME} for the Authorization header, "+
					"{secret:NAME:header:HEADER} or {secret:NAME:query:PARAMETER}", key)
			}
			name, place := match[1], abi.Need{Header: match[2], Query: match[3]}
			if earlier, ok := places[name]; ok && earlier != place {
				return nil, nil, fmt.Errorf("the setting %.80q: the secret %s is given two places in a request, and may have one", key, name)
			}
			places[name], pieces[i] = place, broker.Placeholder(name)+pieces[i][len(match[0]):]
		}
		filled[key] = strings.Join(pieces, "")
	}
	return filled, places, nil
}
