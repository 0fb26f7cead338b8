//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strconv"
	"time"
)

// bareConn is an HTTP/1.1 connection without net/http: it is cheap, and sends
// what a client library would not. Answers must have a Content-Length.
type bareConn struct {
	address string
	conn    net.Conn // dialled at first use
	answers *bufio.Reader
}

// exchange writes a request and returns its answer's status.
func (c *bareConn) exchange(request string) (status int, err error) {
	if err := c.write(request); err != nil {
		return 0, err
	}
	return c.read()
}

func (c *bareConn) write(text string) (err error) {
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", c.address); err != nil {
			return err
		}
		c.answers = bufio.NewReader(c.conn)
	}
	_ = c.conn.SetDeadline(time.Now().Add(4 * patience)) // the write fails too
	_, err = io.WriteString(c.conn, text)
	return err
}

func (c *bareConn) read() (status int, err error) {
	for length := 0; ; {
		line, err := c.answers.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		if rest, found := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); found {
			status, _ = strconv.Atoi(string(rest[:3]))
		} else if rest, found := bytes.CutPrefix(line, []byte("content-length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(rest)))
		} else if len(line) == len("\r\n") {
			_, err := c.answers.Discard(length)
			return status, err
		}
	}
}

func (c *bareConn) close() {
	if c.conn != nil {
		c.conn.Close()
	}
}
