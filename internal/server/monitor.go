package server

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/memory"
)

// metrics have no label whose values a client can choose.
type metrics struct {
	registry                                       *prometheus.Registry
	statements, requests, retries, units, refusals *prometheus.CounterVec
	latency                                        *prometheus.HistogramVec
}

func newMetrics(connections func() int) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "monosql_connections", Help: "Open connections."}, func() float64 { return float64(connections()) })
	return &metrics{
		registry:   registry,
		statements: counter("monosql_statements_total", "Statements, by MySQL's error number; 0 is success.", "kind", "error"),
		requests:   counter("monosql_dynamodb_requests_total", "Attempts at DynamoDB calls.", "operation"),
		retries:    counter("monosql_dynamodb_retries_total", "Attempts that were not a call's first.", "operation"),
		units:      counter("monosql_dynamodb_capacity_units_total", "Capacity units, as DynamoDB reports them.", "kind"),
		refusals:   counter("monosql_refusals_total", "Clients turned away or cut off.", "reason"),
		latency: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "monosql_statement_duration_seconds", Help: "Time from a statement's start to its last row.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 16),
		}, []string{"kind"}),
	}
}

func (m *metrics) watchMemory(bound *memory.Bound, limit int64) {
	add := promauto.With(m.registry)
	gauge := func(name, help string, read func() float64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
	}
	counter := func(name, help string, read func() float64) {
		add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, read)
	}
	gauge("monosql_memory_limit_bytes", "The most that connections may hold together.", func() float64 { return float64(limit) })
	gauge("monosql_memory_held_bytes", "What connections hold.", func() float64 { return float64(bound.Usage().Bytes) })
	gauge("monosql_memory_waiting", "Connections that are waiting for memory.", func() float64 { return float64(bound.Usage().Waiting) })
	counter("monosql_memory_waits_total", "Waits for memory that have ended.", func() float64 { return float64(bound.Usage().Waits) })
	counter("monosql_memory_wait_seconds_total", "The time of those waits.", func() float64 { return bound.Usage().Waited.Seconds() })
	counter("monosql_memory_refusals_total", "Needs that the server's memory could not meet.", func() float64 { return float64(bound.Usage().Refusals) })
}

func (m *metrics) count(request store.Request) {
	m.requests.WithLabelValues(request.Operation).Inc()
	if request.Retry {
		m.retries.WithLabelValues(request.Operation).Inc()
	}
	m.units.WithLabelValues("read").Add(request.ReadUnits)
	m.units.WithLabelValues("write").Add(request.WriteUnits)
}

// Monitor serves /healthz and /metrics.
func (s *Server) Monitor() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", &health{server: s})
	return mux
}

// health tells a load balancer whether to send clients.
type health struct {
	server  *Server
	mu      sync.Mutex
	checked time.Time
	err     error
}

func (h *health) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	switch {
	case h.server.stopping.Load():
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case h.check() != nil:
		http.Error(w, "the catalog cannot be read", http.StatusServiceUnavailable)
	default:
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// check reads the catalog at most once a second, since anyone may ask and each read is paid for.
func (h *health) check() error {
	const every, timeout = time.Second, 3 * time.Second
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checked) >= every {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		h.err = h.server.pool.Ping(ctx)
		if h.err != nil {
			h.server.config.Log.Warn("unhealthy", "error", h.err)
		}
		h.checked = time.Now()
	}
	return h.err
}
