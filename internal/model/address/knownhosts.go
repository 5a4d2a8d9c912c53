package address

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // known_hosts hashes names with it.
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hostPatterns returns the host patterns on each line of a known_hosts file. Like ssh, it skips lines
// that it cannot read.
func hostPatterns(knownHosts string) [][]string {
	var lines [][]string
	for line := range strings.Lines(knownHosts) {
		// The parser refuses a comment of several words.
		fields := strings.Fields(line)
		length := 3
		if strings.HasPrefix(strings.TrimSpace(line), "@") {
			length++
		}
		marker, hosts, _, _, _, err := ssh.ParseKnownHosts([]byte(strings.Join(fields[:min(length, len(fields))], " ")))
		if err == nil && marker != "revoked" {
			lines = append(lines, hosts)
		}
	}
	return lines
}

// knownHostsLists reports whether a known_hosts file has an entry for the host. This only chooses
// which key to use. ssh itself verifies the server.
func knownHostsLists(knownHosts, host string) bool {
	host = knownhosts.Normalize(host)
	return slices.ContainsFunc(hostPatterns(knownHosts), func(patterns []string) bool {
		var found bool
		for _, pattern := range patterns {
			pattern, negated := strings.CutPrefix(pattern, "!")
			if matchesHost(pattern, host) {
				if negated {
					return false
				}
				found = true
			}
		}
		return found
	})
}

func matchesHost(pattern, host string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		encodedSalt, sum, _ := strings.Cut(hashed, "|")
		salt, _ := base64.StdEncoding.DecodeString(encodedSalt) // A bad salt matches nothing.
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
	}
	matched, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.ToLower(pattern)), host)
	return matched
}
