package main

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A load is a set of connected clients, each calling again as soon as it is answered.
type load struct {
	clients   []client
	workloads []workload
}

func (l *load) add(ctx context.Context, t *target, w workload, clients int) error {
	for range clients {
		c, err := connect(ctx, t, w)
		if err != nil {
			return err
		}
		l.clients, l.workloads = append(l.clients, c), append(l.workloads, w)
	}
	return nil
}

func (l *load) close() {
	for _, c := range l.clients {
		c.close()
	}
}

// run stops at the first failure. Each client makes at least one call. Its 1st,
// 2nd, 4th, 8th… answers are checked in full, after the clock has stopped.
func (l *load) run(ctx context.Context, length time.Duration) (latencies []time.Duration, elapsed time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, length+callTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	took := make([][]time.Duration, len(l.clients))
	checks := make([][]func() error, len(l.clients))
	start := time.Now()
	for i, c := range l.clients {
		group.Go(func() error {
			for n, at := uint(1), time.Since(start); n == 1 || at < length; n++ {
				check, err := c.call(ctx, l.workloads[i].randomKey(), bits.OnesCount(n) == 1)
				if err := errors.Join(err, ctx.Err()); err != nil {
					return err
				}
				if check != nil {
					checks[i] = append(checks[i], check)
				}
				now := time.Since(start)
				took[i], at = append(took[i], now-at), now
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	elapsed = time.Since(start)
	for _, check := range slices.Concat(checks...) {
		if err := check(); err != nil {
			return nil, 0, err
		}
	}
	return slices.Concat(took...), elapsed, nil
}

// measure warms the target up, and times one run. The server's CPU time includes
// the work that it puts off until after the calls.
func measure(ctx context.Context, t *target, w workload, length time.Duration) (figures, error) {
	var l load
	defer l.close()
	if err := l.add(ctx, t, w, w.clients); err != nil {
		return figures{}, err
	}
	if t.server != nil {
		if _, _, err := t.server.usage(); err != nil {
			return figures{}, err
		}
	}
	warmUp, _, err := l.run(ctx, length/10)
	if err != nil {
		return figures{}, err
	}
	latencies, elapsed, err := l.run(ctx, length)
	if err != nil {
		return figures{}, err
	}
	f := summarize(latencies, elapsed)
	if t.server == nil {
		return f, nil
	}
	if err := t.settle(ctx); err != nil {
		return f, err
	}
	used, peak, err := t.server.usage()
	f.cpu, f.peakMiB = used/time.Duration(len(warmUp)+len(latencies)), peak
	return f, err
}
