package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"penstock/internal/ledger/alert"
)

const (
	deliverEvery = time.Second
	expireEvery  = time.Minute
	// sweepBatch keeps each deletion short, since exact counts queue behind it.
	sweepBatch = 256
)

// deliver sends alerts until ctx ends. Those under way may go on until grace does.
func (s *Server) deliver(ctx, grace context.Context) {
	courier := &alert.Courier{
		Store: s.options.Store, Channels: s.options.Channels, Now: s.options.Now, Log: s.options.Log,
		Attempted: func(channel, outcome string) {
			s.metrics.deliveries.WithLabelValues(channel, outcome).Inc()
			s.wake()
		},
	}
	defer courier.Wait()
	s.repeat(ctx, deliverEvery, s.due, "alerts not dispatched", func(_ context.Context, policy string) error {
		return courier.Dispatch(grace, policy)
	})
}

func (s *Server) wake() {
	select {
	case s.due <- struct{}{}:
	default:
	}
}

// expire deletes old counts, receipts and events until ctx ends.
func (s *Server) expire(ctx context.Context) {
	s.repeat(ctx, expireEvery, nil, "old data not deleted", s.sweep)
}

func (s *Server) sweep(ctx context.Context, policy string) error {
	for ctx.Err() == nil {
		n, err := s.options.Store.Sweep(ctx, policy, s.options.Now().UnixMilli(), sweepBatch)
		if s.metrics.expired.Add(float64(n)); err != nil || n < sweepBatch {
			return err
		}
	}
	return nil
}

// repeat does a job for each policy: now, after every pause, and when woken.
func (s *Server) repeat(ctx context.Context, pause time.Duration, woken <-chan struct{}, failure string, job func(context.Context, string) error) {
	for ctx.Err() == nil {
		if err := s.eachPolicy(ctx, job); err != nil && ctx.Err() == nil {
			s.options.Log.Warn(failure, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-time.After(pause):
		}
	}
}

// eachPolicy goes in random order, so that one policy's backlog starves no other.
func (s *Server) eachPolicy(ctx context.Context, job func(context.Context, string) error) error {
	policies, err := s.options.Store.Policies(ctx)
	for _, i := range rand.Perm(len(policies)) {
		if failure := job(ctx, policies[i]); failure != nil {
			err = errors.Join(err, fmt.Errorf("policy %s: %w", policies[i], failure))
		}
	}
	return err
}
