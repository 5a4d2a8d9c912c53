package origin

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH is how to reach a repository over SSH.
type SSH struct {
	URL        string
	Key        string // the only private key that the server accepts
	KnownHosts string // a known_hosts file for the server
}

// ServeSSH serves the repository over SSH as well, until the test ends.
func (g *Git) ServeSSH() SSH {
	g.tb.Helper()
	host, _ := newKey(g.tb)
	user, key := newKey(g.tb)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(offered.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)

	listener, err := (&net.ListenConfig{}).Listen(g.tb.Context(), "tcp", "127.0.0.1:0")
	check(g.tb, err)
	var running sync.WaitGroup
	g.tb.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { g.serveConnection(conn, config) })
		}
	})
	address := listener.Addr().String()
	return SSH{URL: "ssh://git@" + address + "/" + g.name, Key: key, KnownHosts: knownhosts.Line([]string{address}, host.PublicKey()) + "\n"}
}

func newKey(tb testing.TB) (ssh.Signer, string) {
	tb.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	check(tb, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(tb, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	check(tb, err)
	return signer, string(pem.EncodeToMemory(block))
}

func (g *Git) serveConnection(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			_ = request.Reply(request.Type == "exec", nil)
			if request.Type == "exec" {
				g.uploadPack(channel)
			}
		}
	}
}

// uploadPack serves this repository, whatever command the client sent. It ignores the client's environment variables, so it speaks
// version 0 of git's protocol, as many SSH servers do.
func (g *Git) uploadPack(channel ssh.Channel) {
	cmd := exec.CommandContext(g.tb.Context(), "git", "upload-pack", g.dir())
	cmd.Env, cmd.Stdout, cmd.Stderr = gitEnv(), channel, channel.Stderr()
	var exit struct{ Status uint32 }
	// Setting cmd.Stdin would deadlock: Run would wait for the client to close it, while the client waits for the exit status.
	if stdin, err := cmd.StdinPipe(); err == nil {
		go func() {
			_, _ = io.Copy(stdin, channel)
			_ = stdin.Close()
		}()
	}
	if cmd.Run() != nil {
		exit.Status = 1
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
	_ = channel.Close()
}
