package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"penstock/internal/ledger"
	"penstock/internal/ledger/alert"
	"penstock/internal/ledger/store"
)

type ledgerFlags struct {
	listen, data, valkey, webhook, smtp, mailFrom string
}

func init() {
	var f ledgerFlags
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Run the service that shares counts between proxies",
		Long: `Run the ledger, which makes limits hold across proxies and restarts, delivers
alerts, and serves the support API and page. It needs no policy.

Secrets come from the environment:

  PENSTOCK_TOKEN              proxies' bearer token; required on any address but loopback
  PENSTOCK_OPERATOR_TOKEN     the support API's bearer token
  PENSTOCK_WEBHOOK_SECRET     signs webhooks: whsec_ and 32 random bytes in base64
  PENSTOCK_VALKEY_PASSWORD    the password for --valkey
  PENSTOCK_SENTINEL_PASSWORD  the password of its Sentinels, if they have their own
  PENSTOCK_SMTP_PASSWORD      the password for --smtp`,
		Example: `  penstock ledger --data /var/lib/penstock/ledger.db
  penstock ledger --listen :9750 --valkey valkeys://valkey.internal:6379
  penstock ledger --smtp smtp://alerts@mail.example.com --mail-from api@example.com`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(untilInterrupted(cmd), slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil)))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", ledgerAddress, "the `address` to listen on")
	flags.StringVar(&f.data, "data", "penstock-ledger.db", "the `file` that keeps the counts")
	flags.StringVar(&f.valkey, "valkey", "", "keep the counts in Valkey or Redis at this `URL` instead")
	flags.StringVar(&f.webhook, "webhook", "", "post every event to this `URL`")
	flags.StringVar(&f.smtp, "smtp", "", "mail alerts through the server at this `URL`")
	flags.StringVar(&f.mailFrom, "mail-from", "", "the `address` that mail comes from")
	cmd.MarkFlagsMutuallyExclusive("data", "valkey")
	cmd.MarkFlagsRequiredTogether("smtp", "mail-from")
	root.AddCommand(cmd)
}

const ledgerAddress = "127.0.0.1:9750"

func (f ledgerFlags) run(ctx context.Context, log *slog.Logger) error {
	tokens := ledger.Tokens{Proxy: secretFrom(ledger.ProxyTokenEnv), Operator: secretFrom(ledger.OperatorTokenEnv)}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if err := tokens.Check(address); err != nil {
		return err
	}
	channels, err := f.channels()
	if err != nil {
		return err
	}
	counts, err := f.open(ctx)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err == nil {
		err = ledger.New(ledger.Options{Store: counts, Tokens: tokens, Channels: channels, Log: log}).Serve(ctx, listener)
	}
	return errors.Join(err, counts.Close())
}

func (f ledgerFlags) open(ctx context.Context) (store.Store, error) {
	if f.valkey == "" {
		return store.OpenBolt(f.data)
	}
	u, err := parseServerURL("--valkey", f.valkey, secretFrom("PENSTOCK_VALKEY_PASSWORD"))
	if err != nil {
		return nil, err
	}
	if password := secretFrom("PENSTOCK_SENTINEL_PASSWORD"); password != "" {
		query := u.Query()
		query.Set("sentinel_password", password)
		u.RawQuery = query.Encode()
	}
	return store.OpenValkey(ctx, u.String())
}

func (f ledgerFlags) channels() (channels []*alert.Channel, _ error) {
	if f.webhook != "" {
		u, err := parseServerURL("--webhook", f.webhook, "")
		if err != nil {
			return nil, err
		}
		webhook, err := alert.Webhook(u, secretFrom("PENSTOCK_WEBHOOK_SECRET"))
		if err != nil {
			return nil, fmt.Errorf("--webhook and PENSTOCK_WEBHOOK_SECRET: %w", err)
		}
		channels = append(channels, webhook)
	}
	if f.smtp != "" {
		u, err := parseServerURL("--smtp", f.smtp, secretFrom("PENSTOCK_SMTP_PASSWORD"))
		if err != nil {
			return nil, err
		}
		mail, err := alert.Mail(u, f.mailFrom)
		if err != nil {
			return nil, err
		}
		channels = append(channels, mail)
	}
	return channels, nil
}

// secretFrom drops the line break that a secret made from a file often ends in.
func secretFrom(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// parseServerURL sets the URL's password, if one is given, and never repeats the URL in an error.
func parseServerURL(flag, raw, password string) (*url.URL, error) {
	u, err := url.Parse(raw)
	// An unescaped /, ? or # ends the host early, and the password would pass for one.
	if err != nil || u.Hostname() == "" || (u.User != nil || u.Port() != "") && strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, fmt.Errorf("%s must be a URL like SCHEME://USER:PASSWORD@HOST:PORT, with any /, ?, #, %% or other @ percent-encoded", flag)
	}
	if password != "" {
		u.User = url.UserPassword(u.User.Username(), password)
	}
	return u, nil
}
