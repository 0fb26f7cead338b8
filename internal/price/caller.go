package price

import (
	"encoding/binary"
	"strings"

	"github.com/dchest/siphash"

	"penstock/config"
	"penstock/internal/match"
	"penstock/internal/view"
	"penstock/limiter"
)

// Fallback is how a request is counted when it lacks an attribute of a limit's per.
type Fallback uint8

// The fallbacks. Each is hashed into the caller's ID, which keeps such
// requests apart from real callers.
const (
	Direct Fallback = iota
	ByKey
	ByAddress
)

// String names the fallback as the access log does.
func (f Fallback) String() string { return [...]string{"", "key", "ip"}[f] }

// caller is who a part is, within one scope.
type caller struct {
	scope    *config.Scope
	id       limiter.ID
	fallback Fallback
	waits    bool
}

func (p *part) caller(scope *config.Scope) caller {
	for i := range p.callers {
		if p.callers[i].scope == scope {
			return p.callers[i]
		}
	}
	q, who := p.q, caller{scope: scope}
	for _, a := range scope.Per {
		if v := p.value(a); v.need != 0 {
			who.waits = true
		} else if v.text == "" {
			who.fallback = ByAddress
		}
	}
	by := scope.Per
	if d := q.Policy.Directory; who.fallback != Direct && !who.waits {
		q.one[0] = q.Policy.IP
		if d != nil {
			key := p.value(d.Key)
			who.waits = key.need != 0
			if key.text != "" {
				who.fallback, q.one[0] = ByKey, d.Key
			}
		}
		by = q.one[:]
	}
	if !who.waits {
		name := append(append(q.scratch[:0], byte(who.fallback)), scope.Name...)
		for _, a := range by {
			name = appendIdentity(name, p.value(a))
		}
		q.scratch, who.id = name, hashID(name)
	}
	p.callers = append(p.callers, who)
	return who
}

func appendIdentity(name []byte, v *value) []byte {
	text := v.text
	if v.attribute.Secret {
		text = view.String(v.digest()[:])
	}
	return append(binary.LittleEndian.AppendUint32(name, uint32(len(text))), text...)
}

// hashID has a fixed key because every proxy must arrive at the same ID, and a
// ledger stores it. The table hashes it again, with a secret key.
func hashID(name []byte) (id limiter.ID) {
	lo, hi := siphash.Hash128(0x6b636f74736e6570, 0x312072656c6c6163, name)
	binary.LittleEndian.PutUint64(id[:8], lo)
	binary.LittleEndian.PutUint64(id[8:], hi)
	return id
}

// CallerID returns the ID of the caller with these values for a scope's Per,
// as an operator would type them. A secret may be given as sha256:HEX.
func CallerID(scope *config.Scope, values []string) limiter.ID {
	return FallbackID(scope, Direct, values)
}

// FallbackID is CallerID for a caller that may lack one of the attributes in
// the scope's Name. Per then has the one attribute that it is counted by.
func FallbackID(scope *config.Scope, f Fallback, values []string) limiter.ID {
	name := append([]byte{byte(f)}, scope.Name...)
	for i, a := range scope.Per {
		v := typed(a, values[i])
		name = appendIdentity(name, &v)
	}
	return hashID(name)
}

// Shown returns a typed value as logs and the ledger show it.
func Shown(a *config.Attribute, text string) string {
	v := typed(a, text)
	return string(v.appendShown(nil))
}

func typed(a *config.Attribute, text string) value {
	v := value{attribute: a, text: strings.TrimSpace(text)}
	if a.Lowercase {
		v.text = strings.ToLower(v.text)
	}
	if address, ok := match.ParseAddr(v.text); ok && a.IsAddress {
		v.text = string(appendAddress(nil, address, a.IPv6Prefix))
	}
	v.fingerprint, v.hashed = match.ReadFingerprint(v.text)
	return v
}
