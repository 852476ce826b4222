// Probe is a test guest that uses each part of the SDK as it is told to.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/abi/guest/perstep"
)

type request struct {
	Op    string `json:"op"`
	Path  string `json:"path,omitempty"`
	Text  string `json:"text,omitempty"`
	In    string `json:"in,omitempty"`
	Count int    `json:"count,omitempty"`
}

var (
	remembered string
	hoard      [][]byte
	// duringInit is what initialization could reach.
	duringInit string
)

func act(call *guest.Call, r request) (string, error) {
	switch r.Op {
	case "remember":
		before := remembered
		remembered = r.Text
		return "before: " + before, nil
	case "init":
		return duringInit, nil
	case "panic":
		var missing map[string]int
		missing[r.Text]++ //nolint:staticcheck // on purpose
	case "die":
		go func() { panic("lost goroutine") }()
		time.Sleep(time.Hour)
	case "hoard":
		for range r.Count {
			hoard = append(hoard, make([]byte, 1<<20))
		}
		return strconv.Itoa(len(hoard)), nil
	case "sleep":
		call.Progress(0, 1, "asleep")
		time.Sleep(time.Duration(r.Count) * time.Millisecond)
	case "random":
		return fmt.Sprint(rand.Text(), " ", guest.Rand().Uint64(), " ", mathrand.Uint64()), nil
	case "clock":
		start := time.Now()
		time.Sleep(2 * time.Millisecond)
		return fmt.Sprint(start.UnixNano(), " ", time.Since(start).Nanoseconds()), nil
	case "print":
		fmt.Print(r.Text)
		call.Log(abi.LevelDebug, "logged")
	case "budget":
		return strconv.Itoa(call.Budget(r.Count)), nil
	case "setting":
		return call.Settings[r.Text], nil
	case "bound":
		return fmt.Sprint("bound: ", call.Secrets["KEY"] != ""), nil
	case "fetch":
		response, err := call.HTTP(abi.HTTPRequest{URL: r.Path, Headers: map[string][]string{"Authorization": {"Bearer " + call.Secrets["KEY"]}}})
		return string(response.Body), err
	case "history":
		items, err := call.History(0, r.Count)
		return fmt.Sprintf("%d %.200s", len(items), items), err
	case "start", "emit":
		for i := range r.Count {
			item := guest.Item{ID: strconv.Itoa(i), Kind: "probe.work", Payload: r.Text, Legacy: []guest.LegacyEvent{{Type: "old", Payload: i}}}
			if err := call.Started(item); err != nil {
				return "", err
			}
			if r.Op == "emit" {
				if err := call.Completed(item); err != nil {
					return "", err
				}
			}
		}
	default:
		return "", errors.New("unknown op")
	}
	return "", nil
}

func store(call *guest.Call, r request) (string, error) {
	s := call.Store(abi.Scope(r.In))
	switch r.Op {
	case "set":
		return "", s.Set(r.Path, []byte(strings.Repeat(r.Text, max(r.Count, 1))))
	case "delete":
		return "", s.Delete(r.Path)
	case "list":
		keys, err := s.List(r.Path)
		return strings.Join(keys, " "), err
	case "increment":
		return "", s.Update(r.Path, func(old []byte) ([]byte, error) {
			n, _ := strconv.Atoi(string(old))
			return []byte(strconv.Itoa(n + 1)), nil
		})
	}
	value, found, err := s.Get(r.Path)
	return fmt.Sprintf("%s %v", value, found), err
}

type picture struct {
	Width int `json:"width"`
}

func (picture) Content() []guest.Part {
	return []guest.Part{guest.Text("a picture"), guest.Image("image/png", []byte("\x89PNG"))}
}

var tools = []string{"act", "store", "peek", "wasi", "wasi_read_only", "fs", "shout", "draw"}

func pick(abi.Step) (offers []abi.Offer, err error) {
	session := guest.Store{Scope: abi.ScopeSession}
	mode, _, err := session.Get("mode")
	switch string(mode) {
	case "trap":
		panic("no tools today")
	case "stranger":
		return []abi.Offer{{Name: "stranger"}}, nil
	case "write":
		return nil, session.Set("mode", nil)
	case "few":
		return []abi.Offer{{Name: "store"}, {Name: "shout", Exposure: abi.ExposureHidden}}, nil
	}
	for _, name := range tools {
		offers = append(offers, abi.Offer{Name: name})
	}
	return offers, err
}

func init() {
	_, fileErr := os.ReadDir("/tmp")
	_, _, storeErr := guest.Store{Scope: abi.ScopeSession}.Get("key")
	duringInit = fmt.Sprint(fileErr, "; ", storeErr)
	perstep.Register(pick)
	guest.Register(
		guest.Extension{
			Name:     "probe",
			Needs:    []guest.Need{{Grant: "read"}, {Grant: "storage", Unmet: "Nothing is kept."}, {Grant: "net:{server}"}},
			Settings: []guest.Setting{{Name: "colour", Default: "red"}, {Name: "server"}},
			Limits:   abi.Limits{MemoryBytes: 300 << 20},
		},
		guest.Func("act", "Acts.", act).Parallel(),
		guest.Func("store", "Uses a store.", store).Parallel(),
		guest.Func("peek", "Uses a store, and says that it only reads.", store).ReadOnly(),
		guest.Func("wasi", "Uses files through package os.", repeatable(throughWASI)).Parallel(),
		guest.Func("wasi_read_only", "Uses files, and says that it only reads.", throughWASI).ReadOnly(),
		guest.Func("fs", "Uses files through host functions.", repeatable(throughHost)).Parallel(),
		guest.Custom("shout", "Shouts.", func(_ *guest.Call, text string) (string, error) { return strings.ToUpper(text), nil }),
		guest.Func("draw", "Draws.", func(*guest.Call, struct{}) (picture, error) { return picture{3}, nil }),
	)
}

func main() {}
