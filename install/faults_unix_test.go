//go:build unix

package install_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// The tests below run this program again, as an installer that meets a fault.
func init() {
	if fault := os.Getenv("INSTALL_TEST_FAULT"); fault != "" {
		if err := installAsChild(fault, os.Args[1], os.Args[2], os.Args[3:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// installAsChild installs each source in turn, and says so before and after. It
// waits for the end of stdin before the first.
func installAsChild(fault, home, works string, sources []string) error {
	const nobody = 65534
	var config wasm.Config
	if fault == "full" {
		config.CacheDir = filepath.Join(home, "cache")
	}
	engine, err := wasm.NewEngine(config)
	switch {
	case err != nil:
	case fault == "full":
		err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: 1000})
	case fault == "unprivileged" && os.Getuid() == 0:
		err = syscall.Setuid(nobody) // root writes whatever the modes say
	}
	if err != nil {
		return err
	}
	ctx := context.Background()
	installer, err := install.New(install.Config{Home: home, Engine: engine})
	if err != nil {
		return err
	}
	if works != "" {
		p, err := installer.Find(works)
		if err != nil {
			return err
		}
		if module, err := installer.Load(p); err != nil || module.Compile(ctx) != nil {
			return fmt.Errorf("%s does not work", works)
		}
	}
	for _, source := range sources {
		offer, err := installer.Prepare(ctx, install.Request{Source: source, Replace: true, Downgrade: true})
		if err != nil {
			return err
		}
		fmt.Println("starting", offer.Plugin.Version)
		if _, err := io.ReadAll(os.Stdin); err != nil {
			return err
		}
		if err := installer.Install(ctx, offer); err != nil {
			return err
		}
		fmt.Println("done", offer.Plugin.Version)
	}
	return nil
}

func (h testHome) child(fault, works string, sources ...string) *exec.Cmd {
	command := exec.Command(must(os.Executable())(h.t), append([]string{h.dir, works}, sources...)...)
	command.Env = append(os.Environ(), "INSTALL_TEST_FAULT="+fault, "GORACE=atexit_sleep_ms=0")
	return command
}

// numbered publishes a version of a plugin, with a grant that only that version needs.
func (h testHome) numbered(name string, n int) string {
	return h.publishAt(fmt.Sprint(name, n, ".wasm"), testguest.Stamped(h.t, needing(name, strconv.Itoa(n), fmt.Sprint("read:", n)))).Source
}

func TestAFullDiskIsNamedAndLeavesWhatWasInstalled(t *testing.T) {
	h := newHome(t)
	for _, name := range []string{"p", "q", "r"} {
		h.add(install.Request{Source: h.numbered(name, 1)})
	}
	// The first has no room for its module, and the second none for the index. The
	// third must run to list its tools, with no room for its machine code.
	wat := func(name string) string { return h.publishAt(name, testguest.Code(t, "testdata/wat/"+name)).Source }
	for _, source := range []string{h.numbered("p", 2), wat("cat.wasm"), wat("extism_v1.wasm")} {
		said, _ := h.child("full", "p", source).Output()
		mentions(t, string(said), "cannot write to "+h.dir, "as they were", syscall.EFBIG.Error())
		h.has("p", "1", "read:1")
		if left := h.stored("*"); len(left) != 5 {
			t.Errorf("the store has %q", left)
		}
	}
}

func TestAReadOnlyHomeRunsItsPluginsAndSaysWhyItTakesNoMore(t *testing.T) {
	h := newHome(t)
	first, second := h.numbered("p", 1), h.numbered("p", 2)
	h.add(install.Request{Source: first})
	setModes := func(mode fs.FileMode) {
		succeeds(t, filepath.WalkDir(filepath.Dir(h.dir), func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, mode) }))
	}
	setModes(0o555)
	defer setModes(0o755)
	said, _ := h.child("unprivileged", "p", first, second).Output()
	mentions(t, string(said), "done 1", "cannot write to "+h.dir, "permission denied")
	h.has("p", "1", "read:1")
}

func TestKilledAtAnyMomentTheStoreHasTheOldStateOrTheNew(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h, random := newHome(t), rand.New(rand.NewPCG(seed, 0))
			var sources []string
			for n := range 20 {
				sources = append(sources, h.numbered("p", n))
			}
			installed := h.add(install.Request{Source: sources[0]}).Version
			// The kills are spread over the time that an install takes here.
			start := time.Now()
			h.add(install.Request{Source: h.numbered("bystander", 0)})
			span, amidWrite := min(2*time.Since(start), 30*time.Millisecond), 0
			for range 50 {
				random.Shuffle(len(sources), func(a, b int) { sources[a], sources[b] = sources[b], sources[a] })
				command := h.child("killed", "", sources...)
				said := bufio.NewReader(must(command.StdoutPipe())(t))
				succeeds(t, command.Start())
				first := must(said.ReadString('\n'))(t)
				time.Sleep(time.Duration(random.Int64N(int64(span))))
				_ = command.Process.Kill()
				before, after := installed, installed
				for line := range strings.Lines(first + string(must(io.ReadAll(said))(t))) {
					word, version, _ := strings.Cut(strings.TrimSpace(line), " ")
					if after = version; word == "done" {
						before = version
					} else if word != "starting" {
						t.Fatalf("after an earlier kill: %s", line)
					}
				}
				_ = command.Wait()

				p := must(h.Find("p"))(t)
				if installed = p.Version; installed != before && installed != after {
					t.Fatalf("killed between %s and %s, it has %s", before, after, installed)
				}
				h.has("p", installed, "read:"+installed)
				if p.Previous != nil {
					must(h.PrepareRollback("p"))(t)
				}
				amidWrite += min(1, len(h.stored(".*")))
			}
			t.Logf("%d of 50 kills left a partial file", amidWrite)
			h.has("bystander", "0", "read:0")
			succeeds(t, h.Uninstall(t.Context(), "p"))
			if left := h.stored("*"); len(left) != 3 {
				t.Errorf("the next change leaves %q", left)
			}
		})
	}
}

// installAtOnce lets a process for each source make its offer, and then all go.
// It returns how many succeeded.
func (h testHome) installAtOnce(source func(n int) string) (done int) {
	gate, opener, err := os.Pipe()
	succeeds(h.t, err)
	defer gate.Close()
	outputs := map[*exec.Cmd]*bufio.Reader{}
	for n := range 8 {
		command := h.child("crowded", "", source(n))
		command.Stdin, outputs[command] = gate, bufio.NewReader(must(command.StdoutPipe())(h.t))
		succeeds(h.t, command.Start())
		mentions(h.t, must(outputs[command].ReadString('\n'))(h.t), "starting")
	}
	opener.Close()
	for command, output := range outputs {
		if said := must(io.ReadAll(output))(h.t); command.Wait() == nil {
			done++
		} else {
			mentions(h.t, string(said), "changed by someone else")
		}
	}
	return done
}

func TestEightInstallsAtOnceLoseNothingAndMixNothing(t *testing.T) {
	h := newHome(t)
	if done := h.installAtOnce(func(n int) string { return h.numbered(fmt.Sprint("own", n), n) }); done != 8 {
		t.Errorf("of eight plugins, %d were installed", done)
	}
	same := h.numbered("same", 0)
	if done := h.installAtOnce(func(int) string { return same }); done != 8 {
		t.Errorf("of eight installs of one module, %d succeeded", done)
	}
	if done := h.installAtOnce(func(n int) string { return h.numbered("contested", n) }); done != 1 {
		t.Errorf("of eight versions of one plugin, %d were installed", done)
	}
	winner := must(h.Find("contested"))(t).Version
	h.has("contested", winner, "read:"+winner)
	for n := range 8 {
		h.has(fmt.Sprint("own", n), strconv.Itoa(n), fmt.Sprint("read:", n))
	}
}
