package module

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

const (
	pollImport  = "poll_oneoff"
	pollWrapper = "runtime.poll_oneoff"

	opEnd, opCall, opDrop, opConst = 0x0b, 0x10, 0x1a, 0x41
)

// succeed takes the import's four arguments off the stack and leaves errno 0.
var succeed = []byte{opDrop, opDrop, opDrop, opDrop, opConst, 0}

// PostLink makes a module from Go's linker fit for every Envoy, and smaller.
func PostLink(wasm []byte) ([]byte, error) {
	sections, err := split(wasm)
	if err != nil {
		return nil, err
	}
	if err := mendPoll(sections); err != nil {
		return nil, err
	}
	for i, s := range sections {
		if s.id != dataSection {
			continue
		}
		segments, err := splitSegments(s.content)
		if err != nil {
			return nil, err
		}
		sections[i].content = joinSegments(dropUnreadBuckets(segments))
	}
	return join(sections), nil
}

// mendPoll makes Go's runtime poll without asking the host.
//
// Before 1.39, Envoy answers poll_oneoff with ENOSYS, and the runtime, which
// polls at each garbage collection once any timer has existed, then throws
// (golang/go#78513). Later releases answer that nothing happened. This gives
// the runtime that answer on every host.
func mendPoll(sections []section) error {
	imports, err := functionImports(sections)
	if err != nil {
		return err
	}
	imported := slices.IndexFunc(imports, func(i Import) bool { return i.Name == pollImport })
	wrapper := functionNamed(sections, pollWrapper)
	code := slices.IndexFunc(sections, func(s section) bool { return s.id == codeSection })
	if imported < 0 || wrapper < len(imports) || code < 0 {
		return fmt.Errorf("the module names no %s: it must be linked by Go, without -s", pollWrapper)
	}

	r := reader{rest: sections[code].content}
	bodies := make([][]byte, r.count())
	for i := range bodies {
		bodies[i] = r.sized()
	}
	at := wrapper - len(imports)
	if r.failed || at >= len(bodies) {
		return errMalformed
	}
	call := binary.AppendUvarint([]byte{opCall}, uint64(imported))
	if bytes.Count(bodies[at], call) != 1 {
		return errors.New(pollWrapper + " does not call its import exactly once: it was changed already, or Go's runtime has")
	}
	bodies[at] = bytes.Replace(bodies[at], call, succeed, 1)

	content := binary.AppendUvarint(nil, uint64(len(bodies)))
	for _, body := range bodies {
		content = appendSized(content, body)
	}
	sections[code].content = content
	return nil
}
