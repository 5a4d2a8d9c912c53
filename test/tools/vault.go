package tools

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// A VaultServer is an unsealed Vault, with version 2 of KV at secret/.
type VaultServer struct {
	URL string

	// Token is the root token.
	Token string
}

// Vault runs an empty Vault server on loopback until the test ends.
func Vault(t testing.TB) VaultServer {
	t.Helper()
	SkipIfShort(t)
	port, err := daemon.FreePort(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprintf("127.0.0.1:%d", port)
	v := VaultServer{URL: "http://" + address, Token: rand.Text()}

	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), Bin(t, "vault"),
		"server", "-dev", "-dev-no-store-token", "-dev-listen-address", address, "-dev-root-token-id", v.Token)
	cmd.Env = []string{"PATH=" + Path(t), "HOME=/nonexistent", "AWS_EC2_METADATA_DISABLED=true"}
	p, err := daemon.Start(cmd, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	if err := p.Await(t.Context(), daemon.Answers(http.DefaultClient, v.URL+"/v1/sys/health")); err != nil {
		t.Fatal(err)
	}
	return v
}

// Write posts JSON to a path, and returns the answer.
func (v VaultServer) Write(t testing.TB, path, body string) []byte {
	t.Helper()
	status, answer := v.call(t, http.MethodPost, path, body)
	if status != http.StatusOK && status != http.StatusNoContent {
		t.Fatalf("Vault answered %d for %s: %s", status, path, answer)
	}
	return answer
}

// Leases counts the leases under a path, such as aws/creds/deploy or auth/kubernetes/login.
func (v VaultServer) Leases(t testing.TB, path string) int {
	t.Helper()
	status, answer := v.call(t, "LIST", "sys/leases/lookup/"+path, "")
	var list struct {
		Data struct {
			Keys []string `json:"keys"`
		} `json:"data"`
	}
	if status != http.StatusNotFound && (status != http.StatusOK || json.Unmarshal(answer, &list) != nil) {
		t.Fatalf("Vault answered %d for the leases of %s: %s", status, path, answer)
	}
	return len(list.Data.Keys)
}

// MountAWS makes each read of MOUNT/creds/deploy create a user in moto, with a renewable lease.
func (v VaultServer) MountAWS(t testing.TB, mount, moto, ttl string) {
	t.Helper()
	v.Write(t, "sys/mounts/"+mount, `{"type":"aws"}`)
	v.Write(t, mount+"/config/root", fmt.Sprintf(`{"access_key":"id","secret_key":"key","region":"us-east-1","iam_endpoint":%[1]q,"sts_endpoint":%[1]q}`, moto))
	v.Write(t, mount+"/config/lease", fmt.Sprintf(`{"lease":%q,"lease_max":"1h"}`, ttl))
	v.Write(t, mount+"/roles/deploy", fmt.Sprintf(`{"credential_type":"iam_user","policy_document":%q}`,
		`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"ssm:*","Resource":"*"}]}`))
}

// TrustKubernetes mounts auth/kubernetes, which reviews logins at an API server with the given token.
func (v VaultServer) TrustKubernetes(t testing.TB, host string, ca []byte, token string) {
	t.Helper()
	v.Write(t, "sys/auth/kubernetes", `{"type":"kubernetes"}`)
	v.Write(t, "auth/kubernetes/config",
		fmt.Sprintf(`{"kubernetes_host":%q,"kubernetes_ca_cert":%q,"token_reviewer_jwt":%q,"disable_local_ca_jwt":true}`, host, ca, token))
}

func (v VaultServer) call(t testing.TB, method, path, body string) (status int, answer []byte) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, v.URL+"/v1/"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("X-Vault-Token", v.Token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if answer, err = io.ReadAll(resp.Body); err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, answer
}
