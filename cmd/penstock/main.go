// Command penstock checks, tests, serves and deploys rate-limit policies.
//
// Each subcommand is one file, whose init adds it to root.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by release builds, with -ldflags "-X main.version=…".
var version string

var root = &cobra.Command{
	Use:   "penstock",
	Short: "A rate limiter that runs inside Envoy and Istio",
	Long: `Penstock enforces an API's rate limits from one policy, as a Wasm module inside
Envoy or Istio. This command checks, tests and serves policies, and carries the module.`,
	Version:       buildVersion(),
	SilenceErrors: true,
	SilenceUsage:  true,
}

var errTwiceStdin = errors.New("only one file can be standard input")

func main() {
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.SetVersionTemplate("penstock version {{.Version}}\n")
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		conform(cmd)
	}
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "penstock:", err)
		os.Exit(1)
	}
}

// conform gives a subcommand, and those under it, what all have in common.
func conform(cmd *cobra.Command) {
	cmd.Version = root.Version
	cmd.Flags().Bool("version", false, "")
	cmd.Flags().Lookup("version").Hidden = true
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return fmt.Errorf("%w; the form is '%s'", err, cmd.UseLine())
			}
			return nil
		}
	}
	if cmd.HasSubCommands() {
		group(cmd)
	}
	for _, sub := range cmd.Commands() {
		conform(sub)
	}
}

// group makes a command that only holds others fail without one of them.
// Cobra would print the help and exit 0, and a script would save that.
func group(cmd *cobra.Command) {
	cmd.Args, cmd.FParseErrWhitelist.UnknownFlags = nil, true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("'%s' is followed by %s", cmd.CommandPath(), strings.Join(names, " or "))
	}
}

// untilInterrupted is the context of a subcommand that stops gracefully. A
// second signal ends the process at once.
func untilInterrupted(cmd *cobra.Command) context.Context {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
