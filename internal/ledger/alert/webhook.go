package alert

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"penstock/internal/ledger/event"
)

// webhook posts events as https://www.standardwebhooks.com specifies.
type webhook struct {
	url    string
	keys   [][]byte
	client http.Client
}

// Webhook returns a channel that posts every event to target. It signs with
// each of the space-separated secrets, so that one can replace another.
func Webhook(target *url.URL, secrets string) (*Channel, error) {
	if target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("the webhook's URL must start with https:// or http://")
	}
	w := &webhook{url: target.String()}
	w.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for secret := range strings.FieldsSeq(secrets) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < 24 || len(key) > 64 {
			return nil, errors.New("a webhook secret is whsec_ and 24 to 64 random bytes in base64")
		}
		w.keys = append(w.keys, key)
	}
	if len(w.keys) == 0 {
		return nil, errors.New("a webhook needs a secret to sign with")
	}
	recipients := func(event.Event) []string { return []string{"webhook"} }
	return &Channel{name: "webhook", perRecipient: maxSending, recipients: recipients, send: w.send}, nil
}

func (w *webhook) send(ctx context.Context, e event.Event, _ string, now time.Time) error {
	body, err := json.Marshal(struct {
		Type      string      `json:"type"`
		Timestamp time.Time   `json:"timestamp"`
		Data      event.Event `json:"data"`
	}{"penstock." + string(e.Type), e.Time, e})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "penstock")
	request.Header.Set("Webhook-Id", e.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", w.sign(e.ID, timestamp, body))

	response, err := w.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // lets the connection be used again
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusGone:
		return fmt.Errorf("%w: the webhook answered %d", errFinal, status)
	default:
		return fmt.Errorf("the webhook answered %d", status)
	}
}

func (w *webhook) sign(id, timestamp string, body []byte) string {
	signatures := make([]string, len(w.keys))
	for i, key := range w.keys {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return strings.Join(signatures, " ")
}

// withoutURL keeps the URL out of the log, since its path or query is often a credential.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
