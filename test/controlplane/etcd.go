package controlplane

import (
	"context"
	"errors"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// BytesWritten returns how many bytes etcd has been given to store since it started.
func (c *ControlPlane) BytesWritten(ctx context.Context) (int, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.etcdURL+"/metrics", http.NoBody)
	if err != nil {
		return 0, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer res.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(res.Body)
	if err != nil {
		return 0, err
	}
	series := families["etcd_debugging_mvcc_total_put_size_in_bytes"].GetMetric()
	if len(series) == 0 {
		return 0, errors.New("etcd does not count the bytes that it is given")
	}
	return int(series[0].GetGauge().GetValue()), nil
}
