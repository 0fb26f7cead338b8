// Package mailtest runs a real SMTP server on loopback for a test.
package mailtest

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Password is what the server accepts from any user. It also takes mail without.
const Password = "post/haste#1"

// Message is a mail as received, with its body decoded.
type Message struct {
	User, To string
	Header   mail.Header
	Body     string
}

// Server keeps the mail that it is sent.
type Server struct {
	// URL is for alert.Mail and `penstock ledger --smtp`.
	URL string

	screen   func(to string) error
	mu       sync.Mutex
	messages []Message
}

// Start runs a server until the test ends. screen, unless nil, can delay or
// refuse each recipient.
func Start(t testing.TB, screen func(to string) error) *Server {
	return start(t, &Server{URL: "smtp://%s?starttls=off", screen: screen}, nil)
}

// StartTLS runs a server that offers STARTTLS if scheme is "smtp", and speaks
// only TLS if it is "smtps".
func StartTLS(t testing.TB, scheme string, config *tls.Config) *Server {
	return start(t, &Server{URL: scheme + "://%s"}, config)
}

func start(t testing.TB, s *Server, config *tls.Config) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if s.URL = fmt.Sprintf(s.URL, listener.Addr()); strings.HasPrefix(s.URL, "smtps") {
		listener = tls.NewListener(listener, config)
	}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{server: s}, nil }))
	server.TLSConfig, server.AllowInsecureAuth, server.ErrorLog = config, config == nil, log.New(io.Discard, "", 0)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return s
}

// Messages returns what has arrived so far.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

type session struct {
	server   *Server
	user, to string
}

func (*session) AuthMechanisms() []string             { return []string{sasl.Plain} }
func (*session) Mail(string, *smtp.MailOptions) error { return nil }
func (*session) Reset()                               {}
func (*session) Logout() error                        { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.user = user; password != Password {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.to = to; s.server.screen != nil {
		return s.server.screen(to)
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	m, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(m.Body))
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.messages = append(s.server.messages, Message{s.user, s.to, m.Header, strings.ReplaceAll(string(body), "\r\n", "\n")})
	return err
}
