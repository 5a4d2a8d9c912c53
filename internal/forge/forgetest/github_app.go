package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// InstallationID is the id of the installation that NewGitHubApp has. Config leaves it out.
const InstallationID = "77"

const (
	appID  = "1234"
	appBot = Bot + "[bot]"
)

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// NewGitHubApp is NewGitHub with an App in place of the token. It writes as planner[bot].
func NewGitHubApp(tb testing.TB) *Fake {
	tb.Helper()
	key, err := appKey()
	if err != nil {
		tb.Fatal(err)
	}
	f := NewGitHub(tb)
	defer f.lock()()
	f.key = key
	return f
}

func keyPEM(key *rsa.PrivateKey) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
}

// appRoutes returns the routes that need the App's own signature instead of a token.
func (h hub) appRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	route := func(pattern, only string, status int, answer func() object) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case !h.signed(r):
				refuse(w, r, http.StatusUnauthorized, "A JSON web token could not be decoded")
			case r.URL.Path != only:
				refuse(w, r, http.StatusNotFound, "Not Found")
			default:
				reply(w, r, status, answer())
			}
		})
	}
	route("GET /api/v3/app", "/api/v3/app", http.StatusOK, func() object { return object{"id": integer(appID), "slug": Bot} })
	route("GET /api/v3/repos/{owner}/{repo}/installation", hubRepo+"/installation", http.StatusOK, func() object {
		return object{"id": integer(InstallationID)}
	})
	route("POST /api/v3/app/installations/{id}/access_tokens", "/api/v3/app/installations/"+InstallationID+"/access_tokens", http.StatusCreated, func() object {
		return object{"token": h.token, "expires_at": time.Now().Add(time.Hour).UTC().Format(time.RFC3339)}
	})
	return mux
}

func (h hub) signed(r *http.Request) bool {
	if h.key == nil {
		return false
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims,
		func(*jwt.Token) (any, error) { return h.key.Public(), nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(appID), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	return err == nil && claims.IssuedAt != nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}
