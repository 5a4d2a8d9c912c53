package harness

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
)

// Appender returns a shell command that adds one line of its input to a file, and
// ends when that is done. The line is sent over loopback, so it works in a run that has no
// hostPaths. The command needs no escaping in an HCL string.
func Appender(t testing.TB, path string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			// The command fails if it gets no answer.
			line, err := bufio.NewReader(conn).ReadString('\n')
			if err == nil && appendTo(path, line) == nil {
				_, _ = fmt.Fprintln(conn)
			}
			_ = conn.Close()
		}
	}()
	return fmt.Sprintf("bash -c 'exec 3<>/dev/tcp/%s && head -n 1 >&3 && read <&3'", strings.Replace(listener.Addr().String(), ":", "/", 1))
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}
