package operators

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// zalando moves a primary off a cordoned node, unless its settings say otherwise. It follows pkg/cluster/pod.go and
// pkg/controller/node.go in zalando/postgres-operator.
var zalando = dialect{
	name: "Zalando's Postgres operator", clusterLabel: "cluster-name", roleLabels: []string{"spilo-role"},
	program: outage.Program{
		Title:  "Zalando's Postgres operator",
		Labels: map[string]string{"name": "postgres-operator", "app.kubernetes.io/name": "postgres-operator"},
	},
	movesPods: true,
	views:     []*snapshot.View{postgresqls.View, zalandoConfigurations.View, zalandoConfigMaps.View},
	delays:    zalandoDelays,
}.model()

var (
	postgresqls = snapshot.Define[postgresql](snapshot.View{
		Group: "acid.zalan.do", Version: "v1", Kind: "postgresql", Resource: "postgresqls",
		Namespaced: true, Custom: true, Optional: true,
	}, nil)

	// The operator takes its settings from one of these two.
	zalandoConfigurations = snapshot.Define[zalandoConfiguration](snapshot.View{
		Group: "acid.zalan.do", Version: "v1", Kind: "OperatorConfiguration", Resource: "operatorconfigurations",
		Namespaced: true, Custom: true, Optional: true,
	}, nil)

	zalandoConfigMaps = snapshot.Define(snapshot.View{
		ID: "ConfigMap/postgres-operator", Version: "v1", Kind: "ConfigMap", Resource: "configmaps",
		Namespaced: true, Name: "postgres-operator", Optional: true,
	}, func(configMap *corev1.ConfigMap, _ snapshot.Trim) bool {
		keys := []string{"node_readiness_label", "maintenance_windows", "enable_maintenance_windows"}
		configMap.Data = snapshot.KeepKeys(configMap.Data, keys)
		configMap.BinaryData = nil
		return true
	})
)

type postgresql struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MaintenanceWindows []string `json:"maintenanceWindows,omitempty"`
	} `json:"spec"`
}

type zalandoConfiguration struct {
	metav1.ObjectMeta `json:"metadata"`
	Configuration     zalandoSettings `json:"configuration"`
}

type zalandoSettings struct {
	EnableWindows *bool    `json:"enable_maintenance_windows,omitempty"`
	Windows       []string `json:"maintenance_windows,omitempty"`
	Kubernetes    struct {
		ReadinessLabel map[string]string `json:"node_readiness_label,omitempty"`
	} `json:"kubernetes"`
}

func readZalandoSettings(s *snapshot.Snapshot) zalandoSettings {
	if found := zalandoConfigurations.List(s); len(found) > 0 {
		return found[0].Configuration
	}
	var settings zalandoSettings
	for _, configMap := range zalandoConfigMaps.List(s) {
		settings.EnableWindows = ptr.To(configMap.Data["enable_maintenance_windows"] != "false")
		settings.Windows = strings.FieldsFunc(configMap.Data["maintenance_windows"], func(r rune) bool { return r == ',' })
		pairs := strings.ReplaceAll(configMap.Data["node_readiness_label"], ":", "=")
		settings.Kubernetes.ReadinessLabel, _ = labels.ConvertSelectorToLabelsMap(pairs) // The operator wouldn't start.
	}
	return settings
}

func zalandoDelays(s *snapshot.Snapshot, hop *upgrade.Hop) delay {
	settings := readZalandoSettings(s)
	readiness := labels.Set(settings.Kubernetes.ReadinessLabel)
	return func(db *database, node *corev1.Node) *operator.Hold {
		if len(readiness) > 0 && readiness.AsSelectorPreValidated().Matches(labels.Set(node.Labels)) {
			return keptByLabel(db, node, readiness)
		}
		windows := settings.Windows
		own := postgresqls.Get(s, db.namespace, db.name.name)
		if own != nil && len(own.Spec.MaintenanceWindows) > 0 {
			windows = own.Spec.MaintenanceWindows
		}
		opens := nextWindow(windows, hop.Now)
		// A lone primary is deleted, which needs no switchover.
		if !ptr.Deref(settings.EnableWindows, true) || len(db.instances) == 1 || !opens.After(hop.Now) {
			return nil
		}
		return outsideWindows(db, windows, opens)
	}
}

func keptByLabel(db *database, node *corev1.Node, readiness labels.Set) *operator.Hold {
	return &operator.Hold{
		Kind: operator.NeverReleases, Reason: "readiness-label", Object: views.Budgets.Ref(db.primaryBudget),
		Cause: "the primary of " + db.title() + " is not moved off a node that has the operator's node_readiness_label",
		Evidence: []string{
			words.Name(db.primaryBudget) + " allows no eviction of the primary",
			node.Name + " has " + words.Clip(readiness.String()) +
				", so the operator takes it for ready although it is cordoned",
		},
		Remedy: report.Remedy{
			Text: "Take that label off each node when you cordon it, or switch over with patronictl in its turn.",
		},
	}
}

func outsideWindows(db *database, windows []string, opens time.Time) *operator.Hold {
	return &operator.Hold{
		Kind: operator.NeverReleases, Reason: "maintenance-window", Object: views.Budgets.Ref(db.primaryBudget),
		Cause: "the primary of " + db.title() + " is switched over only in its maintenance windows",
		Evidence: []string{
			words.Name(db.primaryBudget) + " allows no eviction of the primary",
			"the windows are " + words.Clip(words.List(windows)) + "; the next opens " + opens.Format("Mon 2 Jan 15:04 MST"),
		},
		Doubt: "whether the drain falls in a window, or can wait for the next",
		Remedy: report.Remedy{
			Text: "Upgrade within a window, lift the windows meanwhile, or switch over with patronictl in the node's turn.",
		},
	}
}

// nextWindow returns now if one of the windows, such as "Sun:01:00-03:00" or "01:00-03:00", is open or none can be
// read. Otherwise it returns when the next opens. The operator goes by its own clock, which is taken to be UTC.
func nextWindow(windows []string, now time.Time) time.Time {
	const daysInWeek = 7
	var next time.Time
	for _, window := range windows {
		from, until, _ := strings.Cut(strings.TrimSpace(window), "-")
		weekday := ""
		if strings.Count(from, ":") == 2 {
			weekday, from, _ = strings.Cut(from, ":")
		}
		for days := range daysInWeek + 1 {
			day := now.UTC().AddDate(0, 0, days)
			opens, badStart := timeOn(day, from)
			closes, badEnd := timeOn(day, until)
			if badStart != nil || badEnd != nil || weekday != "" && weekday != day.Format("Mon") ||
				!now.Before(closes.Add(time.Minute)) {
				continue
			}
			if next.IsZero() || opens.Before(next) {
				next = opens
			}
		}
	}
	if next.Before(now) {
		return now
	}
	return next
}

func timeOn(day time.Time, clock string) (time.Time, error) {
	return time.Parse(time.DateOnly+" 15:04", day.Format(time.DateOnly)+" "+clock)
}
