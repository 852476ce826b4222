package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/mcp"
	"github.com/wasmhost/wasmhost/internal/metrics"
	"github.com/wasmhost/wasmhost/registry"
)

type serveOptions struct {
	options
	httpOptions
	only  []string
	watch bool
}

func serveCommand() *cobra.Command {
	o := serveOptions{options: options{skipBroken: true}}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the tools to an MCP client",
		Long: "Serve the tools to an MCP client, on stdin and stdout, or with --http at /mcp.\n\n" +
			"Without --workspace, tools work in CLAUDE_PROJECT_DIR, else in the first root of a\n" +
			"client on stdio, else in the current folder.\n\n" +
			"Over HTTP every caller needs a bearer token: WASMHOST_TOKEN, those of [serve.tokens]\n" +
			"in config.toml, or else one that is made and shown at the first start. /metrics needs\n" +
			"one too; /healthz and /readyz do not.",
		Example: `  claude mcp add wasmhost -- wasmhost serve
  wasmhost serve --load ./guests/editor --allow write --only 'editor.*' --watch
  wasmhost serve --http :8080`,
		Args: needs(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("http") && o.address == "" {
				return errors.New("--http takes an address, such as :8080")
			}
			return o.serve(command.Context())
		},
	}
	flags := command.Flags()
	o.addFlags(flags)
	o.addCodeModeFlag(flags)
	flags.StringArrayVar(&o.only, "only", nil, "offer only the tools that match a `GLOB`, such as 'editor.*' (repeatable)")
	flags.BoolVar(&o.watch, "watch", false, "reload what --load named when it changes")
	flags.StringVar(&o.address, "http", "", "serve HTTP at `ADDR`: :8080 is on loopback, and 0.0.0.0:8080 everywhere")
	flags.StringVar(&o.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&o.keyFile, "tls-key", "", "the PEM `FILE` of that certificate's key")
	return command
}

func (o *serveOptions) serve(ctx context.Context) error {
	config, err := o.serveConfig()
	if err != nil {
		return err
	}
	observers := []registry.Observer{newTidier()}
	if o.address != "" {
		o.metrics = metrics.New()
		observers = append(observers, o.metrics)
	}
	config.Register = func(builder *registry.Builder) { builder.Observers(observers...) }
	// The host opens beside the handshake, which must not wait for a build.
	ctx, stop := context.WithCancel(ctx)
	open := sync.OnceValues(func() (*wasmhost.Host, error) { return o.openWith(ctx, config, "") })
	var background sync.WaitGroup
	background.Go(func() {
		h, err := open()
		if err != nil {
			stop()
			return
		}
		for _, extension := range o.byHand {
			if o.watch {
				background.Go(func() { h.Watch(ctx, extension, func(err error) { reportReload(extension.Name, err) }) })
			}
		}
	})
	server := config.Serve
	server.Open = func(session host.Config) (*host.Session, error) {
		h, err := open()
		if err != nil {
			return nil, err
		}
		session.Events = printEvent
		return h.NewMCPSession(session)
	}

	if o.address == "" {
		// A client that has gone is then an error of a write, and not the program's death.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		err = mcp.Serve(ctx, server, os.Stdin, os.Stdout)
	} else if h, openErr := open(); openErr == nil {
		err = o.serveHTTP(ctx, h, config, server)
	}
	h, openErr := open()
	stop()
	background.Wait()
	if openErr == nil {
		h.Close()
	} else if !errors.Is(openErr, context.Canceled) {
		return openErr
	}
	return err
}

func (o *serveOptions) serveConfig() (config wasmhost.Config, err error) {
	switch {
	case o.watch && len(o.load) == 0:
		return config, errors.New("--watch reloads what --load names: add --load FILE")
	case (o.certFile == "") != (o.keyFile == ""), o.certFile != "" && o.address == "":
		return config, errors.New("--tls-cert and --tls-key go together, and with --http")
	}
	if config, err = o.config(); err != nil {
		return config, err
	}
	if config.Home == "" {
		say("wasmhost: warning", "the environment names no home folder, so there are no plugins and no config.toml: set WASMHOST_HOME")
	}
	if config.Serve.Version = version(); len(o.only) > 0 {
		config.Serve.Only = o.only
	}
	// Guests are kept from a disabled extension's path too. One that does not
	// load yet would otherwise be theirs to write, for --watch to run.
	for _, path := range o.load {
		config.Extensions = append(config.Extensions, wasmhost.Extension{Path: path, Disabled: true})
	}
	userHome, _ := os.UserHomeDir()
	switch project := os.Getenv("CLAUDE_PROJECT_DIR"); {
	case o.workspace != "":
	case project != "":
		config.Workspace = inferWorkspace(project, userHome)
	case o.address == "":
		config.Workspace = ""
		config.Serve.Workspace = func(root string) string { return inferWorkspace(cmp.Or(root, "."), userHome) }
	}
	return config, o.hideKey(&config)
}

func reportReload(name string, err error) {
	if err != nil {
		say("wasmhost: warning", fmt.Sprintf("%s stays as it was, since it cannot be reloaded: %v", name, err))
	} else {
		say("wasmhost", "reloaded "+name)
	}
}
