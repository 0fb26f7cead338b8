package main

import (
	"encoding/json"

	"github.com/spf13/cobra"
)

// printJSON writes a command's result for scripts.
func printJSON[T any](cmd *cobra.Command, result T) error {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(result)
}
