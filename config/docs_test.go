package config

import (
	"regexp"
	"strings"
	"testing"

	"penstock/internal/template"
)

func TestReferenceExamplesLoad(t *testing.T) {
	page := readFile(t, "../docs/policy.md")
	policies := regexp.MustCompile("(?s)```json\n(\\{\n  \"name\".*?)```").FindAllSubmatch(page, -1)
	if len(policies) == 0 {
		t.Fatal("no policies found")
	}
	for _, m := range policies {
		mustLoad(t, m[1])
	}
}

func TestReferenceHasEverySourceAndVariable(t *testing.T) {
	page := string(readFile(t, "../docs/policy.md"))
	names := each(template.Names(), func(name string) string { return "`${" + name + "}`" })
	for _, s := range sourceForms {
		names = append(names, "`"+s.form)
	}
	for _, name := range names {
		if !strings.Contains(page, name) {
			t.Errorf("docs/policy.md lacks %s", name)
		}
	}
}
