package httpclient

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"syscall"
)

// A Failure says why a request got no complete response.
//
// Callers write their own message for each Failure, and do not show the original error. That error
// holds local port numbers, which would change a status on every retry, and may quote the server.
type Failure int

// The kinds of failure.
const (
	Other                Failure = iota // such as a connection that broke
	TooLarge                            // the body is over ReadBody's limit
	UnknownHost                         // the host name does not resolve
	UntrustedCertificate                // the certificate is expired, for another host, or from an unknown CA
	PlainHTTP                           // an http.Client found plain HTTP behind an https:// URL
	NotTLS                              // the server sent something else that is not TLS
	Timeout                             // the server did not accept the connection or answer in time
	Unreachable                         // the connection was refused, or there is no route to the host
)

// Classify returns the kind of failure behind an error from a request or from reading its body.
func Classify(err error) Failure {
	netErr, isNetErr := errors.AsType[net.Error](err)
	switch {
	case is[*http.MaxBytesError](err):
		return TooLarge
	case is[*net.DNSError](err):
		return UnknownHost
	case is[*tls.CertificateVerificationError](err):
		return UntrustedCertificate
	case errors.Is(err, http.ErrSchemeMismatch):
		return PlainHTTP
	case is[tls.RecordHeaderError](err):
		return NotTLS
	case errors.Is(err, context.DeadlineExceeded), isNetErr && netErr.Timeout():
		return Timeout
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return Unreachable
	}
	return Other
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
