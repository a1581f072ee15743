package exporter

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// maxSeries bounds each metric that has an object's name in a label.
const maxSeries = 200

// bounded keeps the first series of each metric, so add the ones that matter most first.
type bounded struct {
	metrics []prometheus.Metric
	seen    map[metric]map[string]bool
}

func (b *bounded) add(m metric, value float64, labels ...string) {
	for i := range labels {
		labels[i] = strings.ToValidUTF8(labels[i], "?")
	}
	if b.seen[m] == nil {
		b.seen[m] = map[string]bool{}
	}
	key := strings.Join(labels, "\xff")
	if !b.seen[m][key] && len(b.seen[m]) < maxSeries {
		b.metrics = append(b.metrics, m.gauge(value, labels...))
	}
	b.seen[m][key] = true
}

func objectMetrics(s *snapshot.Snapshot, r *report.Report) []prometheus.Metric {
	b, pools := &bounded{seen: map[metric]map[string]bool{}}, views.PoolsOfNodes(s)
	b.findings(r)
	b.drains(s, pools)
	b.pools(s, pools)
	b.machines(s)
	for m, series := range b.seen {
		b.metrics = append(b.metrics, omittedMetric.gauge(float64(max(len(series)-maxSeries, 0)), m.name))
	}
	return b.metrics
}

func (b *bounded) findings(r *report.Report) {
	for _, f := range r.Findings {
		if f.Waiver != nil || f.Severity == report.Info {
			continue
		}
		var object, node string
		if f.Object != nil {
			object = f.Object.String()
			if f.Object.Kind == "Node" {
				node = f.Object.Name
			}
		}
		b.add(findingMetric, 1, f.Check, string(f.Severity), object, node)
	}
}

func (b *bounded) drains(s *snapshot.Snapshot, pools map[string]*views.MachineConfigPool) {
	drains := progress.Drains(s)
	for _, node := range heaviestFirst(drains, func(d *progress.Drain) int { return len(d.Holds) + len(d.Overdue) }) {
		drain, pool := drains[node], ""
		if owner := pools[node]; owner != nil {
			pool = owner.Name
		}
		b.add(drainMetric, float64(drain.Pods), node, pool)
		for _, hold := range drain.Holds {
			b.add(blockedMetric, float64(hold.Pods), node, pool, words.Name(hold.Budget))
		}
		if len(drain.Overdue) > 0 {
			b.add(blockedMetric, float64(len(drain.Overdue)), node, pool, "")
		}
	}
}

func (b *bounded) pools(s *snapshot.Snapshot, pools map[string]*views.MachineConfigPool) {
	behind := map[*views.MachineConfigPool]int{}
	for _, node := range views.Nodes.List(s) {
		if pool := pools[node.Name]; progress.Behind(node, pool) {
			behind[pool]++
		}
	}
	for _, pool := range views.MachineConfigPools.List(s) {
		b.add(behindMetric, float64(behind[pool]), pool.Name, strconv.FormatBool(pool.Spec.Paused))
	}
}

func (b *bounded) machines(s *snapshot.Snapshot) {
	groups := progress.MachineGroups(s)
	for _, name := range heaviestFirst(groups, func(g *progress.MachineGroup) int { return g.Waiting }) {
		group := groups[name]
		b.add(waitingMetric, float64(group.Waiting), name)
		b.add(joinedMetric, float64(max(group.NewestJoined.Unix(), 0)), name)
		if group.Waiting > 0 {
			b.add(oldestMetric, float64(group.OldestWaiting.Unix()), name)
		}
	}
}

func heaviestFirst[T any](byName map[string]T, weight func(T) int) []string {
	return slices.SortedFunc(maps.Keys(byName), func(a, b string) int {
		return cmp.Or(weight(byName[b])-weight(byName[a]), cmp.Compare(a, b))
	})
}
