package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"penstock/config"
	"penstock/limiter"
)

// notes says where the replay had to differ from what the proxy would do.
func (p *proxy) notes() []string {
	notes, t := []string{}, &p.tally
	note := func(when bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); when && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for _, a := range p.policy.Attributes {
		if slices.ContainsFunc(a.Sources, func(s config.Source) bool { return p.fields.supplied(&s) }) {
			continue
		}
		switch s := a.Sources[0]; s.Kind {
		case config.ResponseBody, config.ResponseHeader:
			note(true, "The log has no %s, so each such cost is its default or reserve.", s.Text)
		case config.Body, config.Form:
			note(true, "The log has no %s, so it is absent from every request.", s.Text)
		default:
			note(a.Named, "The log has no %s, so %s is absent from every request. A JSON log can give it in a field named %s.", s.Text, a.Name, a.Name)
			note(!a.Named, "The log has no %s, so it is absent from every request.", s.Text)
		}
	}
	note(slices.ContainsFunc(p.policy.Operations, func(op *config.Operation) bool { return op.Batch != nil }),
		"The log has no bodies, so each batch is priced as an empty one.")
	note(p.policy.Directory != nil && p.policy.Directory.Lookup != nil,
		"No lookup was made: a key that is not in the directory's entries counts as itself, without a record.")
	for _, l := range p.policy.Limits {
		fallbacks := t.limits[l.Index].byFallback
		note(fallbacks > 0, "Limit %s counted %d requests by key or address, for want of %s.", l.Name, fallbacks, l.Scope.Name)
		note(l.Algorithm == limiter.Concurrent && t.untimed > 0, "%d requests have no duration, so they held no slot.", t.untimed)
	}
	note(t.anonymous > 0, "%d requests have no client address, so they share one.", t.anonymous)
	note(t.late > 0, "%d requests were logged too far out of order, and count as later than they were.", t.late)
	note(t.was429 > 0, "%d requests were already answered 429. They count as requests, and so do their retries.", t.was429)
	note(t.faulty > 0, "%d of the refusals are by a guard or for a malformed request, not by a limit.", t.faulty)
	return notes
}

// Unreadable is the lines that were left out for one reason.
type Unreadable struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	Lines  []int  `json:"lines"` // the first few
}

const mostLines = 10

func (u Unreadable) String() string {
	lines := strings.ReplaceAll(strings.Trim(fmt.Sprint(u.Lines), "[]"), " ", ", ")
	if u.Count == 1 {
		return fmt.Sprintf("line %s: %s", lines, u.Reason)
	}
	if more := u.Count - len(u.Lines); more > 0 {
		lines += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("lines %s: %s", lines, u.Reason)
}

type unreadable []Unreadable

func (u *unreadable) add(line int, why error) {
	at := slices.IndexFunc(*u, func(kind Unreadable) bool { return kind.Reason == why.Error() })
	if at < 0 {
		at, *u = len(*u), append(*u, Unreadable{Reason: why.Error()})
	}
	kind := &(*u)[at]
	if kind.Count++; kind.Count <= mostLines {
		kind.Lines = append(kind.Lines, line)
	}
}

// explain is the error for a log without one readable request.
func (u unreadable) explain() error {
	if len(u) == 0 {
		return errors.New("the log is empty")
	}
	return fmt.Errorf("no request could be read (%s); the formats are Envoy's and Istio's text and JSON, and the combined log format", u[0])
}
