package metrics

import "github.com/prometheus/client_golang/prometheus"

var (
	storeSize   = prometheus.NewDesc(namespace+"_store_size_bytes", "All that the store holds in Secrets, garbage included.", nil, nil)
	storeQuota  = prometheus.NewDesc(namespace+"_store_quota_bytes", "What the store may hold in Secrets.", nil, nil)
	storeTenant = prometheus.NewDesc(namespace+"_store_tenant_bytes", "What each tenant holds in the store's Secrets.", []string{"namespace"}, nil)
)

// StoreSize is a prometheus.Collector for the size of the store, which changes with every commit.
type StoreSize struct {
	Quota int

	// Bytes returns what each tenant holds.
	Bytes func() map[string]int
}

// Describe implements prometheus.Collector.
func (StoreSize) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- storeSize
	descriptions <- storeQuota
	descriptions <- storeTenant
}

// Collect implements prometheus.Collector.
func (s StoreSize) Collect(metrics chan<- prometheus.Metric) {
	total := 0
	for tenant, size := range s.Bytes() {
		total += size
		// A damaged head can name any tenant, and such a name must not fail the scrape.
		if m, err := prometheus.NewConstMetric(storeTenant, prometheus.GaugeValue, float64(size), tenant); err == nil {
			metrics <- m
		}
	}
	metrics <- prometheus.MustNewConstMetric(storeSize, prometheus.GaugeValue, float64(total))
	metrics <- prometheus.MustNewConstMetric(storeQuota, prometheus.GaugeValue, float64(s.Quota))
}
