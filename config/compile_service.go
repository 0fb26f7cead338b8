package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"penstock/internal/match"
	"penstock/limiter"
)

const fingerprintPrefix = "sha256:"

func (c *compiler) directory() {
	spec, d := c.file.Directory, c.policy.Directory
	if spec == nil {
		return
	}
	d.Key = c.directoryKey("directory.key", spec)
	if spec.Lookup != nil {
		d.Lookup = c.lookup("directory.lookup", spec.Lookup)
	} else if spec.Entries == nil {
		c.fault("directory", "no key could ever be known", "add entries or a lookup")
	}
}

func (c *compiler) directoryKey(at string, spec *DirectorySpec) *Attribute {
	_, named := c.file.Attributes[spec.Key]
	if _, _, _, ok := cutSource(spec.Key); !ok && !named {
		// The key itself may stand here by mistake, so it is not repeated.
		c.fault(at, "this is not an attribute or a source", c.suggest(spec.Key, "name the attribute that holds the key", maps.Keys(c.file.Attributes)))
		return new(Attribute)
	}
	key := c.use(at, spec.Key)
	key.Counted = true
	switch {
	case slices.ContainsFunc(key.Sources, func(s Source) bool { return s.Kind >= DirectoryField }):
		c.fault(at, quote(spec.Key)+" comes from the directory, a body or the response", "take the key from the request's headers, query or claims")
	case spec.Lookup != nil && (key.IsAddress || slices.ContainsFunc(key.Sources, func(s Source) bool { return !s.Kind.isCredential() })):
		c.fault(at, "a lookup cannot carry "+quote(spec.Key), "take the key from bearer, basic, a header, a cookie or the query")
	}
	return key
}

func (c *compiler) entries() {
	d := c.policy.Directory
	if d == nil {
		return
	}
	entries := c.file.Directory.Entries
	d.Entries = make(map[Fingerprint]Record, len(entries))
	for key, record := range entries {
		sum, ok := fingerprint(key, d.Key.Lowercase)
		if !ok {
			c.fault(entryPath("directory.entries", key), "this is neither a key nor a fingerprint", "write the key, or sha256: and the 64 hexadecimal digits of its hash")
		} else if _, repeated := d.Entries[sum]; repeated {
			c.fault(entryPath("directory.entries", fingerprintPrefix+hex.EncodeToString(sum[:])), "two entries are for this key", "keep one")
		}
		d.Entries[sum] = d.Record(string(record))
	}
}

// fingerprint reads an entry's key. One that is not valid is hashed too.
func fingerprint(key string, lowercase bool) (sum Fingerprint, valid bool) {
	key = strings.TrimSpace(key)
	valid = key != ""
	if n := len(fingerprintPrefix); len(key) >= n && strings.EqualFold(key[:n], fingerprintPrefix) {
		if sum, ok := match.ParseFingerprint(key[n:]); ok {
			return sum, true
		}
		valid = false
	}
	if lowercase {
		key = strings.ToLower(key)
	}
	return sha256.Sum256([]byte(key)), valid
}

// entryPath names an entry by the start of its fingerprint, never by its key.
func entryPath(at, key string) string {
	sum, _ := fingerprint(key, false)
	return at + "." + fingerprintPrefix + hex.EncodeToString(sum[:6])
}

func (c *compiler) lookup(at string, spec *LookupSpec) *Lookup {
	if !strings.HasPrefix(spec.Path, "/") || !isVisible(spec.Path) || strings.Contains(spec.Path, "#") {
		c.fault(at+".path", "this is not a URL's path", `write one such as "/v1/me"`)
	}
	misses := &Limit{
		Rule:      limiter.Rule{Name: "directory-misses", Window: limiter.Window{Length: time.Minute.Milliseconds()}, First: true, Local: true},
		Scope:     c.scope([]*Attribute{c.policy.IP}),
		Meter:     Requests,
		Allowance: Allowance{Limit: plain(cmp.Or(spec.MaxMisses, 60))},
		Hidden:    true,
		Misses:    true,
	}
	c.register(at, misses)
	return &Lookup{
		Cluster:   spec.Cluster,
		Authority: c.authority(at, spec.Cluster, spec.Authority),
		Path:      spec.Path,
		TTL:       spec.TTL.or(time.Minute),
		Timeout:   c.timeout(at+".timeout", spec.Timeout, 250*time.Millisecond),
		Misses:    misses,
	}
}

func (c *compiler) ledger(at string, spec *LedgerSpec) *Ledger {
	if spec == nil {
		return nil
	}
	tokenEnv := cmp.Or(spec.TokenEnv, "PENSTOCK_TOKEN")
	if !madeOf(strings.ToUpper(tokenEnv), upperLetters+"0123456789_") {
		c.fault(at+".token_env", "this is not an environment variable's name", "name the variable, and keep the token itself out of the policy")
	}
	return &Ledger{
		Cluster:   spec.Cluster,
		Authority: c.authority(at, spec.Cluster, spec.Authority),
		TokenEnv:  tokenEnv,
		Timeout:   c.timeout(at+".timeout", spec.Timeout, 100*time.Millisecond),
		Refuse:    spec.OnFailure == "refuse",
	}
}

func (c *compiler) timeout(at string, t Duration, otherwise time.Duration) time.Duration {
	timeout := t.or(otherwise)
	if timeout > time.Minute {
		c.fault(at, quote(string(t))+" is too long for a request to wait", `write at most "1m"`)
	}
	return timeout
}

// authority returns the Host header for calls to a cluster. Istio names its
// clusters outbound|PORT|SUBSET|HOST; in others' names a host cannot be told
// from the rest, so they are only made fit for the header.
func (c *compiler) authority(at, cluster, given string) string {
	const hostLetters = nameLetters + upperLetters + ".:[]"
	if strings.Contains(cluster, "://") {
		c.fault(at+".cluster", "this is a URL", "define a cluster for it in the proxy, and give that cluster's name")
	}
	if given != "" {
		if !madeOf(given, hostLetters) {
			c.fault(at+".authority", "this is not a host name", `write one such as "api.internal" or "api.internal:8080"`)
		}
		return given
	}
	host := cluster[strings.LastIndexByte(cluster, '|')+1:]
	return cmp.Or(strings.Map(func(r rune) rune {
		if strings.ContainsRune(nameLetters+upperLetters+".", r) {
			return r
		}
		return '-'
	}, host), "localhost")
}
