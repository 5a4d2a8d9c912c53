package tools

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"

	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// Moto starts an empty local AWS on loopback. The context bounds only the start; it runs until stop is called.
func (s Set) Moto(ctx context.Context) (endpoint string, stop func(), err error) {
	bin, err := s.Bin("moto_server")
	if err != nil {
		return "", nil, err
	}
	port, err := daemon.FreePort(ctx)
	if err != nil {
		return "", nil, err
	}

	cmd := exec.CommandContext(context.WithoutCancel(ctx), bin, "--host", "127.0.0.1", "--port", strconv.Itoa(port))
	cmd.Env = append(os.Environ(), "PATH="+s.Path(), "PYTHONNOUSERSITE=1", "AWS_EC2_METADATA_DISABLED=true")
	p, err := daemon.Start(cmd, nil)
	if err != nil {
		return "", nil, err
	}

	endpoint = fmt.Sprintf("http://127.0.0.1:%d", port)
	if err := p.Await(ctx, daemon.Answers(http.DefaultClient, endpoint+"/moto-api/data.json")); err != nil {
		p.Kill()
		return "", nil, err
	}
	return endpoint, p.Kill, nil
}
