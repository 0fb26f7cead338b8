package fleet

import (
	"encoding/binary"

	"penstock/internal/host"
)

// clock is the proxy's, corrected to the ledger's, so that all proxies' windows
// end together. A proxy's workers share the correction.
type clock struct {
	host   Host
	key    string
	offset int64
	buf    []byte
}

func (c *clock) now() int64 { return c.host.Now() + c.offset }

func (c *clock) load() {
	c.buf, _ = c.host.Get(c.key, c.buf[:0])
	c.offset, _ = binary.Varint(c.buf)
}

// hear takes a reading of the ledger's clock that was made since the proxy's own
// showed sent. The correction moves only as far as that proves it
// wrong, so between clocks that agree it stays 0.
func (c *clock) hear(ledger, sent int64) {
	offset := max(ledger-c.host.Now(), min(c.offset, ledger-sent))
	if offset == c.offset {
		return
	}
	c.offset, c.buf = offset, binary.AppendVarint(c.buf[:0], offset)
	c.host.Set(c.key, c.buf, host.Any)
}
