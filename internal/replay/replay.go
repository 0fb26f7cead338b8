// Package replay runs an access log through a policy, on the log's own clock,
// to say whom the policy would have refused.
package replay

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"penstock/config"
	"penstock/internal/accesslog"
)

// reach is how many lines late a request can be logged and still be put in its
// place. Logs are written as requests end, and limits see them as they start.
const reach = 1 << 15

// Run replays a log. Its memory grows with the callers, not with the lines.
func Run(p *config.Policy, log io.Reader) (*Report, error) {
	reader, err := accesslog.NewReader(log)
	if err != nil {
		return nil, err
	}
	proxy := newProxy(p)
	var unread unreadable
	reader.Extra, reader.Unreadable = proxy.fields.names(), unread.add

	// One core reads while another prices.
	batches := make(chan []timed, 4)
	go func() {
		defer close(batches)
		err = readInOrder(reader, batches)
	}()
	for batch := range batches {
		for _, t := range batch {
			proxy.serve(t.entry)
		}
	}
	if err != nil {
		return nil, err
	}
	if proxy.tally.requests == 0 {
		return nil, unread.explain()
	}
	return proxy.report(unread), nil
}

type timed struct {
	start int64
	entry *accesslog.Entry
}

func readInOrder(reader *accesslog.Reader, batches chan<- []timed) error {
	var waiting []timed
	for {
		entries, err := reader.Next()
		for i := range entries {
			waiting = append(waiting, timed{entries[i].Start, &entries[i]})
		}
		if err == nil && len(waiting) < 2*reach {
			continue
		}
		slices.SortStableFunc(waiting, func(a, b timed) int { return cmp.Compare(a.start, b.start) })
		if errors.Is(err, io.EOF) {
			batches <- waiting
			return nil
		} else if err != nil {
			return err
		}
		ready := len(waiting) - reach
		batches <- waiting[:ready]
		waiting = append(make([]timed, 0, 3*reach), waiting[ready:]...)
	}
}
