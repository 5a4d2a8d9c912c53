package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/provideriac/provider-iac/internal/httpclient"
	"github.com/provideriac/provider-iac/internal/model/address"
)

// These end the advice in error messages, and say where a key or a file has to be configured.
const (
	keyAdvice  = "in the config's repositories or the Workspace's sourceSecretRef"
	fileAdvice = "give it an absolute path among a shared config's hostPaths"
)

// The causes of a failed fetch. They replace the messages of libraries and of git, which hold signed
// URLs, or ports and request IDs that would change the Workspace's status on every retry.
var (
	errNoHost      = errors.New("the host name does not resolve; check its spelling and the cluster's DNS")
	errUnreachable = errors.New("the server cannot be reached; check the host and port, and that the network allows the connection")
	errStalled     = errors.New("the server did not answer in time; check that it is up and that the network allows the connection")
	errBroken      = errors.New("the connection failed; check the address, the server and any proxy")
	errCertificate = errors.New("the server's certificate is not trusted; check that it is current and for this host, or give its ca.crt " + keyAdvice)
	errNotTLS      = errors.New("the server does not speak HTTPS; check the scheme and port")
	errRedirects   = errors.New("the server redirects too many times; check the address")
	errDowngrade   = errors.New("the server redirects from HTTPS to an unencrypted address; use the final address if that is meant")
	errDenied      = errors.New("access was denied")
	errNotFound    = errors.New("it was not found")
)

// A fetchError has its own message, and wraps the cause for errors.Is.
type fetchError struct {
	message string
	cause   error
}

func (e fetchError) Error() string { return e.message }
func (e fetchError) Unwrap() error { return e.cause }

// userError returns the one-line error that the user sees. It removes the paths of the temporary
// folders, which differ on every attempt.
func userError(ctx context.Context, verb string, a address.Address, err error, folders ...string) error {
	cause := err.Error()
	if ctx.Err() != nil {
		err, cause = ctx.Err(), "it was interrupted or ran out of time"
	}
	for _, folder := range folders {
		if strings.Contains(folder, "/") {
			cause = strings.ReplaceAll(cause, folder, ".")
		}
	}
	return fetchError{cause: err, message: fmt.Sprintf("cannot %s %s: %s", verb, a, strings.Join(strings.Fields(cause), " "))}
}

// networkCause explains a request that got no complete answer.
func networkCause(err error) error {
	for _, known := range []error{errRedirects, errDowngrade} {
		if errors.Is(err, known) {
			return known
		}
	}
	switch httpclient.Classify(err) {
	case httpclient.UnknownHost:
		return errNoHost
	case httpclient.UntrustedCertificate:
		return errCertificate
	case httpclient.Timeout:
		return errStalled
	case httpclient.Unreachable:
		return errUnreachable
	case httpclient.PlainHTTP:
		return errNotTLS
	default:
		return errBroken
	}
}

// statusCause explains an HTTP status. fix says how to give credentials.
func statusCause(status int, fix string) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w; %s", errDenied, fix)
	case http.StatusNotFound, http.StatusGone:
		return fmt.Errorf("%w; check the address and, if it is private, %s", errNotFound, fix)
	}
	return fmt.Errorf("the server answered %d %s; check the address and the server", status, http.StatusText(status))
}

func diskCause(err error) error {
	return fmt.Errorf("cannot write to the provider's work folder: %w", withoutPath(err))
}

// withoutPath removes the file's name from an error, because the name differs on every attempt.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
