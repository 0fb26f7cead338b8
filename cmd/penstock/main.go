// Command penstock checks, tests, serves and deploys rate-limit policies.
//
// Each subcommand is one file, whose init adds it to root.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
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

func main() {
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "penstock:", err)
		os.Exit(1)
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
