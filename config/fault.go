package config

import "strings"

// Fault is one reason why a policy is refused. It never holds a secret.
type Fault struct {
	Path    string `json:"path,omitempty"` // such as limits[2].window; empty for the whole policy
	Problem string `json:"problem"`
	Remedy  string `json:"remedy,omitempty"`
	Offset  int    `json:"-"` // of the value, or of its key, in the JSON
}

func (f Fault) Error() string {
	text := f.Problem
	if f.Path != "" {
		text = f.Path + ": " + text
	}
	if f.Remedy != "" {
		text += "; " + f.Remedy
	}
	return text
}

// Faults is all that is wrong with a policy, in the order written.
type Faults []Fault

// Error has a line for each fault.
func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}
