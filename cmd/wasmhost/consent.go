package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/printable"
)

// withInstaller runs a command's work on the home's plugins.
func withInstaller(ctx context.Context, work func(*install.Installer) error) error {
	var o options
	h, err := o.openBare(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	return failed(work(h.Installer()))
}

// installedAs returns the plugin of that very name, or nil. A path is no such name.
func installedAs(name string) (found *install.Plugin, err error) {
	if strings.ContainsAny(name, `./\`) {
		return nil, nil
	}
	err = withInstaller(context.Background(), func(installer *install.Installer) error {
		plugins, err := installer.List()
		for _, p := range plugins {
			if p.Name == name {
				found, err = p, p.Err
			}
		}
		return err
	})
	return found, err
}

// confirm returns nil if the user says yes. Without a terminal the answer is no,
// and the error ends with the way to say yes.
func confirm(ctx context.Context, question, otherwise string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("nothing was changed, since there is no terminal to ask at: to accept, %s", otherwise)
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	if word := readAnswer(ctx); word == "y" || word == "yes" {
		return nil
	}
	return errors.New("nothing was changed, since the answer was not yes")
}

// An answer is what the command line has said of an offer beforehand.
type answer struct {
	// yes does not cover a change of signer, which the user must see or name.
	yes, signerNamed bool
	// otherwise is how to accept without a terminal, if not by adding --yes.
	otherwise string
}

const addYes = "run the command again with --yes"

// consent shows an offer and asks for it, unless it is answered.
func consent(ctx context.Context, offer *install.Offer, question string, given answer) error {
	fmt.Fprint(os.Stderr, offer.Text())
	switch {
	case offer.NewSigner && !given.signerNamed:
		return confirm(ctx, "Its signer has changed. "+question, "check the new key with the publisher, and "+
			cmp.Or(given.otherwise, addYes)+" and --signer KEY, where KEY is none for an unsigned module")
	case given.yes:
		return nil
	}
	return confirm(ctx, question, cmp.Or(given.otherwise, addYes))
}

// apply makes a change that the user has asked for. It asks only if that goes
// beyond what was accepted.
func apply(ctx context.Context, installer *install.Installer, offer *install.Offer, question string, given answer) error {
	if !offer.NeedsConsent {
		printChanges(offer)
	} else if err := consent(ctx, offer, question, given); err != nil {
		return err
	}
	return installer.Install(ctx, offer)
}

func printChanges(offer *install.Offer) {
	for _, change := range offer.Changes {
		say(offer.Plugin.Name, change)
	}
	for _, warning := range offer.Warnings {
		say("wasmhost: warning", warning)
	}
}

func title(p *install.Plugin) string { return printable.Line(p.Name + " " + p.Version) }

func parseSettings(pairs []string) (settings map[string]string, err error) {
	for _, pair := range pairs {
		if !putPair(&settings, pair) {
			return nil, errors.New("write a setting as KEY=VALUE")
		}
	}
	return settings, nil
}
