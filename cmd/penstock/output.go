package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// writeOutput writes to the named file, or to standard output for "-". A file
// that exists may be the command's input, so it is replaced whole or not at all.
func writeOutput(cmd *cobra.Command, name string, data []byte) error {
	if name == "-" {
		_, err := cmd.OutOrStdout().Write(data)
		return err
	}
	old, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !old.Mode().IsRegular() {
		return os.WriteFile(name, data, 0o644)
	}
	if name, err = filepath.EvalSymlinks(name); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(name), ".penstock")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Chmod(old.Mode()), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}
