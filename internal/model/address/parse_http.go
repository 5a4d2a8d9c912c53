package address

import (
	"errors"
	"strings"
)

func parseHTTP(p parts) (Address, error) {
	u, err := parseURL(p.base, "https", "http")
	if err != nil {
		return Address{}, err
	}
	if err := cleanPath(u); err != nil {
		return Address{}, err
	}
	params, rest := takeParameters(p.query, "archive", "checksum")
	a := Address{Kind: HTTP, Query: strings.ReplaceAll(rest, " ", "%20")}
	a.takeUser(u)
	a.Location = u.String()
	if err := a.setArchive(params); err != nil {
		return Address{}, err
	}
	if a.Archive == "" && a.Checksum != "" {
		return Address{}, errors.New("only an archive has a checksum; name its format, as in ?archive=zip")
	}
	return a, nil
}
