//go:build linux

package rig

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"text/template"

	"sigs.k8s.io/yaml"
)

//go:embed xds.yaml.tmpl
var xdsSource string

var xds = template.Must(template.New("").Funcs(template.FuncMap{
	"json":  toJSON,
	"merge": merge,
	"port": func(address string) (string, error) {
		_, port, err := net.SplitHostPort(address)
		return port, err
	},
}).Parse(xdsSource))

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

// merge joins YAML mappings into one line, later members replacing earlier ones.
func merge(mappings ...string) (string, error) {
	members := map[string]json.RawMessage{}
	for _, mapping := range mappings {
		if mapping == "" {
			continue
		}
		if err := yaml.Unmarshal([]byte(mapping), &members); err != nil {
			return "", err
		}
	}
	return toJSON(members)
}

func (e *Envoy) file(name string) string { return filepath.Join(e.dir, name+".json") }

// write renders a template and moves it into place, which is what Envoy
// watches for. It writes JSON, which Envoy reads far faster than YAML.
func (e *Envoy) write(name, template string, data any) error {
	var text bytes.Buffer
	if err := xds.ExecuteTemplate(&text, template, data); err != nil {
		return err
	}
	document, err := yaml.YAMLToJSON(text.Bytes())
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	draft := e.file(name) + ".new"
	if err := os.WriteFile(draft, document, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, e.file(name))
}

// update writes a file that Envoy subscribes to, and waits for its verdict in
// the statistics under prefix, where the counter named accepted tells of success.
func (e *Envoy) update(prefix, accepted string, write func() error) error {
	before, logged := e.Stats(prefix), len(e.Log())
	if err := write(); err != nil {
		return err
	}
	var rejected bool
	err := e.Await(prefix+accepted, func() bool {
		now := e.Stats(prefix)
		rejected = now["update_rejected"]+now["update_failure"] > before["update_rejected"]+before["update_failure"]
		return rejected || now[accepted] > before[accepted]
	})
	if rejected {
		return fmt.Errorf("the configuration was rejected:\n%s", e.Log()[logged:])
	}
	return err
}
