package replay

import (
	"slices"

	"penstock/config"
	"penstock/internal/accesslog"
	"penstock/internal/explain"
	"penstock/internal/host"
	"penstock/internal/price"
)

// field is a JSON log's field that can supply one of the policy's sources: one
// named for its header, or for its attribute.
type field struct {
	name   string
	source *config.Source
	whole  bool // it holds the whole header, not just the source's value
	seen   bool
}

type fields []field

func fieldsOf(p *config.Policy) (fs fields) {
	for _, a := range p.Attributes {
		for i := range a.Sources {
			s := &a.Sources[i]
			header := price.HeaderOf(s)
			if header != "" {
				fs = append(fs, field{name: accesslog.FieldName(header), source: s, whole: true})
			}
			if a.Named && (header != "" || s.Kind == config.Property) {
				fs = append(fs, field{name: accesslog.FieldName(a.Name), source: s})
			}
		}
	}
	return fs
}

func (fs fields) names() (names []string) {
	for _, f := range fs {
		names = append(names, f.name)
	}
	return names
}

// describe appends a logged request's headers, and sets what the proxy knew of it.
func (fs fields) describe(e *accesslog.Entry, headers []host.Header, facts *price.Facts) []host.Header {
	facts.Peer, facts.Properties = e.Peer, facts.Properties[:0]
	headers = append(headers,
		host.Header{Name: ":method", Value: e.Method}, host.Header{Name: ":path", Value: e.Path},
		host.Header{Name: ":authority", Value: e.Authority}, host.Header{Name: "user-agent", Value: e.Agent},
		host.Header{Name: "x-forwarded-for", Value: e.ForwardedFor})
	for _, extra := range e.Extra {
		f := &fs[slices.IndexFunc(fs, func(f field) bool { return f.name == extra.Name })]
		if f.source.Kind == config.Property {
			facts.Properties = append(facts.Properties, price.Pair{Name: f.source.Name, Value: extra.Value})
		} else {
			headers = append(headers, f.header(extra.Value))
		}
		f.seen = true
	}
	for i := 0; e.User != "" && i < len(fs); i++ {
		if f := &fs[i]; f.source.Kind == config.Basic {
			f.seen = true
			return append(headers, explain.Carrying(f.source, e.User))
		}
	}
	return headers
}

func (f *field) header(value string) host.Header {
	if f.whole {
		return host.Header{Name: price.HeaderOf(f.source), Value: value}
	}
	return explain.Carrying(f.source, value)
}

// supplied reports whether the log could give a source at all.
func (fs fields) supplied(s *config.Source) bool {
	switch s.Kind {
	case config.Body, config.Form, config.ResponseBody, config.ResponseHeader:
		return false
	case config.Header, config.Cookie, config.Bearer, config.Basic, config.Property:
		header := price.HeaderOf(s)
		return header == "user-agent" || header == "x-forwarded-for" || slices.ContainsFunc(fs, func(f field) bool {
			return f.seen && (f.source.Text == s.Text || f.whole && price.HeaderOf(f.source) == header)
		})
	default:
		return true
	}
}
