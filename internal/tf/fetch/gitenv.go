package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
)

const (
	privateFolderMode = 0o700
	privateFileMode   = 0o600
)

// GitEnv writes git's credentials into dir. It returns the variables that make git use them and never
// prompt. Set these after the run's own variables, whose GIT_CONFIG_COUNT and GIT_SSH_COMMAND they
// extend. access.Keys are left out, because git cannot restrict a key to one repository.
func GitEnv(access Access, dir string) (map[string]string, error) { return gitEnv(access, dir) }

func gitEnv(access Access, dir string, settings ...[2]string) (map[string]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, diskCause(err)
	}
	env := map[string]string{
		"GIT_TERMINAL_PROMPT": "0",
		"GIT_CONFIG_NOSYSTEM": "1", // The system's config may name a credential helper.
		"GIT_ALLOW_PROTOCOL":  "https:http:ssh:git",
	}
	// Not every build of git reads SSL_CERT_FILE.
	if ca := caFile(access); ca != "" {
		env["GIT_SSL_CAINFO"] = ca
	}
	if access.Env["GIT_SSH"] == "" || access.Env["GIT_SSH_COMMAND"] != "" {
		if env["GIT_SSH_COMMAND"], err = sshCommand(access, dir); err != nil {
			return nil, err
		}
	}

	store := filepath.Join(dir, "git-credentials")
	if err := writePrivate(store, strings.Join(credentialLines(access.GitCredentials), "\n")); err != nil {
		return nil, err
	}
	count, err := strconv.Atoi(cmp.Or(access.Env["GIT_CONFIG_COUNT"], "0"))
	if err != nil || count < 0 {
		return nil, errors.New("GIT_CONFIG_COUNT must be a number")
	}
	for _, setting := range append([][2]string{
		{"credential.helper", "store --file=" + shellQuote(store)},
		{"gc.auto", "0"},
		{"maintenance.auto", "false"},
		{"http.lowSpeedLimit", "1"},
		{"http.lowSpeedTime", strconv.Itoa(int(stallTimeout.Seconds()))},
	}, settings...) {
		env[fmt.Sprint("GIT_CONFIG_KEY_", count)] = setting[0]
		env[fmt.Sprint("GIT_CONFIG_VALUE_", count)] = setting[1]
		count++
	}
	env["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
	return env, nil
}

func sshCommand(access Access, dir string) (string, error) {
	command := access.Env["GIT_SSH_COMMAND"]
	if command == "" {
		command = plainSSH(cmp.Or(access.Env["SSH_KNOWN_HOSTS"], os.DevNull))
	}
	command += " -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=15 -o ServerAliveCountMax=4"
	if len(access.SSHKey) == 0 {
		return command, nil
	}
	key := filepath.Join(dir, "ssh-key")
	// ssh refuses a key with CRLF line endings, or without a final newline.
	text := strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(access.SSHKey), byteOrderMark), "\r", ""))
	return command + " -i " + shellQuote(key), writePrivate(key, text)
}

// plainSSH returns an ssh command that reads nothing from ~/.ssh. Setting HOME is not enough, because
// ssh finds that folder through the user database.
func plainSSH(knownHostsFile string) string {
	return "ssh -F /dev/null -o IdentityFile=none -o " + shellQuote(`UserKnownHostsFile="`+knownHostsFile+`"`)
}

func caFile(access Access) string {
	return cmp.Or(access.Env["GIT_SSL_CAINFO"], access.Env["SSL_CERT_FILE"], sandbox.HostEnv()["SSL_CERT_FILE"])
}

func writePrivate(file, text string) error {
	if err := os.MkdirAll(filepath.Dir(file), privateFolderMode); err != nil {
		return diskCause(err)
	}
	if err := os.WriteFile(file, []byte(text+"\n"), privateFileMode); err != nil {
		return diskCause(err)
	}
	return nil
}

func shellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
