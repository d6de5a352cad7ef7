package approval

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	webhookTimeout = 10 * time.Second

	// The pause between tries doubles from firstRetry to lastRetry, for as long
	// as the plan waits.
	firstRetry = 2 * time.Second
	lastRetry  = time.Hour
)

// A notice names no person and holds none of the agent's words.
type notice struct {
	Text      string    `json:"text"`
	PlanID    string    `json:"plan_id"`
	Tool      string    `json:"tool"`
	ReviewURL string    `json:"review_url"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (s *PlanStore) deliver(ctx context.Context) {
	client := &http.Client{Timeout: webhookTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	defer client.CloseIdleConnections()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-s.proposed:
		}
		due, err := s.list(ctx, s.Store, `WHERE `+isOpen+` AND p.notify_at BETWEEN 1 AND $1 ORDER BY p.notify_at LIMIT 100`)
		for _, p := range due {
			err = errors.Join(err, s.notify(ctx, client, p))
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("the webhook was not delivered, and will be tried again", "error", err)
		}
	}
}

// notify first moves the plan's next try past this one, so that one replica sends.
func (s *PlanStore) notify(ctx context.Context, client *http.Client, p *Plan) error {
	var tries int64
	err := s.Store.Write(ctx, func(tx *store.Tx) error {
		return tx.QueryRow(ctx, `UPDATE plans SET notify_at = $1, notify_tries = notify_tries + 1 WHERE id = $2 AND notify_at BETWEEN 1 AND $3
			RETURNING notify_tries`, s.now()+2*webhookTimeout.Milliseconds(), p.ID, s.now()).Scan(&tries)
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	var next int64
	failure := s.post(ctx, client, p)
	if failure != nil {
		next = s.now() + min(firstRetry<<min(tries-1, 20), lastRetry).Milliseconds()
	}
	_, err = s.Store.Exec(ctx, `UPDATE plans SET notify_at = $1 WHERE id = $2`, next, p.ID)
	return errors.Join(failure, err)
}

func (s *PlanStore) post(ctx context.Context, client *http.Client, p *Plan) error {
	body, err := json.Marshal(notice{
		Text:   fmt.Sprintf("An agent asks to run `%s`. Review it: %s", p.Tool, s.ReviewURL(p)),
		PlanID: p.ID, Tool: p.Tool, ReviewURL: s.ReviewURL(p), ExpiresAt: p.ExpiresAt,
	})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.WebhookURL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	sent := strconv.FormatInt(s.Store.Now().Unix(), 10)
	mac := hmac.New(sha256.New, []byte(s.WebhookSecret))
	mac.Write([]byte(sent + "."))
	mac.Write(body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Gatehouse-Timestamp", sent)
	req.Header.Set("X-Gatehouse-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	resp, err := client.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err // the address is a secret
	} else if err != nil {
		return err
	}
	_ = resp.Body.Close() // only the status counts
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return nil
}
