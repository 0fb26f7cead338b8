package config

import "penstock/internal/scan"

// Kind is where a Source finds its value.
type Kind uint8

// The kinds of source. Those from ResponseHeader on need the upstream's answer.
const (
	Address Kind = iota // ip, as the proxy determined it
	Method
	Host
	OperationName
	Header
	Cookie
	Query
	PathParam
	Bearer
	Basic
	Property // also jwt: and mtls
	DirectoryField
	Body
	Form
	RequestBytes
	ResponseHeader
	ResponseBody
	ResponseBytes
)

// Source is one place to look for a value.
type Source struct {
	Kind Kind
	Text string // as written
	// Name is a header's (in lower case), cookie's, parameter's or form field's
	// name, or a property's path with NULs between its segments.
	Name  string
	Path  scan.Path // for Body and ResponseBody
	Field int       // for DirectoryField: its place in a Record
}

// Attribute is a value of a request: the first of its sources that is present.
type Attribute struct {
	Index   int
	Name    string // an unnamed attribute has its source's text
	Named   bool
	Sources []Source

	Secret, Number, Lowercase bool
	// Counted is set if a limit counts by it or it is the directory's key.
	Counted bool

	// IsAddress is set for ip, however it is defined.
	IsAddress        bool
	Hops, IPv6Prefix int
}
