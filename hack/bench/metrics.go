package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A metricsPage is one scrape of Prometheus metrics.
type metricsPage model.Vector

func scrape(ctx context.Context, client *http.Client, url string) (metricsPage, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	res, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, res.Status)
	}
	return parsePage(res.Body)
}

func parsePage(r io.Reader) (metricsPage, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(r)
	if err != nil {
		return nil, err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	return metricsPage(samples), err
}

// A selector picks the series that have a given name and all the given labels.
type selector struct {
	name   model.LabelValue
	labels model.LabelSet
}

func (s selector) matches(m model.Metric) bool {
	for name, value := range s.labels {
		if m[name] != value {
			return false
		}
	}
	return m[model.MetricNameLabel] == s.name
}

func (p metricsPage) has(s selector) bool {
	return slices.ContainsFunc(p, func(x *model.Sample) bool { return s.matches(x.Metric) })
}

func (p metricsPage) sum(s selector) float64 {
	sum := 0.0
	for _, x := range p {
		if s.matches(x.Metric) {
			sum += float64(x.Value)
		}
	}
	return sum
}

// since returns how much a counter has grown.
func (p metricsPage) since(before metricsPage, s selector) float64 { return p.sum(s) - before.sum(s) }

// writes counts the API server's write requests between two scrapes, by verb and resource. It leaves out Leases, because leader
// election and the API server itself renew them all the time.
func writes(before, after metricsPage) map[string]int {
	counts := map[string]int{}
	for sign, p := range map[int]metricsPage{-1: before, 1: after} {
		for _, x := range p {
			m := x.Metric
			reads := slices.Contains([]model.LabelValue{"GET", "HEAD", "LIST", "WATCH"}, m["verb"])
			if m[model.MetricNameLabel] == "apiserver_request_total" && !reads && m["resource"] != "leases" {
				counts[strings.TrimSuffix(fmt.Sprintf("%s %s/%s", m["verb"], m["resource"], m["subresource"]), "/")] += sign * int(x.Value)
			}
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}
