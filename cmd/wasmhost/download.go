package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/source"
)

// withSources runs work with a client for the home's marketplaces and network.
func withSources(work func(*source.Client) error) error {
	config, err := new(options).config()
	if err != nil {
		return err
	}
	network := config.Engine.Network
	client := source.New(source.Config{
		Home: config.Home, CacheDir: config.Engine.CacheDir, MaxModule: config.Engine.Limits.Module,
		RootCAs: network.RootCAs, Proxy: network.Proxy, PrivateHosts: network.PrivateHosts,
		DockerConfig: config.DockerConfig, Progress: config.Downloading,
	})
	defer client.Close()
	return failed(work(client))
}

// downloadBar shows on a terminal how much of total has been written to it.
// A total below zero is unknown.
func downloadBar(what string, total int64) io.WriteCloser {
	if !term.IsTerminal(int(os.Stderr.Fd())) || total == 0 {
		return noBar{}
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetDescription(fmt.Sprintf("%.30s", printable.Line(what))),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionShowBytes(true),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}

type noBar struct{}

func (noBar) Write(data []byte) (int, error) { return len(data), nil }
func (noBar) Close() error                   { return nil }

// dockerConfig returns the path of Docker's config.json, which need not exist.
func dockerConfig() string {
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" {
		return filepath.Join(dir, "config.json")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".docker", "config.json")
}
