package store

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneCredentialLeavesConnectionsToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShares(postgresConnections)
		enter := func(credential string) error {
			_, err := s.enter(OnBehalfOf(t.Context(), credential))
			return err
		}
		for _, credential := range append(slices.Repeat([]string{"flood"}, 6), "second") {
			if err := enter(credential); err != nil {
				t.Fatalf("%s: %v", credential, err)
			}
		}
		for _, credential := range []string{"flood", "second"} {
			start := time.Now()
			if err := enter(credential); !errors.Is(err, ErrBusy) || !errors.Is(err, ErrUnavailable) || time.Since(start) != shareWait {
				t.Errorf("%s past its share: %v after %v", credential, err, time.Since(start))
			}
		}
		if err := errors.Join(enter("third"), enter("")); err != nil || len(s.waiting) > 0 {
			t.Errorf("a newcomer and the gateway: %v, with %d waiting", err, len(s.waiting))
		}
	})
}

func TestCredentialsTakeTurnsAtOneConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShares(1)
		served := make(chan string, 6)
		for _, credential := range []string{"a", "a", "a", "a", "b", "c"} {
			go func() {
				leave, err := s.enter(OnBehalfOf(t.Context(), credential))
				if err != nil {
					t.Error(err)
					return
				}
				served <- credential
				time.Sleep(time.Second)
				leave()
			}()
			synctest.Wait()
		}
		time.Sleep(shareWait)
		synctest.Wait()
		close(served)
		var order string
		for credential := range served {
			order += credential
		}
		if order != "aabcaa" || s.free != 1 || len(s.held) > 0 {
			t.Errorf("served %s, leaving %d free and %v held", order, s.free, s.held)
		}
	})
}
